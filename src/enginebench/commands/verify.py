"""Running published results again, from the recipes and pins that they recorded, and judging each point."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Literal

from enginebench.automation.plan.risks import risks
from enginebench.commands.context import Context
from enginebench.compare.comparisons import capacity, grouped
from enginebench.compare.metrics import METRICS
from enginebench.compare.quality.paired import Paired, pair
from enginebench.compare.rows import Row, make_rows
from enginebench.compare.selection import newest_named
from enginebench.compare.statistics import Ratio, speed_ratio
from enginebench.compare.verdicts import mismatch, why_not_valid
from enginebench.errors import BadInput
from enginebench.measure import recorded
from enginebench.measure.batch import run_recipes
from enginebench.measure.estimate import blank_points
from enginebench.measure.ledger import same_command
from enginebench.measure.run import Batch
from enginebench.recipe.root import Root
from enginebench.recipe.schema import Recipe
from enginebench.recipe.yaml_file import validate
from enginebench.results import identity
from enginebench.results.batches import Measurement, load_key, measurements, point_key, submitter
from enginebench.results.schema import Point, Recovery, Run
from enginebench.results.scoring import Scoring
from enginebench.results.store import RUN_FILE, ResultStore, iter_runs, read_run
from enginebench.results.targets import Bracket
from enginebench.text import Say

Reproduction = Literal["reproduced", "different", "inconclusive"]


@dataclass(frozen=True)
class Published:
    """A run, and its points with all the engine starts that count with it."""

    run: Run
    points: list[Measurement]
    scoring: Scoring | None = None

    @property
    def levels(self) -> list[Measurement]:
        """The points that can be run again. A capacity search chose the others as it went."""
        return [measurement for measurement in self.points if measurement.point.role == "level"]

    @property
    def workloads(self) -> set[str]:
        return {recorded.workload_of(measurement.point) for measurement in self.levels}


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


def _run_and_siblings(path: Path, warn: Say) -> tuple[Run, list[Run]]:
    """The run in a file. If that lies in a results folder, the other starts of its batch are beside it."""
    run = read_run(path)
    beside = iter_runs(path.parents[1], warn) if path.parent.name == run.run_id else ()
    return run, [run, *(other for other in beside if other.run_id != run.run_id)]


def find_published(store: ResultStore, given: str, warn: Say) -> Published:
    """`given` is a run's file or folder, the id of a run or batch, or a recipe, which means its newest run.

    A submitted or withdrawn run is used only if `given` names no other. A withdrawn one never counts as a start of a
    run that stands.
    """
    path = Path(given).absolute()
    if (path / RUN_FILE).is_file():
        path /= RUN_FILE
    run, runs = _run_and_siblings(path, warn) if path.is_file() else newest_named(given, store, warn)
    if run in (standing := list(store.retractions.standing(runs))):
        runs = standing
    try:
        asked = {point.fingerprint: point for point in blank_points(recorded.recorded_recipe(run))}
    except BadInput:  # `rebuild` reports it.
        asked = {}
    points = []
    for history in measurements(runs):
        own = (m for m in history if m.run.batch_id == run.batch_id and m.run.recipe == run.recipe)
        if found := next(own, None) or _from_other_batch(history, run, asked.get(history[0].point.fingerprint)):
            points.append(found)
    return Published(run, points, _scoring_of(run, runs))


def _scoring_of(run: Run, runs: Sequence[Run]) -> Scoring | None:
    """That of the run's batch, or else the newest of the same recipe and submitter. Only one start is scored."""
    scored = [each for each in runs if each.quality and each.recipe == run.recipe and submitter(each) == submitter(run)]
    scored.sort(key=lambda each: (each.batch_id == run.batch_id, each.started_at))
    return scored[-1].quality if scored else None


def _from_other_batch(history: Sequence[Measurement], run: Run, asked: Point | None) -> Measurement | None:
    """A point that the run skipped as already measured, or else one that a later run measured when resuming it."""
    if asked is None:
        return None
    usable = [
        found
        for found in history
        if point_key(found.run, found.point) == point_key(run, asked)
        and found.point.target == asked.target
        and same_command(found.run, run)
        and not found.lost
    ]
    earlier = [found for found in usable if found.run.started_at <= run.started_at]
    return earlier[-1] if earlier else next(iter(usable), None)


def _require_own_points(published: Published, recipe: Recipe, origin: str) -> None:
    expected = {point.fingerprint for point in blank_points(recipe, published.run.method_version)}
    if not published.levels:
        raise BadInput(f"{origin}: has no point at a level of its recipe. Name another run.")
    if any(measurement.point.fingerprint not in expected for measurement in published.levels):
        raise BadInput(f"{origin}: its points were not measured with the recipe it holds. Restore the file from git.")


def rebuild(root: Root, published: Published, starts: int | None = None, *, full: bool = False) -> Recipe:
    """The recipe that the run recorded. Of today's files, only the cards, the prompts and the questions are used.

    Without `full` it has no capacity search, overload or scoring.
    """
    run, origin = published.run, f"run {published.run.run_id}"
    stored = recorded.recorded_recipe(run)
    _require_own_points(published, stored, origin)

    values = stored.model_dump(exclude_none=True)
    if launch := run.launch:
        values["model"]["revision"] = stored.model.revision or launch.model_revision
        values["engine"]["digest"] = stored.engine.digest or launch.image_digest
    values["workloads"] = {name: load for name, load in values["workloads"].items() if name in published.workloads}
    values["starts"] = starts or max(len(level.starts) for level in published.levels)
    if not full:
        values |= {"overload": False, "quality": None}
        for load in values["workloads"].values():
            load["search"] = False
    elif stored.quality and published.scoring and published.workloads != stored.workloads.keys():
        values["quality"]["concurrency"] = published.scoring.concurrency  # By default it follows from all workloads.
    recipe = validate(Recipe, values, lambda _key: origin)

    recorded.require_same_files(root, recipe, origin)
    cards = recorded.cards_of(recipe, recorded.known_devices(root), origin)
    return recipe.model_copy(update={"hardware": recipe.hardware.model_copy(update={"cards": cards})})


