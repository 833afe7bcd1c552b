// A reader's own hourly prices. A page gets this with `figures.price_scripts(base)`, before its own script.
//
//   EB.prices.show(box, devices)  Fills an element with a field for each device, and says which prices are in use.
//                                 Call it whenever the devices may have changed: a field being typed in keeps its
//                                 focus. The fields' events do not reach a form around them. Where the devices are
//                                 fixed, `figures.price_fields(devices)` makes the call.
//   EB.prices.of(device)          The price in use, or null if there is none or what was given is wrong.
//   EB.prices.hourly(devices)     The sum of those, or null unless each has one.
//   EB.prices.isWrong(device)     Whether what was given is no price. The listed one does not stand in for it.
//   EB.prices.options(devices)    The words that give a command the same prices: ["--price", "h100=2.1"].
//   EB.prices.watch(changed)      Calls `changed` after a price has changed, also by Back or Forward.
//   EB.prices.parse(text)         { price } or { error }, by the rule of `--price`.
//   EB.prices.number(text)        A number as the command line reads it ("2,10" is 2.1), or NaN.
//
// The address's `price-DEVICE=` comes first, and an empty one means the listed price. Then comes the price saved in
// this browser, and then the listed one. Only typing and the buttons change what is saved, so a link never does.
// Every name in the address that starts with `price-` belongs to this script.
"use strict";

