// The answer of the Choose page: a summary, the table of set-ups, and the commands that go with them.
"use strict";

EB.chooseAnswer = (root, rules) => {
  const { element } = EB;
  const words = EB.chooseWords(rules);
  const TERMS = /\b(replica|headroom|open loop|closed loop|Provisional)\b/;

  const small = (...parts) => element("small", {}, ...parts);
  const command = (text) => element("pre", { class: "command" }, element("code", {}, text));

  function show(summary, details = []) {
    root.querySelector(".summary").replaceChildren(summary);
    root.querySelector(".details").replaceChildren(...details.filter(Boolean));
  }

  // Splitting at a pattern with a group leaves the matches at the odd places.
  function marked(sentence, pattern, mark) {
    return sentence.split(pattern).map((part, index) => (index % 2 ? mark(part) : part));
  }

  const explained = (sentence) => marked(sentence, TERMS, (term) => EB.term(term.toLowerCase(), term));
  const withCode = (sentence) => marked(sentence, /`(.*?)`/, (text) => element("code", {}, text));

  function gpuCount({ offer, replicas }) {
    if (!replicas || !offer.devices.length) return null;
    return replicas * offer.devices.filter((device) => device !== "cpu").length;
  }

  // The summary.

  function headline(best) {
    const count = gpuCount(best);
    const gpus = count ? ` (${count} ${count === 1 ? "GPU" : "GPUs"})` : "";
    const cost = element("span", { class: "cost" }, `${words.dollars(best.monthly)} a month.`);
    return element("p", {}, `Cheapest: ${best.offer.label} on ${best.replicas} × ${best.offer.hardware}${gpus}, `, cost);
  }

  function aboutTheBest(question, answer, advice) {
    const warning = words.qualityWarning(answer);
    const provisional = words.provisionalNote(question, answer);
    const unpriced = answer.options.filter((option) => option.sizing && !option.price);
    const unranked = EB.distinct(unpriced.map(({ offer }) => offer.hardware)).join(", ");
    const invitation = "Name the engine that you run now to see whether a switch is worth it.";
    return [
      headline(answer.best),
      warning && element("div", { class: "note warn" }, warning),
      element("div", {}, ...explained(advice || invitation)),
      element("div", {}, ...explained(words.basis(answer.best))),
      unranked && small(`Not ranked, for lack of a price: ${unranked}.`),
      provisional && small(...explained(provisional)),
    ];
  }

  function verdict(question, answer, data) {
    const advice = words.advice(question, answer, data);
    const parts = answer.best ? aboutTheBest(question, answer, advice) : [element("p", {}, advice)];
    if (answer.options.some(({ offer }) => offer.devices[0] === "cpu")) {
      parts.push(small("Results from a CPU are a demonstration, and say nothing about GPUs."));
    }
    return element("div", { class: "verdict", "data-engine": answer.best?.offer.engine ?? "" }, ...parts.filter(Boolean));
  }

  // The table.

  function setupCell({ offer, provisional }) {
    const link = element("a", { class: "engine", "data-engine": offer.engine, href: offer.href }, offer.label);
    return [link, provisional && small("one engine start")];
  }

  function capacityCell({ sizing, most, obstacle }) {
    if (!sizing) return rules.obstacles[obstacle];
    const top = most === Infinity ? "or more" : `to ${EB.format(most)}`;
    const loop = sizing.headroom ? `${words.percent(sizing.headroom)} headroom` : "open loop";
    return [`${EB.format(sizing.request_s)} ${top}`, small(`met at ${sizing.load.text}, ${loop}`)];
  }

  function qualityCell({ offer }) {
    const tag = element("span", { class: "tag bad", title: `It ${offer.quality_loss}.` }, "worse");
    return [EB.format(offer.quality_score, "score"), offer.quality_loss && small(tag)];
  }

  function table(options) {
    const figure = (text, cell) => ({ text, cell, number: true });
    const columns = [
      { text: "Set-up", cell: setupCell },
      { text: "Hardware", cell: ({ offer }) => offer.hardware },
      figure("A month", (option) => words.dollars(option.monthly)),
      figure(EB.term("replica", "Replicas"), (option) => `${option.replicas ?? "–"}`),
      figure("GPUs", (option) => `${gpuCount(option) ?? "–"}`),
      figure("Requests/s a replica", capacityCell),
      figure("Per million output tokens", (option) => EB.format(option.perMtok, "usd")),
    ];
    if (options.some(({ offer }) => offer.quality_score !== null)) {
      columns.push(figure(EB.term("quality_score", "Quality"), qualityCell));
    }
    const rows = options.map((option) => columns.map((column) => column.cell(option)));
    return element("div", { class: "scroll", role: "region", "aria-label": "Set-ups" }, EB.table(columns, rows));
  }

  // The commands.

  function sameCommand({ model, scenario, request_s, target, current, hardware, prices }) {
    const limits = { percentile: target.percentile, "ttft-ms": target.ttft_ms, "tpot-ms": target.tpot_ms };
    const options = Object.entries({ model, workload: scenario, rate: request_s, ...limits, current, hardware });
    const given = options.filter(([, value]) => value !== null).flatMap(([name, value]) => [`--${name}`, `${value}`]);
    return EB.shell(["enginebench", "choose", ...given, ...EB.prices.options(Object.keys(prices))]);
  }

  function onTheCommandLine(title, question) {
    const link = element("a", { href: "manual/install.html" }, "Install enginebench from a clone");
    const how = element("p", { class: "small" }, link, ", which has these results, and run the commands in its folder.");
    return element("div", { class: "same" }, element("h2", {}, title), command(sameCommand(question)), how);
  }

  // Which recipes can measure a workload is worked out only for the workloads that the page lists for the model.
  function furtherRuns(question, answer, isListed) {
    const runs = EB.settlingRuns(question, answer, rules);
    const search = EB.openLoopRun(question, answer, rules);
    const note = (sentence) => element("p", { class: "note" }, ...withCode(sentence));
    if (!isListed) return [note("The command below also says which recipes could measure this workload.")];
    if (!runs.length && !search) return [rules.open_advice.includes(answer.advice) && note(rules.bases.no_recipe)];

    const parts = [element("h2", {}, "Measure further")];
    if (runs.length) {
      const title = element("p", {}, "This would settle it, on the hardware that each recipe names:");
      parts.push(element("div", { class: "settle" }, title, ...runs.map(command)));
    }
    if (search) {
      const title = search.startsWith("enginebench ") ? rules.bases.measure : rules.bases.measure_by_hand;
      parts.push(element("div", { class: "open-loop" }, element("p", {}, ...explained(title)), command(search)));
    }
    if (answer.options.some(({ offer }) => offer.needs_machine_file)) parts.push(note(rules.bases.machine_file));
    return parts;
  }

  function present({ question, workload }, data) {
    const answer = EB.choose(data.offers, question, rules);
    show(verdict(question, answer, data), [
      answer.options.length > 0 && table(answer.options),
      ...furtherRuns(question, answer, Boolean(workload)),
      onTheCommandLine("The same on the command line", question),
    ]);
  }

  // In place of an answer. With a `question`, the command line can answer it.
  function refuse(parts, question = null) {
    const note = element("div", { class: "note warn" }, ...parts.map((part) => element("p", {}, ...[part].flat())));
    show(note, [question && onTheCommandLine("This command answers it", question)]);
  }

  return { present, refuse };
};
