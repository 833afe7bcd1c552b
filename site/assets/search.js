// The Search page. The index is loaded for the first query, and the query is in the address.
"use strict";

(() => {
  const INDEX = "data/search-entries.js";
  const FIRST = 5; // The entries of each kind that are shown until one asks for all.
  const MAX_LETTERS = 200;
  const EXCERPT_LETTERS = 200;
  const LINKING_WORDS = ["vs", "versus", "or", "and", "on", "for", "with", "the", "a"]; // "vllm vs sglang on h100".
  const root = document.getElementById("finder");
  const input = root.querySelector("input");
  const status = root.querySelector('[role="status"]');
  const list = root.querySelector(".found");
  const element = EB.element;
  let entries = null;
  let updates = 0;

  // "Llama-3.1-8B", "llama 3.1 8b" and "llama_3_1_8b" all become " llama 3 1 8b ".
  const spaced = (text) => ` ${text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim()} `;

  function prepared([kind, title, href, text, names]) {
    const named = spaced(`${title} ${names}`);
    return { kind, title, href, text, inTitle: spaced(title), named, glued: named.replaceAll(" ", ""), body: spaced(text) };
  }

  // 0 if the entry lacks the term. Names also match inside a word: "l40s" finds 2xl40s, and "rtx4090" finds RTX 4090.
  function termScore(entry, term) {
    const start = term.trimEnd();
    const glued = term.replaceAll(" ", "");
    if (entry.named.includes(term)) return 10;
    if (entry.named.includes(start)) return 7;
    if (glued.length > 3 && entry.glued.includes(glued)) return 6;
    if (entry.body.includes(term)) return Math.min(entry.body.split(start).length, 5);
    return entry.body.includes(start) ? 1 : 0;
  }

  function score(entry, terms, phrase) {
    const scores = terms.map((term) => termScore(entry, term));
    if (scores.includes(0)) return 0;
    const sum = scores.reduce((a, b) => a + b);
    if (entry.inTitle.endsWith(phrase)) return sum + 8;
    if (entry.named.includes(phrase)) return sum + 5;
    return entry.body.includes(phrase) ? sum + 3 : sum;
  }

  // The text around the first place where the query stands, with its words marked.
  function excerpt(text, terms) {
    const words = terms.map((term) => term.trim().replaceAll(" ", "[^\\p{L}\\p{N}]+"));
    const pattern = new RegExp(`(?<![\\p{L}\\p{N}])(${words.join("|")})`, "iu");
    const first = text.search(pattern);
    const start = text.length > EXCERPT_LETTERS && first > 60 ? text.indexOf(" ", first - 60) + 1 : 0;
    const end = start + EXCERPT_LETTERS;
    const parts = text.slice(start, end).split(pattern).map((part, index) => (index % 2 ? element("mark", {}, part) : part));
    return [start > 0 && "… ", ...parts, end < text.length && " …"];
  }

  function section(kind, found, terms, whole) {
    const items = (whole ? found : found.slice(0, FIRST)).map(({ title, href, text }) =>
      element("li", {}, element("a", { href }, title), element("small", {}, ...excerpt(text, terms))));
    const more = element("button", { type: "button", class: "button more" }, `Show all ${found.length}`);
    more.addEventListener("click", async () => {
      EB.address.write({ all: [...expanded(), kind].join(",") });
      await update();
      list.querySelector(`[data-kind="${kind}"]`).querySelectorAll("a")[FIRST].focus();
    });
    const heading = element("h2", {}, kind);
    return element("section", { "data-kind": kind }, heading, element("ul", {}, ...items), items.length < found.length && more);
  }

  const expanded = () => EB.address.read().all?.split(",") ?? [];

  function show(message, sections = []) {
    status.textContent = message;
    list.replaceChildren(...sections);
  }

  async function search(query, turn) {
    const words = query.split(/\s+/).map(spaced).filter((word) => word.trim());
    const telling = words.filter((word) => !LINKING_WORDS.includes(word.trim()));
    const terms = telling.length ? telling : words;
    if (query.length > MAX_LETTERS) return show(`A search has at most ${MAX_LETTERS} characters.`);
    if (!terms.length) return show("Type letters or digits to search the comparisons, the recipes and the manual.");
    entries ??= (await EB.load(INDEX)).map(prepared);
    if (turn !== updates) return;
    const unknown = expanded().find((kind) => !entries.some((entry) => entry.kind === kind));
    EB.address.complain("all", unknown !== undefined && `The address asks for all “${unknown}”, which is no kind of result.`);
    const phrase = spaced(query);
    const scored = entries.map((entry) => ({ ...entry, score: score(entry, terms, phrase) }));
    const found = scored.filter((entry) => entry.score).sort((a, b) => b.score - a.score);
    if (!found.length) return show(`Nothing has ${terms.length > 1 ? "all the words of " : ""}“${query}”. Try fewer or other words.`);
    const kinds = [...EB.groupBy(found, (entry) => entry.kind)];
    const sections = kinds.map(([kind, own]) => section(kind, own, terms, expanded().includes(kind)));
    show(`${found.length.toLocaleString("en-US")} found.`, sections);
  }

  const update = () => search(input.value, ++updates).catch((error) => show(error.message));

  input.form.addEventListener("submit", (event) => {
    event.preventDefault();
    list.querySelector("a")?.focus();
  });
  input.addEventListener("input", () => {
    EB.address.write({ q: input.value || null, all: null }, "q");
    update();
  });
  EB.address.claim("q", "all");
  EB.address.watch(({ q }) => {
    input.value = q ?? "";
    update();
  });
  input.focus({ preventScroll: true });
})();
