"""What `choose` decides from, as plain data, so that the Choose page can be given the very same."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass

from enginebench.compare.comparisons import evidence, grouped
from enginebench.compare.cost import devices
from enginebench.compare.quality.grades import newest_grade
from enginebench.compare.quality.words import loss_words
from enginebench.compare.rows import Row
from enginebench.compare.setup import format_title, label_setups
from enginebench.results.batches import load_key
from enginebench.results.histogram import Pooled
from enginebench.results.identity import digest
from enginebench.results.targets import allowed_misses, samples_needed

# An open loop of an earlier method was valid even while its queue grew, so it can show a miss but no capacity.
FIRST_METHOD_THAT_SUSTAINS = 2
UNKNOWN_HARDWARE = "unknown hardware"
_OTHER_PARTS = re.compile(r"[+~]*(model|hardware|engine)[.=]")


@dataclass(frozen=True)
class Tail:
    """One latency at one percentile."""

    limit_ms: float | None  # Any lower limit is missed. None where failures alone miss every limit.
    conclusive: bool


@dataclass(frozen=True)
class MeasuredLoad:
    level: float
    open_loop: bool
    text: str
    overloaded: bool  # The engine or too many requests failed, or its queue grew, so it can only show a miss.
    sustained: bool  # Whether being valid shows that the server kept up.
    request_s: float
    request_s_low: float
    request_s_high: float
    output_tok_s: float
    ttft_mean_ms: float | None
    tails: dict[str, tuple[Tail, Tail]]  # TTFT and TPOT, by percentile.
    provisional: bool = False  # Whether its figures come from a single start.


@dataclass(frozen=True)
class Offer:
    """One set-up under one traffic, measured by one method."""

    model: str
    scenario: str  # The workload's name, with `:` and its cache state or shape where that is needed to tell it apart.
    label: str
    recipe: str | None
    overrides: tuple[str, ...]  # Those that change the server.
    run_id: str
    engine: str | None
    hardware: str
    devices: tuple[str, ...]
    cpu_host: str | None
    method: int | None
    server: str  # The same for the offers of one set-up that several methods measured.
    loads: tuple[MeasuredLoad, ...]
    quality_score: float | None = None
    quality_loss: str | None = None  # In words, if it is shown to answer worse than another set-up.
    part_overrides: tuple[str, ...] = ()  # Beside `overrides`, those that chose the weights, hardware or release.
    traffic_overrides: tuple[str, ...] = ()  # Those that changed the workload, other than its load and target.
    needs_machine_file: bool = False  # Whether it ran a machine's own build or weights.
    version: str | None = None  # The engine's.


@dataclass(frozen=True)
class Runnable:
    """A recipe that could be measured."""

    model: str
    hardware: str
    engine: str
    recipe: str
    workloads: tuple[str, ...]
    selections: dict[str, tuple[str, ...]]  # For each scenario that it can measure, the overrides that select that.
    unselectable: tuple[str, ...] = ()  # Workloads with no file in recipes/workloads/.
    version: str | None = None  # The engine's, as the recipe has it today.


def same_setup(offer: Offer, runnable: Runnable) -> tuple[str, ...]:
    """The overrides with which today's recipe starts the offer's set-up. Its twin is in site/assets/decide.js."""
    overrides = (*offer.part_overrides, *offer.overrides)
    keys = {text.lstrip("+").partition("=")[0] for text in overrides}
    if "engine.version" in keys or offer.version is None or runnable.version is None:
        return overrides
    # `engine=NAME` pins nothing, since that file's version moves on too.
    if offer.version != runnable.version or "engine" in keys:
        return (*overrides, f"engine.version={offer.version}")
    return overrides


def tail(pooled: Pooled, failed: int, percentile: float) -> Tail:
    """The lowest limit that these latencies meet at the percentile, by the rule of `check_target`."""
    count, needed = pooled.count + failed, samples_needed(percentile)
    allowed = math.floor(allowed_misses(count, needed, percentile)) - failed
    if allowed < 0:
        return Tail(None, True)
    rank = pooled.count - 1 - allowed
    return Tail(round(pooled.at_rank(rank), 3) if rank >= 0 else 0, count >= needed)


def _load(row: Row, percentiles: Iterable[float]) -> MeasuredLoad:
    ttft, tpot = Pooled(r.ttft_ms for r in row.repeats), Pooled(r.tpot_ms for r in row.repeats)
    failed, estimate = row.requests_failed or 0, row.estimate("request_s")
    served = estimate.value if estimate else 0
    low, high = (estimate.interval if estimate else None) or (served, served)
    served, low, high, tokens = (float(f"{rate:.6g}") for rate in (served, low, high, row.values["output_tok_s"] or 0))
    tails = {f"{p:g}": (tail(ttft, failed, p), tail(tpot, failed, p)) for p in percentiles}
    if row.failure:
        tails = dict.fromkeys(tails, (Tail(None, True), Tail(None, True)))
    return MeasuredLoad(
        level=row.level.value,
        open_loop=bool(row.point.rate),
        text=row.load,
        overloaded=row.status != "valid",
        sustained=not row.point.rate or (row.run.method_version or 0) >= FIRST_METHOD_THAT_SUSTAINS,
        request_s=served,
        request_s_low=low,
        request_s_high=high,
        output_tok_s=tokens,
        ttft_mean_ms=ttft.mean and round(ttft.mean, 3),
        tails=tails,
        provisional=row.provisional and not row.failure,
    )


def _scenario(row: Row, namesakes: Sequence[Row]) -> str:
    parts = [row.point.workload]
    if len({other.point.cache_state for other in namesakes}) > 1:
        parts.append(row.point.cache_state or "unknown")
    if len({other.point.traffic for other in namesakes}) > 1:
        parts.append(row.point.traffic[:6])
    return ":".join(parts)


def scenario_names(row: Row) -> tuple[str, ...]:
    """Each name that a scenario with the row's workload, cache state and shape may have."""
    workload, cache, shape = row.point.workload, row.point.cache_state or "unknown", row.point.traffic[:6]
    return workload, f"{workload}:{cache}", f"{workload}:{shape}", f"{workload}:{cache}:{shape}"


