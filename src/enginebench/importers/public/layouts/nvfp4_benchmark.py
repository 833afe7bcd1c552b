"""sch0tten's NVFP4 study: a table with a row for each model and precision, timed with one stream and no server."""

from collections.abc import Iterator
from pathlib import Path

from enginebench.errors import BadInput
from enginebench.importers.fields import Fields
from enginebench.importers.formats import Result, summary
from enginebench.importers.public.labels import ResultLabels
from enginebench.importers.public.layouts import PublicFile, SourceResult, in_and_out
from enginebench.importers.records import csv_rows, yaml_document
from enginebench.results.schema import Repeat, Stated, Subject

THROUGHPUT_FILE = "throughput.csv"
QUALITY_FILE = "quality.csv"
MODELS_FILE = "configs/models.yaml"
SHORT_PROMPT, LONG_PROMPT, ANSWER = 128, 16384, 256  # In tokens.
# The long prompt is 128 times the short one. If it takes under this many times as long, a cache supplied it.
LEAST_TTFT_GROWTH = 3
CACHE_HITS = "TTFT barely grew with the prompt, which looks like cache hits. So TTFT is left out."


def _rows(file: PublicFile) -> list[Fields]:
    header, *rows = csv_rows(file.text, "arm") or [[]]
    if not rows:
        raise BadInput(f"{file.name} has no rows below a column `arm`. Check the source's `layout`.")
    return [Fields(dict(zip(header, row, strict=False))) for row in rows]


def _result(arm: str, prompt: int, ttft_s: float | None, decode_tok_s: float | None = None) -> Result:
    stated = Stated(output_tok_s=decode_tok_s, prefill_tok_s=prompt / ttft_s if ttft_s else None)
    repeat = Repeat(ttft_ms=summary(None, {50: ttft_s}, to_ms=1000), stated=stated)
    test, metric = (f"pp{prompt}+tg{ANSWER}", "output_tok_s") if decode_tok_s else (f"pp{prompt}", "prefill_tok_s")
    return Result("vllm-offline", repeat, Subject(model=arm), concurrency=1, test=test, metric=metric)


def read(file: PublicFile) -> Iterator[SourceResult]:
    if file.name != THROUGHPUT_FILE:
        return
    models = Fields(yaml_document(file.other(MODELS_FILE).text))["models"]
    scores = {row.word("arm"): row.number("avg") for row in _rows(file.other(Path(file.path).with_name(QUALITY_FILE)))}
    for row in _rows(file):
        row.require(f"decode_tok_s@{SHORT_PROMPT}")
        arm = row.word("arm")
        model, _, precision = arm.partition("__")
        short_s, long_s = row.number(f"ttft_s@{SHORT_PROMPT}"), row.number(f"ttft_s@{LONG_PROMPT}")
        cached = bool(short_s and long_s and long_s < LEAST_TTFT_GROWTH * short_s)
        labels = ResultLabels(
            weights=models[model]["arms"][precision].text("repo"),
            caveats=[CACHE_HITS] if cached else [],
        )
        score = scores.get(arm)
        yield SourceResult(
            _result(arm, SHORT_PROMPT, None if cached else short_s, row.number(f"decode_tok_s@{SHORT_PROMPT}")),
            labels.having(compare="precision"),
            traffic=in_and_out(SHORT_PROMPT, ANSWER),
            quality=None if score is None else round(score / 100, 6),
        )
        if long_s and not cached:
            yield SourceResult(_result(arm, LONG_PROMPT, long_s), labels)
