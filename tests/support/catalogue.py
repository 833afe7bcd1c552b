"""The shipped recipes, and the command line in this process."""

import json
import shutil
import sys
from dataclasses import dataclass

import pytest

from enginebench.checks.loading import load_recipe
from enginebench.checks.recipe import check_recipe
from enginebench.cli import main
from enginebench.recipe.devices import gpus_of_hardware, load_devices
from enginebench.recipe.root import PACKAGED, Root

ROOT = Root(PACKAGED, PACKAGED)
GIB = 2**30


def load(recipe_id, *overrides):
    return load_recipe(ROOT, recipe_id, overrides)


def findings(recipe_id, *overrides, severity="error"):
    problems = check_recipe(ROOT, load(recipe_id, *overrides))
    return "\n".join(f"{problem.key}: {problem.message}" for problem in problems if problem.severity == severity)


def copy_of_recipes(folder, source=ROOT):
    """Without the cards and the demo's recipes that submissions have added, so that no submission fails a test."""
    root, hardware = Root(folder, folder), folder / "recipes/hardware"
    shutil.copytree(source.recipes, root.recipes, ignore=shutil.ignore_patterns("devices", "*-demo.yaml"))
    cards = load_devices(root).keys()
    for name in [path.stem for path in hardware.glob("*.yaml")]:
        if not set(gpus_of_hardware(root, name) or ()) <= cards:
            (hardware / f"{name}.yaml").unlink()
            for runs in list(root.recipes.glob(f"runs/*/{name}")):
                shutil.rmtree(runs)
    return root


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def command(capsys, *arguments):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
        patch.setattr(sys, "argv", ["enginebench", *map(str, arguments)])
        main()
    return Outcome(ended.value.code, *capsys.readouterr())