def _other_method(run: Run) -> str:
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
        return Check(published, again, "inconclusive", _other_method(published.run))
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
class Capacity:
    """What one capacity search found, then and now."""

    point: Point  # One of its points.
    then: Bracket
    now: Bracket


def _capacities(published: Published, again: Sequence[Measurement]) -> list[Capacity]:
    def curve(row: Row) -> object:
        return load_key(row.point).at_any_level(), bool(row.point.rate)

    then, now = (grouped(make_rows(points, {}), curve) for points in (published.points, again))
    searched = {key: rows for key, rows in then.items() if any(row.point.role != "level" for row in rows)}
    return [Capacity(rows[0].point, capacity(rows), capacity(now.get(key, []))) for key, rows in searched.items()]


@dataclass(frozen=True)
class Rest:
    """What `--full` measures besides the levels. Each pair is of then and now."""

    capacities: list[Capacity] = field(default_factory=list)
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


@dataclass(frozen=True)
class Request:
    """What `verify` is asked for."""

    results: Sequence[str]
    workloads: Sequence[str] = ()  # Empty for all.
    starts: int | None = None
    full: bool = False
    trust: bool = False


def _of_workloads(found: Sequence[Published], names: Sequence[str]) -> list[Published]:
    """The results without the points of other workloads."""
    known = set[str]().union(*(published.workloads for published in found))
    if unknown := [name for name in names if name not in known]:
        raise BadInput(f"--workload {unknown[0]}: was not measured. The results have {', '.join(sorted(known))}.")
    narrowed = []
    for published in found:
        points = [each for each in published.points if recorded.workload_of(each.point) in names]
        if not points:
            raise BadInput(f"run {published.run.run_id}: has no point of {' or '.join(names)}. Leave this run out.")
        narrowed.append(replace(published, points=points))
    return narrowed


def resolve(context: Context, asked: Request) -> list[tuple[Published, Recipe]]:
    """Each result with the recipe that repeats it. All bad input is refused here, before anything starts."""
    store = replace(context.store, read=cache(read_run))  # Each name is looked for among all the runs.
    found = [find_published(store, given, context.warn) for given in asked.results]
    found = list({published.run.run_id: published for published in found}.values())
    for published in found:
        recorded.recorded_recipe(published.run)
    if asked.workloads:
        found = _of_workloads(found, asked.workloads)
    resolved = [(published, rebuild(context.root, published, asked.starts, full=asked.full)) for published in found]
    familiar = recorded.familiar_programs(context.root)
    for published, recipe in resolved:
        if not asked.trust and (programs := recorded.unfamiliar_programs(recipe.engine, familiar)):
            raise BadInput(
                f"run {published.run.run_id}: would run the {' and the '.join(programs)}, "
                "which no file of recipes/engine/ names. If you trust that code, pass --trust."
            )
    return resolved


def _notes(context: Context, run: Run, *, full: bool) -> list[str]:
    notes = []
    if run.recipe.get("quality") and not full:
        notes.append("only the speed is verified. --full also scores the answers.")
    if run.submission:
        notes.append(f"this is a community run, submitted by {run.submission.by}.")
    if retraction := context.store.retractions.of(run):
        notes.append(f"this run is {retraction.action}: {retraction.reason}")
    if run.method_version != identity.METHOD_VERSION:
        notes.append(f"the figures will only stand side by side: {_other_method(run)}.")
    return notes


def _judged(published: Published, again: Sequence[Measurement], *, full: bool) -> Verification:
    found = differences(published.run, again[0].run) if again else {}
    rest = Rest.of(published, again) if full else None
    return Verification(published, found, judge_points(published.levels, again), rest)


def _made_with(recipe: Recipe, measured: Sequence[Measurement]) -> list[Measurement]:
    stored = recipe.model_dump(mode="json", exclude_none=True)
    return [each for each in measured if any(start.run.recipe == stored for start in each.starts)]


def verify(context: Context, asked: Request, save: Path | None = None) -> list[Verification]:
    """Run published results again, taking turns, and judge each point. `save` names a folder for the new runs."""
    root, machine, resolved = context.root, context.machine, resolve(context, asked)
    if not asked.trust and any(risks(recipe) for _, recipe in resolved):
        machine = machine.model_copy(update={"wheels": False})  # A container would confine these, and a wheel not.
    for published, _ in resolved:
        about = f"run {published.run.run_id}: " if len(resolved) > 1 else ""
        for note in _notes(context, published.run, full=asked.full):
            context.say(f"note: {about}{note}")
    with tempfile.TemporaryDirectory(prefix="enginebench-verify-") as scratch:
        batch = Batch(machine, ResultStore.open(root, save or Path(scratch)), context.say, force=True)
        again = run_recipes(root, [(recipe, published.run.overrides) for published, recipe in resolved], batch)
    return [_judged(published, _made_with(recipe, again), full=asked.full) for published, recipe in resolved]
