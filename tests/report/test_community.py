"""Submitted runs on the site."""

import json

import pytest

from enginebench.checks.loading import load_recipe
from enginebench.report.build import build_site
from enginebench.results.schema import Submission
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
