"""The first page: the best evidence for a pick, and the command that goes with it."""

import re
import shlex
import shutil
from dataclasses import replace

import pytest
import yaml
from playwright.sync_api import expect

from enginebench.compare.setup import engine_title
from enginebench.recipe.root import PACKAGED, Root
from enginebench.report.build import build_site
from enginebench.report.home.cards import Cards
from enginebench.report.home.evidence import best_of_each_place
from enginebench.report.home.page import home_view
from enginebench.report.repeat import Repeater
from enginebench.report.site import Site
from enginebench.report.views.coverage_page import open_comparisons
from enginebench.results.schema import Failure, Submission
from tests.report.conftest import Built
from tests.report.test_build import Page
from tests.report.test_public import follow
from tests.support.pages import HOSTILE, invoke, small_root, varied_public
from tests.support.public_comparisons import head_to_head, publish
from tests.support.synthetic import curve, point, repeat, run, save, starts

PHONE = {"width": 375, "height": 700}


def on(model, hardware="h100", **more):
    subject = {"base_model": model, "hardware": hardware, "gpus": [] if hardware == "cpu" else [hardware]}
    return {"subject": subject | more.pop("subject", {}), "method_version": 2} | more


def duel(facts, vllm=1200, sglang=1000):
    return starts("vllm", [vllm] * 3, **facts) + starts("sglang", [sglang] * 3, **facts)


def submitted(model, by, hardware="l40s", **more):
    return duel(on(model, hardware, submission=Submission(by=by), batch=f"batch-{by}", **more))


def every_kind_of_run():
    yield from duel(on("ours", "l40s"))
    yield from [*submitted("twice", "Ada", day=5), *submitted("twice", "bob", day=6), *submitted("once", "Ada", day=9)]
    yield from duel(on("methods", method_version=1, batch="old"), 1000, 800) + duel(on("methods"), 1000, 1500)
    yield from [*curve("vllm", {8: (6, 900)}, **on("missed")), *curve("sglang", {8: (5, 100)}, **on("missed"))]
    yield from starts("vllm", [1300] * 2, overrides=["settings.kv_type=fp8"], version="0.9", **on("altered"))
    yield from starts("sglang", [1000] * 2, **on("altered", subject={"lane": "tuned"}))
    yield from duel(on("faults"))
    yield run("trtllm", [point([repeat(9000, requests_failed=50)])], **on("faults"))
    yield from starts("tgi", [5000] * 2, **on("faults"))
    yield from starts("tgi", [5000] * 2, **on("disputed")) + starts("vllm", [900] * 2, **on("disputed"))
    crash = Failure(kind="crash", cause="out of memory")
    yield run("vllm", [point([], failure=crash)], failure=crash, **on("llama-3.1-8b"))
    yield from starts("sglang", [900] * 2, **on("llama-3.1-8b"))
    yield from duel(on("tiny", "cpu"))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    root, runs = small_root(tmp_path_factory.mktemp("home")), list(every_kind_of_run())
    save(root.results, runs)
    dispute = {"action": "disputed", "reason": "A debug build.", "date": "2026-02-01"}
    disputes = [dispute | {"run": each.run_id} for each in runs if each.subject.engine == "tgi"]
    (root.path / "analysis/retractions.yaml").write_text(yaml.safe_dump({"retractions": disputes}))
    publish(root, [*varied_public(), head_to_head("theirs", "2xl40s", {8: {"vllm": 2, "sglang": 1}})])
    site = Built(root, root.path / "_site", [])
    build_site(root, root.results, site.folder, site.said.append)
    return site


@pytest.fixture(scope="module")
def view(home):
    site = Site.gather(home.root, home.root.results, None)
    return home_view(site, open_comparisons(site), Repeater(site.root, {}))


def answer_for(view, model):
    (found,) = (answer for answer in view["answers"] if answer.model == model)
    return found


def test_ours_come_first_then_the_reproduced_the_submitted_and_the_published(view):
    found = [(each.model, each.kind.name) for each in view["answers"] if "l40s" in each.hardware.cards]
    assert found == [("ours", "OURS"), ("twice", "REPRODUCED"), ("once", "COMMUNITY"), ("theirs", "OTHERS")]
    assert answer_for(view, "twice").standing == "Submitted by Ada. Reproduced by bob."