EB.prices ??= (() => {
  const { element } = EB;
  const PREFIX = "price-";
  const STORAGE_KEY = "enginebench-price-";
  const { above, below, unlisted } = EB.priceList;
  const listed = new Map(EB.priceList.listed.map((entry) => [entry.device, entry]));
  const watchers = [];
  const boxes = new Map(); // The parts of each element that `show` has filled.
  const changedHere = new Set(); // For these devices only the address counts, so that Back undoes the change.
  let storageWorks = true;

  // Reading what was typed: the twins of parse_number in text/numbers.py and parse_price in compare/cost.py.

  const PLAIN = /^[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?$/;
  const TWO_WAYS = /^[-+]?[1-9]\d{0,2},\d{3}$/;
  const GROUPED = { ",": /^[-+]?\d{1,3}(,\d{3})+(\.\d*)?$/, ".": /^[-+]?\d{1,3}(\.\d{3})+(,\d*)?$/ };

  function number(text) {
    let digits = text.trim().replace(/(?<=\d)[\s'\u2019](?=\d{3}(?!\d))/g, "");
    if (TWO_WAYS.test(digits)) return NaN;
    const thousands = Object.keys(GROUPED).find((mark) => GROUPED[mark].test(digits));
    if (thousands && !PLAIN.test(digits)) digits = digits.replaceAll(thousands, "");
    return PLAIN.test(digits) ? Number(digits.replace(",", ".")) : NaN;
  }

  function parse(text) {
    const amount = text.trim().replace(/^\$/, "");
    const price = number(amount);
    if (TWO_WAYS.test(amount)) return { error: `“${text}” may have decimals or thousands. Write it without a comma.` };
    if (Number.isNaN(price)) return { error: `“${text}” is not a price. Give dollars an hour, as 2.60.` };
    if (price > above && price < below) return { price };
    return { error: `A price must be above ${above} and below ${below.toLocaleString("en-US")}, and “${text}” is not.` };
  }

  const dollars = (price) => `$${price.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 12 })}`;

  // Where a price comes from.

  function withStorage(use) {
    try {
      return use(localStorage);
    } catch {
      storageWorks = false;
      return null;
    }
  }

  const saved = (device) => withStorage((storage) => storage.getItem(STORAGE_KEY + device));

  function save(device, text) {
    const key = STORAGE_KEY + device;
    withStorage((storage) => (parse(text).price ? storage.setItem(key, text) : storage.removeItem(key)));
  }

  const inAddress = (device) => EB.address.read()[PREFIX + device];
  const given = (device) => inAddress(device) ?? (changedHere.has(device) ? null : saved(device)) ?? "";
  const isGiven = (device) => given(device).trim() !== "";
  const isWrong = (device) => isGiven(device) && !parse(given(device)).price;

  function of(device) {
    return (isGiven(device) ? parse(given(device)).price : listed.get(device)?.usd_per_hour) ?? null;
  }

  // Whether the price in use came with the address, and is not the one that the reader has saved.
  function isFromLink(device) {
    if (!isGiven(device) || isWrong(device)) return false;
    return storageWorks ? parse(saved(device) ?? "").price !== of(device) : !changedHere.has(device);
  }

  function hourly(devices) {
    const prices = new Map(EB.distinct(devices).map((device) => [device, of(device)]));
    if (!devices.length || [...prices.values()].includes(null)) return null;
    return devices.reduce((sum, device) => sum + prices.get(device), 0);
  }

  function options(devices) {
    const own = EB.distinct(devices).filter((device) => of(device) && of(device) !== listed.get(device)?.usd_per_hour);
    return own.flatMap((device) => ["--price", `${device}=${of(device)}`]);
  }

  // Saved prices that the page uses go into its address, so that a shared link gives the same costs. Says if any did.
  function addToAddress(devices) {
    const missing = devices.filter((device) => inAddress(device) === undefined && isGiven(device));
    if (!missing.length) return false;
    const address = new URL(location.href);
    for (const device of missing) address.searchParams.set(PREFIX + device, given(device));
    history.replaceState(history.state, "", address);
    return true;
  }

  // Changing a price.

  function announce() {
    for (const box of boxes.keys()) refresh(box);
    for (const changed of watchers) changed();
  }

  function enter(device, text, typing = null) {
    changedHere.add(device);
    save(device, text);
    EB.address.write({ [PREFIX + device]: text || null }, typing);
    announce();
  }

  // Leaves a saved price alone unless it is the one in use.
  function useListed(device) {
    if (!saved(device) || parse(saved(device)).price === of(device)) return enter(device, "");
    EB.address.write({ [PREFIX + device]: "" });
    announce();
  }

  // What the reader sees.

  function button(text, act) {
    const made = element("button", { type: "button" }, text);
    made.addEventListener("click", act);
    return made;
  }

  function buttonsFor(device, input) {
    const own = parse(saved(device) ?? "").price;
    const actions = [
      isGiven(device) && [listed.has(device) ? "Use the listed price" : "Use no price", () => useListed(device)],
      own && own !== of(device) && [`Use my saved ${dollars(own)}`, () => enter(device, saved(device))],
      storageWorks && isFromLink(device) && ["Save it as my price", () => enter(device, given(device))],
    ];
    return actions.filter(Boolean).map(([text, act]) => button(text, () => {
      act();
      input.focus(); // The button is gone.
    }));
  }

  function makeField(device) {
    const entry = listed.get(device);
    const id = `price-field-${crypto.getRandomValues(new Uint32Array(1))}`;
    const input = element("input", {
      id, name: PREFIX + device, type: "text", inputmode: "decimal", autocomplete: "off",
      placeholder: entry ? dollars(entry.usd_per_hour).slice(1) : "your price",
      "aria-describedby": `${id}-error ${id}-listed`,
    });
    const label = element("label", { for: id }, `$ an hour for ${device === "cpu" ? "the machine" : `one ${device}`}`);
    const error = element("small", { id: `${id}-error`, class: "wrong", "aria-live": "polite" });
    const source = entry ? `Listed: ${dollars(entry.usd_per_hour)}. ${entry.source} (${entry.date}).` : "No price is listed.";
    const buttons = element("span", { class: "actions" });
    input.addEventListener("input", (event) => {
      event.stopPropagation();
      enter(device, input.value, input.name);
    });
    input.addEventListener("change", (event) => event.stopPropagation());
    input.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());

    function update() {
      if (input.value !== given(device)) input.value = given(device);
      input.setAttribute("aria-invalid", isWrong(device));
      error.textContent = isWrong(device) ? parse(given(device)).error : "";
      buttons.replaceChildren(...buttonsFor(device, input));
    }
    const note = element("small", { id: `${id}-listed` }, source);
    return { update, element: element("div", { class: "price" }, label, input, error, note, buttons) };
  }

  function inUse(devices) {
    const whose = (device) => (isFromLink(device) ? "from the address" : isGiven(device) ? "yours" : "listed");
    const priced = devices.filter(of).map((device) => `${device} ${dollars(of(device))} (${whose(device)})`);
    const wrong = devices.filter(isWrong);
    const unpriced = devices.filter((device) => !of(device) && !isWrong(device));
    return [
      priced.length && `Costs use these prices an hour: ${priced.join(", ")}.`,
      wrong.length && `No cost is shown for ${wrong.join(", ")}: correct the price.`,
      unpriced.length && `No cost is shown for ${unpriced.join(", ")}: enter a price.`,
      !storageWorks && "This browser does not let the site save prices, so yours apply to this page only.",
    ].filter(Boolean).join(" ");
  }

  // The prices in the address that nothing in the view uses.
  function strays(devices) {
    const named = Object.entries(EB.address.read()).filter(([name, text]) => name.startsWith(PREFIX) && text);
    return named.map(([name]) => name.slice(PREFIX.length)).filter((device) => !devices.includes(device));
  }

  function strayNote(device, box) {
    const known = listed.has(device) || unlisted.includes(device);
    const text = known
      ? `The price for ${device} is not used in this view. `
      : `The address has a price for “${device}”, but no device here has that name. `;
    const remove = button("Remove it from the address", () => {
      EB.address.write({ [PREFIX + device]: null });
      announce();
      box.querySelector("input")?.focus();
    });
    return element("small", known ? {} : { class: "wrong" }, text, remove);
  }

  function refresh(box) {
    const { devices, fields, summary, notes } = boxes.get(box);
    for (const device of devices) fields.get(device).update();
    summary.textContent = inUse(devices);
    notes.replaceChildren(...strays(devices).map((device) => strayNote(device, box)));
  }

  function show(box, wanted) {
    if (!boxes.has(box)) {
      const summary = element("p", { class: "in-use" });
      const [grid, notes] = ["fields", "strays"].map((name) => element("div", { class: name }));
      box.classList.add("own-prices");
      box.replaceChildren(summary, grid, notes);
      boxes.set(box, { devices: [], fields: new Map(), summary, grid, notes });
    }
    const parts = boxes.get(box);
    const devices = EB.distinct(wanted);
    addToAddress(devices);
    if (JSON.stringify(devices) !== JSON.stringify(parts.devices)) {
      parts.devices = devices;
      for (const device of devices) parts.fields.set(device, parts.fields.get(device) ?? makeField(device));
      parts.grid.replaceChildren(...devices.map((device) => parts.fields.get(device).element));
    }
    refresh(box);
  }

  // A price may also have been saved in another tab, or on a later page that Back has left.
  function catchUp() {
    if (addToAddress([...boxes.values()].flatMap(({ devices }) => devices))) announce();
    else for (const box of boxes.keys()) refresh(box);
  }

  window.addEventListener("popstate", announce);
  window.addEventListener("pageshow", (event) => event.persisted && catchUp());
  document.addEventListener("visibilitychange", () => document.hidden || catchUp());
  for (const box of document.querySelectorAll(".own-prices[data-devices]")) {
    const { devices } = box.dataset;
    show(box, devices === "all" ? [...listed.keys(), ...unlisted] : JSON.parse(devices));
  }

  return { show, of, hourly, isWrong, options, parse, number, watch: (changed) => watchers.push(changed) };
})();
