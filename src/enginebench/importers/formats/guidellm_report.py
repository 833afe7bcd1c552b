"""GuideLLM's reports. Its time per output token includes the first token; its inter-token latency is our TPOT."""

import re
from collections.abc import Iterator

from enginebench.importers import names
from enginebench.importers.empty_answers import fewest_empty_answers, without_empty_answers
from enginebench.importers.fields import Fields
from enginebench.importers.formats import ImportFormat, Result, summary
from enginebench.importers.records import yaml_document
from enginebench.results.histogram import Distribution, Summary, distribution
from enginebench.results.schema import Repeat, Stated, Subject
from enginebench.results.totals import contradicts

LENGTH_SPREAD = 0.1  # Answers that differ by less weigh about the same.
IDLE_SHARE = 0.01  # Of a window, what may pass after the last request without being taken off.

_PERCENTS = {"p25": 25, "p50": 50, "p75": 75, "p90": 90, "p95": 95, "p99": 99, "p999": 99.9}


def recognises(record: Fields) -> bool:
    return any("request_latency" in benchmark["metrics"] for benchmark in map(Fields, record.array("benchmarks")[:1]))


def benchmarks(report: Fields) -> Iterator[Fields]:
    """The benchmarks of a report, each with the whole report under the key `report`."""
    for benchmark in report.each("benchmarks"):
        benchmark.data["report"] = report.data
        yield benchmark


def from_yaml(text: str) -> Iterator[Fields]:
    if (text.startswith("benchmarks:\n") or "\nbenchmarks:\n" in text) and "generative_benchmark" in text:
        yield from benchmarks(Fields(yaml_document(text)))


def _latency(benchmark: Fields, name: str, ok: int) -> Distribution | Summary | None:
    """A latency from the listed requests, or from the summary if the list is a sample or holds the warm-up too."""
    stated = benchmark["metrics"][name]["successful"]
    if len(benchmark["requests"].array("successful")) == ok:
        values = [request.number(name) for request in benchmark["requests"].each("successful")]
        if known := [value for value in values if value]:
            return distribution(known)
    if not stated.number("min"):  # A request without the figure was counted as 0.
        return None
    percentiles = {percent: stated["percentiles"].number(key) for key, percent in _PERCENTS.items()}
    ends = {0: stated.number("min"), 50: stated.number("median"), 100: stated.number("max")}
    return summary(stated.number("mean"), percentiles | ends)


def _tpot(benchmark: Fields, ok: int) -> Distribution | Summary | None:
    found = _latency(benchmark, "inter_token_latency_ms", ok)
    lengths = benchmark["metrics"]["output_token_count"]["successful"]
    uneven = (lengths.number("min") or 0) < (1 - LENGTH_SPREAD) * (lengths.number("max") or 0)
    return found.model_copy(update={"weighted": True}) if uneven and isinstance(found, Summary) else found


def _output_asked(benchmark: Fields) -> int | None:
    """The output length, if all generated prompts ask for one. By version, `data` is text or a list of text or maps."""
    report = benchmark["report"]
    places = (benchmark["request_loader"], report["args"], report["config"]["spec"])
    data = next((place.data["data"] for place in places if place.data.get("data")), None)
    source = data[0] if isinstance(data, list) and len(data) == 1 else data
    if isinstance(source, str):
        source = dict(re.findall(r"\b(output_tokens\w{0,9})[\"' ]?[=:] ?([0-9]{1,9})\b", source[:2000]))
    lengths = Fields(source)
    varied = any(lengths.number(f"output_tokens_{key}") for key in ("stdev", "min", "max"))
    return None if varied else lengths.count("output_tokens")


def _is_trimmed(benchmark: Fields) -> bool:
    """From 0.4, a request that straddles warm-up or cool-down counts whole, though only a part lies in the window."""
    phases = (benchmark["config"][phase] for phase in ("warmup", "cooldown"))
    return any(phase.number("percent") or phase.number("value") for phase in phases)


def _window_s(benchmark: Fields) -> float | None:
    """The time in which requests ran. With a cool-down, GuideLLM's window goes on after the data has run out."""
    duration, start = benchmark.number("duration") or None, benchmark.number("start_time")
    times = benchmark["scheduler_metrics"]
    reached = (key for key in ("request_end_time", "end_time") if not times.word(key).startswith("-"))  # Else it is -1.
    ends = list(filter(None, map(times.number, reached)))
    if duration and start and ends and start < min(ends) < start + (1 - IDLE_SHARE) * duration:
        return min(ends) - start
    return duration


