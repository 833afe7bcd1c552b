"""The text of a new recipe, with the settings that its parts call for."""

import re
from collections.abc import Sequence
from typing import Any

import yaml
from omegaconf import OmegaConf

from enginebench.checks.fit import even_split, footprint
from enginebench.checks.loading import load_draft
from enginebench.engines import get_engine
from enginebench.errors import BadInput, did_you_mean
from enginebench.recipe.prompt_file import longest_request_tokens
from enginebench.recipe.root import Root
from enginebench.recipe.schema import Recipe

_CONTEXT_STEP = 1024


def _require(root: Root, group: str, name: str) -> None:
    known = sorted(path.stem for path in (root.recipes / group).glob("*.yaml"))
    if name not in known:
        raise BadInput(
            f"There is no recipes/{group}/{name}.yaml.{did_you_mean(name, known)} "
            f"Add that file, or choose from {', '.join(known)}."
        )


def scaffold(
    root: Root,
    model: str,
    hardware: str,
    engine: str,
    workloads: Sequence[str],
    variant: str | None,
    keys: dict[str, Any] | None = None,
) -> tuple[str, str]:
    """The id of a new recipe, and the text of its file. `keys` are laid over what is chosen here."""
    workloads = list(dict.fromkeys(workloads)) or ["fixed" if hardware == "cpu" else "chat"]
    parts = {"model": model, "hardware": hardware, "engine": engine}
    for group, name in [*parts.items(), *(("workloads", name) for name in workloads)]:
        _require(root, group, name)
    if variant is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}", variant):
        raise BadInput(f"--variant {variant[:50]}: use up to 40 letters, digits and . _ -")
    defaults = [*({f"/{group}": name} for group, name in parts.items()), {"/workloads": workloads}]
    entries = "".join(f"  - {_inline(entry)[1:-1]}\n" for entry in defaults)
    head = f"# @package _global_\ndefaults:\n{entries}  - _self_\n"
    bare = load_draft(root, "new", head)
    name = re.sub(r"-(cpu|rocm)\b", "", engine) + (f"-{variant}" if variant else "")
    body = OmegaConf.to_yaml(OmegaConf.merge(_body(root, bare), keys or {}))
    return f"{bare.model.base}/{hardware}/{name}", head + body


def _inline(value: Any) -> str:
    return yaml.safe_dump(value, default_flow_style=True, width=10_000).strip()


def _body(root: Root, recipe: Recipe) -> dict[str, Any]:
    engine, shape, gpus = get_engine(recipe.engine.name), recipe.model.architecture, recipe.hardware.gpus
    longest = max(longest_request_tokens(root, workload) for workload in recipe.workloads.values())
    context = (longest // _CONTEXT_STEP + 1) * _CONTEXT_STEP
    settings = {"context_tokens": min(context, shape.max_context_tokens) if shape else context}
    body: dict[str, Any] = {}
    if len(gpus) > 1:
        by_tensor = len(set(gpus)) == 1 and not recipe.model.is_gguf
        if by_tensor and not (shape and shape.attention_heads % len(gpus)):
            settings["tensor_parallel"] = len(gpus)
        elif footprint(recipe):
            body["partition"] = "auto"
        else:
            settings["pipeline_parallel"] = len(gpus)
    if engine.memory.reserved_slots:
        settings["batch_size"] = _slots(recipe, settings["context_tokens"])
    body["settings"] = settings
    forced = [name for name, workload in recipe.workloads.items() if workload.length == "exact"]
    if forced and not engine.exact_length:
        body["workloads"] = {name: {"length": "natural"} for name in forced}
    return body


def _slots(recipe: Recipe, context_tokens: int) -> int:
    """The batch size: a slot for each user, or as many as the GPUs have room for."""
    users = max(max(workload.concurrency or [1]) for workload in recipe.workloads.values())
    one_slot = recipe.settings.model_copy(update={"context_tokens": context_tokens, "batch_size": 1})
    memory = footprint(recipe.model_copy(update={"settings": one_slot}))
    if memory is None or memory.stages > memory.shape.layers:
        return users
    uses = memory.uses(even_split(memory.shape.layers, memory.stages), ample=True)
    spare = sum(use.room_bytes - use.weights_bytes for use in uses)
    return max(min(users, spare // sum(use.kv_bytes for use in uses)), 1)
