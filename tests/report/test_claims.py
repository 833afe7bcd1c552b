import re
import shlex
import shutil

import pytest
from playwright.sync_api import expect

from enginebench.checks.loading import load_recipe
from enginebench.compare.analysis import load_analysis
from enginebench.errors import BadInput
from enginebench.recipe.ids import select_ids
from enginebench.recipe.root import PACKAGED, Root
from enginebench.report.claims.articles import load_articles
from enginebench.results.schema import Failure, Submission
from tests.report.test_build import Page
from tests.support.pages import HOSTILE, small_root
from tests.support.synthetic import point, repeat, run, starts
from tests.support.written import written_pages

SHIPPED = Root.find(PACKAGED)
ARTICLES = load_articles(SHIPPED)
CLAIMS = {claim.id: claim for article in ARTICLES.values() for claim in article.claims}
CRASH = Failure(kind="crash", cause="illegal instruction")
ARTICLE = "title: T\ncredit: C\nsummary: S\n"


def labels(recipe_id, gpus=("h100",), **more):
    model, hardware, _ = recipe_id.split("/")
    return {"recipe": recipe_id, "base_model": model, "hardware": hardware, "gpus": list(gpus)} | more


def crash(engine, recipe_id, users, **more):
    return run(engine, [point([], users, failure=CRASH)], subject=labels(recipe_id), **more)


def made_up_runs():
    """Each claim gets another kind of evidence."""
    for engine, version, speeds in ("trtllm", "1.2.1", [1500, 1520]), ("vllm", "0.35.0", [1000, 1010]):
        subject, shapes = labels(f"llama-3.1-8b/h100/{engine}"), [{"concurrency": 128}, {"concurrency": 256}]
        yield from starts(engine, speeds, subject=subject, version=version, points=shapes)
    yield crash("tgi", "llama-3.1-8b/h100/tgi", 128, version="3.3.7")
    yield crash("sglang", "minimax-m2.7/6xmixed/sglang-0.5.12", 1, version="0.5.12.post1")
    by_ada = {"submission": Submission(by="Ada"), "batch": "by-ada", "overrides": ["workloads.chat.input_tokens=50"]}
    for engine, speed in ("sglang", 800), ("vllm", 1000):
        subject = labels(f"llama-3-70b/4xh100/{engine}")
        yield from starts(engine, [speed] * 2, subject=subject, points=[{"concurrency": 32}], **by_ada)
        on_cpu = labels(f"mixtral-8x7b/2xa100/{engine}", gpus=(), hardware="cpu")
        yield from starts(engine, [speed] * 2, subject=on_cpu, points=[{"workload": "agent"}])
        moved = labels(f"llama-3-70b/4xh100/{engine}", hardware="8xh200")
        yield from starts(engine, [speed] * 2, subject=moved, points=[{"workload": "json"}])


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """With the shipped articles and public sources, the recipes that test them, and made-up results."""
    root = small_root(tmp_path_factory.mktemp("claims"))
    shutil.rmtree(root.path / "analysis")
    for name in select_ids([each for claim in CLAIMS.values() for each in claim.recipes], SHIPPED.recipe_ids(), ""):
        (copy := root.recipes / f"runs/{name}.yaml").parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(PACKAGED / f"recipes/runs/{name}.yaml", copy)
    return written_pages(root, made_up_runs())


def cards_of(pages):
    cards = {}
    for html, name in re.findall(r'(?s)(<section class="claim" id="claim-(.+?)">.*?</section>)', read_claims(pages)):
        (pages / "card.html").write_text(html)
        cards[name] = Page(pages / "card.html")
    return cards


def read_claims(pages):
    return (pages / "claims.md").read_text()


@pytest.fixture(scope="module")
def cards(pages):
    return cards_of(pages)


def ours(card):
    return re.search(r"Measured by us and the community (.*?) (Others' \d|\d+ comparisons? of|Test it)", card.text)[1]


