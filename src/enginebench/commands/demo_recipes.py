"""The recipes of `demo --gpu`, which are written for the card that it finds.

They are ordinary files of the repository, so their runs can be submitted. Two machines with the same card get the same.
"""

import glob
import os
import re
from typing import Any

import yaml

from enginebench.checks.fit import GIB, footprint
from enginebench.checks.loading import load_draft
from enginebench.checks.scaffold import scaffold
from enginebench.commands.doctor import WAKING_S
from enginebench.errors import BadInput, RunFailure
from enginebench.files import write_atomically
from enginebench.launch.host import gpus, nvml
from enginebench.launch.host.cards import Card
from enginebench.launch.preflight import kind_of
from enginebench.recipe.devices import ADDED_DEVICES, MIB, gpus_of_hardware, load_devices
from enginebench.recipe.root import Root, inside
from enginebench.recipe.schema import Recipe
from enginebench.text import Say
from enginebench.text.versions import before

ENGINES = ("vllm", "sglang")
WORKLOAD = "chat-fixed"
# The first model is taken whose cache has room for these users. Neither model is gated.
CHOICES = (("qwen3-8b", 128), ("qwen3-8b", 32), ("smollm2-1.7b", 32), ("smollm2-1.7b", 8))
CONTEXT_TOKENS = 2048  # With room for the probe of a model that reasons.
LEAST_CAPABILITY = "7.5"  # SGLang's `load_model_utils.py` refuses older cards, and CUDA 13 has dropped them.
LEAST_MEMORY_BYTES = 7.5 * GIB  # Some cards of 8 GB report a little less.
SMALL_CARD_BYTES = 11 * GIB  # Below this, 15% of the memory would be too little for activations.


def choose_card() -> Card:
    """The idle card with the most memory, among those on which both engines run."""
    with nvml.session():
        inventory = gpus.detect()
        allowed = gpus.allowed(inventory.cards, os.environ)
        gpus.wait_until_idle(allowed, WAKING_S)
        causes = {card: gpus.why_unavailable(card, allowed) or _why_unsuited(card) for card in inventory.cards}
        causes = {card: cause or gpus.why_busy(card) for card, cause in causes.items()}
    if usable := [card for card, cause in causes.items() if cause is None]:
        return max(usable, key=lambda card: card.memory_bytes or 0)
    found = [f"{card.label} {cause}." for card, cause in causes.items()] or ["This machine has no GPU."]
    need = "demo --gpu needs an idle NVIDIA card with 8 GB or more."
    raise RunFailure("preflight", " ".join([need, *found, *inventory.faults, "`enginebench demo` needs no GPU."]))


def _why_unsuited(card: Card) -> str | None:
    if card.vendor != "nvidia":
        return "is not NVIDIA's (`enginebench doctor` lists the recipes that it can run)"
    if card.memory_bytes is None or card.capability is None:
        return "does not report its memory or its compute capability"
    if before(card.capability, LEAST_CAPABILITY):
        return f"has compute capability {card.capability}, and vLLM and SGLang need {LEAST_CAPABILITY}"
    return "has too little memory" if card.memory_bytes < LEAST_MEMORY_BYTES else None


def write_recipes(root: Root, card: Card, say: Say) -> list[str]:
    """The ids of the rivals. Only files that are missing are written."""

    def add(relative: str, text: str) -> None:
        path = inside(root.path, relative)
        if not path.exists():
            write_atomically(path, text)
            say(f"Wrote {path}")

    name = kind_of(card, load_devices(root))
    if name is None:
        name = _new_name(root, card)
        add(f"{ADDED_DEVICES}/{name}.yaml", _device_text(name, card))
    add(f"recipes/hardware/{name}.yaml", _as_yaml({"name": name, "devices": [name]}))
    if gpus_of_hardware(root, name) != [name]:
        raise BadInput(f"{root.recipes}/hardware/{name}.yaml: must list one {name}. Rename the file.")

    memory_bytes = load_devices(root)[name].memory_bytes or 0
    for model, users in CHOICES:
        keys = _keys(users, memory_bytes)
        texts = dict(scaffold(root, model, name, engine, [WORKLOAD], "demo", keys) for engine in ENGINES)
        if all(_has_room(load_draft(root, recipe_id, text), users) for recipe_id, text in texts.items()):
            for recipe_id, text in texts.items():
                add(f"recipes/runs/{recipe_id}.yaml", text)
            return list(texts)
    raise RunFailure("preflight", f"{card.label} has too little memory for {model}. `enginebench demo` needs no GPU.")


def _keys(users: int, memory_bytes: int) -> dict[str, Any]:
    """Both engines get one share of the memory, since SGLang's own choice leaves a small card almost no cache."""
    share = 0.75 if memory_bytes < SMALL_CARD_BYTES else 0.85
    return {
        "overload": False,
        "settings": {"context_tokens": CONTEXT_TOKENS, "batch_size": users, "memory_share": share},
        "workloads": {WORKLOAD: {"concurrency": [min(8, users // 4), users]}},
    }


def _has_room(recipe: Recipe, users: int) -> bool:
    """Whether the cache holds a request for each user, and their shared prompt once."""
    memory, workload = footprint(recipe), recipe.workloads[WORKLOAD]
    if memory is None:
        return False
    use = memory.use(0, 0, memory.shape.layers)
    own_tokens = (workload.input_tokens or 0) + (workload.output_tokens or 0) - workload.shared_tokens
    tokens = max(workload.shared_tokens + users * own_tokens, memory.context_tokens)
    return use.weights_bytes + use.kv_bytes * tokens / memory.context_tokens <= use.room_bytes


def _new_name(root: Root, card: Card) -> str:
    """Such as rtx3060-ti for NVIDIA GeForce RTX 3060 Ti. The memory is added if another card has that name."""
    words = [word for word in re.findall(r"[a-z0-9]+", card.name.lower()) if word not in ("nvidia", "geforce", "tesla")]
    name = re.sub(r"^(rtx|gtx)-(?=\d)", r"\1", "-".join(words))[:60] or "gpu"
    if name in load_devices(root) or gpus_of_hardware(root, name) is not None:
        return f"{name}-{round((card.memory_bytes or 0) / GIB)}gb"
    return name


def _device_text(name: str, card: Card) -> str:
    entry = {
        "title": re.sub(r"^(NVIDIA )?(GeForce )?", "", card.name),
        "vendor": card.vendor,
        "capability": card.capability,
        "memory_mib": round((card.memory_bytes or 0) / MIB),
        "reported": [glob.escape(card.name)],
        "source": "As its driver reports it.",
    }
    return _as_yaml({name: entry})


def _as_yaml(content: dict[str, Any]) -> str:
    return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=1000)
