"""Checking what the jobs uploaded. Nothing is trusted, because a runner has run other people's recipes."""

import os
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from enginebench.automation.plan.schema import Plan, PlannedRecipe
from enginebench.errors import BadInput
from enginebench.results import identity
from enginebench.results.batches import measurements
from enginebench.results.consistency import run_fault
from enginebench.results.schema import FORMAT_VERSION, Failure, Point, Run
from enginebench.results.store import FILES_BESIDE_RUN, RUN_FILE, UnreadableRun, read_run

MAX_RUN_BYTES = 2 * 2**20  # Forty times the usual size.
MAX_TOTAL_BYTES = 256 * 2**20
MAX_FILES = 50_000
KEPT_ON_RUNNER = timedelta(days=30)
CLOCK_SKEW = timedelta(hours=1)
_OBSERVED = {"repeats", "timeline", "failure", "pilot", "builds_on"}
_OF_THE_WORKLOAD = {"workload", "traffic", "baseline_of", "length", "target", "metric"}


@dataclass
class Collected:
    runs: list[Run] = field(default_factory=list)  # Accepted, and new.
    lost: list[Run] = field(
        default_factory=list
    )  # Ours: they record the planned points and starts that nobody reported.
    refused: list[str] = field(default_factory=list)

    @property
    def to_store(self) -> list[Run]:
        return self.runs + self.lost

    @property
    def complete(self) -> bool:
        return not self.lost and not self.refused


def _files(folder: Path) -> Iterator[Path]:
    """The files below a folder. Links are listed, and never followed."""
    count = 0
    for parent, folders, names in os.walk(folder):
        folders.sort()
        count += len(folders) + len(names)
        if count > MAX_FILES:
            raise BadInput(f"{folder}: holds more than {MAX_FILES:,} files. Name the folder of the jobs' artifacts.")
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in sorted(names + links))


def _read(path: Path) -> Run:
    if path.is_symlink() or not path.is_file():
        raise BadInput("is not a plain file.")
    if path.name != RUN_FILE:
        raise BadInput("is no part of a result.")
    if path.stat().st_size > MAX_RUN_BYTES:
        raise BadInput(f"is larger than the limit of {MAX_RUN_BYTES:,} bytes.")
    try:
        run = read_run(path)
    except UnreadableRun as error:
        raise BadInput(f"{error.cause}.") from error
    if not path.as_posix().endswith(f"/{run.subject.recipe}/{run.run_id}/{RUN_FILE}"):
        raise BadInput("does not lie in the folder of its recipe and run.")
    if run.submission:
        raise BadInput("credits a submitter, as no pool's run does.")
    now = datetime.now(UTC)
    if not now - KEPT_ON_RUNNER - CLOCK_SKEW <= run.started_at <= now + CLOCK_SKEW:
        raise BadInput(f"is dated {run.started_at:%Y-%m-%d %H:%M}. Check the runner's clock.")
    if fault := run_fault(run):
        raise BadInput(f"contradicts itself: {fault}.")
    return run


def _blank(point: Point) -> dict[str, object]:
    return point.model_dump(exclude=_OBSERVED)


def _is_of(run: Run, order: PlannedRecipe | Run) -> bool:
    return (run.subject, run.recipe, run.overrides) == (order.subject, order.recipe, order.overrides)


def was_ordered(run: Run, orders: Sequence[PlannedRecipe | Run]) -> bool:
    planned = [point for order in orders if _is_of(run, order) for point in order.points]
    levels = list(map(_blank, planned))
    workloads = [point.model_dump(include=_OF_THE_WORKLOAD) for point in planned]

    def fits(point: Point) -> bool:
        if point.role == "level":
            return _blank(point) in levels
        # A search chooses its own levels.
        searched = run.stored_recipe.workload(point.workload).get("search") is True
        return searched and point.model_dump(include=_OF_THE_WORKLOAD) in workloads

    ours = run.origin == "measured" and run.method_version == identity.METHOD_VERSION
    once = len({(point.fingerprint, point.role) for point in run.points}) == len(run.points)
    return ours and once and bool(run.points) and all(map(fits, run.points))


