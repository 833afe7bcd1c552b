"""Which points an engine start measures, and in which order. Pure: results come in through `known`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from enginebench.measure import capacity
from enginebench.recipe.schema import Procedure
from enginebench.recipe.workload import MAX_REQUESTS, CacheState, Level, Workload
from enginebench.results import identity
from enginebench.results.batches import Start
from enginebench.results.schema import LatencyTarget, Point
from enginebench.results.targets import Bracket, check_target, samples_needed

MAX_CONFIRMATIONS = 3
LEAST_TO_SUSTAIN = 100  # Conversations that confirm a rate. With fewer, a queue that grows slowly looks like chance.
ROUNDS_PER_USER = 4  # A point that the search chose has at least this many conversations for each user.


@dataclass(frozen=True)
class PointSpec:
    name: str
    workload: Workload
    level: Level
    cache_state: CacheState
    repeats: int
    role: Literal["level", "search", "confirm"] = "level"
    baseline_of: str | None = None

    @property
    def workload_name(self) -> str:
        """The workload's key in the recipe. `name` differs from it for the unconstrained twin of a JSON workload."""
        return self.baseline_of or self.name

    @property
    def json_schema(self) -> dict[str, Any] | None:
        return None if self.baseline_of else self.workload.json_schema

    @property
    def target(self) -> LatencyTarget | None:
        return LatencyTarget(**self.workload.target.model_dump()) if self.workload.target else None

    @property
    def twin(self) -> "PointSpec | None":
        """For a level of a JSON workload, the same level without the schema; for that one, the original."""
        if self.baseline_of:
            return replace(self, name=self.baseline_of, baseline_of=None)
        if self.json_schema is None or self.role != "level":
            return None
        return replace(self, name=f"{self.name}-unconstrained", baseline_of=self.name)

    def __str__(self) -> str:
        role = "" if self.role == "level" else f" ({self.role})"
        return f"{self.name}, {self.cache_state} cache, {self.level}{role}"

    def blank_point(self, pin: dict[str, Any], setup: dict[str, Any], seed: int, method: int | None = None) -> Point:
        load = identity.load_identity(self.name, self.workload, self.level, self.cache_state, seed, method)
        return Point(
            fingerprint=identity.fingerprint(pin, setup, load),
            series=identity.series(setup, load),
            traffic=identity.traffic(self.name, self.workload),
            workload=self.name,
            cache_state=self.cache_state,
            concurrency=self.level.concurrency,
            rate=self.level.rate,
            role=self.role,
            baseline_of=self.baseline_of,
            length="free" if self.workload.json_schema is not None else self.workload.length,
            target=self.target,
            metric=self.workload.metric,
        )


Known = Callable[[PointSpec], Start | None]


def level_specs(procedure: Procedure) -> Iterator[PointSpec]:
    """The points that the recipe lists, as opposed to those that a search chooses."""
    for name, workload in procedure.workloads.items():
        for cache_state in workload.cache_states:
            for level in workload.levels:
                spec = PointSpec(name, workload, level, cache_state, procedure.repeats)
                yield spec
                if spec.twin:
                    yield spec.twin


def searches(procedure: Procedure) -> list[list[PointSpec]]:
    """For each capacity search, the levels that it begins from."""
    groups: dict[tuple[str, str], list[PointSpec]] = {}
    for spec in level_specs(procedure):
        if spec.workload.search and not spec.baseline_of:
            groups.setdefault((spec.name, spec.cache_state), []).append(spec)
    return list(groups.values())


def next_spec(procedure: Procedure, known: Known) -> PointSpec | None:
    """The first point that has no result yet. The listed levels come before the searches."""
    for spec in level_specs(procedure):
        if known(spec) is None:
            return spec
    return next(filter(None, (search_step(levels, known).next for levels in searches(procedure))), None)


@dataclass(frozen=True)
class StartWork:
    """What one engine start has still to measure."""

    levels: list[PointSpec]
    searches: list[list[PointSpec]]


