"""Requests that ended with no token and no error. Other tools count them as successes, and here they are failures."""

import math

from enginebench.importers.fields import Fields
from enginebench.results.schema import Repeat, RequestError, Stated

_PERCENTS = {"p01": 1, "p1": 1, "p05": 5, "p5": 5, "p10": 10, "p25": 25, "p50": 50, "p75": 75, "p90": 90, "p99": 99}


def fewest_empty_answers(lengths: Fields, percentiles: Fields, requests: int) -> int:
    """How many answers must have been empty, by the least, the greatest and the percentiles of their lengths."""
    if not requests or lengths.number("min") != 0:
        return 0
    if lengths.number("max") == 0:
        return requests
    percent = max((percent for key, percent in _PERCENTS.items() if percentiles.number(key) == 0), default=0)
    return max(math.floor(requests * percent / 100), 1)


def without_empty_answers(repeat: Repeat, empty: int, input_tokens: int | None, output_tokens: int | None) -> Repeat:
    """The repeat with that many of its successes as failures. The tokens are those of the requests that remain."""
    counted = repeat.requests_ok or 0
    if not empty:
        return repeat
    ok, asked, stated = counted - empty, repeat.output_tokens_asked, repeat.stated or Stated()
    rates: dict[str, float | None] = {"request_s": None, "total_tok_s": None}  # The tool's own count the empty answers.
    if repeat.window_s and output_tokens is not None:
        rates["output_tok_s"] = None
    changes = {
        "requests_ok": ok,
        "requests_failed": (repeat.requests_failed or 0) + empty,
        "errors": [*repeat.errors, RequestError(kind="empty", detail="", count=empty)],
        "input_tokens": input_tokens,
        "output_tokens": output_tokens,
        "output_tokens_asked": asked and asked * ok // counted,
        "stated": stated.model_copy(update=rates),
    }
    return repeat.model_copy(update=changes)
