"""GPUStack's performance lab. A page compares engines in its first section, and tunes one in the others.

Older pages give whole commands, and were measured by `vllm bench serve`. Newer ones give only an engine's options,
and were measured by GPUStack's wrapper of GuideLLM, under the loads that they call profiles.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from enginebench.errors import BadInput, located
from enginebench.importers.fields import Fields
from enginebench.importers.public.commands import gpus_used, weights_named
from enginebench.importers.public.labels import ResultLabels, base_model
from enginebench.importers.public.layouts import (
    PublicFile,
    SourceResult,
    in_and_out,
    only_result,
    with_failures,
)
from enginebench.importers.public.layouts.gpustack_page import Block, Page
from enginebench.text.numbers import counted

MISPASTED = "The page's command does not fit this section, so the command and the weights are unknown."
THROUGHPUT_ONLY = "The client's latencies are implausible, so only its throughput is taken."
FIXED_RATE = "Requests came at a fixed rate, which limits throughput. So the ratio does not show capacity."
UNTUNED = "The engines ran untuned, with little but their defaults. Tuning can change the order."
MAX_FAILED_SHARE = 0.05  # With fewer successes than that allows, the page's script does not tell how many were sent.

# The pages' words for each engine, in titles and in commands.
_ENGINES = {"sglang": "sglang", "trtllm": "trtllm", "tensorrt-llm": "trtllm", "mindie": "mindie", "vllm": "vllm"}
_ENGINE_WORD = re.compile(rf"\b({'|'.join(_ENGINES)})(?:-serve)?(?![\w-])")
_LATENCIES = ("ttft_ms", "tpot_ms", "itl_ms", "latency_mean_ms", "output_peak_tok_s")


def _engines_in(text: str) -> list[str]:
    """Whole words only: neither VLLM_USE_DEEP_GEMM nor the weights vllm-ascend/NAME name an engine."""
    return list(dict.fromkeys(_ENGINES[word] for word in _ENGINE_WORD.findall(text.lower())))


def _engine_in(text: str) -> str:
    if not (engines := _engines_in(text)):
        raise BadInput(f"names no known engine in {text[:60]!r}.")
    return engines[0]


def _release(page: Page, engine: str) -> ResultLabels:
    """A port such as vLLM-Ascend runs under its engine's command, but has its own releases."""
    for name, version in page.versions.items():
        if _ENGINES.get(name) == engine:
            return ResultLabels(engine=engine, version=version)
        if name.startswith(f"{engine}-"):
            return ResultLabels(engine=name, version=version)
    return ResultLabels(engine=engine)


def _from_command(file: PublicFile, page: Page, block: Block, page_weights: str) -> SourceResult:
    engine, weights = _engine_in(block.script), weights_named(block.script) or ""
    if weights.rpartition("/")[2].lower() == page_weights.rpartition("/")[2].lower():
        weights = page_weights  # A local folder has the name of its repository.
    titled = _engines_in(block.section)
    mispasted = (
        base_model(weights) != base_model(page_weights)
        or (titled and engine not in titled)
        or any(block.title.startswith(title) for title in file.source.mispasted.get(file.path, []))
    )
    command = block.script
    if block.note and not block.role and block.note not in command:
        command += f"\n# This run: {block.note}"
    is_sharegpt = "random" not in block.note.lower()
    labels = _release(page, titled[0] if len(titled) == 1 else engine).having(
        weights=None if mispasted else weights,
        model=base_model(page_weights),
        gpu_count=gpus_used(block.script),
        command=None if mispasted else command,
        workload="sharegpt" if is_sharegpt else None,
        caveats=[MISPASTED] if mispasted else [],
    )
    result = only_result(block.figures)
    ok = result.repeat.requests_ok or 0
    sent = next((count for count in page.prompt_counts if count * (1 - MAX_FAILED_SHARE) <= ok <= count), None)
    load = None if result.concurrency else f"{counted(sent or ok, 'prompt')} at once"
    result = replace(with_failures(result, sent), concurrency=result.concurrency or sent or ok or None)
    return SourceResult(result, labels, traffic="ShareGPT" if is_sharegpt else None, load=load)


def _profile(page: Page, block: Block) -> Fields:
    """A block names its profile, or stands under a title such as `Long Context Profile` or `Rate 4`."""
    rate = re.fullmatch(r"Rate ([0-9]+)", block.subsection)
    for name, profile in page.profiles.items():
        if rate and profile.number("request_rate") == int(rate[1]):
            return profile
        if name == block.profile or (not block.profile and block.subsection.startswith(name)):
            profile.require("request_rate", "total_requests")
            return profile
    raise BadInput("has a load that the page's profiles do not define.")


def _from_options(page: Page, block: Block, first: Block) -> SourceResult:
    """The baseline is the first engine of the head-to-head, and what is tuned is the one in the conclusion."""
    if block.is_head_to_head:
        engine = _engine_in(block.subsection)
    else:
        engine = _engine_in(first.subsection if block.role == "baseline" else page.recommended)
    as_recommended = block.role == "optimized" or "Quantization" in block.section
    profile, result = _profile(page, block), only_result(block.figures)
    rate, sent = profile.number("request_rate") or 0, profile.count("total_requests") or 0
    result = with_failures(replace(result, repeat=result.repeat.model_copy(update=dict.fromkeys(_LATENCIES))), sent)
    # The block's "maximum concurrency" is the peak that was seen. It is the load only if all were sent at once.
    at_once = rate >= sent
    is_sharegpt = profile.word("dataset_name") == "sharegpt"
    lengths = (profile.count("dataset_input_tokens") or 0, profile.count("dataset_output_tokens") or 0)
    labels = _release(page, engine).having(
        weights=weights_named(page.recommended) if as_recommended else page.model,
        gpu_count=gpus_used(block.script or first.script),
        command=f"# The options that GPUStack gave the engine\n{block.script}" if block.script else None,
        workload="sharegpt" if is_sharegpt else None,
        caveats=[THROUGHPUT_ONLY] if at_once else [THROUGHPUT_ONLY, FIXED_RATE],
    )
    return SourceResult(
        result if at_once else replace(result, concurrency=None, rate=rate),
        labels,
        traffic="ShareGPT" if is_sharegpt else f"Random, {in_and_out(*lengths)}",
    )


def read(file: PublicFile) -> Iterator[SourceResult]:
    page = Page(file.text)
    blocks = list(page.blocks())
    if len(blocks) != file.text.count("Successful requests:"):
        raise BadInput("has a result block that is cut short, or outside a code block of the results.")
    for block in blocks:
        with located(f"line {block.line}"):
            if page.profiles:
                found = _from_options(page, block, blocks[0])
            else:  # The page's own line on the model is sometimes another page's.
                found = _from_command(file, page, block, weights_named(blocks[0].script) or page.model)
        if block.is_head_to_head:
            labels = found.labels.having(compare="engine", variant="Baseline", caveats=[UNTUNED, *found.labels.caveats])
        else:
            labels = found.labels.having(variant=block.title)
        yield replace(found, labels=labels, line=block.line)
