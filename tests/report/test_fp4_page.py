import re
import shutil

import pytest

from enginebench.checks.catalogue import load_catalogue
from enginebench.checks.loading import load_recipe
from enginebench.recipe.root import PACKAGED, Root
from enginebench.report import links
from enginebench.report.views.fp4_page import Fp4Recipe
from enginebench.results.schema import Failure, Fp4Path, Launch, Submission
from tests.report.test_build import Page
from tests.support.pages import small_root
from tests.support.synthetic import point, repeat, run
from tests.support.written import written_pages

SHIPPED = Root.find(PACKAGED)
CRASHED, EXPANDED, MEASURED = (f"gpt-oss-20b/rtx4090/{engine}" for engine in ("vllm", "sglang", "llamacpp"))
MIXED = "qwen3.6-35b/5090-pro6000/vllm"


def run_of(name, failure=None, **more):
    recipe = load_recipe(SHIPPED, name)
    place = {"base_model": recipe.model.base, "hardware": recipe.hardware.name, "gpus": recipe.hardware.gpus}
    subject = {"recipe": name, "weight_format": recipe.model.weight_format, **place}
    points = [point([] if failure else [repeat()])]
    return run(recipe.engine.name, points, version=recipe.engine.version, subject=subject, failure=failure, **more)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    root = small_root(tmp_path_factory.mktemp("fp4"))
    shutil.copytree(PACKAGED / "recipes/runs/gpt-oss-20b/rtx4090", root.recipes / "runs/gpt-oss-20b/rtx4090")
    observed = Launch(launcher="docker", fp4=[Fp4Path(device="rtx4090", expected="emulated", observed="emulated")])
    runs = [
        run_of(CRASHED, Failure(kind="crash", cause="illegal instruction"), launch=observed),
        run_of(MIXED, Failure(kind="unsupported", cause="no such kernel"), launch=None),
        run_of(MEASURED),
        run_of(EXPANDED, Failure(kind="memory", cause="CUDA ran out"), submission=Submission(by="Ada")),
    ]
    return Page(written_pages(root, runs) / "fp4.md")


def test_every_fp4_recipe_for_a_gpu_is_linked(page):
    recipes = CRASHED, EXPANDED, MEASURED, f"{MEASURED}-chat", MIXED
    linked = {link for link in page.links if link.startswith("recipes/") and "#" not in link}
    assert linked == set(map(links.recipe, recipes))


def test_a_failure_stands_with_its_cause_in_every_table(page):
    matrix, recipes, runs, splits = re.split(r"## (?:Recipes with|Observed in|Splits on)", page.text)
    assert "observed: emulated failed gpt-oss-20b on rtx4090 failed" in matrix
    assert "failed crash: illegal instruction" in recipes
    assert "failed crash: illegal instruction" in runs
    assert "failed community by Ada memory: CUDA ran out" in recipes
    assert "failed unsupported: no such kernel No path was observed." in runs
    assert "failed unsupported: no such kernel" in splits
    assert recipes.count(" measured ") == 1
    assert recipes.rindex("failed") < recipes.index(" measured ") < recipes.index("not run")


def test_expanded_weights_do_not_read_as_running_on_a_card_of_24_gb(page):
    assert re.search(r"expanded \d+ up to 4× the memory gpt-oss-20b on rtx4090 does not fit", page.text)
    weights, room = re.search(r"it does not fit: ([\d.]+) GiB of weights .*? room for ([\d.]+) GiB", page.text).groups()
    assert float(weights) == pytest.approx(20.9e9 * 2 / 2**30, rel=0.03)  # Its 20.9 billion weights in BF16.
    assert float(room) < 24


def test_the_shipped_recipes_that_do_not_fit_are_those_that_expect_it():
    recipes = [Fp4Recipe(recipe) for recipe in load_catalogue(SHIPPED).recipes.values()]
    short = {each.recipe.id for each in recipes if each.fit and each.fit.call == "does not fit"}
    assert short == {each.recipe.id for each in recipes if each.recipe.expect_failure == "memory"}
    assert EXPANDED in short