def missing_work(procedure: Procedure, known: Known = lambda _: None) -> StartWork:
    """What `next_spec` would go through. A search that lacks one of its levels may take any course."""
    levels = [spec for spec in level_specs(procedure) if known(spec) is None]
    unfinished = [
        search
        for search in searches(procedure)
        if any(spec in levels for spec in search) or search_step(search, known).next
    ]
    return StartWork(levels, unfinished)


def meets_target(start: Start, target: LatencyTarget) -> bool | None:
    """Whether the samples so far meet the target. None if the point says nothing about the engine's capacity."""
    if start.failure:
        return None if start.lost else False
    judgement = start.judgement
    if judgement.overloaded:
        return False
    return None if judgement.faults else check_target(start.point.repeats, target, provisional=True) == "met"


@dataclass(frozen=True)
class SearchStep:
    next: PointSpec | None = None
    confirmed: float | None = None
    missed: float | None = None
    completed: bool = False


def _at(base: PointSpec, value: float, role: Literal["search", "confirm"], least_requests: int = 0) -> PointSpec:
    workload = base.workload
    level = Level(concurrency=int(value)) if base.level.concurrency else Level(rate=value)
    rounds = round(ROUNDS_PER_USER * (level.concurrency or 0) * workload.mean_turns)
    requests = max(least_requests, rounds, workload.requests or 0)
    if not workload.file and (workload.requests or least_requests):
        workload = workload.model_copy(update={"requests": min(requests, MAX_REQUESTS), "duration_s": None})
    return replace(base, workload=workload, level=level, role=role, repeats=1)


def search_step(levels: list[PointSpec], known: Known) -> SearchStep:
    """Replay the search over the known results. It ends at the first point that has none, or with the capacity."""
    base, whole, target = levels[0], levels[0].level.concurrency is not None, levels[0].target
    assert target is not None
    outcomes = {spec.level.value: meets_target(start, target) for spec in levels if (start := known(spec))}
    met_at = {level: met for level, met in outcomes.items() if met is not None}
    searched = 0
    most_users = base.workload.requests if whole and base.workload.file else None  # Each needs a row of the file.
    while (value := capacity.next_level(met_at, searched, whole=whole, highest=most_users)) is not None:
        spec = _at(base, value, "search")
        if (start := known(spec)) is None:
            return SearchStep(next=spec)
        if (met := meets_target(start, target)) is None:
            return SearchStep()
        met_at[value], searched = met, searched + 1
    return _confirm(base, target, capacity.found(met_at), known)


def _confirm(base: PointSpec, target: LatencyTarget, ends: Bracket, known: Known) -> SearchStep:
    """Measure the highest level that met the target again, at length. If it misses now, try one rung lower."""
    value, missed = ends.met, ends.missed
    for _ in range(MAX_CONFIRMATIONS):
        if value is None:
            return SearchStep(missed=missed, completed=missed is not None)
        spec = _confirmation(base, value, samples_needed(target.percentile), known)
        if (start := known(spec)) is None:
            return SearchStep(next=spec)
        if (met := meets_target(start, target)) is not False:
            return SearchStep(confirmed=value if met else None, missed=missed, completed=bool(met))
        value, missed = capacity.rung_below(value, whole=base.level.concurrency is not None), value
    return SearchStep(missed=missed)


def _confirmation(base: PointSpec, value: float, samples: int, known: Known) -> PointSpec:
    """A point with this many samples of TTFT, and with no fewer requests than the search sent at that level."""
    if base.level.rate:
        samples = max(samples, round(LEAST_TO_SUSTAIN * base.workload.mean_turns))
    if base.workload.file:  # A file has no more rows, so they are repeated.
        return replace(_at(base, value, "confirm"), repeats=math.ceil(samples / (base.workload.requests or 1)))
    searched = known(_at(base, value, "search"))
    sent = sum(repeat.requests_ok or 0 for repeat in searched.point.repeats) if searched else 0
    return _at(base, value, "confirm", max(samples, sent))
