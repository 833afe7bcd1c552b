// Tables. Each fits its width, sorts, and keeps its order, its filter and "Show all" in the address.
"use strict";

(() => {
  const MOST_SQUEEZE = 1.3; // A table that wants more than this much of its room reads better as cards.
  const LETTERS_IN_A_FIELD = 16; // Of a card. A longer text takes two fields, or the whole line.
  const [PHONE_PX, DESKTOP_PX] = [480, 900];
  const views = new Map();
  let awaitsTable = false;

  const slug = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "";
  const searchable = (text) => text.toLowerCase().replace(/[-_/. \u00a0]/g, "");
  const headingsOf = (table) => [...(table.tHead?.rows[0]?.cells ?? [])];
  const rowsOf = (table) => [...table.tBodies].flatMap((body) => [...body.rows]);

  // "Throughput<small>tok/s</small>" gives "Throughput" and "tok/s".
  function wordsOf(heading) {
    const unit = heading.querySelector("small")?.textContent ?? "";
    const copy = heading.cloneNode(true);
    copy.querySelector("small")?.remove();
    return [copy.textContent.trim(), unit.trim()];
  }

  function sizeInCard(cell, label = "") {
    if (cell.querySelector(".bar")) return "single"; // Bars can be compared only in fields of one width.
    if (cell.matches(".wide") || cell.querySelector("div, ul, pre")) return "line";
    const notes = [...cell.querySelectorAll("small")].map((note) => note.textContent.length);
    const text = cell.textContent.trim().length - notes.reduce((sum, length) => sum + length, 0);
    const longest = Math.max(text, ...notes.map((length) => length * 0.8));
    if (!longest && !cell.querySelector("svg, img, input, i")) return "empty";
    if (longest > 1.9 * LETTERS_IN_A_FIELD) return "line";
    return Math.max(longest, label.length * 0.55) > LETTERS_IN_A_FIELD ? "double" : "single";
  }

  // Some browsers forget that a table is one once it is laid out as cards, so its parts state their roles.
  function labelCells(table, labels) {
    table.setAttribute("role", "table");
    for (const row of table.rows) row.setAttribute("role", "row");
    for (const heading of headingsOf(table)) heading.setAttribute("role", "columnheader");
    for (const row of rowsOf(table)) {
      let column = 0;
      for (const cell of row.cells) {
        cell.setAttribute("role", cell.tagName === "TH" ? "rowheader" : "cell");
        const isTitle = column === 0 && /\p{L}/u.test(cell.textContent); // A bare number or date needs its label.
        if (!isTitle && cell.colSpan === 1 && labels[column]) cell.dataset.label ??= labels[column];
        cell.dataset.size ??= sizeInCard(cell, cell.dataset.label);
        column += cell.colSpan;
      }
    }
  }

  // The manual's tables always wrap, so on a phone they can fit and yet leave two words to a line.
  function isCrampedProse(table, room) {
    if (!table.matches(".prose") || room > PHONE_PX) return false;
    return [...table.querySelectorAll("td")].some((cell) => cell.textContent.length > cell.offsetWidth / 2);
  }

  // The table stays as it is, or wraps its text, or becomes a card for each row: the first of these that fits.
  function fit(view) {
    const { table } = view;
    const room = table.parentElement.clientWidth;
    if (!room || (room === view.room && table.matches(".stacked"))) return;
    view.room = room;
    table.classList.remove("squeezed", "stacked");
    const wanted = table.offsetWidth;
    if (wanted <= room + 1 && !isCrampedProse(table, room)) return;
    if (!table.matches(".prose") && (wanted <= room * MOST_SQUEEZE || room > DESKTOP_PX)) {
      table.classList.add("squeezed");
      if (table.offsetWidth <= room + 1) return;
      table.classList.remove("squeezed");
    }
    if (!table.hasAttribute("role")) labelCells(table, view.labels);
    table.classList.add("stacked");
  }

  function sortKey(cell) {
    if (cell?.dataset.sort !== undefined) return cell.dataset.sort ? Number(cell.dataset.sort) : null;
    const text = cell?.textContent.trim() ?? "";
    if (text === "–" || text === "") return null;
    if (!cell.classList.contains("num")) return text;
    const number = parseFloat(cell.firstChild.textContent.replace(/[$,]/g, ""));
    return Number.isNaN(number) ? null : number;
  }

  // What is unknown comes last, in either direction.
  function sorted(rows, column, descending) {
    const keyed = rows.map((row) => [sortKey(row.cells[column]), row]);
    keyed.sort(([a], [b]) => {
      if (a === null || b === null) return (a === null) - (b === null);
      const numbers = typeof a === "number" && typeof b === "number";
      const difference = numbers ? a - b : String(a).localeCompare(b, "en", { numeric: true });
      return descending ? -difference : difference;
    });
    return keyed.map(([, row]) => row);
  }

  // `wanted` is a column's name, with a minus before it for the descending order.
  function showOrder(view, wanted = "") {
    const { table, columns, original } = view;
    const descending = wanted.startsWith("-");
    const name = wanted.replace(/^-/, "");
    const column = name ? columns.indexOf(name) : -1;
    const unknown = `The table “${view.title}” has no column “${name}” to sort by, so it is in its usual order.`;
    EB.address.complain(view.names.sort, wanted && column < 0 && `${unknown} It has ${columns.join(", ")}.`);
    headingsOf(table).forEach((heading, index) => {
      if (index === column) heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
      else heading.removeAttribute("aria-sort");
    });
    table.classList.toggle("sorted", column >= 0);
    const rows = column < 0 ? original : sorted(original, column, descending);
    const present = rowsOf(table);
    if (rows.some((row, index) => row !== present[index])) table.tBodies[0].append(...rows);
  }

  // A row matches if each word is in its text, or in its `data-search`.
  function showMatches(view, wanted = "") {
    const { filter, count, original } = view;
    if (filter.value !== wanted) filter.value = wanted;
    const words = wanted.split(/\s+/).map(searchable).filter(Boolean);
    for (const row of original) {
      const parts = words.length ? [row.dataset.search ?? "", ...[...row.cells].map((cell) => cell.textContent)] : [];
      const text = searchable(parts.join("\n"));
      row.classList.toggle("unmatched", !words.every((word) => text.includes(word)));
    }
    const matches = original.filter((row) => !row.matches(".unmatched")).length;
    view.table.classList.toggle("no-match", !matches);
    if (!words.length) count.textContent = "";
    else if (matches) count.textContent = `${matches} of ${original.length} match.`;
    else count.textContent = `Nothing matches “${wanted.trim()}”. Clear the filter to see all ${original.length}.`;
  }

  function showFirstRows(view, all) {
    const { table, more } = view;
    const name = view.names.all;
    const unknown = `The address has “${name}=${all}”, but only “${name}=1” shows all rows.`;
    EB.address.complain(name, all !== undefined && all !== "1" && unknown);
    const rows = rowsOf(table).filter((row) => !row.matches("[hidden], .unmatched"));
    const first = Number(table.dataset.first);
    const linked = document.getElementById(location.hash.slice(1));
    const whole = all === "1" || rows.slice(first).some((row) => row.contains(linked));
    rows.forEach((row, index) => row.classList.toggle("later", !whole && index >= first));
    more.textContent = `Show all ${rows.length}`;
    more.hidden = whole || rows.length <= first;
  }

  function show(view) {
    const query = EB.address.read();
    if (view.columns) showOrder(view, query[view.names.sort]);
    if (view.filter) showMatches(view, query[view.names.filter]);
    if (view.more) showFirstRows(view, query[view.names.all]);
    fit(view);
  }

  function change(view, part, value, typing = null) {
    EB.address.write({ [view.names[part]]: value }, typing);
    show(view);
  }

  // A heading's text will sort, so what explains it, a term or a title, becomes a question mark beside it.
  function takeExplanations(heading) {
    const marks = [];
    const mark = (text, attributes) => {
      const common = { type: "button", class: "term mark", "aria-label": `Explain ${text}` };
      marks.push(EB.element("button", { ...common, ...attributes }));
    };
    for (const term of heading.querySelectorAll("button.term")) {
      mark(term.textContent, { "data-term": term.dataset.term });
      term.replaceWith(...term.childNodes);
    }
    if (heading.title && !marks.length) mark(wordsOf(heading)[0], { "data-meaning": heading.title });
    heading.removeAttribute("title");
    return marks;
  }

  function addSorting(view) {
    view.columns = unique(view.labels.map(slug));
    headingsOf(view.table).forEach((heading, index) => {
      if (!view.labels[index]) return;
      const marks = takeExplanations(heading);
      const button = EB.element("button", { type: "button", class: "sort" }, ...heading.childNodes);
      heading.append(EB.element("span", { class: "heading" }, button, ...marks));
      const name = view.columns[index];
      const next = { null: name, ascending: `-${name}`, descending: null };
      button.addEventListener("click", () => change(view, "sort", next[heading.getAttribute("aria-sort")]));
    });
    EB.address.claim(view.names.sort);
  }

  function addFilter(view, filter) {
    view.filter = filter;
    view.count = EB.element("small", { role: "status" });
    filter.after(view.count);
    filter.addEventListener("input", () => change(view, "filter", filter.value || null, view.names.filter));
    EB.address.claim(view.names.filter);
  }

  function addShowAll(view) {
    view.more = EB.element("button", { type: "button", class: "button more" });
    view.more.addEventListener("click", () => {
      const next = rowsOf(view.table).find((row) => row.matches(".later:not([hidden], .unmatched)"));
      change(view, "all", "1");
      next.tabIndex = -1; // The button has gone, so the keyboard goes on from the first new row.
      next.focus({ preventScroll: true });
    });
    view.table.after(view.more);
    EB.address.claim(view.names.all);
  }

  // The second "name" becomes "name-2".
  function unique(names) {
    return names.map((name, index) => {
      const earlier = names.slice(0, index).filter((other) => other === name).length;
      return earlier ? `${name}-${earlier + 1}` : name;
    });
  }

  function forgetRemovedTables() {
    for (const [table, view] of views) {
      if (table.isConnected) continue;
      views.delete(table);
      sizes.unobserve(table);
      for (const name of Object.values(view.names)) EB.address.complain(name, null);
    }
  }

  // A table's names in the address come from the label around it: "Results" has `sort-results`.
  function adopt(table, filter = null) {
    if (views.has(table) || !table.isConnected) return;
    forgetRemovedTables();
    const title = table.closest("[aria-label]")?.getAttribute("aria-label") ?? "Table";
    const key = unique([...[...views.values()].map((other) => slug(other.title)), slug(title)]).at(-1);
    const names = { sort: `sort-${key}`, filter: `filter-${key}`, all: `all-${key}` };
    const labels = headingsOf(table).map((heading) => wordsOf(heading).filter(Boolean).join(", "));
    const view = { table, title, names, labels, original: rowsOf(table) };
    views.set(table, view);
    awaitsTable = false;
    if (table.matches(".sortable")) addSorting(view);
    if (filter) addFilter(view, filter);
    if (table.dataset.first) addShowAll(view);
    show(view);
    sizes.observe(table);
  }

  // An observer must not change a size itself, so the work waits for the next frame.
  const sizes = new ResizeObserver((entries) => requestAnimationFrame(() => {
    for (const { target } of entries) {
      if (!target.isConnected) continue;
      adopt(target);
      fit(views.get(target));
    }
  }));

  // Put the result in a `div.scroll` with an `aria-label`. With `first`, only so many rows come before "Show all".
  EB.table = (headings, rows, { first = null } = {}) => {
    const cell = (tag, content, index) => {
      return EB.element(tag, headings[index].number ? { class: "num" } : {}, ...[content].flat());
    };
    const line = (tag, contents) => EB.element("tr", {}, ...contents.map((each, index) => cell(tag, each, index)));
    const head = EB.element("thead", {}, line("th", headings.map((heading) => heading.text)));
    const body = EB.element("tbody", {}, ...rows.map((row) => line("td", row)));
    const table = EB.element("table", { class: "data sortable" }, head, body);
    if (first) table.dataset.first = first;
    queueMicrotask(() => adopt(table));
    sizes.observe(table); // For a table that is put into the page later.
    return table;
  };

  // Call this after hiding or showing rows, or changing their figures.
  EB.refreshTables = () => {
    forgetRemovedTables();
    views.forEach(show);
  };

  document.documentElement.classList.replace("no-js", "js");
  // A filter belongs to the next table. The manual's tables have no class.
  let filter = null;
  for (const element of document.querySelectorAll("input.filter, table.data, .md-typeset table:not([class])")) {
    if (element.matches("input")) {
      filter = element;
      continue;
    }
    if (!element.className) element.className = "data prose";
    adopt(element, filter);
    filter = null;
  }
  // A page with a form and no table yet makes one once its data has loaded. Only then are that table's names known.
  awaitsTable = !views.size && Boolean(document.querySelector("form.controls"));
  EB.address.claim((name) => awaitsTable && /^(sort|all)-/.test(name));
  EB.address.watch(EB.refreshTables);
})();

