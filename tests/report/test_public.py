"""Others' public measurements on the site."""

import json
import re
import shlex
import shutil
from html import unescape

import pytest

from enginebench.checks.catalogue import load_catalogue
from enginebench.compare.public.headlines import headline_comparisons
from enginebench.recipe.root import PACKAGED, Root
from enginebench.report.build import build_site
from enginebench.report.public.pages import public_pages
from enginebench.report.site import Site
from enginebench.report.views.explore_page import write_explore
from tests.report.test_build import Page, text_of
from tests.support.hub import DENSE, stand_in_hub
from tests.support.pages import HOSTILE, invoke, small_root, varied_public
from tests.support.public_comparisons import head_to_head, publish
from tests.support.public_sources import Sources


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """The folder of a site with public figures and no results."""
    root = small_root(tmp_path_factory.mktemp("public"))
    publish(root, varied_public())
    (root.path / "analysis/sources/some-lab.yaml").touch()
    root.results.mkdir()
    build_site(root, root.results, root.path / "_site", print)
    return root.path / "_site"


def page_of(folder, model, kind="engines"):
    (path,) = folder.glob(f"public/some-lab--{model}--*--{kind}.html")
    return Page(path)


def test_the_list_says_who_led_by_how_much_with_what_when_and_who_measured(fresh):
    page = Page(fresh / "compare/index.html")
    line = "llama-3.1-8b on h100 ShareGPT, 128 users vLLM 1.50× SGLang Of 2 loads, SGLang led in 1, vLLM led in 1."
    assert page.text.count(f"{line} vLLM 0.1 3,000 SGLang 0.1 2,000 Some Lab 2025-11-03") == 1
    assert "Some Lab (MIT)" in page.text
    assert "https://example.org/lab/vllm.md" in page.links
    assert "Close: vLLM 1.02× TensorRT-LLM" in page.text
    assert "The leader changes with the load in 1 of 1 sweep." in page.text
    assert "Counted: 3 by Some Lab." in page.text
    assert "is faster than" not in page.text


def test_our_own_gpu_results_come_first(built):
    compare = text_of(built, "compare/index.html")
    assert compare.rindex("Measured or imported here") < compare.rindex("What others measured")


def test_a_page_has_every_load_the_commands_and_our_recipes(fresh):
    page = page_of(fresh, "llama-3.1-8b")
    assert "8 users SGLang 1.25× vLLM SGLang 0.1 500 vLLM 0.1 400" in page.text
    assert "sglang serve --theirs" in page.text
    assert "at most three of its loads" in page.text
    assert "at most three of its loads" not in page_of(fresh, "gpt-oss-20b").text
    assert "../recipes/llama-3.1-8b--h100--vllm.html" in page.links
    assert "enginebench run llama-3.1-8b/h100/sglang llama-3.1-8b/h100/vllm starts=3" in page.text
    assert "enginebench new" not in page.text


def test_fp4_stands_beside_each_other_precision_with_its_caveat(fresh):
    assert "3.00× BF16 0.90× FP8" in Page(fresh / "fp4.html").text
    assert "Some Lab (MIT). It ran on Marlin." in Page(fresh / "fp4.html").text
    assert "It ran on Marlin." in page_of(fresh, "qwen3-14b", "fp4").text


def test_what_no_command_can_supply_is_named(fresh):
    assert "recipes/devices.yaml does not describe the card of gh200." in page_of(fresh, "qwen3-14b", "fp4").text
    text = page_of(fresh, "gpt-oss-20b").text
    assert "TensorRT-LLM 1.2.1 cannot run mxfp4 on a100" in text
    assert "enginebench new gpt-oss-20b a100 vllm" in text
    assert "a100 trtllm" not in text


def test_fetched_points_are_in_explore_only_with_their_credit_and_file(tmp_path, monkeypatch):
    sources = Sources(tmp_path)
    for name, value in sources.env.items():
        monkeypatch.setenv(name, value)
    commit = sources.publish_duel(users=(1, 2, 4, 8))
    sources.fetch(write=True)
    site = Site.gather(sources.context.root, sources.project / "results", None, sources.cache)
    (tmp_path / "data").mkdir()
    explore = write_explore(site, tmp_path / "data")

    assert (len(site.public_engines), site.comparisons, site.latest) == (1, [], [])
    assert explore["sources"]["acme"] == "Acme (MIT)"
    (model,) = explore["models"]
    packed = json.loads((tmp_path / model["latest"]).read_text().partition(",")[2].removesuffix(");\n"))
    assert len(packed["rows"]) == 8
    assert "Acme (MIT)" in packed["texts"]
    assert any(text.startswith("https://") and f"{commit}/vllm-8.json" in text for text in packed["texts"])


