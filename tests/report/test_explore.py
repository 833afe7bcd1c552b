"""The Explore page, in real Chromium."""

import json

import pytest
from playwright.sync_api import expect

from enginebench.report.build import build_site
from enginebench.results.schema import Publication, Source
from tests.report.conftest import Built
from tests.support.browser import wait_for_charts
from tests.support.pages import invoke, small_root
from tests.support.synthetic import point, repeat, rows_of, run, save, starts

pytestmark = pytest.mark.real


def published(users, options, variant, model="theirs", serving=True):
    command = f"# In a container\nvllm serve --port 8000 {options}"
    publication = Publication(source="some-lab", path="a.txt", command=command)
    source = Source(tool="a-tool", sha256="0" * 64, settings={"variant": variant}, serving=serving)
    source = source.model_copy(update={"publication": publication})
    more = {"subject": {"base_model": model, "recipe": None}, "origin": "imported", "source": source}
    return run("vllm", [point([repeat(100 * users)], users)], **more)


def public_runs():
    folder = "optimal_context/2026-03-03_00-02-21_"
    for users in (1, 2):
        yield published(users, "--max-model-len 8192", f"{folder}a")
        yield published(users, "--max-model-len 16384", f"{folder}a")
        yield published(users, "", f"{folder}b")
        yield published(users, "", "Optimized")
    yield published(1, "", "", model="alone", serving=False)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """With a card that has no listed price, a disputed run that is the fastest, and fetched public points."""
    top = tmp_path_factory.mktemp("explore")
    site = Built(small_root(top / "repository"), top / "site", [])
    unlisted = {"hardware": "2xprototype", "gpus": ["prototype"] * 2}
    runs = starts("vllm", [900, 910], batch="doubted") + starts("sglang", [700, 710]) + starts("tgi", [500, 510])
    save(site.root.results, runs + starts("vllm", [1000, 1010], subject=unlisted))
    dispute = {"run": "doubted", "action": "disputed", "reason": "Its cache was warm.", "date": "2026-01-02"}
    (site.root.path / "analysis/retractions.yaml").write_text(json.dumps({"retractions": [dispute]}))
    with pytest.MonkeyPatch.context() as patch:
        public = [row for each in public_runs() for row in rows_of([each])]
        patch.setattr("enginebench.report.site.public_rows", lambda *_: public)
        build_site(site.root, site.root.results, site.folder, site.said.append)
    return site


def marks(page):
    return page.locator(".mark-symbol path")


def status(page):
    return page.locator("#explorer").get_by_role("status")


def test_explore_keeps_its_state_in_the_address(visit):
    page = visit("explore.html")
    expect(status(page)).to_contain_text("28 points")  # Seven recipes on two GPUs, at four levels.
    page.get_by_label("Engine", exact=False).and_(page.locator("select")).select_option("vllm")
    page.locator("[name=y]").select_option("usd_per_mtok_out")
    page.get_by_label("Earlier releases").check()
    page.wait_for_url("**earlier=1**")
    again = visit("explore.html", "?" + page.url.partition("?")[2])
    expect(again.locator(".mark-symbol path")).to_have_count(2 * 3 * 4)
    expect(again.locator(".plot")).to_contain_text("Cost")


def test_explore_credits_a_submitted_point_and_draws_it_hollow(visit):
    page = visit("explore.html", "?model=*&source=community")
    expect(status(page)).to_contain_text("2 points. Hollow marks were measured by others")
    expect(page.get_by_role("cell", name="community, by Ada", exact=True)).to_have_count(2)


@pytest.mark.parametrize(("query", "drawn"), [("", True), ("?hardware=h100&engine=vllm", False)])
def test_explore_speaks_of_a_frontier_only_where_it_draws_one(visit, query, drawn):
    page = visit("explore.html", query)
    wait_for_charts(page)
    assert ("Pareto frontier" in page.locator("#explorer").inner_text()) == drawn


def test_hidden_lines_and_scales_are_shared_and_back_undoes_each_change(visit):
    page = visit("explore.html")
    page.locator(".legend button").first.click()
    page.get_by_label("Log up").check()
    expect(page.locator(".plot")).to_contain_text(", log")
    page.reload()
    expect(marks(page)).to_have_count(24)
    expect(page.locator(".plot")).to_contain_text(", log")
    page.go_back()
    expect(page.get_by_label("Log up")).not_to_be_checked()
    expect(marks(page)).to_have_count(24)
    page.go_back()
    expect(marks(page)).to_have_count(28)
    expect(page.locator("#address-note")).to_have_count(0)


