"""The first page."""

# ruff: noqa: F401, F811
import pytest
from playwright.sync_api import expect

from tests.report.test_build import Page, awkward, read, text_of
from tests.report.test_community import folder
from tests.report.test_methods import folder as methods
from tests.report.test_public import fresh

pytestmark = pytest.mark.real


def test_the_command_behind_a_number_is_two_clicks_from_home(visit):
    page = visit("index.html")
    page.locator(".leaders a").first.click()
    page.get_by_role("region", name="Results").locator("a.engine:visible").first.click()
    expect(page.locator("details:has(li:target) > pre").first).to_be_in_viewport()


def test_their_command_is_one_click_from_home(visit):
    page = visit("index.html")
    line = page.get_by_role("region", name="Public head-to-heads").get_by_role("row", name="llama-3.1-8b")
    line.get_by_role("link", name="commands").click()
    expect(page.get_by_text("vllm serve --theirs")).to_be_in_viewport()


def test_cpu_results_never_feed_who_leads(built):
    leaders = text_of(built, "index.html").rpartition("Who leads where")[2].partition("What changed")[0]
    assert "llama-3.1-8b" in leaders
    assert "tiny" not in leaders
    assert "A demonstration on a CPU" in text_of(built, "compare/tiny--cpu*")


def test_a_leader_that_misses_the_target_is_shown_but_not_counted(awkward):
    text = read(awkward / "index.html").text
    assert "vLLM 1.20× SGLang 1.20–1.20×, misses the target" in text
    assert "Leads confirmed" not in text


def test_only_a_reproduced_comparison_is_among_the_leaders_and_it_counts_once(folder):
    leaders, _, rest = Page(folder / "index.html").text.rpartition("Who leads where")[2].partition("From the community")
    assert "vLLM in 1 comparison." in leaders
    assert "community Submitted by Ada. Reproduced by bob." in leaders
    assert leaders.count("vLLM 1.20× SGLang") == 1
    assert "llama-3.1-8b" not in leaders
    assert "llama-3.1-8b on h100" in rest
    assert "community Submitted by Ada. Nobody has reproduced it yet." in rest


def test_the_newer_method_leads(methods):
    home = Page(methods / "index.html").text
    assert "SGLang 1.50× vLLM" in home
    assert "1.25×" not in home
    assert "3 valid points" in home
    assert "SGLang in 1 comparison." in home


def test_our_own_gpu_results_come_first_and_count_no_public_lead(built, fresh):
    home = text_of(built, "index.html")
    assert home.rindex("Who leads where") < home.rindex("What others measured")
    assert "Leads confirmed" not in Page(fresh / "index.html").text
    assert "qwen3-14b" not in Page(fresh / "index.html").text
