"""Running published results again, from the recipes and pins that they recorded, and judging each point."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from enginebench.automation.plan.risks import risks
from enginebench.commands.context import Context
from enginebench.commands.verify.judging import Rest, Verification, differences, judge_points, other_method
from enginebench.commands.verify.published import Published, find_published, rebuild
from enginebench.errors import BadInput
from enginebench.measure import recorded
from enginebench.measure.batch import run_recipes
from enginebench.measure.run import Batch
from enginebench.recipe.schema import Recipe
from enginebench.results import identity
from enginebench.results.batches import Measurement
from enginebench.results.schema import Run
from enginebench.results.store import ResultStore, read_run


@dataclass(frozen=True)
class VerifyOptions:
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


def resolve(context: Context, asked: VerifyOptions) -> list[tuple[Published, Recipe]]:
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
        notes.append(f"the figures will only stand side by side: {other_method(run)}.")
    return notes


def _judged(published: Published, again: Sequence[Measurement], *, full: bool) -> Verification:
    found = differences(published.run, again[0].run) if again else {}
    rest = Rest.of(published, again) if full else None
    return Verification(published, found, judge_points(published.levels, again), rest)


def _made_with(recipe: Recipe, measured: Sequence[Measurement]) -> list[Measurement]:
    stored = recipe.model_dump(mode="json", exclude_none=True)
    return [each for each in measured if any(start.run.recipe == stored for start in each.starts)]


def verify(context: Context, asked: VerifyOptions, save: Path | None = None) -> list[Verification]:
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
