// The form of the Choose page: it shows a view of choose-view.js, with a message at each field that is wrong.
"use strict";

EB.chooseForm = (form, rules) => {
  const fields = form.elements;

  function withState(name, usable, measured) {
    if (usable) return [name];
    return [name, `${name} (${measured ? "no usable result" : "not measured"})`];
  }

  function workloadOptions({ model, texts, errors }, { offers, unusable }) {
    const names = model?.workloads.map((workload) => workload.name) ?? [];
    if (model && !errors.workload) names.push(texts.workload);
    return EB.distinct(names).map((name) => withState(
      name,
      offers.some((offer) => offer.scenario === name),
      unusable.some((point) => point.scenarios.includes(name)),
    ));
  }

  function hardwareOptions({ texts, errors }, { offers, unusable }) {
    const hardwareOf = (items) => items.map((item) => item.hardware);
    const usable = hardwareOf(offers.filter((offer) => offer.scenario === texts.workload));
    const measured = hardwareOf(unusable.filter((point) => point.scenarios.includes(texts.workload)));
    const written = hardwareOf(rules.runnables.filter((each) => each.model === texts.model));
    const names = [...usable, ...measured, ...hardwareOf(offers), ...written];
    if (texts.hardware && !errors.hardware) names.push(texts.hardware);
    const options = EB.distinct(names).map((name) => withState(name, usable.includes(name), measured.includes(name)));
    return [["", "Any"], ...options];
  }

  function optionsOf(view, data) {
    const targets = Object.keys(rules.targets).map((name) => [name]);
    return {
      model: rules.models.map((model) => withState(model.name, model.usable, model.file)),
      workload: workloadOptions(view, data),
      hardware: hardwareOptions(view, data),
      current: [["", "None"], ...Object.entries(rules.engines)],
      target: view.texts.target ? targets : [["", "My own"], ...targets],
      percentile: rules.percentiles.map((percentile) => [`${percentile}`, `p${percentile}`]),
    };
  }

  // A value that is not among the options is added to them, so that it stays visible.
  function fillSelect(select, options, text) {
    const isListed = options.some(([value]) => value === text);
    EB.fill(select, isListed ? options : [[text], ...options], text);
  }

  function show(view, data) {
    const options = optionsOf(view, data);
    for (const [name, text] of Object.entries(view.texts)) {
      const field = fields[name];
      if (options[name]) fillSelect(field, options[name], text);
      else if (field.value !== text) field.value = text; // Setting the same text would move the caret.
      field.setAttribute("aria-invalid", name in view.errors);
      document.getElementById(`${name}-error`).textContent = view.errors[name] ?? "";
    }
  }

  const wrongFields = () => [...form.querySelectorAll('[aria-invalid="true"]')];

  return { show, wrongFields };
};