def test_the_default_lane_comes_before_the_tuned_and_a_place_keeps_its_best_few(view):
    on_h100 = [each.model for each in view["answers"] if each.kind.name == "OURS" and each.hardware.title == "H100"]
    assert on_h100.index("faults") < on_h100.index("altered") < on_h100.index("missed")
    many = [replace(view["answers"][0], workload=f"workload-{number}") for number in range(6)]
    assert best_of_each_place([*many, view["answers"][-1]]) == [*many[:4], view["answers"][-1]]


def test_a_win_counts_for_its_set_up_and_only_if_it_is_confirmed(view):
    # vLLM 1.0 has `ours`, `faults` and, once, `twice`. It lacks `missed`, `once`, `tiny` and the older `methods`.
    assert {setup: number for (_, setup), number in view["wins"]} == {
        "vLLM 1.0": 3,
        "SGLang 1.0": 1,
        "vLLM 0.9 with settings.kv_type=fp8": 1,
    }
    assert answer_for(view, "altered").sentence.startswith(
        "vLLM 0.9 with settings.kv_type=fp8 is faster than SGLang 1.0 with tuned settings in throughput"
    )


def test_the_newer_method_answers_and_a_missed_target_is_said(view):
    assert "SGLang 1.0 is faster than vLLM 1.0 in throughput at 8 users (1.50×" in answer_for(view, "methods").sentence
    assert answer_for(view, "missed").caveats == ["vLLM 1.0 misses the latency target at this load."]


def test_disputed_invalid_and_failed_runs_lead_nothing(home, view):
    assert [(bar.name, round(bar.value)) for bar in answer_for(view, "faults").bars] == [
        ("vLLM 1.0", 1200),
        ("SGLang 1.0", 1000),
    ]
    disputed = answer_for(view, "disputed")
    assert (disputed.sentence, disputed.bars, disputed.leader) == ("These runs rank no engines.", [], None)
    llama = [answer.kind.name for answer in view["answers"] if answer.model == "llama-3.1-8b"]
    assert llama == ["OTHERS", "OURS"]  # Ours has only one engine that did not crash.
    assert "1 of 3 recipes measured" in Page(home.folder / "index.html").text


def test_others_get_ratios_and_no_verdict(view):
    sentences = {answer.model: answer.sentence for answer in view["answers"] if answer.credit}
    assert sentences == {
        "llama-3.1-8b": "vLLM 0.1 gave 1.50× the output throughput of SGLang 0.1 at 128 users.",
        "gpt-oss-20b": "vLLM 0.1 and TensorRT-LLM 0.1 were close in output throughput at 1000 users (1.02×).",
        "newcomer": "SGLang 0.1 gave 1.80× the output throughput of vLLM 0.1 at 1000 users.",
        "theirs": "vLLM 0.1 gave 2.00× the output throughput of SGLang 0.1 at 8 users.",
        "qwen3-14b": "In vLLM 0.1 at 1 users, NVFP4 gave 3.00× the output throughput of BF16, and 0.90× that of FP8.",
    }
    llama = next(answer for answer in view["answers"] if answer.model == "llama-3.1-8b")
    assert llama.caveats == ["The order changes with the load: SGLang led in 1, vLLM led in 1 of the 2 loads."]


def test_a_cpu_result_is_no_evidence_but_has_a_link(home, view):
    assert "tiny" not in [answer.model for answer in view["answers"]]
    assert home.page("compare/tiny--cpu*") in Page(home.folder / "index.html").links


