"""With a cool-down, GuideLLM's window goes on after its data has run out, and its rates are divided by all of it."""

import pytest

from tests.importers.importing import part
from tests.importers.layouts import guidellm, spread

START = 1772600767.5


def report(listed, ended_s=50, output_tok_s=5.05):
    """One user sends six requests of 10 s each. The window opens in the middle of the first, and is 110 s long."""
    requests = [
        {"request_start_time": START + began, "request_end_time": START + began + 10, "output_tokens": 101}
        for began in range(-5, 55, 10)
    ]
    return guidellm(
        0.4,
        {"type_": "synchronous"},
        totals={"successful": 6},
        metrics={"requests_per_second": spread(6 / 110), "output_tokens_per_second": spread(output_tok_s)},
        config={"warmup": {"value": 5}, "cooldown": {"value": 5}},
        duration=110.0,
        scheduler_metrics={"request_end_time": -1.0, "end_time": START + ended_s + 5},
        requests={"successful": requests if listed else []},
    )


@pytest.mark.parametrize("output_tok_s", [10.1, 5.05])  # Up to 0.6 it is of the requests' time, later of the window.
def test_the_rates_are_those_of_the_requests(desk, output_tok_s):
    row = desk.row(report(listed=True, output_tok_s=output_tok_s))
    assert part(row, "request_s", "output_tok_s", "status") == (0.1, 10.1, "valid")


def test_without_the_requests_the_totals_are_divided_by_the_time_in_which_they_ran(desk):
    row = desk.row(report(listed=False))
    assert part(row, "request_s", "output_tok_s") == pytest.approx((6 / 55, 606 / 55), rel=1e-5)


def test_rates_that_contradict_each_other_are_not_taken(desk):
    row = desk.row(report(listed=True, ended_s=105, output_tok_s=10.1))
    assert part(row, "request_s", "output_tok_s") == (0.05, 5.05)
