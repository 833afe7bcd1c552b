"""What a reader of the manual has: a clone, and whatever a page lists under what you need."""

import contextlib
import shutil
import subprocess

import yaml

from enginebench.engines import get_engine
from enginebench.launch.fetch.weights import fetch_weights
from enginebench.launch.machine import Machine
from enginebench.launch.native import NativeLauncher
from enginebench.launch.server import started
from enginebench.recipe.yaml_file import read_yaml
from tests.support.catalogue import load
from tests.support.hub import DENSE, TOKENIZER, stand_in_hub
from tests.support.processes import REPOSITORY

CPU_RECIPE = "smollm2-135m/cpu/llamacpp"
_CLONED = ("analysis", "docs", "recipes", "results", "runners", "site", ".gitignore", "Makefile", "mkdocs.yml")
_CLONED_FOR_MAKE = ("pyproject.toml", "requirements.lock", "requirements-dev.lock")

# Two threads that wait for each other are many times slower on a busy machine than one.
_ONE_THREAD = {
    "engine/llamacpp-cpu.yaml": {"args": {"threads": 1}},
    "engine/ollama-cpu.yaml": {"args": {"num_thread": 1}},
}
_SHORTER = {
    "fixed": {"input_tokens": 40, "output_tokens": 4, "requests": 2},
    "chat-cpu": {"input_tokens": 64, "prefix_tokens": 40, "output_tokens": 4, "spread": 0},
}
# The recipes that are started many times. Those that `new` writes, and an endpoint, keep these checks.
_WITHOUT_CHECKS = (CPU_RECIPE, f"{CPU_RECIPE}-q4")


def _lighten(recipes, levels):
    for name, keys in _ONE_THREAD.items():
        (recipes / name).write_text(yaml.safe_dump(read_yaml(recipes / name) | keys))
    for name, keys in _SHORTER.items():
        path = recipes / f"workloads/{name}.yaml"
        path.write_text(yaml.safe_dump({name: read_yaml(path)[name] | keys | {"concurrency": levels}}))
    for recipe_id in _WITHOUT_CHECKS:
        path = recipes / f"runs/{recipe_id}.yaml"
        path.write_text(path.read_text() + "probe: false\npilot: false\noverload: false\n")


def clone(folder, levels):
    """A copy of the checkout, committed on `main`. With `levels`, its CPU recipes are quick, and have those levels."""
    folder.mkdir()
    for name in (*_CLONED, *_CLONED_FOR_MAKE):
        copy = shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy
        copy(REPOSITORY / name, folder / name)
    if levels:
        _lighten(folder / "recipes", levels)
    for command in (
        "init --quiet --initial-branch=main",
        "config user.name Reader",
        "config user.email reader@example.com",
        "config commit.gpgsign false",
        "add --all",
        "commit --quiet --message=Clone",
    ):
        subprocess.run(["git", *command.split()], cwd=folder, check=True)
    return folder


def _llama_cpp():
    recipe = load(CPU_RECIPE, "engine.args.threads=1")
    return recipe, NativeLauncher(recipe, get_engine("llamacpp"), Machine())


@contextlib.contextmanager
def running_server():
    """The address of a real llama-server."""
    recipe, launcher = _llama_cpp()
    launcher.install(print)
    with started(launcher, fetch_weights(recipe, Machine(), print), [], {}) as server:
        server.wait_until_ready(print, lambda: None)
        yield server.api.url


def add_builds(folder, names):
    """NAME/llama-server for each name, as if the reader had built it."""
    _, launcher = _llama_cpp()
    programs = launcher.install(print).programs
    for name in names:
        (folder / name).symlink_to(programs)


@contextlib.contextmanager
def hub_machine_file(path):
    """A machine file with stand-ins for the Hub and the registries. They describe the manual's large model."""
    config = DENSE | {"quantization_config": {"quant_method": "fp8"}}
    with stand_in_hub() as hub:
        hub.repositories["Qwen/Qwen3-32B-FP8"] = {"config.json": config, "model.safetensors": 34 * 10**9, **TOKENIZER}
        path.write_text(hub.machine_text)
        yield path
