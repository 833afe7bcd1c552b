"""AIPerf's summary, as JSON or CSV. Its inter-token latency is our TPOT, and its inter-chunk latency our ITL."""

import re
from collections.abc import Iterator
from typing import Any

from enginebench.errors import BadInput
from enginebench.importers import names
from enginebench.importers.empty_answers import fewest_empty_answers, without_empty_answers
from enginebench.importers.fields import Fields
from enginebench.importers.formats import ImportFormat, Result, summary
from enginebench.importers.records import csv_rows
from enginebench.results.histogram import Summary
from enginebench.results.schema import Repeat, Stated, Subject

_MS_PER_UNIT = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3, "sec": 1e3, "seconds": 1e3}
_PERCENTS = {"min": 0, **{f"p{percent}": percent for percent in (25, 50, 75, 90, 95, 99)}, "max": 100}
_TAGS = {"total_input_sequence_length": "total_isl", "total_output_sequence_length": "total_osl"}


def _metrics(record: Fields) -> Fields:
    return record["records"] if record["records"].data else record  # 0.1 nested them.


def recognises(record: Fields) -> bool:
    counts = (_metrics(record)[name] for name in ("request_count", "error_request_count"))
    # GenAI-Perf has a like layout, with other definitions.
    return any("avg" in count for count in counts) and "perf_analyzer" not in record["input_config"]


def from_csv(text: str) -> Iterator[Fields]:
    """The CSV's tables as one record, in the layout of the JSON."""
    metrics: dict[str, Any] = {}
    header: list[str] = []
    for name, *cells in csv_rows(text, "metric"):
        if name.lower() == "metric":
            header = [cell.lower().replace("value", "avg") for cell in cells]
        elif match := re.fullmatch(r"([a-z ]{1,80}?)(?: \((.{1,40})\))?", name.lower()):
            tag = match[1].replace(" ", "_")
            metrics.setdefault(_TAGS.get(tag, tag), dict(zip(header, cells, strict=False), unit=match[2]))
    if recognises(record := Fields(metrics)):
        yield record


def _to_ms(metric: Fields) -> float:
    if metric.word("unit") not in _MS_PER_UNIT:
        raise metric.refuse("unit", "is not a unit of time. Import the file as the tool wrote it")
    return _MS_PER_UNIT[metric.word("unit")]


def _mean_ms(metric: Fields) -> float | None:
    return mean * _to_ms(metric) if (mean := metric.number("avg")) else None


def _latency(metric: Fields) -> Summary | None:
    if not metric.number("avg"):
        return None
    return summary(metric.number("avg"), {p: metric.number(key) for key, p in _PERCENTS.items()}, _to_ms(metric))


def _load(config: Fields) -> tuple[int | None, float | None]:
    """Newer versions have phases in place of `loadgen`. A load that changes is left unknown."""
    phases = [
        phase
        for phase in config.each("phases")
        if "warmup" not in (phase.word("kind"), phase.word("name")) and phase.word("exclude_from_results") != "true"
    ]
    load = phases[0] if len(phases) == 1 else config["loadgen"]
    if any(value and ("ramp" in key or "series" in key) and "warmup" not in key for key, value in load.data.items()):
        return None, None
    return load.count("concurrency") or None, load.number("rate") or load.number("request_rate") or None


def _model(config: Fields) -> str | None:
    served = config["endpoint"].array("model_names") or [item.text("name") for item in config["models"].each("items")]
    return names.model_name(served[0]) if len(served) == 1 and isinstance(served[0], str) else None


def read(record: Fields) -> Result:
    metrics, config = _metrics(record), record["input_config"]
    ok = metrics["request_count"].count("avg") or 0
    if ok and "output_sequence_length" not in metrics and "output_token_throughput" not in metrics:
        raise BadInput("has no output tokens. Import a whole result of text generation, not one of embeddings.")
    errors = [(e["error_details"].text("type") or "", e.count("count") or 0) for e in record.each("error_summary")]
    failed = metrics["error_request_count"].count("avg")
    if failed is None and isinstance(record.data.get("error_summary"), list):
        failed = sum(count for _, count in errors)
    if failed is None and metrics["request_error_rate"].number("avg") == 0:
        failed = 0
    window_ms = _mean_ms(metrics["benchmark_duration"])
    # Only the server's count has the chat template in it.
    sent = metrics["total_usage_prompt_tokens"].count("avg") or metrics["total_isl"].count("avg")
    received, lengths = metrics["total_osl"].count("avg"), metrics["output_sequence_length"]
    concurrency, rate = _load(config)
    repeat = Repeat(
        window_s=window_ms and window_ms / 1000,
        requests_ok=ok,
        requests_failed=failed,
        errors=names.request_errors(errors),
        input_tokens=sent,
        output_tokens=received,  # With reasoning, which `total_output_tokens` leaves out.
        ttft_ms=_latency(metrics["ttft" if "ttft" in metrics else "time_to_first_token"]),
        tpot_ms=_latency(metrics["inter_token_latency"]),
        itl_ms=_latency(metrics["inter_chunk_latency"]),
        latency_mean_ms=_mean_ms(metrics["request_latency"]),
        stated=Stated(
            request_s=metrics["request_throughput"].number("avg"),
            output_tok_s=metrics["output_token_throughput"].number("avg"),
            input_tokens_mean=metrics["input_sequence_length"].number("avg") if sent is None else None,
            output_tokens_mean=lengths.number("avg") if received is None else None,
        ),
    )
    return Result(
        tool="aiperf",
        tool_version=names.version(record.text("aiperf_version")),
        repeat=without_empty_answers(repeat, fewest_empty_answers(lengths, lengths, ok), None, received),
        subject=Subject(model=_model(config)),
        measured_at=metrics["min_request_timestamp"].instant("avg", 1e9) or record.date("start_time"),
        concurrency=concurrency,
        rate=rate,
    )


FORMAT = ImportFormat(
    "AIPerf",
    read,
    recognises,
    from_text=from_csv,
    telling_keys=("request_throughput",),
    hints={
        r'"request_start_ns"': "is AIPerf's list of requests. Import profile_export_aiperf.json from the same folder."
    },
)
