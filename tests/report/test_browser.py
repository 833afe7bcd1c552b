"""The built site in real Chromium, served under a sub-path."""

import re

import pytest
from playwright.sync_api import expect

from enginebench.compare.analysis import load_analysis
from enginebench.recipe.root import Root
from tests.support.browser import wait_for_charts
from tests.support.pages import HOSTILE, invoke
from tests.support.synthetic import fleet, save

pytestmark = pytest.mark.real

CHAT = "compare/model-1--h100--chat*"


@pytest.mark.parametrize("pattern", ["explore.html", CHAT])
def test_the_site_works_from_disk(visit, built, pattern):
    page = visit(pattern, top=built.folder.as_uri() + "/")
    wait_for_charts(page)
    page.locator(".mark-symbol path").last.click(force=True)
    expect(page.locator("h1")).to_contain_text("/")


def test_a_tooltip_shows_a_name_as_text(visit):
    page = visit("compare/img-src*")
    wait_for_charts(page)
    page.locator(".mark-symbol path").first.hover(force=True)
    expect(page.locator("#vg-tooltip-element")).to_contain_text(HOSTILE)


def test_a_comparison_marks_worse_answers_and_charts_quality_against_cost(visit):
    page = visit("compare/widths*", viewport={"width": 375, "height": 700})
    marked = page.get_by_role("region", name="Results").locator("tr", has_text="worse answers").locator("a.engine")
    assert set(marked.all_text_contents()) == {"vLLM 1.0 NVFP4"}
    line = page.get_by_role("region", name="Quality").locator("tbody tr").last
    assert "worse -6.0 points -7.5 to -4.5, against vLLM 1.0 BF16 94.0%" in " ".join(line.inner_text().split())
    chart = page.locator("figure", has_text="Quality against cost")
    expect(chart.locator(".mark-symbol path")).to_have_count(3)
    drawn = chart.evaluate("(figure) => figure.embedded.spec.data.values.map((row) => [row.x, row.y])")
    price = load_analysis(Root.find()).hourly["h100"]
    # Each is at the heaviest load that keeps the target: 10, 20 and 25 requests a second, of 100 tokens each.
    costs = [price / (request_s * 100 * 3600) * 1e6 for request_s in (10, 20, 25)]
    assert drawn == [pytest.approx(point, rel=0.001) for point in zip(costs, (0.9, 0.899, 0.84), strict=True)]
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_bar_whose_interval_is_cut_ends_in_an_arrow(visit):
    draw = """async (high) => {
      const element = document.createElement("div");
      element.innerHTML = '<p class="legend"></p><figure><figcaption><small></small></figcaption><div class="plot">';
      document.body.append(element);
      const charts = new EB.Charts(element, { ms: { label: "TTFT", better: "lower" } });
      charts.figures.set(element.querySelector("figure"), { kind: "bars", y: "ms", hint: "" });
      charts.show([{ label: "a", engine: "vllm", ms: 100, ms_low: 90, ms_high: high }]);
      await charts.drawn;
      return [element.querySelectorAll(".arrow_marks path").length, element.innerText.includes("arrow")];
    }"""
    page = visit(CHAT)
    assert [page.evaluate(draw, high) for high in (110, 500)] == [[0, False], [1, True]]


def test_a_recipes_page_draws_the_time_line_of_the_chosen_point(visit):
    page = visit("recipes/llama-3.1-8b--h100--vllm.html")
    figures = page.locator(".timeline figure")
    expect(figures.locator("figcaption")).to_have_text(["Requests in flight", "Throughput (tok/s)"])
    page.locator(".timeline select").select_option(index=1)
    expect(page.locator(".timeline option:checked")).to_contain_text("open, warm cache, 4 req/s")
    expect(figures.last.locator("figcaption")).to_have_text("Requests waiting")
    expect(figures.last.locator(".mark-symbol path")).to_have_count(2)
    expect(figures.last.locator(".mark-rect path")).to_have_count(1)


def test_a_report_needs_no_script_or_host_and_fits_a_phone_and_paper(browser, built, capsys, tmp_path):
    results, out = save(tmp_path / "results", fleet(3, 1, starts_each=2)), tmp_path / "report.html"
    options = ["--workload", "chat", "--rate", 100, "--results", results, "--root", built.root.path]
    assert invoke(capsys, "report", "--out", out, *options)[0] == 0
    with browser.new_context(java_script_enabled=False, viewport={"width": 340, "height": 700}) as context:
        page, asked = context.new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: asked.append(message.text))
        page.goto(out.as_uri())
        assert asked == [out.as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth") == 340
        assert [chart.bounding_box()["width"] > 280 for chart in page.locator("figure svg").all()] == [True] * 4
        assert page.locator("code").first.inner_text().startswith("enginebench choose --model model-1 --workload chat")
        assert 2 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 4
