"""Helpers for tests that drive Chromium."""

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


def wait_for_charts(page):
    for plot in page.locator(".plot").all():
        expect(plot.locator(".mark-symbol path, .mark-rect path").first).to_be_attached()


def scrollers(page):
    """What hides part of the page's content in a box that scrolls. A terminal's table in the manual may."""
    return page.evaluate("""() => [...document.querySelectorAll(".md-content *:not(code.columns, input, select)")]
      .filter((box) => {
        const { overflowX, overflowY } = getComputedStyle(box);
        const sideways = /auto|scroll/.test(overflowX) && box.scrollWidth > box.clientWidth + 1;
        return sideways || (/auto|scroll/.test(overflowY) && box.scrollHeight > box.clientHeight + 1);
      })
      .map((box) => box.outerHTML.slice(0, 120))""")


# Notes each Tab stop as the key comes up, by when the browser has scrolled to it.
_WATCH_TAB_STOPS = """() => {
  window.stops = { seen: new Set(), unseen: [], done: false };
  document.addEventListener("keyup", (event) => {
    const focused = document.activeElement;
    if (event.key !== "Tab" || stops.done) return;
    stops.done = focused === document.body || stops.seen.has(focused);
    if (stops.done) return;
    stops.seen.add(focused);
    // The theme's switch of colours is a radio button of no size, with a label that stands for it.
    const shown = focused.matches(".md-option") ? focused.form.querySelector("label:not([hidden])") : focused;
    const onTop = [...shown.getClientRects()].some((box) => {
      const middle = (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2;
      return shown.contains(document.elementFromPoint(box.left + box.width / 2, middle));
    });
    const marked = getComputedStyle(shown).outlineStyle !== "none";
    if (!(onTop && marked && shown.checkVisibility({ opacityProperty: true }))) {
      stops.unseen.push(focused.outerHTML.slice(0, 120));
    }
  }, true);
}"""


def tab_stops(page, key="Tab", most=60):
    """Presses the key until the page ends, or `most` times. Returns the number of stops, and those that did not show.

    Open the page with `reduced_motion="reduce"`, so that nothing is still fading in.
    """
    page.evaluate(_WATCH_TAB_STOPS)
    for pressed in range(1, most + 1):
        page.keyboard.press(key)
        if pressed % 10 == 0 and page.evaluate("stops.done"):
            break
    return page.evaluate("[stops.seen.size, stops.unseen]")
