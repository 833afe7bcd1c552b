"""Every page on a phone and by keyboard, and the view that its address holds."""

import json
import re

import pytest
from playwright.sync_api import expect

from enginebench.compare.metrics import METRICS
from enginebench.results.flags import FLAGS
from tests.support.browser import scrollers, tab_stops, wait_for_charts

pytestmark = pytest.mark.real

CHAT = "compare/model-1--h100--chat*"
PAGES = [
    *("index.html", "compare/index.html", "explore.html", "choose.html", "history.html", "fp4.html", "claims.html"),
    *("recipes/index.html", "data/index.html", "manual/comparing.html", "recipes/model-1--h100--vllm.html"),
    *(CHAT, "compare/img-src*", "compare/llama-3.1-8b--h100--open*", "compare/other*", "recipes/odd--name*"),
    *("public/some-lab--llama*", "public/some-lab*img-src*", "compare/shared*"),
    *("manual/method.html", "manual/tutorial.html", "search.html"),
]
PHONE = {"viewport": {"width": 375, "height": 700}, "reduced_motion": "reduce"}
RECIPES = "recipes/index.html"


def rows_of(page, table):
    return page.get_by_role("region", name=table, exact=True).locator("tbody tr:visible")


@pytest.mark.parametrize("pattern", PAGES)
def test_a_page_fits_a_phone_shows_its_focus_and_loads_under_2_mb(visit, pattern):
    page = visit(pattern, color_scheme="dark", **PHONE)
    wait_for_charts(page)
    stops, unseen = tab_stops(page)
    assert stops >= 5
    assert unseen == []
    page.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
    page.wait_for_function("document.documentElement.scrollWidth === 375")
    assert scrollers(page) == []
    expect(page.locator("#address-note")).to_have_count(0)
    assert page.evaluate("document.body.dataset.mdColorScheme") == "slate"
    assert page.evaluate("performance.getEntries().reduce((sum, entry) => sum + (entry.decodedBodySize ?? 0), 0)") < 2e6


def test_tables_are_whole_without_javascript(visit):
    page = visit(CHAT, java_script_enabled=False)
    expect(page.get_by_role("region", name="Results").locator("tbody tr:visible")).to_have_count(20)
    expect(page.locator("figure:visible")).to_have_count(0)


def test_a_table_sorts_and_a_line_hides_by_keyboard(visit):
    page = visit(CHAT)
    page.get_by_role("button", name="All loads").press("Enter")
    table = page.get_by_role("region", name="Results")
    table.get_by_role("button", name="Throughput tok/s").press("Enter")
    values = [float(text.split()[0].replace(",", "")) for text in table.locator("td:nth-child(3)").all_inner_texts()]
    assert len(values) == 20
    assert values == sorted(values)
    marks = page.locator(".plot").first.locator(".mark-symbol path")
    expect(marks).to_have_count(20)
    page.get_by_role("button", name="vLLM").press("Space")
    expect(marks).to_have_count(16)
    expect(page.locator(".plot").get_by_text("target 500 ms")).to_be_visible()


def test_a_table_is_cards_on_a_phone_and_a_table_again_on_a_desktop(visit):
    page = visit(CHAT, **PHONE)
    table = page.get_by_role("region", name="Results").get_by_role("table")
    cell = table.locator("tbody tr:visible").first.get_by_role("cell").nth(2)
    label = "(cell) => getComputedStyle(cell, '::before').content"
    assert cell.evaluate(label).startswith('"Throughput, tok/s"')
    assert table.get_by_role("columnheader").count() == table.locator("tbody tr").first.locator("td").count()
    table.get_by_role("button", name="Throughput tok/s").click()
    expect(table.locator("[aria-sort=ascending]")).to_contain_text("Throughput")
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(table).to_have_css("display", "table")
    assert cell.evaluate(label) == "none"
    assert page.evaluate("document.documentElement.scrollWidth") == 1280


def test_a_scripts_table_stacks_and_its_first_rows_follow_its_order(visit):
    page = visit("data/index.html", **PHONE)
    page.evaluate("""() => {
      const headings = [..."abcdefgh"].map((text) => ({ text, number: true }));
      const rows = [1, 2, 3].map((row) => headings.map(() => `${row},000,000`));
      const box = { class: "scroll", role: "region", "aria-label": "Made" };
      document.querySelector("h1").after(EB.element("div", box, EB.table(headings, rows, { first: 2 })));
    }""")
    made, firsts = page.get_by_role("region", name="Made"), rows_of(page, "Made").locator("td:first-child")
    expect(made.locator("table")).to_have_css("display", "block")
    made.get_by_role("button", name="b", exact=True).dblclick()
    expect(firsts).to_have_text(["3,000,000", "2,000,000"])
    made.locator("td:nth-child(2)").first.evaluate("(cell) => { cell.textContent = '2,000'; EB.refreshTables(); }")
    expect(firsts).to_have_text(["2,000,000", "1,000,000"])
    made.get_by_role("button", name="Show all 3").press("Enter")
    expect(rows_of(page, "Made").last).to_be_focused()
    assert page.url.endswith("?sort-made=-b&all-made=1")
    page.go_back()
    expect(firsts).to_have_count(2)


