"""`vllm bench serve` and its descendants, SGLang's and InferenceX's. Their definitions are ours."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from enginebench.errors import BadInput
from enginebench.importers import names
from enginebench.importers.empty_answers import without_empty_answers
from enginebench.importers.fields import Fields
from enginebench.importers.formats import ImportFormat, Result, summary
from enginebench.results.histogram import Distribution, Summary, distribution
from enginebench.results.schema import Repeat, Stated, Subject
from enginebench.text.numbers import LARGEST

AGREEMENT = 0.01  # Between a file's summary and what its requests give.
MIN_PEAK_WINDOW_S = 2  # The peak is a count in one second, so a shorter run's mean can exceed it.
MAX_TOKENS_PER_COUNTED_CHUNK = 1.05

_STATISTIC = re.compile(r"(mean|median|max|p[0-9]{1,3}(?:\.[0-9]{1,6})?)_(ttft|tpot|itl|e2el|e2e_latency)(_ms)?")
_UNLIMITED = {"inf", "infinity", "trace"}
_SERVER_SETTINGS = ("tp_size", "pp_size", "dp_size", "ep_size", "quantization", "speculative_algorithm")


def recognises(record: Fields) -> bool:
    return "completed" in record and ("total_input_tokens" in record or "output_throughput" in record)


def latency(record: Fields, *metrics: str) -> Summary | None:
    """The mean and the percentiles of a latency. A key without `_ms`, as InferenceX writes it, is in seconds."""
    values: dict[str, float | None] = {}
    for key in sorted(record.data):  # So that milliseconds come last, and win.
        match = _STATISTIC.fullmatch(key)
        if match and match[2] in metrics and (value := record.number(key)) is not None:
            values[match[1]] = value if match[3] else value * 1000
    mean, percents = values.pop("mean", None), {"median": "50", "max": "100"}
    return summary(mean, {float(percents.get(name, name[1:])): value for name, value in values.items()})


def _if_it_agrees(values_s: Any, stated: Summary | None) -> Distribution | Summary | None:
    """The requests' distribution, unless the summary contradicts it: some clients summarise more than they save."""
    values_ms = 1000 * np.asarray(values_s, dtype=float)
    if stated is None or not values_ms.size or not ((values_ms >= 0) & (values_ms < LARGEST)).all():
        return stated
    pairs = [(float(np.percentile(values_ms, float(percent))), value) for percent, value in stated.percentiles.items()]
    pairs += [(float(values_ms.mean()), stated.mean)] if stated.mean else []
    return distribution(values_ms) if all(math.isclose(*pair, rel_tol=AGREEMENT) for pair in pairs) else stated


def _answered(record: Fields) -> list[int] | None:
    """Which of the listed requests got an answer. None if the file does not list them all.

    The clients count a stream that ends without text as a success. SGLang's then takes the length that it asked for.
    """
    lengths, ttfts, texts = map(record.array, ("output_lens", "ttfts", "generated_texts"))
    if len(lengths) < (record.count("completed") or 1) or not all(isinstance(length, int) for length in lengths):
        return None
    silent = {index for index, pair in enumerate(zip(ttfts, texts, strict=False)) if pair == (0, "")}
    return [index for index, length in enumerate(lengths) if length > 0 and index not in silent]


def _with_histograms(record: Fields, stated: dict[str, Summary | None], ok: list[int]) -> dict[str, Any]:
    lengths, ttfts, gaps, ends = map(record.array, ("output_lens", "ttfts", "itls", "latencies"))
    try:
        decoding = {i: ends[i] - ttfts[i] if ends else math.fsum(gaps[i]) for i in ok if lengths[i] > 1}
        values = {
            "ttft_ms": [ttfts[i] for i in ok],
            "tpot_ms": [seconds / (lengths[i] - 1) for i, seconds in decoding.items()],
            "itl_ms": [gap for i in ok for gap in gaps[i]],
        }
        return {name: _if_it_agrees(values[name], stated[name]) for name in stated}
    except (LookupError, TypeError, ValueError, OverflowError):  # The lists were cut short, or are of other things.
        return stated


def _failed(record: Fields, ok: int) -> int | None:
    """A dataset can hold fewer prompts than were asked for, so the tool's own count and its lists come first."""
    if (failed := record.count("failed")) is not None:
        return failed
    listed = len(record.array("errors"))
    sent = listed if listed >= max(ok, 1) else record.count("num_prompts") or 0
    return sent - ok if sent >= max(ok, 1) else None


def _peak(record: Fields, tpot: Summary | None, itl: Summary | None) -> float | None:
    """The peak rate of tokens. The tools count chunks for it, so it is known only where a chunk is a token."""
    if not (tpot and tpot.mean and itl and itl.mean) or itl.mean / tpot.mean > MAX_TOKENS_PER_COUNTED_CHUNK:
        return None
    if (record.number("duration") or 0) < MIN_PEAK_WINDOW_S:
        return None
    return record.number("max_output_tokens_per_s") or None


