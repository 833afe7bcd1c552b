"""What a recipe's page shows: its command, its runs and its history."""

import contextlib
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from enginebench.checks.deployment import deployment_problems
from enginebench.checks.recipe import has_errors
from enginebench.compare.comparisons import grouped
from enginebench.compare.history import Series, Step
from enginebench.compare.metrics import METRICS
from enginebench.compare.rows import Row
from enginebench.engines import get_engine
from enginebench.engines.base import Command
from enginebench.engines.deployment import first_command, server_recipes
from enginebench.errors import BadInput
from enginebench.measure.recorded import recorded_recipe
from enginebench.recipe.root import Root
from enginebench.recipe.schema import Recipe
from enginebench.report import links, points
from enginebench.report.repeat import Repeater, Repetition, stored_identity
from enginebench.results.batches import power_limits_w, submitter
from enginebench.results.schema import Run
from enginebench.text.versions import version_order


def planned_command(root: Root, recipe: Recipe) -> Command | str:
    """The command that the recipe gives today, or why it gives none."""
    try:
        engine = get_engine(recipe.engine.name)
        problems = deployment_problems(recipe)
        if not has_errors(problems):
            problems = [problem for server in server_recipes(recipe) for problem in engine.problems(server)]
        errors = [problem.message for problem in problems if problem.severity == "error"]
        return " ".join(dict.fromkeys(errors)) or first_command(recipe)
    except BadInput as error:
        return str(error).replace(f"{root.path}/", "")


def plainest(recipes: Sequence[Recipe]) -> Recipe:
    """Of one engine's recipes, that which is nearest to its defaults, at its newest release."""
    return max(recipes, key=lambda each: (each.lane == "default", version_order(each.engine.version), -len(each.id)))


def _compared_keys(recipe: Recipe) -> dict[str, object]:
    """The values that bear on a recipe's numbers, by their dotted keys."""
    ignored: dict[str, Any] = {
        **dict.fromkeys(("description", "starts", "limits", "tuning", "expect_failure"), True),
        "workloads": {"__all__": {"description"}},
        "hardware": {"description"},
    }
    values: dict[str, object] = {}
    for name, section in recipe.model_dump(exclude=ignored).items():
        values |= {f"{name}.{key}": v for key, v in section.items()} if isinstance(section, dict) else {name: section}
    return values


def moved_on(recipe: Recipe, repetitions: Sequence[Repetition]) -> list[str]:
    """The keys in which today's recipe differs from any of the runs that a page repeats."""
    now, keys = _compared_keys(recipe), set()
    for repetition in repetitions:
        with contextlib.suppress(BadInput):  # The page says that this run's recipe cannot be read.
            then = _compared_keys(recorded_recipe(repetition.run))
            keys |= {key for key in now | then if now.get(key) != then.get(key)}
    return sorted(keys)


@dataclass(frozen=True)
class Track:
    """The series of one workload, side by side."""

    series: list[Series]

    @property
    def sample(self) -> Row:
        return self.series[0].rows[-1]

    @cached_property
    def releases(self) -> list[tuple[str | None, list[tuple[Row | None, Step | None]]]]:
        """The releases, newest first, each with a cell for every series."""
        rows = [{row.setup.version: row for row in series.rows} for series in self.series]
        steps = [{step.new.setup.version: step for step in series.steps} for series in self.series]
        versions = sorted({version for found in rows for version in found}, key=version_order, reverse=True)
        return [(v, [(a.get(v), b.get(v)) for a, b in zip(rows, steps, strict=True)]) for v in versions]

    @cached_property
    def chart(self) -> dict[str, Any] | None:
        metric, found = self.series[0].metric, []
        for version, cells in reversed(self.releases):
            for row, step in cells:
                if row and row.status == "valid" and row.values.get(metric):
                    change = step.change if step and not step.provisional else None
                    facts = {"label": row.load, "engine": row.run.subject.engine, "release": version or "unknown"}
                    found.append(
                        {**facts, "change": change, "href": links.command(row.run), **points.figures(row, [metric])}
                    )
        if len({point["release"] for point in found}) < 2:
            return None
        return {"axes": points.axes([METRICS[metric]]), "points": points.packed(found)}


def tracks(series: Sequence[Series]) -> list[Track]:
    def key(found: Series) -> object:
        row = found.rows[-1]
        host, any_release = row.run.host and row.run.host.id, replace(row.setup, version=None)
        return any_release, row.point.traffic, row.point.cache_state, found.metric, host

    return [Track(group) for group in grouped(series, key).values()]


def launches(runs: Sequence[Run]) -> list[list[Run]]:
    """Runs of the same stored recipe that were started in the very same way on one kind of host, newest first."""

    def key(run: Run) -> object:
        launch = (
            run.launch.model_dump_json(exclude={"ready_s": True, "effective": {"kv_capacity_tokens"}})
            if run.launch
            else None
        )
        conditions = run.method_version, run.host and run.host.id, power_limits_w(run)
        asked = run.subject.engine_version, run.subject.model, tuple(run.overrides), stored_identity(run)
        return asked, launch, conditions, submitter(run)

    groups = grouped(reversed(runs), key).values()
    return sorted(groups, key=lambda group: version_order(group[0].subject.engine_version), reverse=True)


def repeat_launch(repeater: Repeater, with_numbers: Container[str], runs: Sequence[Run]) -> Repetition | None:
    """For one group of `launches`. None if the site has no number of it, as of a withdrawn run."""
    shown = [run for run in reversed(runs) if run.run_id in with_numbers]
    return repeater.of_runs(shown) if shown else None