def test_the_level_and_the_order_survive_a_link_and_go_back_step_by_step(visit):
    page = visit(CHAT)
    rows = rows_of(page, "Results")
    views = [rows.all_inner_texts()]
    page.get_by_role("button", name="32 users").click()
    views.append(rows.all_inner_texts())
    page.get_by_role("region", name="Results").get_by_role("button", name="Throughput tok/s").click()
    views.append(rows.all_inner_texts())
    assert views[0] != views[1] != views[2]
    assert page.url.endswith("?level=32+users&sort-results=throughput-tok-s")
    rows.locator("a.engine").first.click()
    page.wait_for_url("**/recipes/**")
    for view in reversed(views):
        page.go_back()
        expect(rows).to_have_text(view, use_inner_text=True)


def test_a_filter_ignores_case_and_punctuation_and_is_one_step_back(visit):
    page = visit(RECIPES)
    field, rows = page.locator("input.filter"), rows_of(page, "Recipes")
    everything = rows.count()
    field.press_sequentially("LLAMA_3.1/8b qwen")
    expect(page.get_by_text("Nothing matches “LLAMA_3.1/8b qwen”")).to_be_visible()
    field.fill("LLAMA_3.1/8b h100-SGLang")
    expect(rows).to_have_text([re.compile("llama-3.1-8b/h100/sglang")])
    page.reload()
    expect(field).to_have_value("LLAMA_3.1/8b h100-SGLang")
    expect(rows).to_have_count(1)
    page.go_back()
    expect(field).to_have_value("")
    expect(rows).to_have_count(everything)


def test_what_is_wrong_in_an_address_is_named_and_left_there(visit):
    query = "?level=7+users&sort-results=%3Cb%3Ecolour&levle=1&ref=a&ref=b"
    page = visit(CHAT, query)
    note = page.locator("#address-note")
    for words in ("asks for “7 users”", "It shows “128 users”", "no column “<b>colour”", "“levle”,", "repeats “ref”"):
        expect(note).to_contain_text(words)
    assert page.url.endswith(query)
    page.get_by_role("button", name="32 users").click()
    expect(note).not_to_contain_text("7 users")


def test_a_script_made_table_takes_its_order_from_the_address(visit):
    page = visit("explore.html", "?sort-the-points-shown=-load&sort-other=load")
    expect(page.locator("[aria-sort=descending]")).to_have_text("Load")
    expect(page.locator("#address-note")).to_have_text("The address has “sort-other”, which this page does not use.")


def test_a_term_is_explained_by_tap_and_by_keyboard(visit, built):
    page = visit("data/index.html", top=built.folder.as_uri() + "/", has_touch=True, **PHONE)
    term, box = page.get_by_role("button", name="point", exact=True), page.locator(".definition")
    term.tap()
    expect(box).to_contain_text("One workload at one level")
    expect(box).to_be_in_viewport(ratio=1)
    page.locator("h1").tap()
    expect(box).to_have_count(0)
    term.press("Enter")
    expect(box).to_be_visible()
    page.keyboard.press("Escape")
    expect(box).to_have_count(0)
    term.press("Space")
    expect(box).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_url("**/manual/glossary.html#point")


def test_every_term_has_a_definition_whose_link_leads_to_a_heading(built):
    script = (built.folder / "assets/terms.js").read_text()
    terms = json.loads(script[script.index("{") : script.rindex("}") + 1])
    assert all(metric.help in terms[name]["meaning"] for name, metric in METRICS.items())
    assert all(flag.meaning in terms[code]["meaning"] for code, flag in FLAGS.items())
    for link in {term["link"] for term in terms.values()}:
        name, anchor = link.split("#")
        assert f'id="{anchor}"' in (built.folder / "manual" / name).read_text(), link
    scripts = "".join(path.read_text() for path in built.folder.glob("assets/*.js"))
    assert set(re.findall(r'EB\.term\("([^"]+)"', scripts)) <= terms.keys()


def test_the_skip_link_leads_to_the_content(visit):
    page = visit("manual/method.html", **PHONE)
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.locator(".md-content :focus")).to_have_count(1)


def test_a_phones_menu_works_by_keyboard(visit):
    page = visit("manual/method.html", **PHONE)
    button = page.get_by_role("button", name="Menu")
    button.press("Enter")
    expect(page.locator(".md-sidebar--primary :focus")).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(button).to_be_focused()
    expect(button).to_have_attribute("aria-expanded", "false")
    button.press("Space")
    assert tab_stops(page, most=80)[1] == []


@pytest.mark.parametrize("key", ["Tab", "Shift+Tab"])
def test_the_focus_shows_on_a_desktop_too(visit, key):
    stops, unseen = tab_stops(visit("manual/method.html", reduced_motion="reduce"), key, most=150)
    assert stops > 30
    assert unseen == []


@pytest.mark.real
def test_the_ratios_against_the_fastest_sort_as_numbers(visit):
    page = visit("compare/model-1--h100--chat*", "?level=32+users")
    page.get_by_role("button", name=re.compile("^Against the fastest")).click()
    cells = page.locator("td[data-sort]:visible").all_inner_texts()
    ratios = [float(found[1]) if (found := re.search(r"(\d\.\d\d)×", cell)) else 1 for cell in cells]
    assert len(set(ratios)) > 2
    assert ratios == sorted(ratios)


@pytest.mark.real
def test_a_guides_copy_button_takes_the_command_without_its_output(visit):
    page = visit("manual/endpoints.html", permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy to clipboard").first.click()
    expect(page.get_by_text("Copied to clipboard")).to_be_visible()
    lines = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert [line.split()[0] for line in lines] == ["enginebench", "--engine"]
