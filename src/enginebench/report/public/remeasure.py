"""How to measure a public result again: with one of our recipes, or with the `new` command for one.

Each command is tried on a scratch copy of the catalogue, and is given only if its recipe passes `check`.
"""

import contextlib
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from enginebench.checks.catalogue import Catalogue
from enginebench.checks.loading import load_draft
from enginebench.checks.recipe import check_recipe
from enginebench.checks.scaffold import scaffold
from enginebench.compare.public.comparisons import PublicComparison, PublicResult
from enginebench.errors import BadInput
from enginebench.importers.runs import HardwareNames
from enginebench.recipe.devices import load_devices
from enginebench.recipe.root import Root
from enginebench.recipe.schema import WEIGHT_BITS, Recipe
from enginebench.recipe.yaml_file import read_yaml
from enginebench.report.recipe_page import plainest

_FILE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,79}")


class Missing(Exception):
    """What the catalogue would need before a recipe can be written."""


@dataclass(frozen=True)
class Way:
    """How one set-up can be measured. Either it has a recipe's id or an obstacle."""

    result: PublicResult
    recipe: str | None = None
    command: str | None = None  # What writes the recipe, if it does not exist yet.
    files: dict[str, str] = field(default_factory=dict)  # What the command needs, by path from the repository's top.
    obstacle: str | None = None


@dataclass(frozen=True)
class Remeasure:
    hardware: str  # The source's, or the catalogue's name for another edition of its card.
    ways: list[Way]

    @property
    def existing(self) -> list[str]:
        return [way.recipe for way in self.ways if way.recipe and not way.command]

    @property
    def recipes(self) -> list[str]:
        return list(dict.fromkeys(way.recipe for way in self.ways if way.recipe))

    @property
    def files(self) -> dict[str, str]:
        return {path: text for way in self.ways for path, text in way.files.items()}

    @property
    def adds_a_model(self) -> bool:
        return any(path.startswith("recipes/model/") for path in self.files)

    @property
    def script(self) -> str:
        """The shell commands that write the missing files and recipes."""
        files = [f"cat > {shlex.quote(path)} <<'END'\n{text}END" for path, text in self.files.items()]
        return "\n".join([*files, *dict.fromkeys(way.command for way in self.ways if way.command)])


def _as_yaml(values: dict[str, Any]) -> str:
    nested = any(isinstance(value, list) for value in values.values())
    return yaml.safe_dump(values, sort_keys=False, default_flow_style=None if nested else False, width=10_000)


def _same_weights(weight_format: object, repo: object, result: PublicResult) -> bool:
    """The format decides where the source names it, since an engine can quantise a repository's weights on loading."""
    return weight_format == result.precision if result.precision else bool(repo) and repo == result.weights


class RecipeFinder:
    def __init__(self, scratch: Root, catalogue: Catalogue, taken: Sequence[str]) -> None:
        self._root, self._catalogue, self._taken = scratch, catalogue, taken
        self._cards, self._hardware = load_devices(scratch), HardwareNames(scratch)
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
        known = (name for name in (label, label.rpartition("-")[0]) if self._gpus(name))
        return next(known, label)

    def _gpus(self, label: str) -> list[str]:
        """Empty unless the catalogue describes every card."""
        gpus = self._hardware.resolve(label)[1] or []
        return gpus if all(gpu in self._cards for gpu in gpus) else []

    def _way(self, comparison: PublicComparison, result: PublicResult, several_precisions: bool) -> Way:
        if recipe := self._existing(comparison, result):
            return Way(result, recipe.id)
        files: dict[str, str] = {}
        try:
            hardware, vendor = self._hardware_file(comparison.hardware, files)
            engine = self._engine_file(result.engine, vendor)
            model = self._model_file(comparison.model, result, files)
            is_taken = f"{comparison.model}/{hardware}/{result.engine}" in self._taken
            variant = (result.precision or model) if is_taken or several_precisions else None
            recipe_id = self._try(model, hardware, engine, variant, files)
        except (Missing, BadInput) as error:
            return Way(result, obstacle=str(error).replace(f"{self._root.path}/", ""))
        words = ["enginebench", "new", model, hardware, engine, *(["--variant", variant] if variant else [])]
        return Way(result, recipe_id, shlex.join(words), files)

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

    def _hardware_file(self, label: str, files: dict[str, str]) -> tuple[str, str]:
        """The name of the hardware's file, and the vendor of its cards."""
        name, gpus = self._hardware.resolve(label)[0], self._gpus(label)
        if not name or not gpus:
            raise Missing(f"recipes/devices.yaml does not describe the card of {label}.")
        if not (self._root.recipes / f"hardware/{name}.yaml").exists():
            files[f"recipes/hardware/{name}.yaml"] = _as_yaml({"name": name, "devices": gpus})
        return name, self._cards[gpus[0]].vendor

    def _engine_file(self, engine: str, vendor: str) -> str:
        name = f"{engine}-rocm" if vendor == "amd" else engine
        if name not in {path.stem for path in (self._root.recipes / "engine").glob("*.yaml")}:
            raise Missing(f"There is no recipes/engine/{name}.yaml, which would pin its build for this card.")
        return name

    def _model_file(self, base: str, result: PublicResult, files: dict[str, str]) -> str:
        for name, model in self._models.items():
            alike = _same_weights(model.get("weight_format"), model.get("repo"), result)
            if model.get("base") == base and alike and not (model.get("file") or model.get("convert")):
                return name
        if not result.weights or result.precision not in WEIGHT_BITS:
            unknown = "its weight format" if result.weights else "its weights on Hugging Face"
            raise Missing(f"recipes/model/ lacks this model, and the source does not name {unknown}.")
        name = f"{base}-{result.precision}"
        if not _FILE_NAME.fullmatch(name):
            raise Missing(f"recipes/model/ lacks this model, and {base} cannot be the name of a file there.")
        if name in self._models:
            raise Missing(f"recipes/model/{name}.yaml holds other weights than {result.weights}.")
        values = {"name": name, "base": base, "weight_format": result.precision, "repo": result.weights}
        files[f"recipes/model/{name}.yaml"] = _as_yaml(values)
        return name

    def _try(self, model: str, hardware: str, engine: str, variant: str | None, files: dict[str, str]) -> str:
        """The id of the recipe that `new` would write with these files in place."""
        paths = {self._root.path / path: text for path, text in files.items()}
        try:
            for path, text in paths.items():
                path.write_text(text, encoding="utf-8")
            recipe_id, text = scaffold(self._root, model, hardware, engine, [], variant)
            problems = check_recipe(self._root, load_draft(self._root, recipe_id, text))
        finally:
            for path in paths:
                path.unlink(missing_ok=True)
        if errors := [problem.message for problem in problems if problem.severity == "error"]:
            raise Missing(f"Its recipe would not pass `check`: {errors[0]}")
        if recipe_id in self._taken:
            raise Missing(f"The recipe {recipe_id} exists, but is broken or of other weights.")
        return recipe_id


@contextlib.contextmanager
def recipe_finder(root: Root, catalogue: Catalogue) -> Iterator[RecipeFinder]:
    with tempfile.TemporaryDirectory(prefix="enginebench-recipes-") as temporary:
        scratch = Root(Path(temporary).resolve(), Path(temporary).resolve())
        for source in filter(Path.is_file, root.recipes.rglob("*")):
            if not source.is_relative_to(root.recipes / "runs"):
                (copy := scratch.recipes / source.relative_to(root.recipes)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)
        yield RecipeFinder(scratch, catalogue, root.recipe_ids())
