"""Flags for results that another tool measured."""

from enginebench.results.flags.registry import any_repeat, any_start, fault, remark
from enginebench.results.histogram import Summary
from enginebench.results.schema import Point, Repeat, Run
from enginebench.results.totals import contradicts, total

MAX_UNFINISHED_SHARE = 0.05
MIN_TPOT_MS = 0.1  # 10,000 tokens/s for one user, several times what any server has reached.


@fault(
    "Imported from a tool that times the model alone, with no server, requests or users.",
    "Compare it only with others of its kind. For serving figures, run a recipe.",
)
@any_start
def not_serving(run: Run, _point: Point) -> bool:
    return run.source is not None and not run.source.serving


def _peak_is_impossible(repeat: Repeat) -> bool:
    peak, tokens = repeat.output_peak_tok_s, repeat.output_tokens
    return peak is not None and tokens is not None and peak > tokens and contradicts(peak, tokens)


@fault(
    "The file's timing cannot be a server's: a median latency of about 0, or more tokens in a second than in all.",
    "Quote none of its latencies. Measure again, with nothing between client and server that buffers the stream.",
)
@any_repeat
def implausible_timing(_point: Point, repeat: Repeat) -> bool:
    if repeat.stated is None:
        return False
    latencies = (repeat.ttft_ms, repeat.tpot_ms, repeat.itl_ms)
    ttft, tpot, itl = (latency.p50 if latency else None for latency in latencies)
    return _peak_is_impossible(repeat) or 0 in (ttft, itl) or (tpot is not None and tpot < MIN_TPOT_MS)


@remark(
    "The imported file does not say how many requests failed. Its figures cover those that succeeded.",
    "Check that the number of successful requests is the number that was sent.",
)
@any_start
def failures_unknown(run: Run, point: Point) -> bool:
    return run.source is not None and run.source.serving and total(point.repeats, "requests_failed") is None


@remark(
    "Over 5% of the requests were cut off when the tool's time was up, so throughput and latency read low.",
    "Measure for longer, or limit the run by a number of requests.",
)
@any_repeat
def unfinished_requests(_point: Point, repeat: Repeat) -> bool:
    unfinished = repeat.requests_unfinished or 0
    return repeat.steady is None and unfinished > MAX_UNFINISHED_SHARE * (unfinished + (repeat.requests_ok or 0))


@remark(
    "The tool counted over 10% more or fewer tokens in the answers' text than its throughput is based on.",
    "Check that the server honours ignore_eos, and that the tool had the model's tokenizer.",
)
@any_repeat
def doubtful_token_count(_point: Point, repeat: Repeat) -> bool:
    return repeat.stated is not None and contradicts(repeat.stated.output_tokens_recounted, repeat.output_tokens)


@remark(
    "The imported TPOT percentiles give long answers more weight, so they cannot be held against a target.",
    "Have GuideLLM keep every request in its report, and import that.",
)
@any_repeat
def weighted_tpot(_point: Point, repeat: Repeat) -> bool:
    return isinstance(repeat.tpot_ms, Summary) and bool(repeat.tpot_ms.weighted)
