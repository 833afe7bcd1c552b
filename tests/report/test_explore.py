"""The Explore page, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import wait_for_charts

pytestmark = pytest.mark.real


def test_explore_keeps_its_state_in_the_address(visit):
    page = visit("explore.html")
    expect(page.get_by_role("status")).to_contain_text("28 points")  # Seven recipes on two GPUs, at four levels.
    page.get_by_label("Engine", exact=False).and_(page.locator("select")).select_option("vllm")
    page.locator("[name=y]").select_option("usd_per_mtok_out")
    page.get_by_label("Earlier releases").check()
    page.wait_for_url("**earlier=1")
    again = visit("explore.html", "?" + page.url.partition("?")[2])
    expect(again.locator(".mark-symbol path")).to_have_count(2 * 3 * 4)
    expect(again.locator(".plot")).to_contain_text("Cost")


def test_explore_credits_a_submitted_point_and_draws_it_hollow(visit):
    page = visit("explore.html", "?model=*&source=community")
    expect(page.get_by_role("status")).to_contain_text("2 points. Hollow marks were measured by others")
    expect(page.get_by_role("cell", name="community, by Ada", exact=True)).to_have_count(2)


@pytest.mark.parametrize(("query", "drawn"), [("", True), ("?hardware=h100&engine=vllm", False)])
def test_explore_speaks_of_a_frontier_only_where_it_draws_one(visit, query, drawn):
    page = visit("explore.html", query)
    wait_for_charts(page)
    assert ("Pareto frontier" in page.locator("#explorer").inner_text()) == drawn