def test_others_text_stays_text(built):
    assert f"{HOSTILE} on {HOSTILE}" in text_of(built, "public/some-lab*img-src*")


def follow(script, root, capsys, weights):
    """Does what the script says, with a Hub that has these weights in these formats. Returns the ids printed."""
    small = DENSE | {"num_hidden_layers": 2, "max_position_embeddings": 131072}
    schemes = {"bf16": None, "nvfp4": {"quant_algo": "NVFP4"}}
    written = []
    with stand_in_hub() as hub:
        for repo, precision in weights.items():
            config = small | {"quantization_config": schemes.get(precision, {"quant_method": precision})}
            hub.repositories[repo] = {"config.json": config, "model.safetensors": 5 * 10**9}
        (root.path / "enginebench.local.yaml").write_text(hub.machine_text)
        for command in script.splitlines():
            status, out, error = invoke(capsys, *shlex.split(command)[1:], "--root", root.path)
            assert status == 0, error
            written += out.split()
    return written


def test_the_commands_work_as_the_page_prints_them(fresh, tmp_path, capsys):
    html = next(fresh.glob("public/some-lab--newcomer*")).read_text()
    script = unescape(re.search(r'<div class="write"><pre class="command"><code>(.*?)</code>', html, re.S)[1])
    root = small_root(tmp_path)
    assert script == "enginebench new lab/Newcomer-FP8 8xh200 sglang,vllm"
    ids = follow(script, root, capsys, {"lab/Newcomer-FP8": "fp8"})
    assert ids == ["newcomer/8xh200/sglang", "newcomer/8xh200/vllm"]
    assert f"enginebench run {' '.join(ids)} starts=3" in page_of(fresh, "newcomer").text
    recipe = load_catalogue(root).recipes[ids[0]]
    assert (recipe.model.repo, recipe.model.weight_format) == ("lab/Newcomer-FP8", "fp8")
    assert (recipe.hardware.gpus, recipe.settings.tensor_parallel) == (["h200"] * 8, 8)


def remeasure_of(tmp_path, found):
    root = small_root(tmp_path)
    (page,) = public_pages(root, load_catalogue(root), [found])
    return page.remeasure


def test_other_weights_than_our_recipes_get_a_variant(tmp_path):
    speeds = {8: {"vllm": 2, "sglang": 1}}
    found = remeasure_of(
        tmp_path, head_to_head("llama-3.1-8b", "h100", speeds, precision="fp8", weights="lab/llama-fp8")
    )
    assert found.script == "enginebench new lab/llama-fp8 h100 vllm,sglang model.base=llama-3.1-8b --variant fp8"


def test_an_edition_of_a_card_is_measured_on_the_card(tmp_path):
    found = remeasure_of(tmp_path, head_to_head("llama-3.1-8b", "rtxpro6000-maxq", {8: {"vllm": 2, "sglang": 1}}))
    assert found.script == "enginebench new llama-3.1-8b rtxpro6000 vllm,sglang"


@pytest.mark.parametrize(
    ("model", "hardware", "engine", "alike", "obstacle"),
    [
        ("other", "h100", "vllm", {}, "does not name its weights"),
        ("other", "h100", "vllm", {"weights": "a/b", "precision": None}, "does not name its weight format"),
        ("llama-3.1-8b", "mi300x", "tgi", {}, "no recipes/engine/tgi-rocm.yaml"),
        ("llama-3.1-8b", "h100", "mindie", {}, "no recipes/engine/mindie.yaml"),
        ("../engine/other", "h100", "vllm", {"weights": "a/b"}, "cannot be the name of a file"),
        ("other", "h100", "vllm", {"weights": "a/b\nEND\nls"}, "a Hugging Face repository"),
    ],
)
def test_no_command_is_given_that_would_fail(tmp_path, model, hardware, engine, alike, obstacle):
    way = remeasure_of(tmp_path, head_to_head(model, hardware, {8: {engine: 2, "sglang": 1}}, **alike)).ways[0]
    assert (way.model, way.recipe) == (None, None)
    assert obstacle in way.obstacle


@pytest.mark.slow
def test_every_command_for_the_published_figures_works(tmp_path, capsys):
    packaged = Root(PACKAGED, PACKAGED)
    pages = public_pages(packaged, load_catalogue(packaged), headline_comparisons(packaged))
    scripts = [page.remeasure for page in pages if page.remeasure.script]
    assert len(scripts) >= 10
    for number, remeasure in enumerate(scripts):
        shutil.copytree(PACKAGED / "recipes", tmp_path / f"{number}/recipes")
        root = Root.find(tmp_path / str(number))
        weights = {way.result.weights: way.result.precision for way in remeasure.ways}
        assert set(follow(remeasure.script, root, capsys, weights)) == set(remeasure.recipes) - set(remeasure.existing)
