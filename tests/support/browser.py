"""Helpers for tests that drive Chromium."""

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


def wait_for_charts(page):
    for plot in page.locator(".plot").all():
        expect(plot.locator(".mark-symbol path, .mark-rect path").first).to_be_attached()
