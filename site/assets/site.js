// What all the other scripts build on: small helpers, data on demand, and the address.
// Text from results only ever becomes text nodes.
"use strict";

const EB = (window.EB = {});

// The address of the site's top folder, with its last slash.
EB.top = new URL("..", document.currentScript.src).href;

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
  // Prices belong to every page. The others are what mail and social sites add to a link, and say nothing of the view.
  const claims = [/^price-/, /^utm_/, "fbclid", "gclid", "ref"];
  const messages = new Map();
  const note = EB.element("div", { class: "note warn", id: "address-note", role: "alert" });
  let typedIn = null;
  let scriptsHaveRun = false;

  const read = () => Object.fromEntries(new URLSearchParams(location.search));

  // The address with `changes` merged into its query; null removes a name. Null if nothing would change.
  function changed(changes) {
    const entries = Object.entries({ ...read(), ...changes }).filter(([, value]) => value !== null);
    const query = new URLSearchParams(entries).toString();
    if (query === new URLSearchParams(location.search).toString()) return null;
    return `${location.pathname}${query && "?"}${query}${location.hash}`;
  }

  // Each change is a step for Back, but what is typed in one field, named by `typing`, is a single step.
  function write(changes, typing = null) {
    const address = changed(changes);
    if (!address) return;
    if (typing && typing === typedIn) history.replaceState(null, "", address);
    else history.pushState(null, "", address);
    typedIn = typing;
    checkNames();
  }

  // For a change that is no step for Back.
  function replace(changes) {
    history.replaceState(null, "", changed(changes));
    checkNames();
  }

  // Calls `show` with the query now, and after each Back or Forward.
  function watch(show) {
    window.addEventListener("popstate", () => {
      typedIn = null;
      show(read());
    });
    show(read());
  }

  // Shows a message under the page's title, in place of the last one about that subject. Null takes it away.
  function complain(subject, message) {
    if ((messages.get(subject) ?? null) === (message || null)) return;
    if (message) messages.set(subject, message);
    else messages.delete(subject);
    note.replaceChildren(...[...messages.values()].map((text) => EB.element("p", {}, text)));
    if (messages.size) document.querySelector(".md-content h1").after(note);
    else note.remove();
  }

  // A script claims the names that it reads, as strings, patterns or functions. Any other name gets a message.
  function claim(...names) {
    claims.push(...names.filter((name) => !claims.includes(name)));
    checkNames();
  }

  function isClaimed(name) {
    return claims.some((each) => {
      if (each instanceof RegExp) return each.test(name);
      return typeof each === "function" ? each(name) : each === name;
    });
  }

  function checkNames() {
    if (!scriptsHaveRun) return;
    const names = [...new URLSearchParams(location.search).keys()];
    const unknown = EB.distinct(names.filter((name) => !isClaimed(name)));
    const repeated = EB.distinct(names.filter((name, index) => isClaimed(name) && names.indexOf(name) !== index));
    const listed = (some) => some.map((name) => `“${name}”`).join(", ");
    complain("unknown names", unknown.length && `The address has ${listed(unknown)}, which this page does not use.`);
    complain("repeated names", repeated.length && `The address repeats ${listed(repeated)}. The last value is used.`);
  }

  document.addEventListener("DOMContentLoaded", () => {
    scriptsHaveRun = true;
    watch(checkNames);
  });

  return { read, write, replace, watch, claim, isClaimed, complain };
})();