def _lost_run(plan: Plan, entry: PlannedRecipe, job_name: str, arrived: Mapping[str, int]) -> Run:
    """A run that marks the entry's points as lost. Its id follows from the plan, so it is recorded only once."""

    def failure(starts: int) -> Failure:
        what = f"reported only {starts} of {entry.starts} starts of" if starts else "did not report"
        return Failure(kind="lost_runner", cause=f"The job {job_name} {what} this point.")

    points = [point.model_copy(update={"failure": failure(arrived[point.fingerprint])}) for point in entry.points]
    stamp = f"{plan.created_at:%Y%m%dT%H%M%SZ}"
    batch = [plan.created_at.isoformat(), plan.commit]
    return Run(
        format_version=FORMAT_VERSION,
        run_id=f"{stamp}-{identity.digest([*batch, entry.id, entry.reason])[:8]}",
        batch_id=f"{stamp}-{identity.digest(batch)[:8]}",
        origin="measured",
        started_at=plan.created_at,
        finished_at=plan.created_at,
        method_version=identity.METHOD_VERSION,
        subject=entry.subject,
        recipe=entry.recipe,
        overrides=entry.overrides,
        points=points,
        failure=points[0].failure,
    )


def _reported_runs(
    folder: Path, orders: Sequence[PlannedRecipe | Run], stored_ids: Container[str], refused: list[str]
) -> list[Run]:
    """The runs in the folder that were ordered. Every other file is added to `refused`, with the cause."""
    reported: list[Run] = []
    total_bytes = 0
    for path in _files(folder):
        if path.name in FILES_BESIDE_RUN and not path.is_symlink():  # They stay in the artifact.
            continue
        try:
            run = _read(path)
            if was_ordered(run, orders):
                total_bytes += path.stat().st_size
                if total_bytes > MAX_TOTAL_BYTES:
                    raise BadInput(f"comes after the limit of {MAX_TOTAL_BYTES:,} bytes for all results.")
                reported.append(run)
            elif run.run_id not in stored_ids:  # A runner that went down just after an upload sends it again.
                raise BadInput("was not planned.")
        except BadInput as error:
            refused.append(f"{path.relative_to(folder)}: {error}")
    return reported


def _starts_arrived(entry: PlannedRecipe, runs: Sequence[Run]) -> Counter[str]:
    """By fingerprint, the most starts that count together. A point that ended early with a stated cause has all."""
    arrived: Counter[str] = Counter()
    for history in measurements(runs):
        for found in history:
            if found.point.role == "level":
                arrived[found.point.fingerprint] = max(arrived[found.point.fingerprint], len(found.starts))
    newest = {point.fingerprint: point for run in runs for point in run.points if point.role == "level"}
    last_failure = runs[-1].failure if runs else None  # An engine that fails outside a point is not started again.
    for fingerprint, point in newest.items():
        if point.failure or point.pilot or (last_failure and last_failure.by_engine):
            arrived[fingerprint] = entry.starts
    return arrived


def _lost_runs(plan: Plan, reported: Sequence[Run]) -> Iterator[Run]:
    """A run for each planned recipe with points or starts that nobody reported, unless its own cap ended it."""
    in_order = sorted({run.run_id: run for run in reported}.values(), key=lambda run: run.started_at)
    for job in plan.jobs:
        for entry in job.entries:
            runs = [run for run in in_order if _is_of(run, entry)]
            arrived = _starts_arrived(entry, runs)
            missing = [point for point in entry.points if arrived[point.fingerprint] < entry.starts]
            if missing and not any(run.capped for run in runs):
                yield _lost_run(plan, entry.model_copy(update={"points": missing}), job.name, arrived)


def inspect(folder: Path, plan: Plan, stored: Iterable[Run]) -> Collected:
    """Sort out the uploads. A run is accepted if this plan ordered it, or a recent one did and recorded it as lost."""
    collected, known = Collected(), set()
    orders: list[PlannedRecipe | Run] = [entry for job in plan.jobs for entry in job.entries]
    for run in stored:
        known.add(run.run_id)
        lost = run.failure is not None and run.failure.kind == "lost_runner" and not run.submission
        if lost and plan.created_at - run.started_at < KEPT_ON_RUNNER:
            orders.append(run)
    reported = _reported_runs(folder, orders, known, collected.refused)
    for run in reported:
        if run.run_id not in known:  # A stored run never changes.
            known.add(run.run_id)
            collected.runs.append(run)
    collected.lost = [run for run in _lost_runs(plan, reported) if run.run_id not in known]
    return collected
