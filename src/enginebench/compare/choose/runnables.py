"""The recipes that could measure a scenario, each with the overrides that make it pass `check` there."""

from collections.abc import Iterable, Mapping, Sequence

from enginebench.checks.loading import load_recipe
from enginebench.checks.recipe import check_recipe, has_errors
from enginebench.checks.scaffold import context_for
from enginebench.compare.choose.offers import Offer, Runnable
from enginebench.compare.comparisons import grouped
from enginebench.errors import BadInput
from enginebench.recipe.root import Root
from enginebench.recipe.schema import Recipe


def runnables(
    root: Root, recipes: Iterable[Recipe], measured: Sequence[Offer], scenarios: Mapping[str, Iterable[str]]
) -> list[Runnable]:
    """`scenarios` has those that may be asked about, for each model."""
    files = {path.stem for folder in (root.path, root.workspace) for path in folder.glob("recipes/workloads/*.yaml")}
    traffic = {(offer.model, offer.scenario): offer.traffic_overrides for offer in measured}
    usable = [recipe for recipe in recipes if recipe.expect_failure is None]
    selections: dict[str, dict[str, tuple[str, ...]]] = {recipe.id: {} for recipe in usable}
    for (model, _), rivals in grouped(usable, lambda recipe: (recipe.model.base, recipe.hardware.name)).items():
        for scenario in scenarios.get(model, ()):
            name = scenario.partition(":")[0]
            # A workload that has no file of its own cannot be selected, so it runs beside the recipe's others.
            words = ((f"workloads=[{name}]",) if name in files else ()) + traffic.get((model, scenario), ())
            for recipe_id, overrides in _selections(root, rivals, name, words).items():
                selections[recipe_id][scenario] = overrides
    return [
        Runnable(
            recipe.model.base,
            recipe.hardware.name,
            recipe.engine.name,
            recipe.id,
            tuple(recipe.workloads),
            selections[recipe.id],
            tuple(sorted({name.partition(":")[0] for name in scenarios.get(recipe.model.base, ())} - files)),
            recipe.engine.version,
        )
        for recipe in usable
    ]


def _selections(root: Root, rivals: list[Recipe], name: str, words: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """By recipe id. Rivals that were not written for the workload get the same changes, so that they run together."""
    drafts = {recipe.id: draft for recipe in rivals if (draft := _with_workload(root, recipe, name, words))}
    found = {recipe_id: words for recipe_id, draft in drafts.items() if _passes(root, draft)}
    needs = {recipe_id: _changes(root, draft, name) for recipe_id, draft in drafts.items() if recipe_id not in found}
    common = tuple(dict.fromkeys(change for changes in needs.values() for change in changes))
    for recipe in rivals:
        if recipe.id not in drafts or (recipe.id in found and name in recipe.workloads):
            continue
        for changes in filter(None, dict.fromkeys((common, needs.get(recipe.id, ())))):
            if (draft := _with_workload(root, recipe, name, words + changes)) and _passes(root, draft):
                found[recipe.id] = words + changes
                break
    return found


def _with_workload(root: Root, recipe: Recipe, name: str, overrides: tuple[str, ...]) -> Recipe | None:
    if name in recipe.workloads and overrides == (f"workloads=[{name}]",):  # Quicker than composing it again.
        return recipe.model_copy(update={"workloads": {name: recipe.workloads[name]}})
    try:
        draft = load_recipe(root, recipe.id, overrides)
    except BadInput:
        return None
    return draft if name in draft.workloads else None


def _passes(root: Root, recipe: Recipe) -> bool:
    try:
        return not has_errors(check_recipe(root, recipe))
    except BadInput:
        return False


def _changes(root: Root, recipe: Recipe, name: str) -> tuple[str, ...]:
    """What the workload may need of a recipe: a longer context, and answers that end by themselves."""
    try:
        keys = {problem.key for problem in check_recipe(root, recipe) if problem.severity == "error"}
    except BadInput:
        return ()
    changes = []
    if f"workloads.{name}" in keys:
        changes.append(f"settings.context_tokens={context_for(root, recipe)}")
    if f"workloads.{name}.length" in keys:
        changes.append(f"workloads.{name}.length=natural")
    return tuple(changes)