def _rates_of_requests(benchmark: Fields, window_s: float, ok: int) -> tuple[float, float] | None:
    """Requests and output tokens a second. A request counts by its share in the window. None unless all are listed."""
    start, shares = benchmark.number("start_time") or 0, []
    for request in benchmark["requests"].each("successful"):
        began, ended = request.number("request_start_time") or 0, request.number("request_end_time") or 0
        if (inside_s := min(ended, start + window_s) - max(began, start)) > 0:
            shares.append((inside_s / (ended - began), request.count("output_tokens") or 0))
    if len(shares) != ok:
        return None
    return sum(share for share, _ in shares) / window_s, sum(share * tokens for share, tokens in shares) / window_s


def _rates(benchmark: Fields, window_s: float | None, ok: int) -> tuple[float | None, float | None] | None:
    """Requests and output tokens a second, where warm-up or cool-down cuts through requests. Else the totals give them.

    Up to 0.6, GuideLLM's rate of requests is over its window, and that of tokens from the first token to the last.
    """
    if not _is_trimmed(benchmark):
        return None
    keys = ("requests_per_second", "output_tokens_per_second", "output_token_count")
    request_s, output_tok_s, length = (benchmark["metrics"][key]["successful"].number("mean") for key in keys)
    agree = not (request_s and length and contradicts(request_s * length, output_tok_s))
    if window_s is None or (agree and window_s == benchmark.number("duration")):
        return request_s, output_tok_s
    return _rates_of_requests(benchmark, window_s, ok)


def _without_empty_answers(benchmark: Fields, repeat: Repeat) -> Repeat:
    ok, lengths = repeat.requests_ok or 0, benchmark["metrics"]["output_token_count"]["successful"]
    if not (empty := fewest_empty_answers(lengths, lengths["percentiles"], ok)):
        return repeat
    listed, sent = benchmark["requests"].each("successful"), None
    if len(listed) == ok:
        answered = [request for request in listed if request.count("output_tokens")]
        empty, sent = ok - len(answered), sum(request.count("prompt_tokens") or 0 for request in answered) or None
    return without_empty_answers(repeat, empty, sent, repeat.output_tokens)


def _repeat(benchmark: Fields) -> Repeat:
    metrics = benchmark["metrics"]
    totals = (metrics if "request_totals" in metrics else benchmark)["request_totals"]
    totals.require("successful")
    ok, asked, window_s = totals.count("successful") or 0, _output_asked(benchmark), _window_s(benchmark)
    rates = _rates(benchmark, window_s, ok)
    request_s, output_tok_s = rates or (None, None)

    def mean(name: str) -> float | None:
        return metrics[name]["successful"].number("mean")

    def tokens(name: str) -> int | None:
        each = mean(name)
        return None if each is None else round(each * ok)

    repeat = Repeat(
        window_s=None if rates else window_s,
        requests_ok=ok,
        requests_failed=totals.count("errored"),
        requests_unfinished=totals.count("incomplete"),
        input_tokens=tokens("prompt_token_count") or None,
        output_tokens=tokens("output_token_count"),
        output_tokens_asked=asked * ok if asked else None,
        ttft_ms=_latency(benchmark, "time_to_first_token_ms", ok),
        tpot_ms=_tpot(benchmark, ok),
        latency_mean_ms=1000 * (mean("request_latency") or 0) or None,
        concurrency_peak=metrics["request_concurrency"]["total"].count("max") or None,
        stated=Stated(
            request_s=request_s,
            output_tok_s=output_tok_s,
            send_delay_mean_ms=1000 * (benchmark["scheduler_metrics"].number("request_start_delay_avg") or 0) or None,
        ),
    )
    return _without_empty_answers(benchmark, repeat)


def read(benchmark: Fields) -> Result:
    report, repeat = benchmark["report"], _repeat(benchmark)
    strategy = benchmark["config" if "config" in benchmark else "args"]["strategy"]  # 0.4 renamed it.
    kind, cap = strategy.word("type_"), strategy.count("max_concurrency")
    users = {
        "synchronous": 1,
        "concurrent": strategy.count("streams"),
        "throughput": cap if cap == repeat.concurrency_peak else None,
    }
    model = benchmark["config"]["backend"].text("model") or benchmark["worker"].text("backend_model")
    return Result(
        tool="guidellm",
        tool_version=names.version(report["metadata"].text("guidellm_version")),
        repeat=repeat,
        subject=Subject(model=names.model_name(model or report["args"].text("model"))),
        measured_at=benchmark.instant("start_time"),
        concurrency=users.get(kind) or None,
        rate=(strategy.number("rate") or None) if kind in ("constant", "poisson") else None,
    )


FORMAT = ImportFormat(
    "GuideLLM",
    read,
    recognises,
    split=benchmarks,
    from_text=from_yaml,
    text_first=True,
    telling_keys=('"benchmarks"',),
    hints={r"(?i)<title>guidellm|\A.{0,40}run (id|info),": "is GuideLLM's HTML or CSV. Import its JSON or YAML."},
)