@pytest.mark.parametrize(
    ("label", "title", "cards"),
    [
        ("h100", "H100", ("h100",)),
        ("h100-pcie", "H100 PCIe", ("h100-pcie",)),
        ("8xa100", "8× A100", ("a100",)),
        ("2x8xh100", "16× H100", ("h100",)),
        ("5090-pro6000", "RTX 5090 + RTX PRO 6000", ("rtx5090", "rtxpro6000")),
        ("rtxpro6000-maxq", "RTX PRO 6000 Max-Q", ("rtxpro6000",)),
        ("ascend-910b", "Ascend 910B", ("ascend-910b",)),
        (HOSTILE, HOSTILE, (HOSTILE,)),
    ],
)
def test_hardware_falls_under_its_cards_by_their_usual_names(label, title, cards):
    found = Cards(Root.find(PACKAGED)).hardware(label)
    assert (found.title, found.cards) == (title, cards)


def test_engines_that_only_others_ran_have_their_titles():
    assert [engine_title(name) for name in ("mindie", "vllm-ascend")] == ["MindIE", "vLLM Ascend"]


@pytest.mark.slow
def test_the_command_line_accepts_every_command_that_home_can_show(tmp_path, capsys):
    """With the real catalogue and sources. The Hub is a stand-in, and `run` stops before it would start an engine."""
    for folder in ("recipes", "analysis"):
        shutil.copytree(PACKAGED / folder, tmp_path / folder)
    root = Root.find(tmp_path)
    root.results.mkdir()
    site = Site.gather(root, root.results, None)
    offers = home_view(site, open_comparisons(site), Repeater(site.root, {}))["offers"]
    results = [way.result for page in site.public for way in page.remeasure.ways]
    weights = {result.weights: result.precision for result in results if result.weights}
    steps = [offer.command.split(" && ") for offer in offers]
    assert {len(each) > 1 for each in steps} == {True, False}

    follow("\n".join(command for each in steps for command in each[:-1]), root, capsys, weights)
    for *_, command in steps:
        status, _, errors = invoke(capsys, *shlex.split(command)[1:], "--dry-run", "--root", root.path)
        assert status == 0, f"{command}\n{errors}"
    for fallback in (["demo", "--gpu"], ["doctor"]):
        assert invoke(capsys, *fallback, "--help")[0] == 0


