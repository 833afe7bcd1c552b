"""Suites on a DGX Spark: a folder for each model and precision, whose `meta.json` describes the server.

The JSON files are vLLM's, at fixed request rates. Such throughput follows the rate and not the precision, so the
comparisons come from the Markdown files, which hold llama-benchy's tables for fixed numbers of users.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from enginebench.errors import BadInput
from enginebench.importers.fields import Fields
from enginebench.importers.formats import Result, summary
from enginebench.importers.public.labels import ResultLabels
from enginebench.importers.public.layouts import PublicFile, SourceResult, only_result
from enginebench.importers.records import json_records
from enginebench.results.schema import Repeat, Stated, Subject

META_FILE = "meta.json"
ON_MARLIN = "{} ran on Marlin kernels, which compute in 16 bits. So this does not show native {}."
DECODE_ONLY = "llama-benchy times a batch from its first token to its last, and gives the mean of its runs."
EARLY_ENDS = "Answers could end early. That lowers a batch's throughput by an amount that can differ by precision."

_TEST = re.compile(r"(?P<phase>pp|tg)(?P<tokens>[0-9]+) \(c(?P<users>[0-9]+)\)")
_OPTIONS = ("max_model_len", "gpu_memory_utilization", "kv_cache_dtype")
_SWITCHES = ("enable_prefix_caching", "async_scheduling")


def _command(meta: Fields) -> str:
    config = meta["server_config"]
    words = [config.text("profile_env_vars"), "vllm serve", meta.text("model")]
    words += [f"--{key.replace('_', '-')} {config.text(key)}" for key in _OPTIONS if config.text(key)]
    words += [f"--{key.replace('_', '-')}" for key in _SWITCHES if config.word(key) == "true"]
    words += [f"--no-{key.replace('_', '-')}" for key in _SWITCHES if config.word(key) == "false"]
    words.append(config.text("extra_vllm_args"))
    return f"# Put together from the settings in {META_FILE}\n{' '.join(filter(None, words))}"


def _labels(meta: Fields) -> ResultLabels:
    """A profile is a precision, with a suffix if the server was set up otherwise."""
    profile, command = meta.word("profile"), _command(meta)
    precision, caveats = profile.partition("-")[0], []
    if "marlin" in command.lower():
        caveats.append(ON_MARLIN.format(precision.upper(), precision.upper()[-3:]))
    return ResultLabels(
        version=meta.text("vllm_version_reported"),
        weights=meta.text("model"),
        precision=precision or None,
        date=(meta.text("generated_at") or "")[:10] or None,
        command=command,
        variant=profile if profile != precision else None,
        caveats=caveats,
    )


def _table(text: str) -> Iterator[tuple[int, Fields]]:
    """The rows of a Markdown table with their line numbers. Of `42.62 ± 0.27`, only the mean is kept."""
    header: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        if line.startswith("|"):
            cells = [cell.partition("±")[0].strip() for cell in line.strip().strip("|").split("|")]
            header = header or cells
            yield number, Fields(dict(zip(header, cells, strict=False)))


def _closed_loop(file: PublicFile, labels: ResultLabels, kv_type: str) -> Iterator[SourceResult]:
    """A load has a row for its prompts (pp), and then one for its answers (tg)."""
    caveats = [*labels.caveats, DECODE_ONLY, EARLY_ENDS]  # The suites do not use llama-benchy's --exact-tg.
    labels = labels.having(compare=None if labels.variant else "precision", caveats=caveats)
    prompts: dict[str, tuple[int, float | None]] = {}
    for line, row in _table(file.text):
        if not (test := _TEST.fullmatch(row.word("test"))):
            continue
        if test["phase"] == "pp":
            prompts[test["users"]] = int(test["tokens"]), row.number("e2e_ttft (ms)")
            continue
        if test["users"] not in prompts:
            raise BadInput(f"line {line}: has no row for its prompts above it, so their length is unknown.")
        row.require("t/s (total)")
        (input_tokens, ttft_ms), output_tokens = prompts[test["users"]], int(test["tokens"])
        result = Result(
            tool="llama-benchy",
            repeat=Repeat(ttft_ms=summary(ttft_ms, {}), stated=Stated(output_tok_s=row.number("t/s (total)"))),
            subject=Subject(model=labels.weights),
            concurrency=int(test["users"]),
            nominal_lengths=(input_tokens, output_tokens),
        )
        traffic = f"{input_tokens:,} tokens in, up to {output_tokens:,} out"
        yield SourceResult(result, labels, line, traffic=traffic, alike=kv_type)


def read(file: PublicFile) -> Iterator[SourceResult]:
    if file.name == META_FILE:
        return
    meta = next(json_records(file.other(Path(file.path).with_name(META_FILE)).text), None)
    if not isinstance(meta, Fields):
        raise BadInput(f"has a damaged {META_FILE} beside it, so its server is unknown.")
    test = re.sub(r"^[0-9]+-|(-[0-9.]+)?\.[a-z]+$", "", file.name)
    labels = _labels(meta).having(workload=test)
    if file.name.endswith(".md"):
        yield from _closed_loop(file, labels, meta["server_config"].word("kv_cache_dtype"))
    else:
        yield SourceResult(only_result(file.text), labels)
