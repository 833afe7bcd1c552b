// Reads the address of the Choose page as the command line reads its options. Nothing wrong is dropped or replaced:
// it stays in `texts` as it was given, and gets a message in `errors`.
"use strict";

EB.chooseView = (rules) => {
  const LIMITS = ["percentile", "ttft_ms", "tpot_ms"];
  const FIELDS = ["model", "workload", "hardware", "rate", "current", "target", ...LIMITS];
  const NUMBER = new RegExp(`^${rules.number}$`);
  const ownValue = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);
  const asText = (number) => `${number ?? ""}`;

  // What the address gives for each field. The values of a name that it repeats are joined.
  function given() {
    const query = new URLSearchParams(location.search);
    const names = FIELDS.filter((name) => query.has(name));
    return {
      values: Object.fromEntries(names.map((name) => [name, query.getAll(name).join(" and ")])),
      repeated: names.filter((name) => query.getAll(name).length > 1),
    };
  }

  const modelOf = (name) => rules.models.find((model) => model.name === name);

  // The twin of read_number in compare/choose/limits.py.
  function readNumber(view, name) {
    const text = view.texts[name];
    const limit = rules.limits[name];
    const number = Number(text.replaceAll("_", ""));
    const reachesLow = limit.includes_low ? number >= limit.low : number > limit.low;
    if (!NUMBER.test(text.trim())) {
      view.errors[name] = `“${text}” ${rules.not_a_number.replace("{example}", limit.example)}`;
    } else if (!reachesLow || number >= limit.below) {
      view.errors[name] = `“${text}” is out of range: it ${limit.message}`;
    }
    return view.errors[name] ? null : number;
  }

  function requireKnown(view, name, known, what) {
    const text = view.texts[name];
    if (!known.includes(text)) view.errors[name] = `“${text}” is not ${what}. Choose another.`;
  }

  // The twin of find_scenario in compare/choose/text.py.
  function readWorkload(view) {
    const listed = view.model?.workloads.map((workload) => workload.name) ?? [];
    const name = view.texts.workload ?? listed[0] ?? rules.workloads[0] ?? "";
    const forms = listed.filter((scenario) => scenario.startsWith(`${name}:`)).sort();
    view.texts.workload = forms.length === 1 ? forms[0] : name;
    if (forms.length > 1) {
      view.errors.workload = `“${name}” was measured in several forms. Choose one of ${forms.join(", ")}.`;
    } else if (view.model) {
      requireKnown(view, "workload", [...listed, ...rules.workloads], "a workload of this model");
    }
    view.workload = view.model?.workloads.find((workload) => workload.name === view.texts.workload);
  }

  // As in find_target: limits that are given replace those of the named target. With neither, the usual one counts.
  function fillLimits(view) {
    const { texts } = view;
    const hasLimit = "ttft_ms" in texts || "tpot_ms" in texts;
    const usual = view.workload?.target ?? ownValue(rules.targets, texts.workload) ?? Object.values(rules.targets)[0];
    const named = ownValue(rules.targets, texts.target);
    const base = { percentile: rules.default_percentile, ...(named ?? (hasLimit ? {} : usual)) };
    if (texts.target) requireKnown(view, "target", Object.keys(rules.targets), "a latency target here");
    if (!named && !hasLimit) view.guessed.push(...LIMITS.filter((name) => !(name in texts)));
    for (const name of LIMITS) texts[name] ??= asText(base[name]);
  }

  function readTarget(view) {
    const { texts, errors } = view;
    fillLimits(view);
    const optional = (name) => (texts[name].trim() ? readNumber(view, name) : null);
    const percentile = readNumber(view, "percentile");
    const target = { percentile, ttft_ms: optional("ttft_ms"), tpot_ms: optional("tpot_ms") };
    if (!texts.ttft_ms.trim() && !texts.tpot_ms.trim()) errors.ttft_ms = "Enter a limit on TTFT, on TPOT or on both.";
    if (percentile !== null) texts.percentile = `${percentile}`;
    if (!errors.target) {
      const isSame = (name) => LIMITS.every((limit) => !errors[limit] && rules.targets[name][limit] === target[limit]);
      texts.target = Object.keys(rules.targets).find(isSame) ?? "";
    }
    return target;
  }

  function readRate(view) {
    view.texts.rate ??= asText(view.workload?.rate ?? rules.first_rate);
    if (view.texts.rate.trim()) return readNumber(view, "rate");
    view.errors.rate = "Enter your traffic, in requests a second.";
    return null;
  }

  // `question` is whole only if there are no `errors`. `guessed` names the fields that the page filled in itself.
  function read() {
    const { values, repeated } = given();
    const texts = { model: rules.models[0].name, hardware: "", current: "", ...values };
    const guessed = ["workload", "rate"].filter((name) => !(name in values));
    const view = { texts, errors: {}, guessed, model: modelOf(texts.model) };

    requireKnown(view, "model", rules.models.map((model) => model.name), "a model here");
    requireKnown(view, "hardware", ["", ...rules.hardware], "known hardware");
    requireKnown(view, "current", ["", ...Object.keys(rules.engines)], "a known engine");
    readWorkload(view);
    view.question = {
      model: texts.model,
      scenario: texts.workload,
      hardware: texts.hardware || null,
      current: texts.current || null,
      request_s: readRate(view),
      target: readTarget(view),
    };
    for (const name of repeated) view.errors[name] = `The address gives several values: “${values[name]}”. Keep one.`;
    return view;
  }

  // What is wrong in the address but has no field. Each has the `change` of the address that mends it.
  function strays() {
    const query = new URLSearchParams(location.search);
    const found = [];
    for (const name of EB.distinct(query.keys()).filter((each) => !FIELDS.includes(each))) {
      const values = query.getAll(name);
      const device = name.match(/^price-(.*)/s)?.[1];
      const removal = { action: `Remove “${name}”`, change: { [name]: null } };
      if (!EB.address.isClaimed(name)) {
        found.push({ message: `The address has “${name}”, which is not a field of this page.`, ...removal });
      } else if (device !== undefined && values.some(Boolean) && !rules.devices.includes(device)) {
        found.push({ message: `The address has a price for “${device}”, which is not a device here.`, ...removal });
      } else if (values.length > 1) {
        const message = `The address gives “${name}” several values: “${values.join(" and ")}”.`;
        found.push({ message, action: `Keep “${values.at(-1)}”`, change: { [name]: values.at(-1) } });
      }
    }
    return found;
  }

  return { FIELDS, LIMITS, read, strays };
};
