"""What must hold before anything is downloaded or started. It uses no network."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from huggingface_hub import constants

from enginebench.engines.launchable import variable_problems
from enginebench.errors import RunFailure
from enginebench.launch.fetch.hub_cache import hub_cache, weights_download
from enginebench.launch.host import gpus, nvml
from enginebench.launch.host.cards import Card, Inventory
from enginebench.launch.host.description import this_host
from enginebench.launch.host.reservation import Reservation
from enginebench.launch.machine import LOCAL_FILE, Machine
from enginebench.recipe.devices import DEVICES_FILE, Device, load_devices, match_device
from enginebench.recipe.root import Root
from enginebench.recipe.schema import Model, Recipe
from enginebench.results.schema import Host

SETTLE_S = 30  # A driver takes some seconds to free the memory of an engine that has just stopped.
SPARE_DISK_BYTES = 2**30  # For the tokenizer, logs and results.


@dataclass(frozen=True)
class Cleared:
    gpus: list[str]  # In stage order: NVIDIA's UUIDs, or AMD's render nodes.
    env: dict[str, str]  # Shows a native process exactly those, in that order.
    host: Host


def preflight(
    root: Root, recipe: Recipe, machine: Machine, settle_s: float = SETTLE_S, reservation: Reservation | None = None
) -> Cleared:
    """With a reservation, the chosen cards are kept from other runs, and theirs are passed over."""
    if recipe.hardware.nodes > 1:  # Slurm's launcher checks each node by itself.
        raise RunFailure("preflight", "Needs several nodes, and so `launcher: slurm` in the machine file.")
    _check_environment(recipe, machine)
    wanted = recipe.hardware.gpus
    with nvml.session() if wanted else nullcontext():
        inventory = gpus.detect() if wanted else Inventory()
        candidates = _candidates(wanted, load_devices(root), inventory)
        _check_weights(recipe.model, machine)
        chosen = _choose_idle(wanted, candidates, settle_s, reservation.take_card if reservation else lambda _: True)
    driver = inventory.drivers[chosen[0].vendor] if chosen else None
    return Cleared([card.id for card in chosen], gpus.native_env(chosen, inventory), this_host(chosen, driver))


def _check_environment(recipe: Recipe, machine: Machine) -> None:
    for problem in variable_problems(recipe):
        raise RunFailure("preflight", f"{problem.key}: {problem.message}")
    if unset := [name for name in machine.secrets if not os.environ.get(name)]:
        raise RunFailure("token", f"The machine file lists {unset[0]} under secrets, but it is not set. Export it.")


def kind_of(card: Card, devices: Mapping[str, Device]) -> str | None:
    """The card's name in the catalogue."""
    device = match_device(devices, card.name, card.memory_bytes)
    return device.name if device else None


def why_unknown(card: Card) -> str:
    """Why `kind_of` finds no name for this card."""
    if card.memory_bytes:
        return f"is not in {DEVICES_FILE}"
    return f"reports no memory size, and its name fits no single card in {DEVICES_FILE}"


def _candidates(wanted: Sequence[str], devices: Mapping[str, Device], inventory: Inventory) -> dict[str, list[Card]]:
    """For each kind of card that is wanted, those that this process may use."""
    if len({devices[kind].vendor for kind in wanted if kind in devices}) > 1:
        raise RunFailure("preflight", "hardware.devices: one engine cannot use NVIDIA and AMD cards together.")
    allowed = gpus.allowed(inventory.cards, os.environ)
    whole = [card for card in allowed if not card.partitioned]
    candidates = {kind: [card for card in whole if kind_of(card, devices) == kind] for kind in wanted}
    if all(len(candidates[kind]) >= count for kind, count in Counter(wanted).items()):
        return candidates

    def describe(card: Card) -> str:
        kind = kind_of(card, devices) or f"{card.label}, which {why_unknown(card)}"
        if card not in allowed:
            return f"{kind} (hidden by a *_VISIBLE_DEVICES variable)"
        return f"{kind} (split into partitions)" if card.partitioned else kind

    found = _counted([describe(card) for card in inventory.cards]) or "no GPU"
    raise RunFailure(
        "preflight",
        " ".join([f"Needs {_counted(wanted)}, and this machine has {found}.", *inventory.faults]),
    )


def _counted(names: Sequence[str]) -> str:
    return " + ".join(f"{count} × {name}" for name, count in Counter(names).items())


def _choose_idle(
    wanted: Sequence[str], candidates: Mapping[str, list[Card]], settle_s: float, take: Callable[[Card], bool]
) -> list[Card]:
    """The first idle cards of each kind that `take` can reserve, in stage order.

    It waits for the very first ones, or the engine that has just stopped would push its rival onto other cards.
    """
    counts = Counter(wanted)
    first = [card for kind, count in counts.items() for card in islice(filter(take, candidates[kind]), count)]
    gpus.wait_until_idle(first, settle_s)
    idle: dict[str, list[Card]] = {kind: [] for kind in counts}
    causes: dict[str, list[str]] = {kind: [] for kind in counts}
    for kind, count in counts.items():
        for card in candidates[kind]:
            if len(idle[kind]) == count:
                break
            if cause := gpus.why_busy(card):
                causes[kind].append(f"{card.label} {cause}.")
            elif take(card):
                idle[kind].append(card)
            else:
                causes[kind].append(f"{card.label} is reserved by another enginebench run.")
    if short := [cause for kind, count in counts.items() if len(idle[kind]) < count for cause in causes[kind]]:
        raise RunFailure("preflight", " ".join([*short, "A benchmark needs its GPUs to itself: stop the other work."]))
    return [idle[kind].pop(0) for kind in wanted]


def _check_weights(model: Model, machine: Machine) -> None:
    if (local := machine.weights.get(model.repo)) is not None:
        if not Path(local).exists():
            raise RunFailure("preflight", f"{local} does not exist. Correct weights.{model.repo} in {LOCAL_FILE}.")
        return
    weights = weights_download(model)
    if weights.cached:
        return
    if model.gated and not has_hub_token():
        repos = list(dict.fromkeys(filter(None, (model.repo, model.tokenizer))))
        pages = " and ".join(f"https://huggingface.co/{repo}" for repo in repos)
        raise RunFailure("token", f"{' or '.join(repos)} is gated. Accept the terms at {pages}, then set HF_TOKEN.")
    free, needed = free_bytes(hub_cache()), weights.missing_bytes + SPARE_DISK_BYTES
    if free < needed:
        raise RunFailure(
            "disk",
            f"{model.repo} needs {needed / 1e9:,.1f} GB, and {hub_cache()} has {free / 1e9:,.1f} GB free. Free "
            f"{(needed - free) / 1e9:,.1f} GB, or point HF_HUB_CACHE at a larger disk.",
        )


def free_bytes(folder: Path) -> int:
    """The free space on the disk that holds the folder, which need not exist yet."""
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free


def has_hub_token() -> bool:
    """Whether a token for the Hub is set. The library's `get_token` may go to the network to renew one."""
    if any(os.environ.get(name, "").strip() for name in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_OIDC_RESOURCE")):
        return True
    try:
        return bool(Path(constants.HF_TOKEN_PATH).read_bytes().strip())
    except OSError:
        return False
