"""A site with results of two methods."""

import pytest

from enginebench.compare.comparisons import comparisons
from enginebench.report.build import build_site
from enginebench.report.views.comparison_page import sibling_names
from tests.report.test_build import Page
from tests.support.pages import small_root
from tests.support.synthetic import point, repeat, rows_of, run, save, starts


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = small_root(tmp_path_factory.mktemp("methods"))
    for method, speeds in ((1, {"vllm": 1000, "sglang": 800, "tgi": 500}), (2, {"vllm": 1000, "sglang": 1500})):
        when = {"method_version": method, "batch": f"method-{method}", "day": method}
        for engine, speed in speeds.items():
            save(root.results, starts(engine, [speed] * 2, **when))
        save(root.results, starts("vllm", [2000] * 2, version="0.9", **when))
    build_site(root, root.results, root.path / "_site", print)
    return root.path / "_site"


def test_a_change_that_both_methods_measured_is_shown_once(folder):
    assert Page(folder / "history.html").text.count("0.50× as fast") == 1


def test_the_older_method_is_reachable_and_labelled(folder):
    old, new = sorted(folder.glob("compare/llama*"), key=lambda path: len(path.name))
    assert "Also measured by method 1 , which alone has TGI 1.0." in Page(new).text
    assert old.name in " ".join(Page(new).links)
    assert "chat, warm cache, method 1" in Page(old).text
    assert "vLLM 1.0 is faster than SGLang 1.0 in throughput at 8 users (1.25×" in Page(old).text
    assert "vLLM 1.0 · method 1" in Page(folder / "recipes/llama--h100--vllm.html").text


def test_comparisons_of_one_workload_are_named_by_what_differs():
    runs = [
        run("vllm", [point([repeat()], traffic="a")], method_version=2),
        run("vllm", [point([repeat(length=300)], traffic="b")], method_version=2),
        run("vllm", [point([repeat()], traffic="c")], method_version=1),
    ]
    assert list(sibling_names(comparisons(rows_of(runs)), lambda method: method == 1).values()) == [
        "chat, warm cache · 500 in, 100 out",
        "chat, warm cache · 500 in, 300 out",
        "chat, warm cache, method 1",
    ]