def test_the_page_opens_with_each_claim_its_link_and_its_date(pages, cards):
    assert read_claims(pages).rindex('<section class="claim"') < read_claims(pages).index("## The articles' figures")
    for article in ARTICLES.values():
        assert article.claims
        for claim in article.claims:
            card = cards[claim.id]
            assert card.text.startswith(f"{claim.says} {article.by}")
            assert article.date in card.text
            assert article.url in card.links if article.url else "(link unknown)" in card.text


@pytest.mark.parametrize(
    ("name", "said", "figure"),
    [
        ("tensorrt-llm", "1.33×", 3870 / 2910),
        ("shared-prefix", "2.17×", 3900 / 1800),
        ("mixed-prefill", "2.4×", 18060 / 7405),
        ("mixed-prefill", "5.8×", 6212 / 1065),
    ],
)
def test_a_ratio_in_a_claim_is_that_of_the_articles_figures(name, said, figure):
    assert said in CLAIMS[name].says
    assert float(said[:-1]) == round(figure, len(said) - 3)


@pytest.mark.parametrize("advice", load_analysis(SHIPPED).guide, ids=lambda advice: advice.href)
def test_each_piece_of_advice_leads_to_a_claim_that_shows_its_figures(cards, advice):
    text = cards[advice.href.removeprefix("claims.html#claim-")].text.lower()
    figures = re.findall(r"[\w.-]*\d[\w.%×-]*", advice.why.lower())
    assert [figure for figure in figures if figure.rstrip(".") not in text] == []


def test_others_measurements_stand_beside_a_claim_with_their_credit_and_conditions(cards):
    text = cards["tensorrt-llm"].text
    assert "In 9 head-to-heads, TensorRT-LLM led in 4 and vLLM led in 4 . The two were close in 1." in text
    assert f"TensorRT-LLM had {823.39 / 2702.26:.2f}× to {2770.99 / 1887.31:.2f}× the throughput of vLLM" in text
    assert "GPUStack's performance lab (Apache-2.0). The engines ran untuned" in text
    assert "qwen3-32b on h100 ShareGPT, 1,000 prompts at once TensorRT-LLM 1.13× vLLM" in text
    assert "req/s" not in cards["chat-tie"].text
    assert "No public source on this site has measured this." in cards["shared-prefix"].text


def test_a_tested_claim_gets_our_ratio_at_the_articles_load_and_what_differs(cards):
    text = ours(cards["tensorrt-llm"])
    assert text.startswith("TensorRT-LLM 1.2.1 is faster than vLLM 0.35.0 in throughput at 128 users (1.50×, 95% inter")
    assert "TensorRT-LLM is 1.2.1, and the article's 0.14. vLLM is 0.35.0, and the article's 0.6.3." in text
    assert "behind Triton" in text
    assert "not tested" not in text


def test_the_communitys_ratio_has_its_credit_its_load_and_its_own_traffic(cards):
    text = ours(cards["chat-tie"])
    assert "SGLang 1.0 is slower than vLLM 1.0 in throughput at 32 users (0.80×" in text
    assert "community by Ada" in text
    assert "The load is 32 users, and the article's 100." in text
    assert "The traffic was changed with workloads.chat.input_tokens=50." in text


def test_a_crash_is_no_measurement(pages, cards):
    text = ours(cards["tgi-target"])
    assert text.startswith("not tested")
    assert "llama-3.1-8b/h100/tgi failed crash: illegal instruction" in text
    assert "×" not in text
    tables = Page(pages / "claims.md").text.partition("## The articles' figures")[2]
    assert "llama-3.1-8b/h100/tgi failed ," in tables
    assert "llama-3.1-8b/h100/trtllm measured ," in tables


def test_a_crash_tests_the_claim_that_an_engine_crashes(cards):
    assert ours(cards["sglang-ada"]).startswith("minimax-m2.7/6xmixed/sglang-0.5.12 failed crash: illegal instruction")


def test_a_cpu_never_tests_a_claim(cards):
    assert ours(cards["shared-prefix"]) == "not tested The recipes that test it are for 2xa100."
    assert "0.80×" not in cards["shared-prefix"].text + cards["prefix-share"].text


