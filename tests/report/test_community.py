"""Submitted runs on the site, and the comparisons that a visitor could settle."""

import json
import shlex

import pytest

from enginebench.checks.loading import load_recipe
from enginebench.measure.estimate import estimate_s
from enginebench.measure.history import RunHistory
from enginebench.report.build import build_site
from enginebench.report.coverage_page import open_comparisons
from enginebench.report.site import Site
from enginebench.results.retractions import Retractions
from enginebench.results.schema import Submission
from enginebench.text.numbers import duration
from tests.report.test_build import Page
from tests.support.pages import RECIPES, small_root
from tests.support.synthetic import save, starts

VLLM, SGLANG = RECIPES[:2]


def batch(root, by, model="llama-3.1-8b", version=None, **more):
    """vLLM at 1.2 times SGLang, at the versions of today's recipes."""
    facts = {"batch": f"batch-{by}", "submission": by and Submission(by=by), "subject": {"base_model": model}} | more
    for name, speed in (VLLM, 1200), (SGLANG, 1000):
        engine = load_recipe(root, name).engine
        yield from starts(engine.name, [speed, speed + 1, speed - 1], version=version or engine.version, **facts)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Ada alone has measured llama-3.1-8b. She and Bob have both measured `twice`."""
    root = small_root(tmp_path_factory.mktemp("community"))
    save(root.results, [*batch(root, "Ada"), *batch(root, "Ada", "twice"), *batch(root, "bob", "twice")])
    build_site(root, root.results, root.path / "_site", print)
    return root.path / "_site"


@pytest.mark.parametrize(
    ("pattern", "credit"),
    [
        ("compare/index.html", "community Submitted by bob."),
        ("compare/llama*-by-ada.html", "community Submitted by Ada."),
        ("recipes/index.html", "community by Ada"),
        ("recipes/llama-3.1-8b--h100--vllm.html", "community by Ada 8 users"),
        ("recipes/twice--h100--vllm.html", "community, by bob"),
        ("data/index.html", "submitted by Ada (4 points), bob (2 points)."),
    ],
)
def test_submitted_runs_are_labelled_and_credited(folder, pattern, credit):
    (path,) = folder.glob(pattern)
    assert credit in Page(path).text


def test_the_download_says_who_submitted(folder):
    rows = json.loads((folder / "data/latest.json").read_text())
    assert {(row["source"], row["submitter"]) for row in rows} == {("community", "Ada"), ("community", "bob")}


def test_coverage_asks_for_the_second_run_with_its_command_and_time(folder):
    text = Page(folder / "recipes/index.html").text
    command = f"enginebench run {VLLM} {SGLANG} 'workloads=[chat]' starts=3"
    assert "Would confirm or contradict what Ada found" in text
    assert f"it needs HF_TOKEN . {command} enginebench submit" in text
    root = small_root(folder.parent / "again")
    recipes = [load_recipe(root, name, shlex.split(command)[4:]) for name in (VLLM, SGLANG)]
    seconds = sum(estimate_s(recipe, RunHistory([], Retractions())) for recipe in recipes)
    assert f"llama-3.1-8b on h100: about {duration(seconds)}" in text


def offered(root, runs):
    site = Site.gather(root, save(root.results, runs), None)
    return [
        (list(each.recipes[0].workloads), each.submitted and each.submitted.by)
        for group in open_comparisons(site).values()
        for each in group
    ]


@pytest.mark.parametrize(
    ("batches", "chat"),
    [
        ([], [None]),
        ([{"by": "ada"}], ["ada"]),
        ([{"by": "ada", "version": "0.1"}], [None]),  # Today's recipes would not repeat it.
        ([{"by": "ada"}, {"by": "bob"}], []),
        ([{"by": None}], []),
    ],
)
def test_a_comparison_is_open_until_we_or_two_people_have_measured_it(tmp_path, batches, chat):
    root = small_root(tmp_path)
    root.results.mkdir()
    found = offered(root, [run for each in batches for run in batch(root, **each)])
    assert [by for workloads, by in found if workloads == ["chat"]] == chat
