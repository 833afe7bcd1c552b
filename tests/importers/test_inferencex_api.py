"""Rows of InferenceX's API, whose counts of GPUs are not always those that its rates were divided by."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from enginebench.importers.detect import find_results
from tests.importers.importing import part
from tests.importers.layouts import inferencex, lines

FIGURES = ("hardware", "output_tok_s", "total_tok_s")


def api_row(divisors, gpus, tp=8, ep=1, workers=(0, 0), disagg=False):
    """A server with 8,000 tokens/s in and 800 out. `divisors` are those of the total, the input and the output."""
    rates = dict(zip(("tput_per_gpu", "input_tput_per_gpu", "output_tput_per_gpu"), (8800, 8000, 800), strict=True))
    metrics = {key: rate / divisor for (key, rate), divisor in zip(rates.items(), divisors, strict=True)}
    return {
        "hardware": "b200", "framework": "sglang", "model": "dsr1", "precision": "fp4", "spec_method": "mtp",
        "disagg": disagg, "prefill_tp": tp, "prefill_ep": ep, "prefill_num_workers": workers[0],
        "decode_tp": tp, "decode_ep": ep, "decode_num_workers": workers[1],
        "num_prefill_gpu": gpus[0], "num_decode_gpu": gpus[1], "isl": 1024, "osl": 96, "conc": 16,
        "image": "lmsysorg/sglang:v0.5.9", "date": "2026-02-27",
        "metrics": metrics | {"median_ttft": 0.2, "median_tpot": 0.0175},
    }  # fmt: skip


def test_a_row_has_its_figures_below_metrics(desk):
    row = desk.row([api_row((8, 8, 8), gpus=(64, 64), ep=8)])
    assert part(row, *FIGURES, "gpu_count", "ttft_p50_ms", "status") == ("8xb200", 800, 8800, 8, 200, "valid")
    assert part(row, "engine", "engine_version", "model", "started_at") == (
        *("sglang", "v0.5.9", "dsr1"),
        "2026-02-27T00:00:00",
    )


@pytest.mark.parametrize(
    ("row", "hardware"),
    [
        (api_row((8, 8, 8), gpus=(8, 8)), "8xb200"),
        (api_row((16, 16, 16), gpus=(16, 0), workers=(2, 0)), "16xb200"),
        (api_row((16, 16, 16), gpus=(16, 16), workers=(2, 2)), "16xb200"),
        (api_row((32, 8, 24), gpus=(8, 24), workers=(1, 3), disagg=True), "32xb200"),
        (api_row((16, 8, 8), gpus=(8, 8), workers=(1, 1), disagg=True), "16xb200"),
        (api_row((32, 32, 32), gpus=(8, 24), workers=(1, 3), disagg=True), "32xb200"),
        (inferencex(hw="b200", num_prefill_gpu=8, num_decode_gpu=8, tput_per_gpu=1100), "8xb200"),
    ],
)
def test_each_gpu_is_counted_once(desk, row, hardware):
    assert part(desk.row(row), *FIGURES) == (hardware, 800, 8800)


@given(st.sampled_from([1, 2, 4, 8]), st.sampled_from([1, 2, 4, 8]))
def test_expert_parallelism_adds_no_gpu(tp, ep):
    [result] = find_results(lines(api_row((tp, tp, tp), gpus=(tp * ep, tp * ep), tp=tp, ep=ep))).results
    assert (result.subject.hardware, result.repeat.stated.output_tok_s) == (f"{tp}xb200", 800)
    assert "num_prefill_gpu" not in result.settings
