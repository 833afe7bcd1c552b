from xml.etree import ElementTree

import pytest

from enginebench.compare.dataset import digest_runs
from enginebench.compare.history import history
from enginebench.report.views.history_page import RecipeHistory
from enginebench.results.retractions import Retractions
from enginebench.results.schema import Failure
from tests.report.test_build import Page
from tests.support.pages import HOSTILE, small_root
from tests.support.synthetic import point, repeat, run, starts
from tests.support.written import written_pages

CRASH = Failure(kind="crash", cause="out of memory")
ADDRESS = "https://owner.example/name"


def release(engine, version, speeds):
    """Two starts. `speeds` maps users to the throughput, or to None for a crash."""
    points = [point([repeat(s)], users) if s else point([], users, failure=CRASH) for users, s in speeds.items()]
    return [run(engine, points, version=version) for _ in range(2)]


def first_token(version, ttft_ms):
    points = [point([repeat(ttft_ms=ttft_ms)], 1, "prefill", metric="ttft_p50_ms")]
    return [run("llamacpp", points, version=version) for _ in range(2)]


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    before = dict.fromkeys((1, 8, 32, 128), 1000)
    runs = [
        *release("vllm", "1", before),
        *release("vllm", "2", {1: 940, 8: 930, 32: 500, 128: 800}),
        *release("sglang", "1", before),
        *release("sglang", "2", {1: 1200, 8: 1500, 32: 700, 128: None}),
        *first_token("1", 100),
        *first_token("2", 400),
    ]
    return written_pages(small_root(tmp_path_factory.mktemp("history")), runs, f"{ADDRESS}/")


def summaries(feed):
    entries = ElementTree.parse(feed).findall("{*}entry")
    return {entry.findtext("{*}title"): entry.findtext("{*}summary") for entry in entries}


def feed_links(feed):
    return [link.get("href") for link in ElementTree.parse(feed).iterfind(".//{*}link")]


def record_of(runs):
    return RecipeHistory.of(history(digest_runs(runs, Retractions(), {}).rows))


@pytest.mark.parametrize(
    "changes",
    [
        ["32 users: 0.50×", "128 users: 0.80×", "8 users: 0.93×", "1 user: 0.94×"],
        ["128 users: crash: out of memory", "32 users: 0.70×", "8 users: 1.50×", "1 user: 1.20×"],
    ],
)
def test_the_worst_change_of_a_release_comes_first_and_none_is_left_out(pages, changes):
    for text in Page(pages / "history.md").text, " ".join(summaries(pages / "feed.xml").values()):
        places = [text.index(change) for change in changes]
        assert places == sorted(places)
    assert "SGLang 2, llama/h100/sglang: broke, regression, gain" in summaries(pages / "feed.xml")


def test_every_ratio_names_its_metric(pages):
    for text in Page(pages / "history.md").text, " ".join(summaries(pages / "feed.xml").values()):
        assert "0.25× as fast in TTFT p50 (95% interval 0.25 to 0.25)" in text
        assert text.count("× as fast") == 8
        assert text.count("× as fast in throughput") == 7
    assert "TTFT p50, lower is better: prefill, warm cache, 1 user" in Page(pages / "history.md").text


def test_a_chart_names_the_failure_that_it_leaves_out(pages):
    text = Page(pages / "recipes/llama--h100--sglang.md").text
    assert "The chart leaves out what gave no valid result: 2 at 128 users (failed)." in text


def test_the_feeds_links_are_absolute_where_the_sites_address_is_known(pages):
    links = feed_links(pages / "feed.xml")
    assert links[:2] == [f"{ADDRESS}/feed.xml", f"{ADDRESS}/history.html"]
    assert sorted(links[2:]) == [
        f"{ADDRESS}/recipes/llama--h100--{engine}.html#history" for engine in ("llamacpp", "sglang", "vllm")
    ]


def test_without_an_address_the_feed_has_all_that_atom_requires(tmp_path):
    runs = release("vllm", "1", {8: 1000}) + release("vllm", "2", {8: 500})
    feed = written_pages(small_root(tmp_path), runs) / "feed.xml"
    assert feed_links(feed) == ["feed.xml", "history.html", "recipes/llama--h100--vllm.html#history"]
    top = ElementTree.parse(feed).getroot()
    for element in top, top.find("{*}entry"):
        assert element.findtext("{*}id").startswith("urn:")
        assert element.findtext("{*}title")
        assert element.findtext("{*}updated") == "2026-01-01T00:00:00+00:00"
    assert top.findtext("{*}author/{*}name") == "enginebench"


def test_a_trend_is_broken_at_a_release_with_no_valid_result():
    speeds = {"1": 1000, "2": 1000, "3": None, "4": 500}
    runs = [each for version, speed in speeds.items() for each in release("vllm", version, {8: speed})]
    runs.append(run("vllm", [point([repeat(9000, requests_failed=50)])], version="5"))
    trend = record_of(runs).trend
    assert [set(line.split()) for line in trend.lines] == [{"0,0.0", "30,0.0"}, {"90,24.0"}]
    assert trend.missing == {60: "3", 120: "5"}


def test_of_equally_long_series_the_trend_takes_the_newest_method_and_the_most_results():
    runs = [each for method in (1, 2) for v in "12" for each in starts("vllm", [9], version=v, method_version=method)]
    assert record_of(runs).longest.rows[0].setup.method == 2
    crashing = [each for version in "12" for each in release("vllm", version, {8: 1000, 32: 1000, 128: None})]
    assert record_of(crashing).longest.rows[0].load == "32 users"


def test_the_feed_has_the_changes(built):
    found = summaries(built.folder / "feed.xml")
    assert "0.67× as fast" in found["SGLang 0.9, llama-3.1-8b/h100/sglang: regression"]
    assert HOSTILE in found["TGI 2, odd/Name with spaces & <b>: broke"]
    entries = ElementTree.parse(built.folder / "feed.xml").findall("{*}entry")
    assert len({entry.findtext("{*}id") for entry in entries}) == len(entries)


def test_a_release_that_is_slower_at_two_levels_is_one_regression(built):
    line = "llama-3.1-8b/h100/sglang SGLang 2 0.8 to 0.9 Throughput: chat, warm cache, method 1, 64 users 0 1 "
    assert line in Page(built.folder / "history.html").text