def test_other_hardware_stands_apart_and_does_not_test_the_claim(cards):
    assert ours(cards["json"]) == "not tested The recipes that test it are for 4xh100."  # Though they ran chat.
    assert re.search(r"do not repeat the article\. SGLang .*0\.80×.* llama-3-70b on 8xh200: json", cards["json"].text)


@pytest.mark.parametrize("name", [name for name, claim in CLAIMS.items() if claim.recipes])
def test_a_claims_commands_measure_its_recipes_at_the_articles_load(cards, name):
    claim, measured = CLAIMS[name], []
    for command in re.findall(r"enginebench run (.*? starts=3)", cards[name].text):
        words = shlex.split(command)
        overrides = [word for word in words if "=" in word]
        measured += [load_recipe(SHIPPED, word, overrides) for word in words if "=" not in word]
    assert {recipe.id for recipe in measured} == set(select_ids(claim.recipes, SHIPPED.recipe_ids(), ""))
    if claim.engines:
        assert {recipe.engine.name for recipe in measured} == set(claim.engines)
        assert all(list(recipe.workloads) == [claim.workload] for recipe in measured)
    if claim.users:
        assert all(claim.users in recipe.workloads[claim.workload].concurrency for recipe in measured)


def test_a_load_at_which_one_engine_failed_is_named_and_a_claims_text_stays_text(tmp_path):
    root = small_root(tmp_path)
    claim = "id: a, engines: [sglang, vllm], workload: chat, users: 128, recipes: [llama-3.1-8b/*]"
    (root.path / "analysis/published/own.yaml").write_text(f"{ARTICLE}claims: [{{{claim}, says: '{HOSTILE}'}}]")
    points = {"vllm": point([repeat()], 128), "sglang": point([], 128, failure=CRASH)}
    runs = [
        run(engine, [point([repeat()] * 2, 32), heavy], subject=labels(f"llama-3.1-8b/h100/{engine}"))
        for engine, heavy in points.items()
    ]
    text = cards_of(written_pages(root, runs))["a"].text
    assert text.startswith(f"{HOSTILE} T (link unknown), date unknown")
    assert "at 32 users (1.00×" in text
    assert "At the article's load there is no verdict: the point of SGLang 1.0 is failed (crash: illegal" in text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("url: http://example.org/a", "url: .*begins with https://"),
        ("url: 'javascript:alert(1)'", "url: .*begins with https://"),
        ("date: 01/02/2026", "date: .*01/02/2026"),
        ("claims: [{id: a, says: S}, {id: a, says: S}]", "own.yaml already has the id a"),
        ("claims: [{id: a, says: S, engines: [vllm, sglang]}]", "workload: is missing"),
        ("claims: [{id: a, says: S, engines: [vllm, vllm], workload: chat}]", "two different engines"),
        ("claims: [{id: a, says: S, users: 8}]", "users: has no effect without"),
        ("claims: [{id: a, says: S, engines: [vllm, tgi], workload: chat, metrics: [speed]}]", "speed is no metric"),
        ("claims: [{id: a, says: S, engines: [vllm, tgi], workload: chat, versions: {vlm: '1'}}]", "vlm is not among"),
        ("claims: [{id: a, says: S, engines: [vllm, tgi], workload: chat, versions: {tgi: 2.10}}]", "in quotes"),
    ],
)
def test_a_wrong_article_is_refused_with_its_cause(tmp_path, text, message):
    root = small_root(tmp_path)
    (root.path / "analysis/published/own.yaml").write_text(ARTICLE + text)
    with pytest.raises(BadInput, match=message):
        load_articles(root)


@pytest.mark.real
def test_a_link_to_a_claim_opens_the_figures_of_others(visit):
    page = visit("claims.html", "#claim-no-steady-winner")
    expect(page.locator("#claim-no-steady-winner").get_by_role("link", name="newcomer on 8xh200")).to_be_visible()
    expect(page.locator("details.others[open]")).to_have_count(1)
