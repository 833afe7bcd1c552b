from hypothesis import given
from hypothesis import strategies as st

from enginebench.compare.public.tally import Count, tally
from tests.support.public_comparisons import comparison, head_to_head, load, result

SWEEP = head_to_head(
    "a",
    "h100",
    {
        1: {"vllm": 10, "sglang": 30},
        8: {"vllm": 80, "sglang": 100},
        9: {"vllm": 200, "sglang": 100},
        64: {"vllm": 300, "sglang": 301},
        65: {"vllm": 400, "sglang": 300},
    },
)
THREE = head_to_head("b", "h100", {1000: {"trtllm": 900, "sglang": 500, "vllm": 400}})
CLOSE = head_to_head("c", "h100", {100: {"vllm": 1049, "sglang": 1000}})
AT_A_RATE = head_to_head("e", "h100", {None: {"vllm": 2000, "sglang": 1000}})
FP4 = comparison("d", "h100", load(1, result("vllm", 90, "nvfp4"), result("vllm", 30)), varies="precision")


def test_a_head_to_head_counts_once_at_its_heaviest_load_and_a_close_one_for_nobody():
    found = tally([SWEEP, THREE, CLOSE, FP4, AT_A_RATE])
    assert [(name, record.entered, record.led) for name, record in found.by_engine.items()] == [
        ("vllm", 3, [SWEEP]),
        ("trtllm", 1, [THREE]),
        ("sglang", 3, []),
    ]
    assert found.close == [CLOSE]
    assert (found.sweeps, found.overtaken, found.left_out) == (1, 1, 1)
    assert found.by_authors == {"Some Lab": 3}


def test_each_band_counts_the_heaviest_load_in_it():
    assert tally([SWEEP, THREE, CLOSE]).by_load == {
        "Up to 8 at once": Count({"sglang": 1}, 0),
        "9 to 64 at once": Count({}, 1),
        "Over 64 at once": Count({"vllm": 1, "trtllm": 1}, 1),
    }


def test_a_pair_is_counted_also_where_a_third_engine_led():
    assert tally([SWEEP, THREE, CLOSE]).by_pair == {
        ("sglang", "vllm"): Count({"sglang": 1, "vllm": 1}, 1),
        ("sglang", "trtllm"): Count({"trtllm": 1}, 0),
        ("trtllm", "vllm"): Count({"trtllm": 1}, 0),
    }


speeds = st.dictionaries(st.sampled_from(["vllm", "sglang", "tgi"]), st.integers(90, 120), min_size=2)


@given(st.lists(st.dictionaries(st.integers(1, 100), speeds, min_size=1, max_size=3), max_size=5))
def test_no_head_to_head_is_lost_or_counted_twice(sweeps):
    found = tally(head_to_head(f"m{n}", "h100", dict(sorted(each.items()))) for n, each in enumerate(sweeps))
    assert sum(len(record.led) for record in found.by_engine.values()) + len(found.close) == len(sweeps)
    assert all(count.total <= len(sweeps) for count in (*found.by_load.values(), *found.by_pair.values()))
