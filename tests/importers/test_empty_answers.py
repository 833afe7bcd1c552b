"""A request that ends with no token and no error has failed, whatever the tool says."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from enginebench.importers.detect import find_results
from tests.importers.importing import part
from tests.importers.layouts import aiperf, guidellm, lines, sglang, vllm

FIGURES = ("requests_ok", "requests_failed", "request_s", "output_tok_s", "input_tokens_mean", "output_tokens_mean")


def listed(answered, empty, errors=0, claimed_length=0):
    """Answers of 50 tokens to prompts of 100, in 10 s. The other requests had prompts of 900."""
    completed, tokens, others = answered + empty, 50 * answered + claimed_length * empty, empty + errors
    return {
        "duration": 10.0, "completed": completed, "request_throughput": completed / 10,
        "total_input_tokens": 100 * answered + 900 * empty, "total_output_tokens": tokens,
        "output_throughput": tokens / 10, "total_token_throughput": None, "max_concurrency": None,
        "input_lens": [100] * answered + [900] * others, "ttfts": [0.2] * answered + [0.0] * others,
        "output_lens": [50] * answered + [claimed_length] * empty + [0] * errors,
        "generated_texts": ["text"] * answered + [""] * others, "errors": [""] * completed + ["Bad Gateway"] * errors,
    }  # fmt: skip


@pytest.mark.parametrize(
    "content",
    [
        vllm(**listed(6, 4), failed=0),
        vllm(**listed(6, 3, errors=1)),
        sglang(**listed(6, 4, claimed_length=50)),  # Without usage, it takes the length that it asked for.
    ],
)
def test_listed_requests_without_an_answer_are_failures_and_count_in_no_figure(desk, content):
    row = desk.row(content)
    assert part(row, *FIGURES) == (6, 4, 0.6, 30, 100, 50)
    assert (row["status"], "failed_requests" in row["flags"]) == ("invalid", True)


def test_guidellms_empty_answers_are_counted_from_its_requests(desk):
    lengths = {"successful": {"mean": 60.6, "min": 0, "max": 101}}
    requests = [{"output_tokens": 101, "prompt_tokens": 1000}] * 240 + [{"output_tokens": 0, "prompt_tokens": 5}] * 160
    row = desk.row(guidellm(0.7, metrics={"output_token_count": lengths}, requests={"successful": requests}))
    assert part(row, *FIGURES, "status") == (240, 160, 2.37624, 240, 1000, 101, "invalid")


@pytest.mark.parametrize(
    "content",
    [
        guidellm(0.4, metrics={"output_token_count": {"successful": {"min": 0, "percentiles": {"p25": 0, "p50": 9}}}}),
        aiperf(output_sequence_length={"avg": 101.0, "min": 0, "p25": 0, "p50": 9}),
    ],
)
def test_a_summary_of_lengths_shows_how_many_answers_were_empty_at_least(desk, content):
    assert part(desk.row(content), "requests_ok", "requests_failed", "status") == (300, 100, "invalid")


def test_a_client_that_times_no_first_token_has_no_empty_answers(desk):
    row = desk.row(vllm(**listed(6, 0) | {"ttfts": [0.0] * 6}))
    assert part(row, "requests_ok", "requests_failed") == (6, 0)


def test_a_list_that_was_cut_short_says_nothing_of_the_other_requests(desk):
    assert part(desk.row(vllm(output_lens=[101] * 5)), "requests_ok", "status") == (400, "valid")


@given(st.integers(0, 30), st.integers(1, 30), st.integers(0, 30), st.sampled_from([0, 50]))
def test_each_request_is_counted_once(answered, empty, errors, claimed_length):
    repeat = find_results(lines(sglang(**listed(answered, empty, errors, claimed_length)))).results[0].repeat
    assert (repeat.requests_ok, repeat.requests_failed, repeat.output_tokens) == (
        answered,
        empty + errors,
        50 * answered,
    )
    assert sum(error.count for error in repeat.errors) == empty + errors
