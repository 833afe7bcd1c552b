"""The names that a question may hold. The command line and the Choose page accept the same."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from enginebench.compare.choose.gaps import Unusable
from enginebench.compare.choose.offers import UNKNOWN_HARDWARE
from enginebench.engines import all_engines
from enginebench.recipe.root import Root
from enginebench.recipe.schema import Recipe
from enginebench.results.schema import Run


@dataclass(frozen=True)
class Names:
    models: set[str]
    hardware: set[str]
    engines: set[str]
    workloads: set[str]  # Those that any model can be asked about. A model's recipes and results add their own.


def known_names(root: Root, runs: Sequence[Run], recipes: Collection[Recipe]) -> Names:
    subjects = [run.subject for run in runs]
    models = {subject.base_model or subject.model for subject in subjects} | {recipe.model.base for recipe in recipes}
    hardware = {subject.hardware or UNKNOWN_HARDWARE for subject in subjects}
    return Names(
        models=set(filter(None, models)),
        hardware=hardware | {recipe.hardware.name for recipe in recipes},
        engines={subject.engine for subject in subjects if subject.engine} | set(all_engines()),
        workloads={path.stem for path in (root.recipes / "workloads").glob("*.yaml")},
    )


def own_workloads(model: str, recipes: Collection[Recipe], unusable: Sequence[Unusable]) -> set[str]:
    """The workloads of the model's recipes, and those at which its points are unusable."""
    written = {name for recipe in recipes if recipe.model.base == model for name in recipe.workloads}
    return written | {point.workload for point in unusable if point.model == model}
