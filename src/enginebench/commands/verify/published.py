"""Finding a published result, and the recipe that repeats it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from enginebench.compare.selection import newest_named
from enginebench.errors import BadInput
from enginebench.measure import recorded
from enginebench.measure.estimate import blank_points
from enginebench.measure.ledger import same_command
from enginebench.recipe.root import Root
from enginebench.recipe.schema import Recipe
from enginebench.recipe.yaml_file import validate
from enginebench.results.batches import Measurement, measurements, point_key, submitter
from enginebench.results.schema import Point, Run
from enginebench.results.scoring import Scoring
from enginebench.results.store import RUN_FILE, ResultStore, iter_runs, read_run
from enginebench.text import Say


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
