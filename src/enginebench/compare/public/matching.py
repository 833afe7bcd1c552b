"""Finding the comparisons among one source's runs."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from enginebench.compare.comparisons import grouped
from enginebench.compare.metrics import Observations
from enginebench.compare.public.comparisons import Credit, LoadResults, PublicComparison, PublicResult
from enginebench.compare.public.tally import CLOSE
from enginebench.compare.setup import engine_title
from enginebench.importers.public.reading import PublicRun
from enginebench.results.identity import digest
from enginebench.text.numbers import counted

FP4_FORMATS = ("nvfp4", "mxfp4")
MAX_ID_CHARACTERS = 90
MEDIAN_RUN = "Where the source has several runs at one load, the figure is their median, or the faster middle one."


def _throughput(found: PublicRun) -> float:
    """As the table gives it, to the two decimals that the tools print. 0 if there is none."""
    point = found.run.points[0]
    return round(Observations(point.repeats, point, [found.run], None).value("output_tok_s") or 0, 2)


def _traffic(found: PublicRun) -> str:
    return found.original.traffic or found.run.points[0].workload


def _load(found: PublicRun) -> str | None:
    point = found.run.points[0]
    parts = [f"{point.rate:g} req/s"] if point.rate else []
    parts += [counted(point.concurrency, "user")] if point.concurrency else []
    return found.original.load or ", at most ".join(parts) or None


def _rival(found: PublicRun) -> str | None:
    """The run's engine or its precision, whichever is compared."""
    labels = found.original.labels
    return labels.engine if labels.compare == "engine" else labels.precision


def _conditions(found: PublicRun) -> tuple[str | None, ...]:
    """What the runs of one comparison share. Results at a fixed rate are kept apart from those of users."""
    labels, subject = found.original.labels, found.run.subject
    held = [labels.precision] if labels.compare == "engine" else [labels.engine, labels.version]
    pace = "rate" if found.run.points[0].rate else None
    return (subject.base_model, subject.hardware, _traffic(found), pace, labels.compare, *held, found.original.alike)


def _result(found: PublicRun) -> PublicResult:
    labels = found.original.labels
    return PublicResult(
        engine=str(labels.engine),
        version=labels.version,
        precision=labels.precision,
        output_tok_s=_throughput(found),
        command=labels.command,
        url=found.url,
        weights=labels.weights,
        quality=found.original.quality,
    )


def _median_runs(runs: Sequence[PublicRun]) -> list[PublicRun]:
    """One run for each rival, the fastest first. The best run would favour whichever was run most often."""
    medians = [sorted(own, key=_throughput)[len(own) // 2] for own in grouped(runs, _rival).values()]
    return sorted(medians, key=_throughput, reverse=True)


def _caveats(found: PublicRun) -> list[str]:
    """What the run's own figures show to be wrong, and then its source's caveats."""
    repeat, engine, faults = found.original.result.repeat, engine_title(found.run.subject.engine), []
    if repeat.requests_failed:
        sent = repeat.requests_failed + (repeat.requests_ok or 0)
        faults.append(f"{repeat.requests_failed:,} of {sent:,} requests to {engine} failed at {_load(found)}.")
    if repeat.output_tokens and repeat.window_s:
        recomputed = repeat.output_tokens / repeat.window_s
        if abs(_throughput(found) / recomputed - 1) >= CLOSE:  # Enough to make or unmake a lead.
            faults.append(
                f"{engine}'s figure at {_load(found)} is the stated one. "
                f"Its tokens and duration give {recomputed:,.0f} tok/s."
            )
    return [*faults, *found.original.labels.caveats]


def _comparison(credit: Credit, runs: Sequence[PublicRun]) -> PublicComparison | None:
    by_load = grouped(runs, _load)
    medians = {str(load): _median_runs(own) for load, own in by_load.items()}
    matched = {load: rivals for load, rivals in medians.items() if len(rivals) > 1}
    shown = [found for rivals in matched.values() for found in rivals]
    if not shown:
        return None
    first, varies = shown[0].run, shown[0].original.labels.compare or "engine"
    if varies == "precision" and not any(_rival(found) in FP4_FORMATS for found in shown):
        return None

    def weight(load: str) -> tuple[float, int, str]:
        point = matched[load][0].run.points[0]
        return point.rate or 0, point.concurrency or 0, load

    loads = (
        LoadResults(load, matched[load][0].run.points[0].concurrency, tuple(map(_result, matched[load])))
        for load in sorted(matched, key=weight)
    )
    caveats = [caveat for found in shown for caveat in _caveats(found)]
    if any(len(by_load[load]) > len(rivals) for load, rivals in matched.items()):
        caveats.append(MEDIAN_RUN)
    dates = [found.run.measured_at.date() for found in shown if found.run.measured_at]
    name = " ".join(filter(None, (credit.name, *_conditions(shown[0])[:4])))
    return PublicComparison(
        id="-".join(re.findall(r"[a-z0-9.]+", name.lower().replace(",", "")))[:MAX_ID_CHARACTERS],
        credit=credit,
        varies=varies,
        model=str(first.subject.base_model),
        hardware=str(first.subject.hardware),
        workload=_traffic(shown[0]),
        date=max(dates, default=None),
        loads=tuple(loads),
        caveats=tuple(dict.fromkeys(caveats)),
    )


def find_comparisons(credit: Credit, runs: Sequence[PublicRun]) -> list[PublicComparison]:
    """The head-to-heads of engines, and FP4 beside other precisions, in the order of their ids."""
    usable = (found for found in runs if found.original.labels.compare and _rival(found) and _load(found))
    groups = grouped((found for found in usable if _throughput(found)), _conditions)
    found = {key: comparison for key, own in groups.items() if (comparison := _comparison(credit, own))}
    uses = Counter(comparison.id for comparison in found.values())
    unique = (
        comparison if uses[comparison.id] == 1 else replace(comparison, id=f"{comparison.id}-{digest(key)[:6]}")
        for key, comparison in found.items()
    )
    return sorted(unique, key=lambda comparison: comparison.id)
