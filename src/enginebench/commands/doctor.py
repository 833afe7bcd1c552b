"""What this machine has, and which recipes it can run."""

import os
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

import yaml

from enginebench.checks.loading import load_recipe
from enginebench.checks.recipe import check_recipe
from enginebench.commands.context import Context
from enginebench.engines import get_engine
from enginebench.errors import BadInput, RunFailure
from enginebench.files import write_atomically
from enginebench.launch.fetch.hub_cache import hub_cache
from enginebench.launch.host import gpus, nvml
from enginebench.launch.host.cards import Card
from enginebench.launch.host.description import this_host
from enginebench.launch.machine import Machine
from enginebench.launch.preflight import free_bytes, has_hub_token, kind_of, preflight, why_unknown
from enginebench.launch.select import configured_launcher, container_client, select_launcher
from enginebench.recipe.devices import load_devices
from enginebench.recipe.root import Root
from enginebench.recipe.schema import Hardware
from enginebench.recipe.yaml_file import read_yaml, validate
from enginebench.results.schema import Host

WAKING_S = 2  # NVML samples utilisation over up to a second, and its first sample includes waking the card.

# The launchers' answers. Each may ask a daemon and a registry, so recipes with one image and like cards share it.
_Unfit = dict[Hashable, str | None]


@dataclass(frozen=True)
class Seen:
    card: Card
    device: str | None  # Its name in the catalogue.
    unusable: str | None  # Why no recipe can have it.
    busy: str | None


@dataclass(frozen=True)
class Runnability:
    id: str
    launcher: str | None = None
    obstacle: str | None = None
    wheel: str | None = None  # What would be installed in place of its image.


@dataclass(frozen=True)
class MachineReport:
    host: Host
    gpus: list[Seen]
    drivers: dict[str, str | None]
    cuda: str | None  # The newest that NVIDIA's driver supports.
    faults: list[str]
    container_client: str | None
    cache: str
    model_cache: str
    model_cache_free_bytes: int
    hub_token: bool
    recipes: list[Runnability]


def seen_cards(root: Root) -> list[Seen]:
    with nvml.session():
        cards = gpus.detect().cards
        gpus.wait_until_idle(cards, WAKING_S)
        busy = {card: gpus.why_busy(card) for card in cards}
    devices = load_devices(root)
    allowed = gpus.allowed(cards, os.environ)

    def unusable(card: Card) -> str | None:
        return gpus.why_unavailable(card, allowed) or (None if kind_of(card, devices) else why_unknown(card))

    return [Seen(card, kind_of(card, devices), unusable(card), busy[card]) for card in cards]


def examine(root: Root, machine: Machine) -> MachineReport:
    unfit: _Unfit = {}
    with nvml.session():
        inventory = gpus.detect()
        return MachineReport(
            host=this_host(),
            gpus=seen_cards(root),
            drivers=inventory.drivers,
            cuda=inventory.cuda,
            faults=inventory.faults,
            container_client=machine.slurm.containers or container_client(machine),
            cache=str(machine.cache),
            model_cache=str(hub_cache()),
            model_cache_free_bytes=free_bytes(hub_cache()),
            hub_token=has_hub_token(),
            recipes=[_runnability(root, recipe_id, machine, unfit) for recipe_id in root.recipe_ids()],
        )


def _runnability(root: Root, recipe_id: str, machine: Machine, unfit: _Unfit) -> Runnability:
    """The steps of `run` up to its first download. A cluster's GPUs show only inside a job."""
    try:
        recipe = load_recipe(root, recipe_id)
        if not configured_launcher(machine).submits_jobs:
            preflight(root, recipe, machine, settle_s=0)
        if errors := [problem for problem in check_recipe(root, recipe) if problem.severity == "error"]:
            return Runnability(recipe_id, obstacle=f"{errors[0].key}: {errors[0].message}")
        launcher = select_launcher(recipe, get_engine(recipe.engine.name), machine)
    except (BadInput, RunFailure) as error:
        return Runnability(recipe_id, obstacle=str(error).splitlines()[0])
    spec = recipe.engine
    case = (launcher.name, spec.image, spec.digest, frozenset(spec.env.items()), frozenset(recipe.hardware.gpus))
    if case not in unfit:
        unfit[case] = launcher.why_unfit()
    return Runnability(recipe_id, launcher.name, unfit[case], launcher.wheel)


def write_hardware(context: Context, name: str) -> Path:
    """Save the usable cards, in the driver's order, as `recipes/hardware/NAME.yaml`."""
    context.require_repository("--write adds to recipes/hardware/")
    with nvml.session():
        seen, faults = seen_cards(context.root), gpus.detect().faults
    left_out = faults + [f"{one.card.label} {one.unusable}." for one in seen if one.unusable]
    devices = [one.device for one in seen if not one.unusable]
    if left_out and not devices:
        raise BadInput(" ".join(["--write: there is no usable GPU to save.", *left_out, "Mend that, and try again."]))
    content = {"name": name, "devices": devices or ["cpu"]}
    validate(Hardware, content, lambda _key: "--name")
    path = context.root.recipes / "hardware" / f"{name}.yaml"
    if not path.exists():
        text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=1000)
        write_atomically(path, f"# The order of the devices is the order of a pipeline's stages.\n{text}")
    elif read_yaml(path).get("devices") != content["devices"]:
        raise BadInput(f"{path}: exists, and lists other devices. Delete it, or choose another --name.")
    for cause in left_out:
        context.say(f"Left out: {cause}")
    return path
