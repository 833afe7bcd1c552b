import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enginebench.importers.detect import find_results
from enginebench.results.histogram import Pooled, Summary, distribution
from enginebench.results.schema import LatencyTarget, Repeat
from enginebench.results.targets import check_target
from tests.importers.layouts import CONSOLE, aiperf, guidellm, lines, sglang, spread, vllm


@pytest.mark.parametrize(
    ("content", "flag", "status"),
    [
        (vllm(num_prompts=405), "failed_requests", "invalid"),
        (guidellm(0.2, totals={"errored": 5}), "failed_requests", "invalid"),
        (aiperf(error_summary=[{"count": 5}]), "failed_requests", "invalid"),
        (vllm(output_throughput=800.0, max_output_tokens_per_s=900), "totals_contradict", "invalid"),
        (vllm(request_throughput=8.0), "totals_contradict", "invalid"),
        (vllm(max_output_tokens_per_s=300.0), "totals_contradict", "invalid"),
        (vllm(p99_ttft_ms=100.0), "totals_contradict", "invalid"),
        (vllm(mean_e2el_ms=4000.0), "totals_contradict", "invalid"),
        (vllm(max_output_tokens_per_s=150.0, mean_itl_ms=54.0), "multi_token_chunks", "valid"),
        (vllm(max_output_tokens_per_s=20_000_000.0), "implausible_timing", "invalid"),
        (vllm(median_itl_ms=0.0), "implausible_timing", "invalid"),
        (vllm(mean_itl_ms=0.0, median_itl_ms=0.0, p99_itl_ms=0.0), "implausible_timing", "invalid"),
        (vllm(median_ttft_ms=0.0), "implausible_timing", "invalid"),
        (vllm(median_tpot_ms=0.02), "implausible_timing", "invalid"),
        (CONSOLE.replace("17.50", "0.00"), "implausible_timing", "invalid"),
        (aiperf(inter_chunk_latency={"unit": "ms", "avg": 18.0, "p50": 0.0}), "implausible_timing", "invalid"),
        (guidellm(0.7, metrics={"inter_token_latency_ms": spread(18, 0.01, 90)}), "implausible_timing", "invalid"),
        (vllm(max_concurrency=1000), "concurrency_not_reached", "invalid"),
        (vllm(mean_e2el_ms=500.0), "concurrency_not_reached", "invalid"),
        (guidellm(0.4, metrics={"request_concurrency": spread(5.0)}), "concurrency_not_reached", "invalid"),
        (guidellm(0.7, scheduler_metrics={"request_start_delay_avg": 0.2}), "client_saturated", "invalid"),
        (guidellm(0.7, totals={"incomplete": 40}), "unfinished_requests", "valid"),
        (guidellm(0.2, metrics={"output_token_count": spread(50.0)}), "wrong_output_length", "invalid"),
        (guidellm(0.7, metrics={"output_token_count": spread(50.0)}), "wrong_output_length", "invalid"),
        (sglang(errors=[""] * 400, random_range_ratio=1.0), "wrong_output_length", "invalid"),
        (sglang(errors=[""] * 400, total_output_tokens_retokenized=20_000), "doubtful_token_count", "valid"),
    ],
)
def test_each_fault_raises_its_flag_and_no_other(desk, content, flag, status):
    row = desk.row(content)
    assert (row["flags"], row["status"]) == ([flag], status)


def test_answers_of_one_token_have_no_gaps_and_that_is_plausible(desk):
    zeros = {f"{figure}_{name}_ms": 0.0 for figure in ("mean", "median", "p99") for name in ("tpot", "itl")}
    row = desk.row(vllm(**zeros, total_output_tokens=400, output_throughput=3.96, total_token_throughput=3964.4))
    assert (row["status"], row["tpot_p50_ms"]) == ("valid", None)


def test_a_slow_rate_that_was_rounded_for_print_contradicts_nothing_and_is_not_shown(desk):
    slow = {"completed": 1, "num_prompts": 1, "duration": 250.0, "request_throughput": 0.0, "total_output_tokens": 50}
    row = desk.row({"total_input_tokens": 100_000, **slow})
    assert (row["status"], row["request_s"]) == ("valid", 0.004)


def test_a_summary_gives_its_own_percentiles_and_cannot_be_merged():
    own = find_results(lines(vllm(**{"p99.9_ttft_ms": 333.0}))).results[0].repeat.ttft_ms
    assert [Pooled([own]).percentile(percent) for percent in (50, 90, 99, 99.9)] == [200, None, 300, 333]
    for other in (own, distribution([1, 2, 3])):
        assert (Pooled([own, other]).percentile(50), Pooled([own, other]).mean) == (None, None)


@pytest.mark.parametrize(
    ("percentiles", "ok", "failed", "outcome"),
    [
        ({"99": 500}, 1000, 0, "met"),
        ({"99.9": 500}, 1000, 5, "met"),
        ({"100": 500}, 1000, 0, "met"),
        ({"99": 501}, 1000, 0, "missed"),
        ({"50": 501}, 20, 0, "missed"),
        ({"100": 1}, 1000, 11, "missed"),
        ({"99": 500}, 1000, 5, "inconclusive"),
        ({"99": 100}, 100, 0, "inconclusive"),
        ({"99": 900}, 100, 0, "inconclusive"),
        ({"99": 100}, None, None, "inconclusive"),
        ({"95": 100, "100": 900}, 1000, 0, "inconclusive"),
    ],
)
def test_a_target_is_decided_only_where_the_stated_percentiles_decide_it(percentiles, ok, failed, outcome):
    repeat = Repeat(requests_ok=ok, requests_failed=failed, ttft_ms=Summary(percentiles=percentiles))
    assert check_target([repeat], LatencyTarget(percentile=99, ttft_ms=500)) == outcome


@given(st.integers(1, 400), st.integers(0, 40), st.integers(0, 5), st.sets(st.sampled_from([0, 50, 75, 95, 99, 100])))
def test_a_summary_never_contradicts_the_requests_behind_it(fast, slow, failed, percents):
    values, target = [100] * fast + [900] * slow, LatencyTarget(percentile=90, ttft_ms=500)
    stated = Summary(percentiles={str(percent): np.percentile(values, percent) for percent in percents})
    from_summary, truth = (
        check_target([Repeat(requests_ok=len(values), requests_failed=failed, ttft_ms=latency)], target)
        for latency in (stated, distribution(values))
    )
    assert from_summary in (truth, "inconclusive")
