"""Holding what was measured again against what was published."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from enginebench.commands.verify.published import Published
from enginebench.compare.comparisons import capacity, grouped
from enginebench.compare.metrics import METRICS
from enginebench.compare.quality.paired import Paired, pair
from enginebench.compare.rows import Row, make_rows
from enginebench.compare.statistics import Ratio, speed_ratio
from enginebench.compare.verdicts import mismatch, why_not_valid
from enginebench.results import identity
from enginebench.results.batches import Measurement, load_key
from enginebench.results.schema import Point, Recovery, Run
from enginebench.results.scoring import Scoring
from enginebench.results.targets import Bracket

Reproduction = Literal["reproduced", "different", "inconclusive"]


@dataclass(frozen=True)
class Check:
    published: Row
    again: Row | None
    outcome: Reproduction
    reason: str | None = None
    ratio: Ratio | None = None  # Above 1, it is faster now.

    @property
    def provisional(self) -> bool:
        judged = self.again is not None and self.outcome != "inconclusive" and self.ratio is not None
        return judged and any(row is not None and row.provisional for row in (self.published, self.again))


def other_method(run: Run) -> str:
    return (
        f"it was measured by method {run.method_version}, and this release has {identity.METHOD_VERSION}. "
        "For a verdict, check out the commit that added the run"
    )


def judge_point(published: Row, again: Row | None) -> Check:
    if again is None:
        return Check(published, again, "inconclusive", "it was not measured again")
    for when, row in (("the published point", published), ("the new point", again)):
        if row.status != "valid" and (row.lost or row.failure is None):
            return Check(published, again, "inconclusive", f"{when} is {row.status} ({why_not_valid(row)})")
    if published.run.method_version != again.run.method_version:
        return Check(published, again, "inconclusive", other_method(published.run))
    if published.failure or again.failure:
        then, now = (f"failed ({row.failure.kind})" if row.failure else "was valid" for row in (published, again))
        if then == now:
            return Check(published, again, "reproduced", f"the engine {now} both times")
        return Check(published, again, "different", f"it {then} then, and {now} now")
    return _judge_figures(published, again)


def _judge_figures(published: Row, again: Row) -> Check:
    metric = published.point.metric
    new, old = again.estimate(metric), published.estimate(metric)
    if not (new and old and new.value and old.value):
        return Check(published, again, "inconclusive", f"{metric} is unknown")
    ratio = speed_ratio(new, old, lower_is_better=METRICS[metric].better == "lower")
    if reason := mismatch(again, published, metric):
        return Check(published, again, "inconclusive", reason, ratio)
    if ratio.call == "too close to call":
        reason = (
            "the interval allows both a difference of 5% and none" if ratio.interval else "one repeat has no interval"
        )
        return Check(published, again, "inconclusive", reason, ratio)
    if ratio.call == "tie":
        return Check(published, again, "reproduced", None, ratio)
    return Check(published, again, "different", f"it is {ratio.call} now", ratio)


def judge_points(published: Sequence[Measurement], again: Sequence[Measurement]) -> list[Check]:
    """Points are paired by their load, since a pin that the run resolved changes their fingerprints."""
    new = {load_key(row.point): row for row in make_rows(again, {}) if row.point.role == "level"}
    return [judge_point(row, new.get(load_key(row.point))) for row in make_rows(published, {})]


def _facts(run: Run) -> dict[str, str | None]:
    facts: dict[str, str | None] = {}
    if host := run.host:
        facts |= {
            "CPU": host.cpu,
            "cores": str(host.cores or ""),
            "memory": f"{host.memory_bytes / 1e9:.0f} GB" if host.memory_bytes else None,
            "system": host.system,
            "GPUs": ", ".join(gpu.name for gpu in host.gpus),
            "GPU power limits": ", ".join(f"{gpu.power_limit_w:g} W" for gpu in host.gpus if gpu.power_limit_w),
            "driver": host.driver,
        }
    if launch := run.launch:
        facts |= {
            "launcher": launch.launcher,
            "command": " ".join(launch.command),
            "environment": " ".join(f"{name}={value}" for name, value in sorted(launch.env.items())),
            "local parts": ", ".join(launch.local_parts),
            "image": launch.image_digest,
            "model revision": launch.model_revision,
            "engine version": launch.reported_version,
            "build features": " ".join(launch.build_features),
            **{f"{role} hash": value[:16] for role, value in launch.hashes.items()},
            **{f"command of {process.name}": " ".join(process.command) for process in launch.processes or ()},
            **{f"router's package {name}": version for name, version in (launch.router_packages or {}).items()},
            **{f"package {name}": version for name, version in launch.packages.items()},
        }
    return facts | run.tools


def differences(published: Run, again: Run) -> dict[str, tuple[str | None, str | None]]:
    """What was not the same, then and now. Of an engine that never started, only the machine is known."""
    if not all(run.launch and run.launch.ready_s is not None for run in (published, again)):
        published, again = (run.model_copy(update={"launch": None}) for run in (published, again))
    then, now = _facts(published), _facts(again)
    pairs = {name: (then.get(name) or None, now.get(name) or None) for name in then | now}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


@dataclass(frozen=True)
class SearchedCapacity:
    """What one capacity search found, then and now."""

    point: Point  # One of its points.
    then: Bracket
    now: Bracket


def _capacities(published: Published, again: Sequence[Measurement]) -> list[SearchedCapacity]:
    def curve(row: Row) -> object:
        return load_key(row.point).at_any_level(), bool(row.point.rate)

    then, now = (grouped(make_rows(points, {}), curve) for points in (published.points, again))
    searched = {key: rows for key, rows in then.items() if any(row.point.role != "level" for row in rows)}
    return [
        SearchedCapacity(rows[0].point, capacity(rows), capacity(now.get(key, []))) for key, rows in searched.items()
    ]


@dataclass(frozen=True)
class Rest:
    """What `--full` measures besides the levels. Each pair is of then and now."""

    capacities: list[SearchedCapacity] = field(default_factory=list)
    recoveries: tuple[Recovery | None, Recovery | None] = (None, None)
    scorings: tuple[Scoring | None, Scoring | None] = (None, None)

    @classmethod
    def of(cls, published: Published, again: Sequence[Measurement]) -> "Rest":
        old, new = ([start.run for point in points for start in point.starts] for points in (published.points, again))
        then, now = (next((run.recovery for run in reversed(runs) if run.recovery), None) for runs in (old, new))
        scoring = next((run.quality for run in new if run.quality), None)
        return cls(_capacities(published, again), (then, now), (published.scoring, scoring))

    @property
    def paired(self) -> Paired | None:
        """The new answers against the published ones."""
        then, now = self.scorings
        return pair(now, then) if then and now else None

    @property
    def quality_holds(self) -> bool:
        then, _ = self.scorings
        if then is None or then.failure:
            return True
        return self.paired is not None and self.paired.call not in ("better", "worse")


@dataclass(frozen=True)
class Verification:
    published: Published
    differences: dict[str, tuple[str | None, str | None]]
    checks: list[Check]
    rest: Rest | None = None

    @property
    def passed(self) -> bool:
        """Whether each point is reproduced, or is inconclusive although it was measured validly again."""
        if self.rest and not self.rest.quality_holds:
            return False
        return all(
            check.outcome == "reproduced"
            or (check.outcome == "inconclusive" and check.again is not None and check.again.status == "valid")
            for check in self.checks
        )
