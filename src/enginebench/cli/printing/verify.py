"""A verification, for a terminal and as JSON."""

from collections import Counter
from typing import get_args

from enginebench.commands.verify.judging import Check, Reproduction, Rest, SearchedCapacity, Verification
from enginebench.compare.metrics import METRICS
from enginebench.compare.quality.words import figure
from enginebench.compare.text import wrapped
from enginebench.results.schema import Recovery
from enginebench.results.scoring import Scoring


def _check_lines(check: Check) -> list[str]:
    row, point = check.published, check.published.point
    outcome = f"{check.outcome} (provisional)" if check.provisional else check.outcome
    verdict = f"{outcome}: {check.reason}" if check.reason else outcome
    lines = [wrapped(f"{point.workload}, {point.cache_state} cache, {row.load}: {verdict}.")]
    if check.ratio and check.again:
        metric, bounds = METRICS[point.metric], check.ratio.interval
        then, now = (metric.with_unit(side.values[point.metric]) for side in (row, check.again))
        interval = f" (95% interval {bounds[0]:.2f} to {bounds[1]:.2f})" if bounds else ""
        lines.append(
            wrapped(f"{metric.label} {then} then, {now} now: {check.ratio.value:.2f}× the speed{interval}.", "  ")
        )
    return lines


def _capacity_line(found: SearchedCapacity) -> str:
    point, unit = found.point, "req/s" if found.point.rate else "users"
    then, now = ("none" if ends.met is None else f"{ends.met:g} {unit}" for ends in (found.then, found.now))
    return f"{point.workload}, {point.cache_state} cache: the highest load that met the target: {then} then, {now} now."


def _recovered(recovery: Recovery | None) -> str:
    if recovery is None:
        return "not tried"
    outcome = "recovered" if recovery.recovered else "did not recover"
    return f"{outcome} from {recovery.concurrency} requests at once"


def _score(scoring: Scoring | None) -> str:
    if scoring is None:
        return "not scored"
    return f"not scored ({scoring.failure})" if scoring.score is None else f"{scoring.score:.1%}"


def _rest_lines(rest: Rest) -> list[str]:
    lines = [_capacity_line(found) for found in rest.capacities]
    if any(rest.recoveries):
        lines.append("After an overload: {} then, {} now.".format(*map(_recovered, rest.recoveries)))
    if any(rest.scorings):
        verdict = f": {rest.paired.call} ({figure(rest.paired)})" if rest.paired else ""
        then, now = map(_score, rest.scorings)
        lines.append(f"Right answers: {then} then, {now} now{verdict}.")
    return [wrapped(line) for line in lines]


def verification_text(found: Verification) -> str:
    run, counts = found.published.run, Counter(check.outcome for check in found.checks)
    lines = [wrapped(f"{run.subject.recipe}, run {run.run_id}"), ""]
    lines.append(
        "How this machine differs:" if found.differences else "This machine differs in nothing that is recorded."
    )
    for name, (then, now) in found.differences.items():
        lines.append(wrapped(f"{name}: {then or 'none'} then, {now or 'none'} now", "  "))
    lines += ["", *(line for check in found.checks for line in _check_lines(check)), ""]
    lines.append(", ".join(f"{counts[outcome]} {outcome}" for outcome in get_args(Reproduction)) + ".")
    if found.rest:
        lines += _rest_lines(found.rest)
    elif searched := len(found.published.points) - len(found.checks):
        lines.append(f"The {searched} points that a capacity search chose were not run again. --full searches anew.")
    if any(check.provisional for check in found.checks):
        lines.append("Provisional: a side has one engine start, which misses the noise of restarting.")
    return "\n".join(lines)


def _check_record(check: Check) -> dict[str, object]:
    point, interval = check.published.point, check.ratio and check.ratio.interval
    return {
        **point.model_dump(include={"workload", "cache_state", "concurrency", "rate", "metric"}),
        "outcome": check.outcome,
        "reason": check.reason,
        "published_value": check.published.values.get(point.metric),
        "new_value": check.again and check.again.values.get(point.metric),
        "ratio": check.ratio and check.ratio.value,
        "ratio_low": interval and interval[0],
        "ratio_high": interval and interval[1],
        "provisional": check.provisional,
    }


def _rest_record(rest: Rest) -> dict[str, object]:
    def sides(then: object, now: object) -> dict[str, object]:
        return {"published": then, "new": now}

    capacities = [
        each.point.model_dump(include={"workload", "cache_state"}) | sides(each.then.met, each.now.met)
        for each in rest.capacities
    ]
    return {
        "capacities": capacities,
        "recovered": sides(*(recovery and recovery.recovered for recovery in rest.recoveries)),
        "quality_score": sides(*(scoring and scoring.score for scoring in rest.scorings)),
        "quality_call": rest.paired and rest.paired.call,
    }


def verification_record(found: Verification) -> dict[str, object]:
    return {
        "run_id": found.published.run.run_id,
        "recipe": found.published.run.subject.recipe,
        "differences": {name: {"published": then, "new": now} for name, (then, now) in found.differences.items()},
        "points": list(map(_check_record, found.checks)),
        **(_rest_record(found.rest) if found.rest else {}),
    }