// Buttons that show the parts of one level, such as one load of a long comparison. The address has it as `level`.
function makeLevels(box) {
  const ALL = "all";
  const parts = [...document.querySelectorAll("[data-level]")];
  const levels = [...EB.distinct(parts.map((part) => part.dataset.level)), ALL];
  const usual = levels.includes(box.dataset.levels) ? box.dataset.levels : ALL;
  const title = (level) => (level === ALL ? (box.dataset.all ?? "All loads") : level);

  function show({ level: wanted = usual }) {
    const level = levels.includes(wanted) ? wanted : usual;
    const unknown = `The address asks for “${wanted}”, which this page does not have. It shows “${title(level)}”.`;
    EB.address.complain("level", level !== wanted && unknown);
    for (const button of box.children) button.setAttribute("aria-pressed", button.value === level);
    for (const part of parts) part.hidden = level !== ALL && part.dataset.level !== level;
    EB.refreshTables();
  }

  for (const level of levels) {
    const troubled = parts.filter((part) => part.dataset.level === level && part.matches(".invalid, .failed")).length;
    const warning = troubled ? ` (${troubled} not valid)` : null;
    const button = EB.element("button", { type: "button", value: level }, title(level), warning);
    button.addEventListener("click", () => {
      EB.address.write({ level });
      show({ level });
    });
    box.append(button);
  }
  EB.address.claim("level");
  EB.address.watch(show);
}

document.querySelectorAll("[data-levels]").forEach(makeLevels);