@pytest.mark.real
class TestInABrowser:
    def test_an_answer_and_its_command_are_on_the_first_screen_with_no_charts(self, visit, home):
        page = visit("index.html", site=home, viewport={"width": 1280, "height": 720})
        expect(page.locator("#best .answer:visible")).to_contain_text("measured by us")
        for part in ("#pick-gpu", "#best", ".offer:visible pre"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        assert page.evaluate("typeof vegaEmbed") == "undefined"
        page.set_viewport_size(PHONE)
        expect(page.locator("#best .finding:visible")).to_be_in_viewport(ratio=1)

    def test_a_pick_is_in_the_address_and_back_restores_it(self, visit, home):
        page = visit("index.html", site=home)
        best, command = page.locator("#best .answer:visible"), page.locator(".offer:visible code").last
        page.get_by_label("GPU", exact=True).select_option(label="H200")
        expect(best).to_contain_text("measured by others newcomer on 8× H200")
        expect(best).to_contain_text("By Some Lab (MIT), 2025-11-03.")
        expect(command).to_have_text(
            "enginebench new lab/Newcomer-FP8 8xh200 sglang,vllm"
            " && enginebench run newcomer/8xh200/sglang newcomer/8xh200/vllm starts=3"
        )
        expect(page.locator("#pick-model optgroup[label='With evidence on H200'] option")).to_have_text(["newcomer"])
        page.get_by_label("GPU", exact=True).select_option(label="H100")
        page.get_by_label("Model", exact=True).select_option("llama-3.1-8b")
        assert page.url.endswith("?gpu=h100&model=llama-3.1-8b")
        expect(command).to_have_text("enginebench run llama-3.1-8b/h100/sglang llama-3.1-8b/h100/vllm starts=3")
        expect(page.locator(".offer:visible")).to_contain_text("llama-3.1-8b in BF16 on H100")
        page.go_back()
        page.go_back()
        expect(best).to_contain_text("newcomer on 8× H200")
        expect(page.locator("#pick-gpu")).to_have_value("h200")

    def test_each_kind_is_labelled(self, visit, home):
        page = visit("index.html", "?gpu=l40s", site=home)
        kinds = ["measured by us", "community, reproduced", "community, not reproduced", "measured by others"]
        page.get_by_text("Show 1 more").click()
        expect(page.locator(".answer:visible .tag")).to_have_text(kinds)
        page.locator("#pick-gpu").select_option(label="GH200")
        expect(page.locator(".answer:visible .tag")).to_have_text([kinds[-1], "compares precisions, not engines"])

    def test_with_no_evidence_it_says_so_and_labels_the_nearest(self, visit, home):
        page = visit("index.html", "?gpu=a100&model=newcomer", site=home)
        expect(page.locator("#best .finding:visible")).to_have_text(
            "This site has no comparison of engines for newcomer on A100."
        )
        expect(page.locator(".nearness")).to_have_text(["same model, another GPU", "same GPU, another model"])
        expect(page.locator("#no-recipe")).to_be_visible()
        page.locator("#pick-gpu").select_option(label="RTX 3090")
        expect(page.locator(".offer:visible pre")).to_have_text("enginebench demo --gpu")
        page.locator("#pick-gpu").select_option(label="MI355X")  # The demo needs an NVIDIA card.
        expect(page.locator(".offer:visible pre")).to_have_text("enginebench doctor")

    @pytest.mark.parametrize(
        ("query", "where", "message"),
        [
            ("?gpu=h1000", "#fault-gpu", "This site knows no GPU named “h1000”."),
            ("?model=<b>x", "#fault-model", "This site knows no model named “<b>x”."),
            ("?card=h100", "#address-note", "“card”"),
        ],
    )
    def test_an_unknown_value_gets_a_message_and_no_answer(self, visit, home, query, where, message):
        page = visit("index.html", query, site=home)
        expect(page.locator(where)).to_contain_text(message)
        expect(page.locator(".answer:visible, .offer:visible")).to_have_count(0)
        page.locator("#pick-gpu").select_option("l40s")
        page.locator("#pick-model").select_option("ours")
        expect(page.locator(where)).to_be_hidden()
        expect(page.locator("#best")).to_contain_text("ours on L40S")

    def test_what_a_social_site_adds_to_a_link_changes_nothing(self, visit, home):
        page = visit("index.html", "?gpu=l40s&model=ours&utm_source=news&fbclid=1", site=home)
        expect(page.locator("#best")).to_contain_text("ours on L40S")
        expect(page.locator("#address-note")).to_have_count(0)

    def test_back_restores_an_open_fold(self, visit, home):
        page = visit("index.html", site=home)
        page.locator("#rest summary").click()
        expect(page).to_have_url(re.compile("open=1$"))
        page.locator("#rest .finding a").first.click()
        page.go_back()
        expect(page.locator("#rest .answer").first).to_be_visible()

    def test_all_the_evidence_is_readable_without_javascript(self, visit, home, view):
        page = visit("index.html", site=home, java_script_enabled=False)
        page.locator("#rest summary").click()
        assert page.locator(".answer:visible").count() == len(view["answers"])
        assert (page.locator(".offer:visible").count(), page.locator("select:visible").count()) == (1, 0)

    def test_hostile_names_can_be_picked_and_nothing_scrolls_on_a_phone(self, visit):
        page = visit("index.html", viewport=PHONE)
        page.locator("#pick-model").select_option(HOSTILE)
        expect(page.locator("#best")).to_contain_text(f"{HOSTILE} on {HOSTILE}")
        scrollers = """[...document.querySelectorAll("html, #home *")].filter((each) =>
          each.scrollWidth > each.clientWidth + 1 && !each.closest("select") && each.clientWidth).length"""
        assert page.evaluate(scrollers) == 0

    def test_the_commands_behind_an_answer_are_near(self, visit, home):
        page = visit("index.html", "?model=newcomer", site=home)
        page.get_by_role("link", name="Their commands").click()
        expect(page.get_by_text("sglang serve --theirs")).to_be_in_viewport()
        page = visit("index.html", "?model=ours", site=home)
        page.locator("#best .finding:visible a").click()
        page.get_by_role("region", name="Results").locator("a.engine:visible").first.click()
        expect(page.locator("details:has(li:target) pre").first).to_be_in_viewport()
