// The Choose page. The address holds its whole view: a change in the form goes there, and is read back from there.
"use strict";

(() => {
  const root = document.getElementById("chooser");
  const rules = EB.embedded(root);
  const formElement = root.querySelector("form");
  const priceBox = root.querySelector(".own-prices");
  const address = EB.chooseView(rules);
  const form = EB.chooseForm(formElement, rules);
  const answer = EB.chooseAnswer(root, rules);
  const NO_DATA = { offers: [], unusable: [] };
  const guessed = new Set(); // The fields whose values are the page's own. They follow the model and the workload.
  let updates = 0;

  function showPrices({ question }, offers) {
    const asked = offers.filter((offer) => EB.fitsQuestion(offer, question));
    const devices = EB.distinct(asked.flatMap((offer) => offer.devices));
    EB.prices.show(priceBox, devices);
    return Object.fromEntries(devices.map((device) => [device, EB.prices.of(device)]));
  }

  function strayLine({ message, action, change }) {
    const button = EB.element("button", { type: "button", class: "button" }, action);
    button.addEventListener("click", async () => {
      EB.address.write({ ...wholeView(), ...change });
      await update();
      root.querySelector(".summary").focus(); // The button is gone.
    });
    return [message, " ", button];
  }

  function showAnswer(view, data, strays) {
    const { percentile } = view.question.target;
    const isWhole = !strays.length && !Object.keys(view.errors).length;
    const lacksPercentile = !view.errors.percentile && !rules.percentiles.includes(percentile);
    if (lacksPercentile) {
      view.errors.percentile = `This page has no figures for p${percentile}. Use the command line for it.`;
    }
    form.show(view, data);
    view.question.prices = showPrices(view, data.offers);

    const wrong = form.wrongFields().map((field) => `“${field.labels[0].textContent}”`);
    if (lacksPercentile && isWhole && wrong.length === 1) {
      answer.refuse([view.errors.percentile], view.question);
    } else if (wrong.length || strays.length) {
      const corrections = wrong.length ? [`Correct ${new Intl.ListFormat("en").format(wrong)} above.`] : [];
      answer.refuse([EB.element("b", {}, "No answer yet."), ...corrections, ...strays.map(strayLine)]);
    } else {
      answer.present(view, data);
    }
  }

  async function update() {
    const turn = ++updates;
    const view = address.read();
    const strays = address.strays();
    for (const name of view.guessed) guessed.add(name);
    // Other pages go on despite such names. This one gives no answer, and says why in its place.
    for (const subject of ["unknown names", "repeated names"]) EB.address.complain(subject, null);
    try {
      const data = view.model?.file ? await EB.load(view.model.file) : NO_DATA;
      if (turn === updates) showAnswer(view, data, strays);
    } catch (error) {
      if (turn !== updates) return;
      form.show(view, NO_DATA);
      answer.refuse([error.message]);
    }
  }

  // Every field goes into the address, so that a link keeps its meaning when new results change the first view.
  function wholeView() {
    const { texts, errors } = address.read();
    const { hardware, current, target } = texts;
    return { ...texts, hardware: hardware || null, current: current || null, target: errors.target ? target : null };
  }

  // A named target is kept as its three limits.
  function changesFor({ name, value }) {
    if (name === "target") {
      const limits = address.LIMITS.map((limit) => [limit, `${rules.targets[value]?.[limit] ?? ""}`]);
      return { target: null, ...Object.fromEntries(limits) };
    }
    return { [name]: ["hardware", "current"].includes(name) ? value || null : value };
  }

  function change(field) {
    const isLimit = field.name === "target" || address.LIMITS.includes(field.name);
    for (const name of isLimit ? address.LIMITS : [field.name]) guessed.delete(name);
    const changes = { ...wholeView(), ...changesFor(field) };
    if (["model", "workload"].includes(field.name)) {
      for (const name of guessed) changes[name] = null;
    }
    EB.address.write(changes, field.matches("input") ? field.name : null);
    update();
  }

  function start() {
    formElement.addEventListener("input", ({ target }) => change(target));
    formElement.addEventListener("submit", (event) => {
      event.preventDefault();
      (form.wrongFields()[0] ?? root.querySelector(".summary")).focus();
    });
    const keepView = ({ target }) => EB.address.write(wholeView(), target.name);
    priceBox.addEventListener("input", keepView, { capture: true });
    EB.prices.watch(update);
    EB.address.watch(() => {
      guessed.clear();
      update();
    });
  }

  EB.address.claim(...address.FIELDS);
  if (rules.models.length) {
    document.addEventListener("DOMContentLoaded", start); // By then, each script has claimed its names.
  } else {
    formElement.hidden = true;
    answer.refuse(["There are no recipes or results yet. Start with enginebench new."]);
  }
})();
