// What every page has: sorting and filtering of tables, and helpers for the other scripts.
// Text from results only ever becomes text nodes.
"use strict";

const EB = (window.EB = {});

EB.element = (tag, attributes = {}, ...children) => {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter((child) => child !== null && child !== false));
  return element;
};

EB.embedded = (element) => JSON.parse(element.querySelector('script[type="application/json"]').textContent);

EB.groupBy = (items, key) => {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(item);
  }
  return groups;
};

EB.distinct = (values) => [...new Set(values)];

EB.format = (value, style) => {
  if (value == null) return "–";
  if (style === "share") return `${Math.round(value * 100)}%`;
  if (style === "score") return `${(value * 100).toFixed(1)}%`;
  const magnitude = value ? Math.floor(Math.log10(Math.abs(Number(value.toPrecision(3))))) : 2;
  const digits = Math.min(Math.max(2 - magnitude, 0), 6);
  const text = value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
  return style === "usd" ? `$${text}` : text;
};

// Data comes as scripts, which a page that was opened from disk may load too.
const received = new Map();
const loading = new Map();
EB.receive = (name, data) => received.set(name, data);
EB.load = (name) => {
  if (!loading.has(name)) {
    const script = EB.element("script", { src: name });
    loading.set(name, new Promise((resolve, reject) => {
      script.onload = () => resolve(received.get(name));
      script.onerror = () => {
        loading.delete(name);
        reject(new Error(`${name} could not be loaded. Try reloading the page.`));
      };
    }));
    document.head.append(script);
  }
  return loading.get(name);
};

// Keeps the wanted value if it is among the options, else takes the first.
EB.fill = (select, options, wanted) => {
  select.replaceChildren(...options.map(([value, text]) => new Option(text ?? value, value)));
  select.value = options.some(([value]) => value === wanted) ? wanted : (options[0]?.[0] ?? "");
  return select.value;
};

// The query of the address holds the whole view of a page, so a link shares it and Back restores it.
EB.address = (() => {
  let typedIn = null;

  const read = () => Object.fromEntries(new URLSearchParams(location.search));

  // Merges `changes` into the query; null removes a name. Each change is a step for Back, but what is typed in one
  // field, named by `typing`, is a single step.
  function write(changes, typing = null) {
    const entries = Object.entries({ ...read(), ...changes }).filter(([, value]) => value !== null);
    const query = new URLSearchParams(entries).toString();
    if (query === new URLSearchParams(location.search).toString()) return;
    const address = `${location.pathname}${query && "?"}${query}${location.hash}`;
    if (typing && typing === typedIn) history.replaceState(null, "", address);
    else history.pushState(null, "", address);
    typedIn = typing;
  }

  // Calls `show` with the query now, and after each Back or Forward.
  function watch(show) {
    window.addEventListener("popstate", () => {
      typedIn = null;
      show(read());
    });
    show(read());
  }

  return { read, write, watch };
})();

EB.table = (headings, rows) => {
  const cell = (tag, content, index) => EB.element(tag, headings[index].number ? { class: "num" } : {}, ...[content].flat());
  const head = EB.element("tr", {}, ...headings.map((heading, index) => cell("th", heading.text, index)));
  const body = rows.map((row) => EB.element("tr", {}, ...row.map((content, index) => cell("td", content, index))));
  const table = EB.element("table", { class: "data" }, EB.element("thead", {}, head), EB.element("tbody", {}, ...body));
  makeSortable(table);
  return table;
};

function sortKey(cell) {
  const text = cell.textContent.trim();
  if (text === "–" || text === "") return null;
  if (!cell.classList.contains("num")) return text;
  const number = parseFloat(cell.firstChild.textContent.replace(/[$,]/g, ""));
  return Number.isNaN(number) ? null : number;
}

function makeSortable(table) {
  const body = table.tBodies[0];
  const original = [...body.rows];
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const button = EB.element("button", { type: "button" }, ...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const order = { null: "ascending", ascending: "descending" }[heading.getAttribute("aria-sort")];
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      table.classList.toggle("sorted", Boolean(order));
      if (!order) return body.append(...original);
      heading.setAttribute("aria-sort", order);
      const keyed = original.map((row) => [sortKey(row.cells[column]), row]);
      keyed.sort(([a], [b]) => {
        if (a === null || b === null) return (a === null) - (b === null);
        const difference = typeof a === "number" ? a - b : a.localeCompare(b, "en", { numeric: true });
        return order === "ascending" ? difference : -difference;
      });
      body.append(...keyed.map(([, row]) => row));
    });
  });
}

function makeFilter(input) {
  const rows = [...input.parentElement.nextElementSibling.querySelectorAll("tbody tr")];
  const count = EB.element("small", { role: "status" });
  input.after(count);
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
    count.textContent = words.length ? `${rows.filter((row) => !row.hidden).length} of ${rows.length} match.` : "";
  });
}

// A long list opens with its first rows. Filtering or sorting takes in all of them.
function makeShort(table) {
  const rows = table.tBodies[0].rows;
  if (rows.length <= Number(table.dataset.first)) return;
  const button = EB.element("button", { type: "button", class: "button more" }, `Show all ${rows.length}`);
  const showAll = () => {
    for (const row of rows) row.classList.remove("later");
    button.remove();
  };
  for (const row of [...rows].slice(table.dataset.first)) row.classList.add("later");
  button.addEventListener("click", showAll);
  table.tHead.addEventListener("click", showAll);
  table.parentElement.previousElementSibling.querySelector("input.filter")?.addEventListener("input", showAll);
  table.parentElement.after(button);
}

// A long comparison opens at the load of its verdict.
function makeLevels(box) {
  const parts = [...document.querySelectorAll("[data-level]")];
  const buttons = [...EB.distinct(parts.map((part) => part.dataset.level)), ""].map((level) => {
    const troubled = parts.filter((part) => part.dataset.level === level && part.matches(".invalid, .failed")).length;
    const button = EB.element("button", { type: "button", value: level }, level || (box.dataset.all ?? "All loads"), troubled ? ` (${troubled} not valid)` : null);
    button.addEventListener("click", () => {
      for (const other of buttons) other.setAttribute("aria-pressed", other === button);
      for (const part of parts) part.hidden = Boolean(level) && part.dataset.level !== level;
    });
    return button;
  });
  box.append(...buttons);
  buttons.find((button) => button.value === box.dataset.levels)?.click();
}

function revealTarget() {
  const target = document.getElementById(location.hash.slice(1));
  const fold = target?.closest("details");
  if (fold) {
    fold.open = true;
    target.scrollIntoView();
  }
}

document.documentElement.classList.replace("no-js", "js");
document.querySelectorAll("table.sortable").forEach(makeSortable);
document.querySelectorAll("input.filter").forEach(makeFilter);
document.querySelectorAll("table[data-first]").forEach(makeShort);
document.querySelectorAll("[data-levels]").forEach(makeLevels);
for (const element of document.querySelectorAll("[data-age]")) {
  const days = Math.floor((Date.now() - new Date(element.dataset.age)) / 86400e3);
  if (days >= 0) element.textContent = `, ${new Intl.RelativeTimeFormat("en", { numeric: "auto" }).format(-days, "day")}`;
}
window.addEventListener("hashchange", revealTarget);
revealTarget();