def _latencies(record: Fields) -> dict[str, Summary | None]:
    stated = {f"{name}_ms": latency(record, name) for name in ("ttft", "tpot", "itl")}
    if record.number("accept_length"):  # SGLang then spreads each gap over the tokens of its chunk.
        stated["itl_ms"] = None
    elif stated["tpot_ms"] and not stated["itl_ms"] and record.number("median_itl_ms") == 0:
        stated["itl_ms"] = Summary(percentiles={"50": 0})  # Beside a TPOT, this 0 does not mean that there was no gap.
    return stated


def _listed_tokens(record: Fields, key: str, requests: list[int]) -> int | None:
    lengths = record.array(key)
    if len(lengths) != len(record.array("output_lens")):
        return None
    return sum(Fields({key: lengths[index]}).count(key) or 0 for index in requests)


def _repeat(record: Fields) -> Repeat:
    ok, answered, stated = record.count("completed") or 0, _answered(record), _latencies(record)
    whole = latency(record, "e2el", "e2e_latency")
    # SGLang writes these keys for every dataset, and draws lengths from below them unless the ratio is 1.
    fixed = record.word("dataset_name").startswith("random") and record.number("random_range_ratio") == 1
    asked = record.count("random_output_len") if fixed else None
    repeat = Repeat(
        window_s=record.number("duration") or None,
        requests_ok=ok,
        requests_failed=_failed(record, ok),
        errors=names.request_errors(Counter(e for e in record.array("errors") if e and isinstance(e, str)).items()),
        input_tokens=record.count("total_input_tokens"),
        output_tokens=record.count("total_output_tokens"),
        output_tokens_asked=asked * ok if asked else None,
        output_peak_tok_s=_peak(record, stated["tpot_ms"], stated["itl_ms"]),
        latency_mean_ms=whole.mean if whole else None,
        stated=Stated(
            request_s=record.number("request_throughput"),
            output_tok_s=record.number("output_throughput"),
            total_tok_s=record.number("total_token_throughput") or record.number("total_throughput"),
            output_tokens_recounted=record.count("total_output_tokens_retokenized"),
        ),
        **(_with_histograms(record, stated, answered) if answered and len(answered) <= ok else stated),
    )
    if answered is None or len(answered) >= ok:
        return repeat
    sent, received = (_listed_tokens(record, key, answered) for key in ("input_lens", "output_lens"))
    return without_empty_answers(repeat, ok - len(answered), sent, received)


def _shared(values: Iterable[str | None]) -> str | None:
    """The value, if all servers have the same."""
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def _with_server_info(result: Result, info: Fields) -> Result:
    """`backend` names only the protocol. `server_info` is the answer of a route that SGLang alone has.

    Its router answers there with a list of servers for prefill, and one for decode.
    """
    pools = {role: servers for role in ("prefill", "decode") if (servers := info.each(role))}
    servers = [server for pool in pools.values() for server in pool] or [info]
    if not all("model_path" in server and "tp_size" in server for server in servers):
        return result
    subject = Subject(
        engine="sglang",
        engine_version=_shared(names.version(server.text("version")) for server in servers),
        model=result.subject.model or _shared(names.model_name(server.text("model_path")) for server in servers),
    )
    if not pools:
        return replace(result, subject=subject, settings=names.settings(info, _SERVER_SETTINGS))
    settings = {}
    for role, pool in pools.items():
        settings[f"{role}_servers"] = str(len(pool))
        for key in _SERVER_SETTINGS:
            if value := _shared(names.settings(server, [key]).get(key) for server in pool):
                settings[f"{role}_{key}"] = value
    return replace(result, subject=subject, settings=settings, identifying_subject=result.subject)


def read(record: Fields) -> Result:
    record.require("completed")
    if record.number("total_output_tokens") is None and record.number("output_throughput") is None:
        raise BadInput("has no output tokens. Import a whole result of text generation, not one of embeddings.")
    steady = record.word("request_rate") not in _UNLIMITED and not record.text("ramp_up_strategy")
    result = Result(
        tool="sglang-bench" if "total_output_tokens_retokenized" in record else "vllm-bench",
        repeat=_repeat(record),
        subject=Subject(model=names.model_name(record.text("model_id"))),
        measured_at=record.date("date"),
        concurrency=record.count("max_concurrency") or None,
        rate=(record.number("request_rate") or None) if steady else None,
    )
    return _with_server_info(result, record["server_info"])


FORMAT = ImportFormat(
    "vllm bench serve, sglang.bench_serving",
    read,
    recognises,
    telling_keys=("tokenizer_id", "total_input_tokens", "request_throughput"),
)