@pytest.mark.parametrize(
    ("query", "name", "message"),
    [
        ("model=nope", "model", "There are no points of a model named “nope”."),
        ("hardware=h900", "hardware", "No point of this selection has “h900”."),
        ("x=constructor", "x", "There is no axis named “constructor”."),
        ("model=tiny&y=output_tok_s_per_gpu", "y", "No point of this selection has a value for “Throughput per GPU”."),
        ("logx=yes", "logx", "The address has “yes”, but this takes 1 or 0."),
    ],
)
def test_what_does_not_exist_gets_a_message_at_its_field_and_no_figure(visit, query, name, message):
    page = visit("explore.html", f"?{query}")
    expect(page.locator(f"[name={name}]")).to_have_accessible_description(message)
    expect(page.locator(".plot")).to_contain_text("Nothing is drawn")
    expect(page.locator("#explorer table")).to_have_count(0)
    assert page.url.endswith(query)


def test_an_unknown_name_and_a_filter_that_gives_way_are_named(visit):
    page = visit("explore.html", "?hardware=h200&hide=Nothing&colour=red")
    expect(page.locator("#address-note")).to_contain_text("“colour”")
    expect(page.locator(".charts")).to_contain_text("The address hides “Nothing”, which is not in this view.")
    page.locator("[name=model]").select_option("tiny")
    hardware = page.locator("[name=hardware]")
    expect(hardware).to_have_accessible_description("No point of this selection has “h200”. Now showing “All”.")
    expect(marks(page)).to_have_count(2)
    page.go_back()
    expect(hardware).to_have_value("h200")


def test_a_card_without_a_listed_price_is_named_and_gets_a_cost(visit, small, capsys):
    page = visit("explore.html", "?model=llama&y=usd_per_mtok_out", site=small)
    expect(status(page)).to_contain_text("1 point with no price for prototype")
    expect(marks(page)).to_have_count(2)
    page.get_by_label("$ an hour for one prototype").press_sequentially("1.8")
    expect(marks(page)).to_have_count(3)
    expect(page.get_by_label("$ an hour for one prototype")).to_be_focused()
    arguments = ["table", "--format", "json", "--root", small.root.path, "--price", "prototype=1.8"]
    (row,) = (row for row in json.loads(invoke(capsys, *arguments)[1]) if row["hardware"] == "2xprototype")
    cost, low, high = (row[f"usd_per_mtok_out{end}"] for end in ("", "_low", "_high"))
    expect(page.locator("tr", has_text="2xprototype")).to_contain_text(f"${cost:.3f}${low:.3f}–${high:.2f}")


def test_public_runs_with_different_options_are_different_lines_with_short_names(visit, small):
    page = visit("explore.html", "?model=theirs", site=small)
    names = ["--max-model-len 8192", "--max-model-len 16384"]
    expect(page.locator(".mark-line path")).to_have_count(4)
    labels = [f"vLLM 1.0 · {name}" for name in ("Optimized", "variant 1", "variant 2", "variant 3")]
    assert sorted(page.locator(".legend button").all_inner_texts()) == labels
    for number, name in enumerate(names, 1):
        expect(page.locator("tr", has_text=f"variant {number}")).to_contain_text([name] * 2)


def test_points_timed_without_a_server_are_named_and_can_be_shown(visit, small):
    page = visit("explore.html", "?model=alone", site=small)
    expect(status(page)).to_contain_text("Left out: 1 point timed on the model alone, with no server")
    page.get_by_label("no-server points").check()
    expect(page.get_by_role("cell", name="imported, no server")).to_be_visible()


def test_a_disputed_run_leads_nothing(visit, small):
    expect(status(visit("explore.html", "?model=llama", site=small))).to_contain_text("Left out: 1 point disputed")
    page = visit("compare/llama--h100*", site=small)
    rows = page.get_by_role("region", name="Results").locator("tbody tr")
    expect(rows.locator("a.engine")).to_have_text(["SGLang 1.0", "TGI 1.0", "vLLM 1.0"])
    expect(rows.locator(".why .tag")).to_have_text(["fastest undisputed", "slower", "disputed"])
    expect(rows.last.locator(".star")).to_have_count(0)
    verdicts = ["SGLang 1.0 is faster than TGI 1.0", "disputed SGLang 1.0 is slower than vLLM 1.0"]
    expect(page.locator(".verdicts li")).to_contain_text(verdicts)
