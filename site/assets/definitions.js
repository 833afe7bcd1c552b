// Terms that explain themselves where they stand.
"use strict";

// A word that explains itself when it is pressed, like `ui.term` of the templates. The names are those of terms.j2.
EB.term = (name, text = name) => EB.element("button", { type: "button", class: "term", "data-term": name }, text);

// One box serves all the terms of a page, and the definitions load when the first is asked for.
(() => {
  const MARGIN = 8;
  const box = EB.element("span", { class: "definition", popover: "manual", role: "note" });
  let opener = null;

  async function definition(term) {
    if (term.dataset.meaning) return [term.dataset.meaning];
    const found = (await EB.load(`${EB.top}assets/terms.js`))[term.dataset.term];
    if (!found) return [`“${term.dataset.term}” has no definition.`];
    const link = EB.element("a", { href: `${EB.top}manual/${found.link}` }, "More in the manual");
    return [EB.element("b", {}, found.title), " ", found.meaning, " ", link];
  }

  // Below the term, or above it where there is no room.
  function place() {
    if (!opener) return;
    const term = opener.getBoundingClientRect();
    const furthestLeft = document.documentElement.clientWidth - box.offsetWidth - MARGIN;
    const fitsBelow = term.bottom + box.offsetHeight + 2 * MARGIN < window.innerHeight;
    box.style.left = `${Math.max(MARGIN, Math.min(term.left, furthestLeft))}px`;
    box.style.top = `${fitsBelow ? term.bottom + MARGIN : term.top - box.offsetHeight - MARGIN}px`;
  }

  function close() {
    const last = opener;
    opener = null;
    last?.setAttribute("aria-expanded", "false");
    box.remove();
  }

  async function open(term) {
    opener = term;
    const content = await definition(term).catch((error) => [error.message]);
    if (opener !== term) return;
    term.setAttribute("aria-expanded", "true");
    box.replaceChildren(...content);
    term.after(box); // So Tab and a screen reader reach it next.
    box.showPopover();
    place();
  }

  document.addEventListener("click", (event) => {
    if (box.contains(event.target)) return;
    const term = event.target.closest("button.term");
    const wasOpen = term === opener;
    close();
    if (!term) return;
    event.preventDefault(); // A link or a summary around the term is not meant.
    if (!wasOpen) open(term);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !opener) return;
    opener.focus();
    close();
  });
  document.addEventListener("focusin", ({ target }) => {
    if (opener && target !== opener && !box.contains(target)) close();
  });
  window.addEventListener("scroll", place, { passive: true });
  window.addEventListener("resize", place);
})();
