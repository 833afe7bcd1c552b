"""What the Hugging Face cache holds of a recipe's files. This uses no network."""

from pathlib import Path

from huggingface_hub import constants

from enginebench.launch.base import Download
from enginebench.launch.fetch.weights import gguf_parts
from enginebench.launch.machine import Machine
from enginebench.recipe.schema import Model, Recipe

SIZE_TOLERANCE = 0.02  # `model.weights_bytes` may be rounded.


def hub_cache() -> Path:
    return Path(constants.HF_HUB_CACHE).absolute()


def _snapshot(repo: str, revision: str | None) -> Path | None:
    """The revision's folder, in which a file appears only once it is whole."""
    repository = hub_cache() / f"models--{repo.replace('/', '--')}"
    try:
        snapshot = repository / "snapshots" / (revision or (repository / "refs/main").read_text().strip())
        return snapshot if snapshot.is_dir() else None
    except OSError:
        return None


def _cached_bytes(model: Model) -> int:
    snapshot = _snapshot(model.repo, model.revision)
    if snapshot is None:
        return 0
    try:
        if model.file:
            files = gguf_parts(snapshot / model.file)
        else:
            files = [*snapshot.glob("*.safetensors"), *snapshot.glob("*.bin")]
        return sum(file.stat().st_size for file in files if file.exists())
    except OSError:
        return 0


def weights_download(model: Model) -> Download:
    cached_bytes = _cached_bytes(model)
    whole = cached_bytes > 0 and cached_bytes >= (1 - SIZE_TOLERANCE) * (model.weights_bytes or 0)
    name = f"{model.repo} {model.file}" if model.file else model.repo
    return Download("weights", name, whole, model.weights_bytes, cached_bytes)


def hub_downloads(recipe: Recipe, machine: Machine) -> list[Download]:
    """What `fetch_weights` asks the Hub for. A folder that the machine file names needs no download."""
    model, speculative = recipe.model, recipe.settings.speculative
    downloads = [] if model.repo in machine.weights else [weights_download(model)]
    if model.tokenizer and model.tokenizer not in machine.weights:
        snapshot = _snapshot(model.tokenizer, model.tokenizer_revision)
        cached = snapshot is not None and (snapshot / "tokenizer.json").exists()
        downloads.append(Download("tokenizer", model.tokenizer, cached))
    if speculative and speculative.draft_model and speculative.draft_model not in machine.weights:
        begun = _snapshot(speculative.draft_model, speculative.draft_revision) is not None
        # Without its size, a download that has begun cannot be told from a whole one.
        downloads.append(Download("draft model", speculative.draft_model, cached=None if begun else False))
    return downloads
