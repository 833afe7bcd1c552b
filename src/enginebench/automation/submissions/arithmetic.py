"""Whether a point's figures agree with each other. Each rule follows from how they are computed, up to rounding."""

from collections.abc import Iterator

from enginebench.results.histogram import Distribution
from enginebench.results.schema import Point, Repeat, Run, SteadyState, Timeline
from enginebench.results.totals import total

ROUNDING = 1.02  # A time line has three significant digits.
ROUNDING_S = 0.005


def _tokens_around(timeline: Timeline, since_s: float, until_s: float) -> float:
    """The output tokens of all the steps that a window touches."""
    step_s, tokens = timeline.step_s, 0.0
    for number, word in enumerate((timeline.output_tok_s or "-").split()):
        if word != "-" and number * step_s <= until_s + ROUNDING_S and (number + 1) * step_s >= since_s - ROUNDING_S:
            tokens += (float(word) + 0.001) * step_s
    return tokens


def _against_timeline(steady: SteadyState, number: int, point: Point) -> Iterator[str]:
    timeline = point.timeline
    if not steady.output_tokens:
        return
    if timeline is None or number >= len(timeline.windows_s):
        yield "steady has no window in the point's time line"
        return
    since_s, until_s = timeline.windows_s[number]
    if steady.window_s < until_s - since_s - ROUNDING_S:
        yield f"steady.window_s is {steady.window_s:.4g} s, but the time line's window lasts {until_s - since_s:.4g} s"
    earlier = sum(repeat.steady.output_tokens or 0 for repeat in point.repeats[:number] if repeat.steady)
    most = min(_tokens_around(timeline, since_s, until_s), _tokens_around(timeline, 0, until_s) - earlier / ROUNDING)
    if steady.output_tokens > ROUNDING * most + 1:
        yield f"steady.output_tokens is {steady.output_tokens:,.0f}, but the time line has at most {most:,.0f} then"


def _against_lengths(steady: SteadyState, point: Point) -> Iterator[str]:
    """The requests of a window are its tokens over the mean length of the point's answers."""
    tokens, requests = total(point.repeats, "output_tokens"), total(point.repeats, "requests_ok")
    if steady.output_tokens is None or not tokens or not requests:
        return
    expected = steady.output_tokens * requests / tokens
    if not expected / ROUNDING - 0.01 <= steady.requests <= expected * ROUNDING + 0.01:
        yield f"steady.requests is {steady.requests:g}, but its output tokens make {expected:.4g} answers"


def _against_latency(repeat: Repeat, point: Point) -> Iterator[str]:
    if not repeat.requests_ok:
        return
    if repeat.latency_mean_ms is None or repeat.window_s is None:
        yield "latency_mean_ms or window_s is missing"
        return
    first = repeat.ttft_from_send_ms or repeat.ttft_ms
    if isinstance(first, Distribution) and first.mean > repeat.latency_mean_ms + 1000 * ROUNDING_S:
        yield f"latency_mean_ms is {repeat.latency_mean_ms:g}, but the first token alone took {first.mean:g} ms"
    if point.concurrency and not point.rate:
        least_s = repeat.requests_ok * repeat.latency_mean_ms / 1000 / point.concurrency
        if least_s > ROUNDING * repeat.window_s + ROUNDING_S:
            yield f"window_s is {repeat.window_s:g} s, but its requests need {least_s:.4g} s at this concurrency"


def contradictions(run: Run) -> Iterator[str]:
    """Each with its place in the run."""
    for place, point in enumerate(run.points):
        for number, repeat in enumerate(point.repeats):
            found = list(_against_latency(repeat, point))
            if repeat.steady:
                found += _against_timeline(repeat.steady, number, point)
            if repeat.steady and not repeat.requests_unfinished:
                found += _against_lengths(repeat.steady, point)
            yield from (f"points.{place}.repeats.{number}.{fault}" for fault in found)
