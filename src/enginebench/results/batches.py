"""Which stored points are the same, which count together, and which of them are current."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from enginebench.results.flags import Judgement, judge
from enginebench.results.schema import Failure, Point, Run


class LoadKey(NamedTuple):
    """What a point asks of a server. Points with equal keys can be compared, whichever servers they measured."""

    workload: str
    traffic: str | None
    baseline_of: str | None
    cache_state: str | None
    concurrency: int | None
    rate: float | None

    def at_any_level(self) -> "LoadKey":
        """The key without its level, which the points of one curve share."""
        return self._replace(concurrency=None, rate=None)

    def of_any_shape(self) -> "LoadKey":
        """The key without its traffic, to pair workloads of one name and then say that their traffic differs."""
        return self._replace(traffic=None)


class PointKey(NamedTuple):
    """One load on one server and host. Measurements with equal keys replace each other."""

    origin: str
    recipe: str | None
    fingerprint: str  # Covers the load, the server's set-up and the engine's pin.
    role: str
    host: str | None
    local_parts: tuple[tuple[str, str | None], ...]
    method: int | None
    power_limits_w: tuple[float, ...]
    submitter: str | None  # So that a submitted point never replaces or extends anyone else's.
    from_wheel: bool  # A wheel has other libraries than the image that it stands in for.


def submitter(run: Run) -> str | None:
    """Who submitted the run, in lower case, since GitHub ignores the case of names. None for any other run."""
    return run.submission.by.lower() if run.submission else None


def from_wheel(run: Run) -> bool:
    return bool(run.launch and run.launch.wheel)


def power_limits_w(run: Run) -> tuple[float, ...]:
    """The known power limits of the run's GPUs. They change its speed, and the host's id does not cover them."""
    gpus = run.host.gpus if run.host and run.subject.gpus else ()
    return tuple(sorted(gpu.power_limit_w for gpu in gpus if gpu.power_limit_w))


def load_key(point: Point) -> LoadKey:
    return LoadKey(point.workload, point.traffic, point.baseline_of, point.cache_state, point.concurrency, point.rate)


def point_key(run: Run, point: Point) -> PointKey:
    launch, host = run.launch, run.host.id if run.host else None
    local = tuple((role, launch.hashes.get(role)) for role in launch.local_parts) if launch else ()
    return PointKey(
        run.origin,
        run.subject.recipe,
        point.fingerprint,
        point.role,
        host,
        local,
        run.method_version,
        power_limits_w(run),
        submitter(run),
        from_wheel(run),
    )


def series_key(run: Run, point: Point) -> PointKey:
    """The same point at any release of the engine."""
    return point_key(run, point)._replace(fingerprint=point.series)


class Start(NamedTuple):
    """A point as one engine start measured it."""

    run: Run
    point: Point

    @property
    def failure(self) -> Failure | None:
        """The point's own failure, or the run's if that left the point unmeasured."""
        if self.point.failure or self.point.repeats or self.point.pilot:
            return self.point.failure
        return self.run.failure

    @property
    def lost(self) -> bool:
        """Whether the infrastructure failed, so that the point says nothing about the engine."""
        return self.failure is not None and not self.failure.by_engine

    @property
    def judgement(self) -> Judgement:
        return judge([self])


@dataclass(frozen=True, eq=False)
class Measurement:
    """One point over all the engine starts of one batch, oldest first: one row of the table."""

    starts: tuple[Start, ...]

    @property
    def run(self) -> Run:
        return self.starts[-1].run

    @property
    def point(self) -> Point:
        return self.starts[-1].point

    @property
    def failure(self) -> Failure | None:
        return next((start.failure for start in self.starts if start.failure), None)

    @property
    def lost(self) -> bool:
        return self.starts[-1].lost

    @cached_property
    def judgement(self) -> Judgement:
        return judge(self.starts)


def measurements(runs: Iterable[Run]) -> list[list[Measurement]]:
    """For each key, its measurements from the oldest batch to the newest."""
    by_key: dict[PointKey, dict[str, list[Start]]] = defaultdict(lambda: defaultdict(list))
    for run in sorted(runs, key=lambda run: (run.started_at, run.run_id)):
        for point in run.points:
            by_key[point_key(run, point)][run.batch_id].append(Start(run, point))
    histories = []
    for batches in by_key.values():
        by_run = {start.run.run_id: start for starts in batches.values() for start in starts}
        history = []
        for starts in batches.values():
            kept = [start for start in starts if not start.lost] or starts
            earlier = [by_run[run_id] for run_id in starts[0].point.builds_on if run_id in by_run]
            history.append(Measurement((*earlier, *kept)))
        histories.append(history)
    return histories


def newest(history: Sequence[Measurement]) -> Measurement:
    """The measurement of the last batch. A failure of the infrastructure never hides an earlier one."""
    return next((found for found in reversed(history) if not found.lost), history[-1])


def current(runs: Iterable[Run]) -> list[Measurement]:
    """The newest measurement of each point."""
    return [newest(history) for history in measurements(runs)]


def can_prove(run: Run) -> bool:
    """Whether a valid point of the run shows that its recipe works. Nobody has checked a submitted one."""
    return run.on_pinned_engine and not run.submission


def proving_runs(runs: Iterable[Run]) -> Iterator[Run]:
    """The repository's own runs on the pinned engine that have at least one valid point."""
    for run in runs:
        if can_prove(run) and any(Start(run, point).judgement.status == "valid" for point in run.points):
            yield run
