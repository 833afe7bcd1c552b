"""The "Serving Benchmark Result" blocks that vLLM's and SGLang's clients print, within any other text."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from enginebench.errors import BadInput
from enginebench.importers.fields import Fields
from enginebench.importers.formats import ImportFormat, Result, bench_serving
from enginebench.importers.pages import subjects_at
from enginebench.importers.records import MAX_RECORDS
from enginebench.results.schema import Subject
from enginebench.text.numbers import cell_type

_KEYS = {
    "successful requests": "completed",
    "failed requests": "failed",
    "benchmark duration (s)": "duration",
    "total input tokens": "total_input_tokens",
    "total generated tokens": "total_output_tokens",
    "total generated tokens (retokenized)": "total_output_tokens_retokenized",
    "request throughput (req/s)": "request_throughput",
    "output token throughput (tok/s)": "output_throughput",
    "peak output token throughput (tok/s)": "max_output_tokens_per_s",
    "total token throughput (tok/s)": "total_token_throughput",
    "accept length": "accept_length",
    "traffic request rate": "request_rate",
    "request rate configured (rps)": "request_rate",
    "maximum request concurrency": "max_concurrency",
    "max request concurrency": "max_concurrency",
    "max reqeuest concurrency": "max_concurrency",  # As SGLang once spelled it.
}
_LOAD = ("request_rate", "max_concurrency")  # Older clients print these before the run, not in the block.
_BANNER = r"serving benchmark result[ =*#]{0,80}$"
_LINE = re.compile(
    rf"(?P<banner>{_BANNER})|(?<!=)={{40,}}+$|(?:namespace|trafficargs)\((?P<arguments>.*)"
    rf"|(?P<label>{'|'.join(map(re.escape, _KEYS))}|(?:mean|median|max|p[0-9.]{{1,9}}) "
    r"(?:ttft|tpot|itl|e2el|e2e latency) \(ms\)):(?P<value>.{0,80})$",
    re.IGNORECASE | re.MULTILINE,
)
_ARGUMENT = re.compile(
    r"\b(model|dataset_name|num_prompts|max_concurrency|request_rate|ramp_up_strategy)='?([^,')]{0,1000})"
)
_SIGN = re.compile(r"successful\srequests:.{0,80}$", re.MULTILINE)
_TELLING_LINE = re.compile(r"^(?=[^\n:=]*+[:=]|.*?benchmark).*", re.IGNORECASE | re.MULTILINE)
MAX_BYTES = 32 * 2**20


def _arguments(namespace: str) -> dict[str, str]:
    found = {name.replace("model", "model_id"): value for name, value in _ARGUMENT.findall(namespace)}
    if found.get("dataset_name") not in (None, "random", "random-ids", "sharegpt", "sonnet"):
        found.pop("num_prompts", None)  # Other datasets have a size of their own.
    return found


def _telling_lines(text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """The lines that a client printed, each with its place in the text."""
    if len(text) > MAX_BYTES:
        raise BadInput(f"is a log of over {MAX_BYTES // 2**20} MB. Cut it down to its result blocks.")
    for candidate in _TELLING_LINE.finditer(text):
        if line := _LINE.search(" ".join(candidate[0].split())):
            yield candidate.start(), line


def _key(label: str) -> str:
    return _KEYS.get(label.lower()) or label.lower().removesuffix(" (ms)").replace(" ", "_") + "_ms"


def _ends(block: dict[str, str], key: str | None) -> bool:
    """Whether a line with this key is past the block. A paste may lack the closing rule and the next banner."""
    return key is None or (key in block and key in ("completed", *_LOAD))


def _record(printed_before: dict[str, str], block: dict[str, str]) -> Fields:
    """The clients print decimal points, so only decimal commas say anything of how a paste was rewritten."""
    cell = cell_type([list(block.values())])
    return Fields(printed_before | {key: cell(value) if cell.mark == "," else value for key, value in block.items()})


def _placed_blocks(text: str) -> Iterator[tuple[int, Fields]]:
    """Each block's place in the text, and its figures with what the client printed since the block before."""
    before: dict[str, str] = {}
    block: dict[str, str] | None = None
    start = 0
    for offset, line in _telling_lines(text):
        key = _key(line["label"]) if line["label"] else None
        if block and _ends(block, key):
            yield start, _record(before, block)
            before, block = {}, None
        if line["arguments"]:
            before, block = _arguments(line["arguments"]), None
        elif block is None and (line["banner"] or key == "completed"):
            block, start = {}, offset
        if key and block is not None:
            block.setdefault(key, line["value"].strip(" |*`"))
        elif key in _LOAD:
            before[key] = line["value"].partition(" RPS")[0]
    if block:
        yield start, _record(before, block)


def blocks(text: str) -> Iterator[Fields]:
    """Each block under the keys of the tool's JSON. The key `page` holds the labels that the text around it gives."""
    if not _SIGN.search(text.lower()):
        return
    placed = list(itertools.islice(_placed_blocks(text), MAX_RECORDS + 1))
    for (_, block), subject in zip(placed, subjects_at(text, [offset for offset, _ in placed]), strict=True):
        block.data["page"] = subject
        yield block


def read(block: Fields) -> Result:
    block.require("completed", "duration")
    result = bench_serving.read(block)
    page: Subject = block.data["page"]
    subject = page.model_copy(update={"model": result.subject.model or page.model})
    return replace(result, tool=f"{result.tool}-text", subject=subject, identifying_subject=result.subject)


FORMAT = ImportFormat(bench_serving.FORMAT.title, read, from_text=blocks, text_first=True)
