"""The recipe that a stored run holds, and what keeps it from being run again. `verify` and the site share this."""

import contextlib
import json
import re
from typing import Any

from enginebench.errors import BadInput
from enginebench.recipe.devices import Device, load_devices
from enginebench.recipe.prompt_file import content_hash
from enginebench.recipe.questions import with_hashes
from enginebench.recipe.root import PACKAGED, Root
from enginebench.recipe.schema import EngineSpec, Recipe
from enginebench.recipe.untrusted import vet
from enginebench.recipe.yaml_file import MAX_BYTES, read_yaml, validate
from enginebench.results import identity
from enginebench.results.schema import Point, Run

_RECIPE_ID = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)*")


def _require_rerunnable(run: Run, origin: str) -> None:
    if run.origin != "measured":
        raise BadInput(f"{origin}: is {run.origin}, so it has no recipe to run. Only a measured run can be verified.")
    if run.subject.recipe is None:
        raise BadInput(f"{origin}: measured an endpoint, whose set-up is not recorded. Use `run --endpoint` again.")
    if not 1 <= (run.method_version or 0) <= identity.METHOD_VERSION:
        raise BadInput(
            f"{origin}: was measured by method {run.method_version}, which this release does not know. "
            "To verify it, check out the commit that added this run."
        )
    if run.recipe.get("id") != run.subject.recipe or not _RECIPE_ID.fullmatch(run.subject.recipe):
        raise BadInput(f"{origin}: recipe: id: is not the run's own, or not a path below recipes/runs/.")
    if len(json.dumps(run.recipe, separators=(",", ":"))) > 2 * MAX_BYTES:
        raise BadInput(f"{origin}: recipe: is larger than the limit of {2 * MAX_BYTES:,} characters.")


def recorded_recipe(run: Run) -> Recipe:
    """The run's recipe, checked as any untrusted one is."""
    origin = f"run {run.run_id}"
    _require_rerunnable(run, origin)
    vet(run.recipe, origin, ("recipe",))
    return validate(Recipe, run.recipe, lambda _key: f"{origin}: recipe")


def workload_of(point: Point) -> str:
    """The recipe's workload that a point belongs to. An unconstrained twin belongs to its JSON workload."""
    return point.baseline_of or point.workload


def require_same_files(root: Root, recipe: Recipe, origin: str) -> None:
    """Refuse a recorded recipe whose prompts or questions are no longer what they were."""
    for name, workload in recipe.workloads.items():
        if content_hash(root, workload) != workload:
            source = workload.file or workload.text
            raise BadInput(f"{source}: is not the file that {name} had in {origin}. Restore it from git.")
    if with_hashes(root, recipe.quality) != recipe.quality:
        raise BadInput(f"quality.tasks: the questions are not those of {origin}. Restore them from git.")


def known_devices(root: Root) -> dict[str, Device]:
    return load_devices(Root(PACKAGED, root.workspace)) | load_devices(root)


def cards_of(recipe: Recipe, devices: dict[str, Device], origin: str) -> list[Device]:
    if unknown := [name for name in recipe.hardware.devices if name not in devices]:
        raise BadInput(f"{origin}: recipe: hardware.devices: there is no {unknown[0]}. Add it to recipes/devices.yaml.")
    return [devices[name] for name in recipe.hardware.devices]


def _programs(engine: dict[str, Any]) -> set[str]:
    """The images and packages that an engine file installs, whatever their versions."""
    package = engine.get("package") or {}
    names = [package.get("name"), *package.get("requires", ())]
    programs = {f"{package.get('manager')} package {str(name).partition('==')[0]}" for name in names if name}
    return programs | ({f"image {str(engine['image']).rpartition(':')[0]}"} if engine.get("image") else set())


def familiar_programs(root: Root) -> set[str]:
    """The images and packages that the engine files name. A file that cannot be read names none."""
    found = set[str]()
    for folder in {root.path, PACKAGED}:
        for path in (folder / "recipes" / "engine").glob("*.yaml"):
            with contextlib.suppress(BadInput):
                found |= _programs(read_yaml(path))
    return found


def unfamiliar_programs(engine: EngineSpec, familiar: set[str]) -> list[str]:
    """The engine's other images and packages. A result file, which may come from anyone, chose them."""
    return sorted(_programs(engine.model_dump(include={"image", "package"})) - familiar)
