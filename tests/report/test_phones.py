"""Every page on a phone and by keyboard, and the view that its address holds."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import wait_for_charts

pytestmark = pytest.mark.real

CHAT = "compare/model-1--h100--chat*"
PAGES = [
    *("index.html", "compare/index.html", "explore.html", "choose.html", "history.html", "fp4.html", "claims.html"),
    *("recipes/index.html", "data/index.html", "manual/comparing.html", "recipes/model-1--h100--vllm.html"),
    *(CHAT, "compare/img-src*", "compare/llama-3.1-8b--h100--open*", "compare/other*", "recipes/odd--name*"),
    *("public/some-lab--llama*", "public/some-lab*img-src*", "compare/shared*"),
]


@pytest.mark.parametrize("pattern", PAGES)
def test_a_page_fits_a_phone_draws_its_charts_and_loads_under_2_mb(visit, pattern):
    page = visit(pattern, viewport={"width": 375, "height": 700}, color_scheme="dark")
    wait_for_charts(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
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


def test_a_short_list_is_filtered_whole(visit):
    page = visit("index.html")
    rows = page.get_by_role("region", name="Public head-to-heads").locator("tbody tr:visible")
    expect(rows).to_have_count(8)
    expect(page.get_by_role("button", name="Show all 10")).to_be_visible()
    page.get_by_label("Filter by model, GPU, engine or author").fill("old-")
    expect(rows).to_have_count(6)


@pytest.mark.parametrize(
    ("pattern", "name", "width"),
    [
        (CHAT, "Results", 1280),
        ("index.html", "Who leads", 375),
        ("index.html", "Public", 375),
        ("fp4.html", "FP4 beside", 375),
    ],
)
def test_the_main_tables_need_no_scrolling_sideways(visit, pattern, name, width):
    table = visit(pattern, viewport={"width": width, "height": 800}).get_by_role("region", name=name)
    assert table.evaluate("table => table.scrollWidth - table.clientWidth") == 0
