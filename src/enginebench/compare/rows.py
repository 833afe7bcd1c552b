"""From a measurement to a row: pooled values, and the samples that their intervals come from."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass

from enginebench.compare.cost import Prices, hourly_price, paid_devices
from enginebench.compare.metrics import METRICS, Observations
from enginebench.compare.quality.grades import Grade, Gradebook
from enginebench.compare.setup import Setup, setups_of
from enginebench.compare.statistics import Estimate
from enginebench.recipe.workload import Level
from enginebench.results.batches import Measurement
from enginebench.results.flags import Status
from enginebench.results.schema import Failure, Point, Repeat, Run
from enginebench.results.targets import Outcome, check_target
from enginebench.results.totals import opening_requests, total

Samples = dict[str, tuple[float | None, ...]]


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    runs: tuple[Run, ...]  # One for each start, oldest first.
    point: Point
    setup: Setup
    status: Status
    flags: tuple[str, ...]
    failure: Failure | None
    lost: bool  # By the infrastructure.
    overloaded: bool
    values: dict[str, float | None]
    samples: Samples  # Of each start; with a single start, of each repeat.
    starts: int
    requests_ok: int | None
    requests_failed: int | None
    ttft_samples: int | None  # Without the opening burst of a closed loop.
    outcome: Outcome | None  # Against the point's own target.
    repeats: tuple[Repeat, ...]  # Dropped once a newer row stands in this one's place.
    dispute: str | None = None
    grade: Grade | None = None

    @property
    def run(self) -> Run:
        return self.runs[-1]

    @property
    def level(self) -> Level:
        return Level(self.point.concurrency, self.point.rate)

    @property
    def load(self) -> str:
        users, rate = self.point.concurrency, self.point.rate
        if users and rate:
            return f"{rate:g} req/s, at most {users} at once"
        if users:
            return "1 user" if users == 1 else f"{users} users"
        return f"{rate:g} req/s" if rate else "unknown load"

    @property
    def base_model(self) -> str | None:
        return self.run.subject.base_model or self.run.subject.model

    @property
    def lane(self) -> str | None:
        """The recipe's lane, except that an override of the server takes a run out of the default lane."""
        stated = self.run.subject.lane
        return "tuned" if stated == "default" and self.setup.variant.is_altered else stated

    @property
    def submitter(self) -> str | None:
        return self.setup.variant.submitter

    @property
    def batch_ids(self) -> frozenset[str]:
        """There are several where a later batch resumed the point."""
        return frozenset(run.batch_id for run in self.runs)

    @property
    def gpu_count(self) -> int | None:
        gpus = self.run.subject.gpus
        return None if gpus is None else len(gpus)

    @property
    def paid_devices(self) -> Sequence[str]:
        return paid_devices(self.run)

    @property
    def provisional(self) -> bool:
        """Whether there was a single start, whose repeats miss the noise of restarting."""
        return self.starts < 2

    def estimate(self, metric: str) -> Estimate | None:
        value = self.values.get(metric)
        return None if value is None else Estimate.of(value, self.samples.get(metric, ()))

    def interval(self, metric: str) -> tuple[float, float] | None:
        estimate = self.estimate(metric) if metric in self.samples else None
        return estimate.interval if estimate else None


def _observations(measurement: Measurement, prices: Prices) -> Observations:
    price = hourly_price(paid_devices(measurement.run), prices)
    repeats = [repeat for start in measurement.starts for repeat in start.point.repeats]
    return Observations(repeats, measurement.point, [start.run for start in measurement.starts], price)


def _samples(seen: Observations, by_start: list[list[Repeat]], metrics: Iterable[str]) -> Samples:
    units = by_start if len(by_start) > 1 else [[repeat] for repeat in seen.repeats]
    parts = [Observations(unit, seen.point, seen.runs, seen.usd_per_hour) for unit in units]
    return {name: tuple(part.value(name) for part in parts) for name in metrics if METRICS[name].better}


def _count(seen: Observations, field: str) -> int | None:
    found = total(seen.repeats, field)
    return None if found is None else int(found)


def _row(measurement: Measurement, seen: Observations, setup: Setup, grade: Grade | None, brief: bool) -> Row:
    point, judgement, ok = measurement.point, measurement.judgement, _count(seen, "requests_ok")
    by_start = [start.point.repeats for start in measurement.starts if start.point.repeats]
    skipped = {"itl_p99_ms"} if brief else set()
    score = {"quality_score": grade.scoring.score} if grade else {}
    return Row(
        runs=tuple(seen.runs),
        point=point,
        setup=setup,
        status=judgement.status,
        flags=judgement.flags,
        failure=measurement.failure,
        lost=measurement.lost,
        overloaded=judgement.overloaded,
        values={name: None if name in skipped else seen.value(name) for name in METRICS} | score,
        samples=_samples(seen, by_start, {point.metric} & METRICS.keys() if brief else METRICS),
        starts=len(by_start),
        requests_ok=ok,
        requests_failed=_count(seen, "requests_failed"),
        ttft_samples=None if ok is None else ok - opening_requests(seen.repeats),
        outcome=check_target(seen.repeats, point.target) if point.target and seen.repeats and not brief else None,
        repeats=tuple(seen.repeats),
        grade=grade,
    )


def make_rows(
    measurements: Sequence[Measurement],
    prices: Prices,
    brief: Container[Measurement] = (),
    setups: Mapping[str, Setup] | None = None,
) -> list[Row]:
    """One row for each measurement. A JSON row gets its penalty from the unconstrained twin in its batch.

    The rows of those in `brief` have no ITL or target check, and an interval only for the metric of their verdict.
    Give `setups` where the measurements are only some of a recipe's, since a set-up depends on all of them.
    """
    setups = setups or setups_of(measurement.run for measurement in measurements)
    grades = Gradebook(measurements, setups)

    def pairing(measurement: Measurement, workload: str) -> object:
        run, point = measurement.run, measurement.point
        return setups[run.run_id], run.batch_id, workload, point.concurrency, point.rate, point.cache_state

    twins = {pairing(found, found.point.baseline_of): found for found in measurements if found.point.baseline_of}
    rows = []
    for measurement in measurements:
        seen = _observations(measurement, prices)
        twin = twins.get(pairing(measurement, measurement.point.workload)) if twins else None
        if twin and twin is not measurement and {twin.judgement.status, measurement.judgement.status} == {"valid"}:
            seen.unconstrained = _observations(twin, prices)
        rows.append(
            _row(measurement, seen, setups[measurement.run.run_id], grades.of(measurement), measurement in brief)
        )
    return rows
