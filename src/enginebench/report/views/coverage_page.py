"""The comparisons that a visitor's GPUs could settle, each with its command and its estimated time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from enginebench.checks.loading import load_recipe
from enginebench.compare.community import CommunityComparison
from enginebench.compare.comparisons import grouped
from enginebench.compare.rows import Row
from enginebench.errors import BadInput
from enginebench.measure.estimate import blank_points, estimate_s
from enginebench.measure.history import RunHistory
from enginebench.recipe.schema import WEIGHT_BITS, Recipe
from enginebench.report.site import Site
from enginebench.report.views.recipe_page import plainest
from enginebench.results.retractions import Retractions

STARTS = "starts=3"  # A verdict from a single start is provisional.


@dataclass(frozen=True)
class OpenComparison:
    recipes: list[Recipe]  # With the overrides applied.
    overrides: list[str]
    submitted: CommunityComparison | None = None  # What it would reproduce.

    @property
    def hardware(self) -> str:
        return self.recipes[0].hardware.name

    @property
    def seconds(self) -> list[float]:
        """The estimated time of each recipe."""
        return [estimate_s(recipe, RunHistory([], Retractions())) for recipe in self.recipes]


def _composed(site: Site, ids: Sequence[str], overrides: Sequence[str]) -> list[Recipe]:
    """Empty if the overrides do not suit today's recipes."""
    try:
        return [load_recipe(site.root, name, [*overrides, STARTS]) for name in ids]
    except BadInput:
        return []


def _selections(recipes: Sequence[Recipe], workload: str) -> Iterator[list[str]]:
    """Two ways to leave one workload. The first fails for one that a recipe defines itself, in no file of its own."""
    yield [f"workloads=[{workload}]"]
    others = dict.fromkeys(name for recipe in recipes for name in recipe.workloads if name != workload)
    yield [f"~workloads.{name}" for name in others]


def _overrides_of_load(row: Row) -> list[str]:
    """The overrides of the row's run, without those of other workloads and without its number of starts."""
    kept = []
    for override in row.run.overrides:
        key = override.lstrip("+~").partition("=")[0].split(".")
        if key != ["starts"] and (key[0] != "workloads" or key[1:2] == [row.point.workload]):
            kept.append(override)
    return kept


def _gives(recipe: Recipe, row: Row) -> bool:
    """Whether the recipe has the row's point: its pins, its server and its load."""
    return row.point.fingerprint in {point.fingerprint for point in blank_points(recipe)}


def _to_reproduce(site: Site) -> Iterator[OpenComparison]:
    """The submitted headlines that await a second person, where today's recipes still give the same points."""
    for entry in site.community_on_gpus:
        headline = entry.comparison.headline
        if entry.reproduced or not headline or headline.provisional or site.is_older(entry.comparison.method):
            continue
        rows = headline.first, headline.second
        ids = [row.run.subject.recipe or "" for row in rows]
        today = [site.catalogue.recipes[name] for name in ids if name in site.catalogue.recipes]
        for selection in _selections(today, headline.first.point.workload):
            overrides = [*selection, *_overrides_of_load(headline.first)]
            recipes = _composed(site, ids, overrides)
            if recipes and all(map(_gives, recipes, rows)):
                yield OpenComparison(recipes, overrides, entry)
                break


def _rivals(recipes: Sequence[Recipe]) -> list[Recipe]:
    """One recipe for each engine, from the lane and weight width that most engines share: what a headline ranks."""

    def one_each(alike: list[Recipe]) -> list[Recipe]:
        return [plainest(own) for own in grouped(alike, lambda recipe: recipe.engine.name).values()]

    ranked = (recipe for recipe in recipes if recipe.lane != "reproduction" and not recipe.expect_failure)
    classes = grouped(ranked, lambda recipe: (recipe.lane, WEIGHT_BITS[recipe.model.weight_format]))
    return max(map(one_each, classes.values()), key=lambda found: (len(found), found[0].lane == "default"), default=[])


def _on_one_workload(site: Site, rivals: Sequence[Recipe], workload: str) -> OpenComparison | None:
    """The rivals with that workload alone, and just as each of them has it."""
    wanted = [{workload: recipe.workloads[workload]} for recipe in rivals]
    has_others = any(len(recipe.workloads) > 1 for recipe in rivals)
    for overrides in _selections(rivals, workload) if has_others else [[]]:
        composed = _composed(site, [recipe.id for recipe in rivals], overrides)
        if [recipe.workloads for recipe in composed] == wanted:
            return OpenComparison(composed, overrides)
    return None


def _unmeasured(site: Site, asked: set[tuple[str | None, str | None, str]]) -> Iterator[OpenComparison]:
    """For each model and hardware, the first workload in which no comparison has a headline yet."""
    on_gpus = (recipe for recipe in site.catalogue.recipes.values() if recipe.hardware.gpus)
    for (model, hardware), recipes in grouped(on_gpus, lambda r: (r.model.base, r.hardware.name)).items():
        for workload in dict.fromkeys(name for recipe in recipes for name in recipe.workloads):
            rivals = _rivals([recipe for recipe in recipes if workload in recipe.workloads])
            if len(rivals) < 2 or (model, hardware, workload) in asked:
                continue
            if found := _on_one_workload(site, rivals, workload):
                yield found
                break


def open_comparisons(site: Site) -> dict[str, list[OpenComparison]]:
    """By hardware, from the fewest GPUs. Those that would reproduce a submission come first."""
    again = list(_to_reproduce(site))
    firm = [found for found in site.leaders if found.headline and not found.headline.provisional]
    rows = [found.rows[0] for found in (*firm, *(each.submitted.comparison for each in again if each.submitted))]
    asked = {(row.base_model, row.run.subject.hardware, row.point.workload) for row in rows}
    found = [*again, *_unmeasured(site, asked)]
    found.sort(key=lambda each: (len(each.recipes[0].hardware.gpus), each.hardware, not each.submitted))
    return grouped(found, lambda each: each.hardware)
