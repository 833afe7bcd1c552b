"""How to measure a public result again: with one of our recipes, or with the `new` command for one.

Each command is tried on a scratch copy of the catalogue, and is given only if its recipe passes `check`. A model that
the catalogue lacks is tried by its weight format alone, since the site is built without asking the Hub.
"""

import contextlib
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import yaml

from enginebench.checks.catalogue import Catalogue
from enginebench.checks.loading import load_draft
from enginebench.checks.recipe import check_recipe
from enginebench.checks.scaffold import scaffold, scratch_copy
from enginebench.compare.comparisons import grouped
from enginebench.compare.public.comparisons import PublicComparison, PublicResult
from enginebench.errors import BadInput
from enginebench.files import write_atomically
from enginebench.importers.hardware_file import hardware_file
from enginebench.importers.public.labels import base_model, model_file_name
from enginebench.recipe.devices import gpus_of_hardware, load_devices
from enginebench.recipe.root import Root
from enginebench.recipe.schema import WEIGHT_BITS, Recipe
from enginebench.recipe.yaml_file import read_yaml
from enginebench.report.views.recipe_page import plainest

_FILE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,79}")


class Missing(Exception):
    """What the catalogue would need before a recipe can be written."""


@dataclass(frozen=True)
class Way:
    """How one set-up can be measured. Either it has a recipe's id or an obstacle."""

    result: PublicResult
    recipe: str | None = None
    model: str | None = None  # What `new` is given, if the recipe does not exist yet: a file's name, or a Hub id.
    options: tuple[str, ...] = ()  # Of `new`.
    obstacle: str | None = None


@dataclass(frozen=True)
class Remeasure:
    hardware: str  # The source's, or the catalogue's name for another edition of its card.
    ways: list[Way]

    @property
    def existing(self) -> list[str]:
        return [way.recipe for way in self.ways if way.recipe and not way.model]

    @property
    def recipes(self) -> list[str]:
        return list(dict.fromkeys(way.recipe for way in self.ways if way.recipe))

    @property
    def asks_the_hub(self) -> bool:
        return any("/" in (way.model or "") for way in self.ways)

    @property
    def script(self) -> str:
        """The commands that write the missing recipes. Rivals with the same weights share one."""
        missing = grouped([way for way in self.ways if way.model], lambda way: (way.model or "", way.options))
        lines = []
        for (model, options), ways in missing.items():
            engines = ",".join(way.result.engine for way in ways)
            lines.append(shlex.join(["enginebench", "new", model, self.hardware, engines, *options]))
        return "\n".join(lines)


def _same_weights(weight_format: object, repo: object, result: PublicResult) -> bool:
    """The format decides where the source names it, since an engine can quantise a repository's weights on loading."""
    return weight_format == result.precision if result.precision else bool(repo) and repo == result.weights


