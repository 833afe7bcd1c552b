// Home: the page holds every answer, the best first, and every command. This shows those of the visitor's pick.
"use strict";

(() => {
  const NEXT = 2; // The answers between the best one and "Show more".
  const FIELDS = { gpu: "GPU", model: "model" };
  const byId = (id) => document.getElementById(id);
  const picks = EB.embedded(byId("home"));
  const titles = { gpu: new Map(picks.gpu), model: new Map(picks.model) };

  const described = (element) => ({ ...element.dataset, cards: JSON.parse(element.dataset.cards), element });
  const answers = [...document.querySelectorAll(".answer[data-model]")].map(described);
  const offers = [...document.querySelectorAll(".offer[data-model]")].map(described);

  // An empty half of a pick stands for any.
  const suits = (each, { gpu, model }) => (!gpu || each.cards.includes(gpu)) && (!model || each.model === model);
  const evidenceFor = (pick) => answers.filter((answer) => suits(answer, pick));
  const strangeNames = () => Object.keys(EB.address.read()).filter((name) => !EB.address.isClaimed(name));
  const isKnown = (name, value) => !value || titles[name].has(value);

  // The options in two groups, by whether they have evidence together with the other field's pick.
  function showField(name, pick) {
    const select = byId(`pick-${name}`);
    const otherName = name === "gpu" ? "model" : "gpu";
    const otherTitle = titles[otherName].get(pick[otherName]);
    const other = otherTitle ? { [otherName]: pick[otherName] } : {};
    const context = otherTitle ? ` ${name === "gpu" ? "for" : "on"} ${otherTitle}` : "";
    const groups = EB.groupBy(picks[name], ([value]) => evidenceFor({ ...other, [name]: value }).length > 0);
    select.replaceChildren(new Option(`Any ${FIELDS[name]}`, ""));
    for (const [hasEvidence, label] of [[true, "With evidence"], [false, "No evidence yet"]]) {
      const options = (groups.get(hasEvidence) ?? []).map(([value, title]) => new Option(title, value));
      if (options.length) select.append(EB.element("optgroup", { label: label + context }, ...options));
    }

    const known = isKnown(name, pick[name]);
    if (!known) select.prepend(EB.element("option", { value: pick[name], disabled: "" }, `Pick a ${FIELDS[name]}`));
    select.value = pick[name];
    select.setAttribute("aria-invalid", !known);
    byId(`fault-${name}`).hidden = known;
    byId(`fault-${name}`).textContent = known ? "" : `This site knows no ${FIELDS[name]} named “${pick[name]}”.`;
  }

  // The same model on another GPU and the same GPU with another model, in turns.
  function nearest({ gpu, model }) {
    if (!gpu || !model) return [];
    const sides = [
      evidenceFor({ model }).map((answer) => ({ ...answer, nearness: "same model, another GPU" })),
      evidenceFor({ gpu }).map((answer) => ({ ...answer, nearness: "same GPU, another model" })),
    ];
    const turns = Math.max(...sides.map((side) => side.length));
    return Array.from({ length: turns }, (_, turn) => sides.map((side) => side[turn])).flat().filter(Boolean);
  }

  function showNothing({ gpu, model }) {
    const where = gpu ? `on ${titles.gpu.get(gpu)}` : "on a GPU";
    byId("nothing-for").textContent = model ? `for ${model} ${where}` : where;
    const measured = picks.points.find(([card, name]) => suits({ cards: [card], model: name }, { gpu, model }));
    byId("points").hidden = !measured;
    if (!measured) return;
    const view = gpu ? { model: measured[1], hardware: measured[2] } : { model: measured[1] };
    byId("points").querySelector("a").search = new URLSearchParams(view);
  }

  // One answer must not pass for all, least of all where others have another leader.
  function describeAmong(found) {
    if (found.length < 2) return "";
    const leaders = EB.distinct(found.map((answer) => answer.leader).filter(Boolean));
    return `The first of ${found.length} comparisons.${leaders.length > 1 ? " No engine led in all." : ""}`;
  }

  function showAnswers(pick) {
    const [best, ...more] = evidenceFor(pick);
    const others = best ? more : nearest(pick);
    for (const { element } of answers) element.querySelector(".nearness")?.remove();
    for (const { element, nearness } of others.filter((answer) => answer.nearness)) {
      element.querySelector("header").prepend(EB.element("span", { class: "tag nearness" }, nearness));
    }

    const elements = others.map(({ element }) => element);
    byId("nothing").hidden = Boolean(best);
    if (!best) showNothing(pick);
    byId("to-nearest").hidden = !elements.length;
    byId("best").replaceChildren(...(best ? [best.element] : []), byId("nothing"));
    byId("more").hidden = !elements.length;
    byId("more").querySelector("h2").textContent = best ? "More evidence" : "The nearest evidence";
    byId("next").replaceChildren(...elements.slice(0, NEXT));
    byId("rest").hidden = elements.length <= NEXT;
    byId("rest").querySelector("summary").textContent = `Show ${elements.length - NEXT} more`;
    byId("rest").querySelector(".answers").replaceChildren(...elements.slice(NEXT));
    return best;
  }

  // The command that measures the answer itself. Else one for its model, for the pick, or for one such card.
  function showCommand(pick, best) {
    const general = offers.filter((offer) => !offer.runs);
    const suited = general.filter((offer) => suits(offer, pick));
    const sameModel = suited.filter((offer) => offer.model === best?.model);
    const exact = offers.find((offer) => offer.page && offer.page === best?.page)
      ?? sameModel.find((offer) => offer.hardware === best.hardware) ?? sameModel[0] ?? suited[0];
    const sameCard = general.find((offer) => offer.cards.includes(pick.gpu) && offer.count === "1");
    const lastResort = byId(!pick.gpu || picks.nvidia.includes(pick.gpu) ? "demo-gpu" : "doctor");
    const shown = (exact ?? sameCard)?.element ?? lastResort;
    for (const element of byId("run").querySelectorAll(".offer")) element.hidden = element !== shown;
    byId("no-recipe").hidden = Boolean(exact) || !(pick.gpu || pick.model);
  }

  function show(query) {
    const pick = { gpu: query.gpu ?? "", model: query.model ?? "" };
    for (const name in FIELDS) showField(name, pick);
    const areKnown = Object.keys(FIELDS).every((name) => isKnown(name, pick[name]));
    const isUnderstood = areKnown && !strangeNames().length;
    byId("result").hidden = !isUnderstood;
    byId("unanswered").hidden = isUnderstood;
    byId("among").textContent = isUnderstood ? describeAmong(evidenceFor(pick)) : "";
    if (isUnderstood) showCommand(pick, showAnswers(pick));
  }

  for (const name in FIELDS) {
    byId(`pick-${name}`).addEventListener("change", ({ target }) => {
      const dropped = Object.fromEntries(strangeNames().map((strange) => [strange, null]));
      EB.address.write({ ...dropped, [name]: target.value || null });
      show(EB.address.read());
    });
  }
  EB.address.claim(...Object.keys(FIELDS));
  EB.address.watch(show);
})();
