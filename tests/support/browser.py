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


# Says whether the focus shows, or null once it is back at an earlier stop. The theme moves its sidebars a few frames
# after a scroll, so a stop gets some frames to come into sight.
_FOCUS_SHOWS = """async (seen) => {
  const focused = document.activeElement;
  if (focused === document.body) return { shows: true };
  if (seen.has(focused)) return null;
  seen.add(focused);
  // The theme's switch of colours is a radio button of no size, with a label that stands for it.
  const shown = focused.matches(".md-option") ? focused.form.querySelector("label:not([hidden])") : focused;
  const isOnTop = (box) => {
    const middle = (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2;
    return shown.contains(document.elementFromPoint(box.left + box.width / 2, middle));
  };
  for (let frame = 0; frame < 30; frame++) {
    const marked = getComputedStyle(shown).outlineStyle !== "none" && shown.checkVisibility({ opacityProperty: true });
    if (marked && [...shown.getClientRects()].some(isOnTop)) return { shows: true };
    await new Promise(requestAnimationFrame);
  }
  return { shows: false, html: focused.outerHTML.slice(0, 120) };
}"""


def tab_stops(page, key="Tab", most=50):
    """Presses the key once round the page, or `most` times. Returns the number of stops, and those that did not show.

    Open the page with `reduced_motion="reduce"`, so that nothing is still fading in.
    """
    seen, unseen = page.evaluate_handle("new Set()"), []
    for _ in range(most):
        page.keyboard.press(key)
        stop = seen.evaluate(_FOCUS_SHOWS)
        if stop is None:
            break
        if not stop["shows"]:
            unseen.append(stop["html"])
    return seen.evaluate("(seen) => seen.size"), unseen
