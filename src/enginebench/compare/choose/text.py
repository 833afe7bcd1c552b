"""The question and the answer of `choose`, as a terminal has them."""

import math
from collections.abc import Collection, Sequence

from enginebench.compare.analysis import Analysis
from enginebench.compare.choose.decision import (
    ADVICE,
    BASES,
    DOUBTS,
    OPEN_ADVICE,
    QUALITY_WARNINGS,
    Answer,
    Candidate,
    Question,
    single_starts,
    without_loss,
)
from enginebench.compare.choose.offers import Offer
from enginebench.compare.choose.sizing import OBSTACLES, Capacity
from enginebench.compare.metrics import METRICS, significant
from enginebench.compare.setup import engine_title
from enginebench.compare.text import columns, wrapped
from enginebench.errors import BadInput, did_you_mean
from enginebench.recipe.workload import Target
from enginebench.recipe.yaml_file import validate
from enginebench.text.tables import one_line


def require_known(option: str, given: str | None, known: Collection[str | None]) -> None:
    if given is not None and given not in known:
        names = sorted(filter(None, known))
        hint = did_you_mean(given, names) or f" Use one of {', '.join(names)}."
        raise BadInput(f"{option} {given}: is not known.{hint}")


def find_scenario(offers: Sequence[Offer], model: str, given: str, workloads: set[str]) -> str:
    measured = {offer.scenario for offer in offers if offer.model == model}
    kinds = sorted(scenario for scenario in measured if scenario.startswith(f"{given}:"))
    if len(kinds) > 1:
        raise BadInput(f"--workload {given}: was measured in several forms. Name one of {', '.join(kinds)}.")
    require_known("--workload", kinds[0] if kinds else given, measured | workloads)
    return kinds[0] if kinds else given


def find_target(analysis: Analysis, name: str | None, workload: str, **given: float | None) -> Target:
    """Limits that are given replace those of the named target; with neither, the target named as the workload is."""
    require_known("--target", name, set(analysis.targets))
    limits = {key: value for key, value in given.items() if value is not None}
    if name is None and not {"ttft_ms", "tpot_ms"} & limits.keys():
        if workload not in analysis.targets:
            raise BadInput(f"Give --ttft-ms, --tpot-ms, or --target with one of {', '.join(analysis.targets)}.")
        name = workload
    named = analysis.targets[name].model_dump() if name else {}
    return validate(Target, named | limits, lambda _key: "the latency target")


def describe_target(percentile: float, ttft_ms: float | None, tpot_ms: float | None) -> str:
    limits = [f"{name} {limit:,.10g} ms" for name, limit in (("TTFT", ttft_ms), ("TPOT", tpot_ms)) if limit is not None]
    return f"p{percentile:g} {' and '.join(limits)}"


def _share(saving: float | None) -> str:
    return f"{math.floor((saving or 0) * 100 + 0.5)}%"


def _name(option: Candidate) -> str:
    return f"{option.offer.label} on {option.offer.hardware}"


def _doubts(answer: Answer, current: str) -> dict[str, str]:
    """The two parts of the advice `unproven`."""
    if answer.doubt is None or answer.rival is None:
        return {}
    least, top = answer.least_saving or 0, answer.rival.capacity.most_request_s
    values = {
        "current": current,
        "saving": _share(answer.measured_saving),
        "rival": _name(answer.rival),
        "top": "" if top == math.inf else significant(top),
        "worst": f"only {_share(least)}" if least >= 0.005 else "nothing",
    }
    measured = DOUBTS["unsized" if answer.measured_saving is None else "saving"]
    return {"measured": measured.format(**values), "doubt": DOUBTS[answer.doubt].format(**values)}


def advice(question: Question, answer: Answer) -> str:
    current = engine_title(question.current)
    return ADVICE[answer.advice].format(
        current=current,
        hardware=answer.options[0].offer.hardware if answer.options else "",
        least=_share(answer.least_saving),
        most=_share(answer.most_saving),
        gap=answer.gap,
        **_doubts(answer, current),
    )


def provisional_note(question: Question, answer: Answer) -> str:
    """Empty unless the answer rests on a single start."""
    found = single_starts(question, answer)
    return BASES["provisional"].format(labels=" and ".join(map(_name, found))) if found else ""


def _percent(share: float) -> str:
    return f"{share * 100:.6g}%"


def basis(option: Candidate) -> str:
    """How a set-up was sized. Empty if it could not be."""
    if (sizing := option.sizing) is None:
        return ""
    sentences = [BASES["closed_loop" if sizing.headroom else "open_loop"]]
    if option.capacity.outvoted:
        sentences.append(BASES["outvoted"])
    return " ".join(sentences).format(
        load=sizing.load.text,
        headroom=_percent(sizing.headroom),
        measured=significant(sizing.load.request_s),
        sized=significant(sizing.request_s),
        outvoted=" and ".join(option.capacity.outvoted),
    )


def quality_warning(answer: Answer) -> str:
    """Empty unless the best set-up is shown to answer worse than another."""
    if not (answer.best and (loss := answer.best.offer.quality_loss)):
        return ""
    sentences = [QUALITY_WARNINGS["worse"].format(loss=loss)]
    if other := without_loss(answer):
        offer, cost = other.offer, _dollars(other.usd_per_month)
        where = {"label": offer.label, "replicas": other.replicas, "hardware": offer.hardware, "cost": cost}
        sentences.append(QUALITY_WARNINGS["instead"].format(**where))
        if offer.quality_score is None:
            sentences.append(QUALITY_WARNINGS["unscored"])
    return " ".join(sentences)