class RecipeFinder:
    def __init__(self, scratch: Root, catalogue: Catalogue, taken: Sequence[str]) -> None:
        self._root, self._catalogue, self._taken = scratch, catalogue, taken
        self._models = {}
        for path in sorted((scratch.recipes / "model").glob("*.yaml")):
            with contextlib.suppress(BadInput):  # The Data page names a broken file if a recipe uses it.
                self._models[path.stem] = read_yaml(path)

    def remeasure(self, comparisons: Sequence[PublicComparison]) -> Remeasure:
        """For comparisons of one model on one hardware: a way for each engine and precision."""
        results = (result for found in comparisons for load in found.loads for result in load.results)
        setups = {(result.engine, result.precision): result for result in results}
        several = len({precision for _, precision in setups}) > 1
        ours = replace(comparisons[0], hardware=self._nearest_hardware(comparisons[0].hardware))
        return Remeasure(ours.hardware, [self._way(ours, result, several) for result in setups.values()])

    def _nearest_hardware(self, label: str) -> str:
        """For an edition of a card that the catalogue lacks, such as rtxpro6000-maxq, the card itself."""
        for candidate in (label, label.rpartition("-")[0]):
            with contextlib.suppress(BadInput):
                name, files = hardware_file(self._root, candidate)
                for path, text in files.items():
                    write_atomically(self._root.path / path, text)
                return name
        return label

    def _way(self, comparison: PublicComparison, result: PublicResult, several_precisions: bool) -> Way:
        if recipe := self._existing(comparison, result):
            return Way(result, recipe.id)
        try:
            engine = self._engine_file(result.engine, comparison.hardware)
            with self._model_file(comparison.model, result) as (name, given, overrides):
                is_taken = f"{comparison.model}/{comparison.hardware}/{result.engine}" in self._taken
                variant = (result.precision or name) if is_taken or several_precisions else None
                recipe_id = self._try(name, comparison.hardware, engine, variant)
        except (Missing, BadInput) as error:
            return Way(result, obstacle=str(error).replace(f"{self._root.path}/", ""))
        return Way(result, recipe_id, given, (*overrides, *(["--variant", variant] if variant else [])))

    def _existing(self, comparison: PublicComparison, result: PublicResult) -> Recipe | None:
        wanted = comparison.model, comparison.hardware, result.engine
        found = [
            recipe
            for recipe in self._catalogue.recipes.values()
            if (recipe.model.base, recipe.hardware.name, recipe.engine.name) == wanted
            and _same_weights(recipe.model.weight_format, recipe.model.repo, result)
            and not recipe.expect_failure
        ]
        return plainest(found) if found else None

    def _engine_file(self, engine: str, hardware: str) -> str:
        cards, gpus = load_devices(self._root), gpus_of_hardware(self._root, hardware)
        if not gpus or gpus[0] not in cards:
            raise Missing(f"recipes/devices.yaml does not describe the card of {hardware}.")
        name = f"{engine}-rocm" if cards[gpus[0]].vendor == "amd" else engine
        if name not in {path.stem for path in (self._root.recipes / "engine").glob("*.yaml")}:
            raise Missing(f"There is no recipes/engine/{name}.yaml, which would pin its build for this card.")
        return name

    @contextlib.contextmanager
    def _model_file(self, base: str, result: PublicResult) -> Iterator[tuple[str, str, list[str]]]:
        """The name of a file to try the model with, and how `new` is told the model: its argument and overrides."""
        for name, model in self._models.items():
            alike = _same_weights(model.get("weight_format"), model.get("repo"), result)
            if model.get("base") == base and alike and not (model.get("file") or model.get("convert")):
                yield name, name, []
                return
        if not result.weights or result.precision not in WEIGHT_BITS:
            unknown = "its weight format" if result.weights else "its weights on Hugging Face"
            raise Missing(f"recipes/model/ lacks this model, and the source does not name {unknown}.")
        if not _FILE_NAME.fullmatch(base):
            raise Missing(f"recipes/model/ lacks this model, and {base} cannot be the name of a file there.")
        name = model_file_name(result.weights.partition("/")[2])
        if name in self._models:
            raise Missing(f"recipes/model/{name}.yaml holds other weights than {result.weights} in {result.precision}.")
        path = self._root.recipes / f"model/{name}.yaml"
        values = {"name": name, "base": base, "weight_format": result.precision, "repo": result.weights}
        write_atomically(path, yaml.safe_dump(values))
        try:
            yield name, result.weights, [] if base == base_model(name) else [f"model.base={base}"]
        finally:
            path.unlink()

    def _try(self, model: str, hardware: str, engine: str, variant: str | None) -> str:
        """The id of the recipe that `new` would write."""
        recipe_id, text = scaffold(self._root, model, hardware, engine, [], variant)
        problems = check_recipe(self._root, load_draft(self._root, recipe_id, text))
        if errors := [problem.message for problem in problems if problem.severity == "error"]:
            raise Missing(f"Its recipe would not pass `check`: {errors[0]}")
        if recipe_id in self._taken:
            raise Missing(f"The recipe {recipe_id} exists, but is broken or of other weights.")
        return recipe_id


@contextlib.contextmanager
def recipe_finder(root: Root, catalogue: Catalogue) -> Iterator[RecipeFinder]:
    with scratch_copy(root) as scratch:
        yield RecipeFinder(scratch, catalogue, root.recipe_ids())
