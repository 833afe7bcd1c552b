"""Whatever describes, repeats or times a workload knows its text and its prefixes."""

import pytest

from enginebench.compare.choose.offers import _traffic_overrides
from enginebench.compare.comparisons import comparisons
from enginebench.measure.estimate import ON_GPU, estimate_s
from enginebench.measure.history import RunHistory
from enginebench.report.views.comparison_page import sibling_names
from enginebench.results.retractions import Retractions
from tests.support.catalogue import load
from tests.support.synthetic import point, repeat, rows_of, run


def measured(traffic, overrides=(), **workload):
    made = run("vllm", [point([repeat()], traffic=traffic)])
    recipe = {"workloads": {"chat": {"input_tokens": 500, **workload}}}
    return made.model_copy(update={"recipe": recipe, "overrides": list(overrides)})


def test_comparisons_that_differ_in_their_prompts_are_named_by_them():
    runs = [measured("a"), measured("b", text="wikipedia"), measured("c", prefixes=48, turns=2)]
    assert list(sibling_names(comparisons(rows_of(runs)), lambda _: False).values()) == [
        "chat, warm cache · Random words",
        "chat, warm cache · Real text (wikipedia)",
        "chat, warm cache · Random words, in conversations of 2 turns, behind one of 48 shared prefixes",
    ]


@pytest.mark.parametrize("override", ["text=wikipedia", "text=null", "~text"])
def test_commands_that_measure_again_keep_the_text(override):
    (found,) = comparisons(rows_of([measured("a", [override, "settings.context_tokens=4096"])]))
    assert _traffic_overrides(found.newest) == (override,)


@pytest.mark.parametrize(("cache", "stored"), [("warm", 47), ("cold", 0)])
def test_the_estimate_counts_the_time_to_store_each_prefix(cache, stored):
    recipe = ("qwen3-8b/4xh100/vllm-round-robin", f"workloads.agent.cache=[{cache}]", "starts=1")
    history = RunHistory([], Retractions())
    one, many = (estimate_s(load(*recipe, f"workloads.agent.prefixes={n}"), history) for n in (1, 48))
    assert many - one == pytest.approx(3 * stored * 20_200 / ON_GPU.prefill_tok_s)  # At each of three levels.