def _gpus(option: Candidate) -> int | None:
    if option.replicas is None or not option.offer.devices:
        return None
    return option.replicas * sum(device != "cpu" for device in option.offer.devices)


def _capacity(found: Capacity) -> list[str]:
    """The cells for the bracket and the headroom."""
    if found.sizing is None:
        return [OBSTACLES[found.obstacle or ""], "–"]
    top = "or more" if found.most_request_s == math.inf else f"to {significant(found.most_request_s)}"
    headroom = _percent(found.sizing.headroom) if found.sizing.headroom else "open loop"
    return [f"{significant(found.sizing.request_s)} {top}", headroom]


def _dollars(amount: float | None) -> str:
    return "–" if amount is None else f"${amount:,.0f}"


def _quality(offer: Offer) -> str:
    return ("worse: " if offer.quality_loss else "") + METRICS["quality_score"].format(offer.quality_score)


def _table(options: Sequence[Candidate]) -> list[str]:
    table = [["", "req/s a replica", "headroom", "replicas", "GPUs", "a month", "per Mtok out"]]
    for option in options:
        counts = ("–" if count is None else str(count) for count in (option.replicas, _gpus(option)))
        costs = _dollars(option.usd_per_month), METRICS["usd_per_mtok_out"].format(option.usd_per_mtok_out)
        table.append([_name(option), *_capacity(option.capacity), *counts, *costs])
    if any(option.offer.quality_score is not None for option in options):
        cells = ["quality", *(_quality(option.offer) for option in options)]
        table = [[*line, cell] for line, cell in zip(table, cells, strict=True)]
    return columns(table)


def _commands(runs: Sequence[str], open_loop_run: str | None) -> list[str]:
    lines = []
    if open_loop_run:
        heading = BASES["measure" if open_loop_run.startswith("enginebench ") else "measure_by_hand"]
        lines += ["", heading, f"  {one_line(open_loop_run)}"]
    if runs:
        lines += ["", "This would settle it:", *(f"  {one_line(run)}" for run in runs)]
    return lines


def answer_text(question: Question, answer: Answer, runs: Sequence[str], open_loop_run: str | None) -> str:
    target = describe_target(**question.target.model_dump())
    lines = [wrapped(f"{question.model}, {question.scenario}: {question.request_s:g} requests/s within {target}"), ""]
    if best := answer.best:
        where = f"{best.replicas} × {best.offer.hardware}"
        if count := _gpus(best):
            where += " (1 GPU)" if count == 1 else f" ({count} GPUs)"
        lines.append(wrapped(f"Cheapest: {best.offer.label} on {where}, {_dollars(best.usd_per_month)} a month."))
        if warning := quality_warning(answer):
            lines.append(wrapped(warning))
        lines.append(wrapped(basis(best)))
    if sentence := advice(question, answer):
        lines.append(wrapped(f"{sentence} Use --price." if answer.advice == "unpriced" else sentence))
    if best and (unpriced := [o.offer.hardware for o in answer.options if o.sizing and not o.usd_per_hour]):
        lines.append(wrapped(f"Not ranked, for lack of a --price: {', '.join(dict.fromkeys(unpriced))}."))
    if answer.options:
        lines += ["", *_table(answer.options)]
    if note := provisional_note(question, answer):
        can_restart = any(option.offer.recipe for option in single_starts(question, answer))
        lines += ["", wrapped(f"{note} {'Run with starts=3.' if can_restart else 'An endpoint is not restarted.'}")]
    if answer.advice in OPEN_ADVICE and not runs and not open_loop_run:
        lines += ["", wrapped(BASES["no_recipe"])]
    lines += _commands(runs, open_loop_run)
    if (runs or open_loop_run) and any(option.offer.needs_machine_file for option in answer.options):
        lines += ["", BASES["machine_file"]]
    return "\n".join(lines)


def _option_record(option: Candidate) -> dict[str, object]:
    offer, found, sizing = option.offer, option.capacity, option.sizing
    return {
        **{key: getattr(offer, key) for key in ("label", "recipe", "run_id", "engine", "hardware")},
        "provisional": option.provisional,
        "target": "met" if sizing else "missed" if found.obstacle == "missed" else "inconclusive",
        "capacity_request_s_low": sizing and sizing.request_s,
        "capacity_request_s_high": None if found.most_request_s == math.inf else found.most_request_s,
        "measured_request_s": sizing and sizing.load.request_s,
        "headroom": sizing and round(sizing.headroom, 12),
        "basis": basis(option) or None,
        "replicas": option.replicas,
        "gpu_count": _gpus(option),
        "usd_per_month": option.usd_per_month,
        "usd_per_mtok_out": option.usd_per_mtok_out,
        "quality_score": offer.quality_score,
        "quality_loss": offer.quality_loss,
    }


def answer_record(
    question: Question, answer: Answer, runs: Sequence[str], open_loop_run: str | None
) -> dict[str, object]:
    instead = without_loss(answer)
    return {
        "best": answer.best and _option_record(answer.best),
        "best_without_loss": instead and _option_record(instead),
        "advice": answer.advice,
        "explanation": advice(question, answer),
        "provisional": bool(single_starts(question, answer)),
        "saving": answer.measured_saving,
        "saving_low": answer.least_saving,
        "saving_high": answer.most_saving,
        "options": [_option_record(option) for option in answer.options],
        "runs": list(runs),
        "open_loop_run": open_loop_run,
    }
