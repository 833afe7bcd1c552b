"""A reader's own prices on the site's pages, in real Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from enginebench.compare.cost import with_given
from enginebench.compare.metrics import METRICS
from enginebench.errors import BadInput
from tests.support.browser import wait_for_charts
from tests.support.pages import invoke

pytestmark = pytest.mark.real

CHAT, CPU = "compare/model-1--h100--chat*", "compare/tiny*"
H100 = "$ an hour for one h100"
COST = METRICS["usd_per_mtok_out"]
DECIMALS = {"2": 2, "2.10": 2.1, " $1.40 ": 1.4, "2,10": 2.1, ".5": 0.5, "3.593": 3.593, "0,125": 0.125, "1e-3": 0.001}
LARGE = {"1,234.5": 1234.5, "1.234,5": 1234.5, "1 234": 1234, "+20": 20, "999999.9": 999999.9}
OUT_OF_RANGE = ("0", "-1", "1e999", "1e-999", "1000000", "1.234.567")
MALFORMED = ("1,234", "2.1.0", "2,1,0", "two", "2 dollars", "$", "$$2", "nan", "Infinity", "0x10", "1_0", "2e", ".")
PRICES = DECIMALS | LARGE | dict.fromkeys(OUT_OF_RANGE + MALFORMED)
DRAWN = "(figure) => figure.embedded?.spec.data.values.map((row) => [row.x, row.y, row.yLow, row.yHigh])"


def on_the_command_line(text):
    try:
        return with_given({}, [f"h100={text}"])["h100"]
    except BadInput:
        return None


def table_rows(capsys, built, model, hardware, *prices):
    options = [word for price in prices for word in ("--price", price)]
    rows = json.loads(invoke(capsys, "table", "--format", "json", "--root", built.root.path, *options)[1])
    here = (row for row in rows if (row["base_model"], row["hardware"], row["workload"]) == (model, hardware, "chat"))
    by_release = sorted(here, key=lambda row: row["engine_version"])
    return list({(row["engine"], row["concurrency"]): row for row in by_release}.values())  # The newest of each.


def cost_cell(row):
    value, low, high = (COST.format(row[f"{COST.name}{end}"]) for end in ("", "_low", "_high"))
    return f"{value}{low}–{high}"


def costs(page):
    return page.locator("td[data-cost]")


def open_next(page, built, pattern, query=""):
    """Another page in the same browser."""
    page.goto(page.evaluate("EB.top") + built.page(pattern) + query)


def test_the_page_and_the_command_line_read_the_same_prices(visit):
    assert {text: on_the_command_line(text) for text in PRICES} == PRICES
    parsed = visit(CPU).evaluate("(texts) => texts.map(EB.prices.parse)", list(PRICES))
    assert {text: found.get("price") for text, found in zip(PRICES, parsed, strict=True)} == PRICES
    assert all("price" in found or text in found["error"] for text, found in zip(PRICES, parsed, strict=True))


def test_a_comparisons_costs_are_those_of_the_table_command(visit, built, capsys):
    page = visit(CHAT, "?level=all")
    listed = costs(page).all_text_contents()
    assert sorted(listed) == sorted(map(cost_cell, table_rows(capsys, built, "model-1", "h100")))
    expect(page.locator(".own-prices")).to_contain_text("h100 $2.60 (listed)")

    page.get_by_label(H100).press_sequentially("1,37")
    rows = table_rows(capsys, built, "model-1", "h100", "h100=1,37")
    assert len(rows) == 20
    assert sorted(costs(page).all_text_contents()) == sorted(map(cost_cell, rows))
    expect(page.locator(".own-prices")).to_contain_text("h100 $1.37 (yours)")
    expected = sorted([row[f"{COST.name}{end}"] for end in ("", "_low", "_high")] for row in rows)
    chart = page.locator("figure", has_text="Cost against interactivity")
    is_drawn = f"([figure, least]) => ({DRAWN})(figure)?.some(([, y]) => Math.abs(y / least - 1) < 1e-3)"
    page.wait_for_function(is_drawn, arg=[chart.element_handle(), expected[0][0]])
    assert sorted(row[1:] for row in chart.evaluate(DRAWN)) == [pytest.approx(row, rel=1e-3) for row in expected]

    page.go_back()
    expect(costs(page)).to_have_text(listed)
    expect(page.get_by_label(H100)).to_have_value("")


def test_hardware_without_a_listed_price_gets_a_field_and_then_costs_in_order(visit, built, capsys):
    page = visit(CPU, "?sort-results=-cost-per-mtok")
    chart = page.locator("figure", has_text="Cost against interactivity")
    expect(costs(page)).to_have_text(["–", "–"])
    expect(chart).to_be_hidden()
    expect(page.locator(".own-prices")).to_contain_text("No cost is shown for cpu: enter a price.")
    page.get_by_label("$ an hour for the machine").fill("0.13")
    rows = sorted(table_rows(capsys, built, "tiny", "cpu", "cpu=0.13"), key=lambda row: -row[COST.name])
    expect(costs(page)).to_have_text([cost_cell(row) for row in rows])
    expect(chart.locator(".mark-symbol path")).to_have_count(2)


def test_a_wrong_price_gets_a_message_and_no_cost(visit):
    page = visit("compare/widths*", "?price-h100=0&price-h1oo=2&level=all")
    field, box = page.get_by_label(H100), page.locator(".own-prices")
    expect(box).to_contain_text("The address has a price for “h1oo”, but no device here has that name.")
    for text in ("0", "-2", "1e999", "2.1.0"):
        if text != "0":
            field.fill(text)
        expect(field).to_have_value(text)
        expect(field).to_have_accessible_description(re.compile(re.escape(f"“{text}”")))
        assert set(costs(page).all_text_contents()) == {"–"}
    expect(page.locator("figure", has_text="Cost against")).to_be_hidden()
    expect(page.get_by_text("Quality against throughput")).to_be_visible()

    field.fill("3.6")
    chart = page.locator("figure", has_text="Quality against cost")
    # At 10, 20 and 25 requests a second, of 100 tokens each.
    is_drawn = f"(figure) => String(({DRAWN})(figure)?.map(([x]) => x.toFixed(3))) === '1.000,0.500,0.400'"
    page.wait_for_function(is_drawn, arg=chart.element_handle())


@pytest.mark.parametrize("from_disk", [False, True])
def test_a_price_goes_with_the_reader_and_a_link_does_not_replace_it(visit, built, from_disk):
    page = visit("compare/shared*", site=built if from_disk else None)
    page.get_by_label(H100).fill("2")
    open_next(page, built, "explore.html", "?y=usd_per_mtok_out")
    box = page.locator(".own-prices")
    expect(box).to_contain_text("h100 $2.00 (yours), h200 $3.593 (listed)")
    page.wait_for_url("**price-h100=2")

    open_next(page, built, "compare/shared*", "?price-h100=9")
    expect(box).to_contain_text("h100 $9.00 (from the address)")
    page.get_by_role("button", name="Use the listed price").click()
    expect(box).to_contain_text("h100 $2.60 (listed)")
    page.get_by_role("button", name="Use my saved $2.00").click()
    expect(box).to_contain_text("h100 $2.00 (yours)")

    page.get_by_role("button", name="Use the listed price").click()
    open_next(page, built, "compare/shared*")
    expect(box).to_contain_text("h100 $2.60 (listed)")


def test_a_price_applies_to_its_page_where_storage_is_refused(visit):
    page = visit("compare/shared*")
    refuse = "get() { throw new DOMException('refused', 'SecurityError'); }"
    page.route("**/prices.js", lambda route: route.fulfill(
        content_type="text/javascript; charset=utf-8",
        body=f"Object.defineProperty(window, 'localStorage', {{ {refuse} }});{route.fetch().text()}",
    ))  # fmt: skip
    page.reload()
    page.get_by_label(H100).fill("2")
    expect(page.locator(".own-prices")).to_contain_text("h100 $2.00 (yours). This browser does not let the site save")
    expect(costs(page).first).to_contain_text("$0.788")  # At 705 tokens a second.


def test_every_page_with_a_cost_takes_the_readers_prices(built):
    pages = [path.read_text() for path in built.folder.rglob("*.html")]
    with_costs = [text for text in pages if "data-cost=" in text or '"priced"' in text]
    assert len(with_costs) > 5
    assert all("assets/costs.js" in text for text in with_costs)


def test_a_charts_own_controls_are_in_the_address(visit):
    page = visit(CHAT, "?tpot-concurrency=p42")
    marks = page.locator(".plot").first.locator(".mark-symbol path")
    tpot = page.get_by_label("Percentile for TPOT")
    expect(tpot).to_have_accessible_description("The address asks for “p42”, which is not among the choices.")
    expect(page.locator("figure", has=tpot).locator(".plot")).to_contain_text("Nothing is drawn")
    tpot.select_option("p95")
    page.locator(".legend").get_by_role("button", name="vLLM").click()
    expect(marks).to_have_count(16)
    page.reload()
    expect(marks).to_have_count(16)
    expect(page.locator("figure", has=tpot).locator(".plot")).to_contain_text("TPOT p95")
    page.go_back()
    expect(marks).to_have_count(20)
    expect(page.locator("#address-note")).to_have_count(0)


def test_a_time_lines_point_is_in_the_address(visit):
    page = visit("recipes/llama-3.1-8b--h100--vllm.html")
    page.locator(".timeline select").select_option(index=1)
    page.reload()
    expect(page.locator(".timeline figcaption").last).to_have_text("Requests waiting")
    page.go_back()
    expect(page.locator(".timeline figcaption").last).to_have_text("Throughput (tok/s)")


def test_the_keyboard_passes_a_chart_by_its_visible_controls(visit):
    page = visit(CHAT, viewport={"width": 375, "height": 700})
    wait_for_charts(page)
    page.locator(".legend button").first.focus()
    stops = []
    while page.evaluate("Boolean(document.activeElement.closest('.charts'))"):
        expect(page.locator(":focus")).to_be_in_viewport()
        stops.append(page.evaluate("document.activeElement.localName"))
        page.keyboard.press("Tab")
    assert stops == ["button"] * 5 + ["select"] * 2