def in_scenario(row: Row, scenario: str) -> bool:
    """Whether the row, valid or not, belongs to the scenario."""
    return scenario in scenario_names(row)


def _labelled_curves(rivals: Sequence[Row]) -> Iterator[tuple[str, list[Row]]]:
    labels = label_setups(row.setup for row in rivals)
    for setup, rows in grouped(rivals, lambda row: row.setup).items():
        label, weights = labels[setup], format_title(setup.variant.weight_format)
        is_complete = weights in label or not setup.variant.weight_format  # An endpoint does not say its format.
        yield label if is_complete else label.replace(setup.name, f"{setup.name} {weights}", 1), rows


def _traffic_overrides(row: Row) -> tuple[str, ...]:
    own = rf"workloads\.{re.escape(row.point.workload)}(=|\.(?!(concurrency|rate|search|target)\b))"
    return tuple(text for text in row.run.overrides if re.match(rf"[+~]*({own}|text(=|$))", text))


def _offer(rows: Sequence[Row], scenario: str, label: str, percentiles: Sequence[float]) -> Offer:
    last, variant = rows[-1], rows[-1].setup.variant
    grade = newest_grade(row.grade for row in rows)
    return Offer(
        model=last.base_model or "",
        scenario=scenario,
        label=label,
        recipe=variant.recipe,
        overrides=variant.overrides,
        run_id=last.run.run_id,
        engine=variant.engine,
        hardware=variant.hardware or UNKNOWN_HARDWARE,
        devices=tuple(devices(last.run.subject.gpus)),
        cpu_host=last.setup.cpu_host,
        method=last.run.method_version,
        server=digest([astuple(variant), last.setup.version, last.setup.power_limits_w]),
        loads=tuple(_load(row, percentiles) for row in rows),
        part_overrides=tuple(
            text for text in filter(_OTHER_PARTS.match, last.run.overrides) if text not in variant.overrides
        ),
        traffic_overrides=_traffic_overrides(last),
        needs_machine_file=bool(variant.local_parts),
        version=last.setup.version,
        quality_score=grade.scoring.score if grade else None,
        quality_loss=loss_words(grade),
    )


def _can_advise(row: Row) -> bool:
    known = bool(row.level.value and row.base_model)
    return row.run.origin == "measured" and known and not row.dispute and not row.point.baseline_of


def _curve(row: Row) -> object:
    return row.setup, load_key(row.point).at_any_level()


def offers(standing: Iterable[Row], percentiles: Sequence[float]) -> list[Offer]:
    """One offer for each curve, from measured points that are not disputed. `standing` is `Dataset.curves`."""
    curves = grouped(filter(_can_advise, standing), _curve)
    usable = [row for curve in curves.values() for row in curve if evidence(row, curve)]
    found = []
    for namesakes in grouped(usable, lambda row: (row.base_model, row.point.workload)).values():
        for rivals in grouped(namesakes, lambda row: load_key(row.point).at_any_level()).values():
            scenario = _scenario(rivals[0], namesakes)
            for here in grouped(rivals, lambda row: row.run.subject.hardware).values():
                found += [_offer(rows, scenario, label, percentiles) for label, rows in _labelled_curves(here)]
    return found
