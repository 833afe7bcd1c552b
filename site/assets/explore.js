// The Explore page. Its whole state is the query of the address.
"use strict";

(() => {
  const { element } = EB;
  const root = document.getElementById("explorer");
  const { models, axes, engines, sources } = EB.embedded(root);
  const form = root.querySelector("form");
  const fields = form.elements;
  const status = root.querySelector('[role="status"]');
  const charts = new EB.Charts(root.querySelector(".charts"), axes);
  const FILTERS = ["source", "hardware", "workload", "engine", "precision"];
  const SWITCHES = ["logx", "logy", "earlier", "invalid"];
  // Where the address names no axis, it is the first of these that the points have.
  const USUAL_AXES = {
    x: ["interactivity_tok_s", "concurrency", "rate"],
    y: ["output_tok_s_per_gpu", "output_tok_s", "prefill_tok_s"],
  };
  const COST = EB.costs.METRIC;
  const ALL = "*";
  const OWN = "-"; // In place of a source, for this project's own runs.
  const [FIRST_TABLE_ROWS, MAX_TABLE_ROWS] = [20, 300];
  const LONGEST_VARIANT = 32; // In a line's name. A longer one is numbered, and the table and the tooltip spell it out.
  let updates = 0;

  const remarkOf = (name) => document.getElementById(`about-${name}`);
  const complain = (name, message) => EB.remark(fields[name], remarkOf(name), message);
  const count = (number) => `${number.toLocaleString("en-US")} ${number === 1 ? "point" : "points"}`;
  const isValid = (point) => point.status === "valid";

  // From the address to the fields. A value that does not exist stays in its field, with a message.

  function readSwitches(query) {
    for (const name of SWITCHES) {
      const value = query[name] ?? "";
      fields[name].checked = value === "1";
      complain(name, !["", "0", "1"].includes(value) && `The address has “${value}”, but this takes 1 or 0.`);
    }
  }

  function readModel(query) {
    const model = query.model ?? models[0].name;
    const options = [...models.map(({ name }) => name).sort().map((name) => [name]), [ALL, "All"]];
    const exists = EB.offer(fields.model, options, model);
    complain("model", !exists && `There are no points of a model named “${model}”.`);
    return models.filter(({ name }) => model === ALL || name === model);
  }

  async function load(wanted) {
    const files = wanted.flatMap(({ latest, earlier }) => [latest, (fields.earlier.checked || !latest) && earlier]);
    const packed = await Promise.all(files.filter(Boolean).map(EB.load));
    return packed.flatMap(EB.unpack).map((point) => ({ ...point, source: point.source || OWN }));
  }

  function usualWorkload(points) {
    const workloads = EB.groupBy(points.some(isValid) ? points.filter(isValid) : points, (point) => point.workload);
    return [...workloads].sort((a, b) => b[1].length - a[1].length)[0]?.[0] ?? ALL;
  }

  // Each filter offers only what the ones before it leave. When the reader changes a field, the filters after it
  // are `yielding`: one that would leave nothing goes back to its usual value, and says so.
  function filtered(points, query, yielding) {
    const changes = {};
    for (const name of FILTERS) {
      const titles = new Map(Object.entries({ engine: engines, source: sources }[name] ?? {}));
      const title = (value) => (value === ALL ? "All" : (titles.get(value) ?? value));
      const values = [ALL, ...EB.distinct(points.map((point) => point[name])).sort()];
      const usual = name === "workload" ? usualWorkload(points) : ALL;
      const asked = query[name] ?? usual;
      const isMissing = points.length > 0 && !values.includes(asked);
      const chosen = isMissing && yielding.includes(name) ? usual : asked;
      const missing = `No point of this selection has “${title(asked)}”.`;
      const exists = EB.offer(fields[name], values.map((value) => [value, title(value)]), chosen, title(chosen));
      complain(name, isMissing && !exists && missing);
      if (chosen !== asked) {
        remarkOf(name).textContent = `${missing} Now showing “${title(chosen)}”.`;
        changes[name] = null;
      }
      if (exists && chosen !== ALL) points = points.filter((point) => point[name] === chosen);
    }
    return { selected: points, changes };
  }

  // A point has a cost to draw as soon as the reader gives its price.
  const canHave = (point, axis) => point[axis] != null || (axis === COST && EB.costs.devices(point).length > 0);

  function readAxis(name, query, points) {
    const known = Object.keys(axes).filter((axis) => points.some((point) => canHave(point, axis)));
    const axis = query[name] ?? [...USUAL_AXES[name], ...known].find((each) => known.includes(each)) ?? USUAL_AXES[name][0];
    const label = Object.hasOwn(axes, axis) ? axes[axis].label : null;
    const exists = EB.offer(fields[name], known.map((each) => [each, axes[each].label]), axis, label ?? axis);
    if (!label) complain(name, `There is no axis named “${axis}”.`);
    else complain(name, !exists && points.length > 0 && `No point of this selection has a value for “${label}”.`);
    return axis;
  }

  // The names of the lines.

  // Adds to each label what differs among the points shown.
  function withPlace(points) {
    const varies = (name, among = points) => among.some((point) => point[name] !== among[0][name]);
    const parts = ["model", "hardware", "workload"].filter((name) => varies(name));
    const severalSources = varies("source");
    const workloads = [...EB.groupBy(points, (point) => point.workload)];
    const ambiguous = new Set(workloads.filter(([, own]) => varies("traffic", own)).map(([name]) => name));
    return points.map((point) => {
      const more = parts.map((name) => point[name]);
      if (ambiguous.has(point.workload)) more.push(`traffic ${point.traffic}`);
      if (point.source === "community" && !point.label.includes("community")) more.push(`community, by ${point.credit}`);
      else if (point.source !== OWN && point.source !== "community" && severalSources) more.push(point.source);
      return { ...point, label: [point.label, ...more].join(" · ") };
    });
  }

  // For the variants of one label: as little as tells each from the others.
  function variantNames(variants) {
    const parts = variants.map((variant) => variant.split("\n").filter(Boolean));
    const isShared = (part) => variants.length > 1 && parts.every((own) => own.includes(part));
    return new Map(variants.map((variant, index) => {
      const own = parts[index].filter((part) => !isShared(part)).join(" ");
      if (own.length <= LONGEST_VARIANT) return [variant, own];
      return [variant, variants.length > 1 ? `variant ${index + 1}` : ""];
    }));
  }

  function withVariants(points) {
    const names = new Map();
    for (const [label, own] of EB.groupBy(points, (point) => point.label)) {
      const variants = EB.distinct(own.map((point) => point.variant ?? ""));
      names.set(label, variantNames(variants.sort((a, b) => a.localeCompare(b, "en", { numeric: true }))));
    }
    return points.map((point) => {
      const name = names.get(point.label).get(point.variant ?? "");
      return name ? { ...point, label: `${point.label} · ${name}` } : point;
    });
  }

  // What stands around the chart.

  function table(points, x, y) {
    const metrics = EB.distinct([y, x]).filter((name) => !["concurrency", "rate"].includes(name));
    const figure = (point, name) => {
      const bounds = EB.bounds(point, name)?.map((bound) => EB.format(bound, axes[name].style));
      return [EB.format(point[name], axes[name].style), bounds ? element("small", {}, bounds.join("–")) : null];
    };
    const isSpeltOut = (point) => !point.variant || point.label.endsWith(point.variant);
    const setup = (point) => [
      element("a", { class: "engine", "data-engine": point.engine, href: point.href }, point.label),
      isSpeltOut(point) ? null : element("small", { class: "variant" }, point.variant.replaceAll("\n", ", ")),
    ];
    const headings = [
      { text: "Set-up" }, { text: "Precision" }, { text: "Load", number: true },
      ...metrics.map((name) => ({ text: [axes[name].label, element("small", {}, axes[name].unit)], number: true })),
      { text: "Measured by" }, { text: "Status" },
    ];
    const rows = points.map((point) => [
      setup(point), point.precision, point.load, ...metrics.map((name) => figure(point, name)),
      point.source === OWN ? sources[OWN] : EB.credit(point),
      point.origin === "measured" ? point.status : `${point.origin}, ${point.status}`,
    ]);
    return EB.table(headings, rows, { first: FIRST_TABLE_ROWS });
  }

  function caveats(points) {
    return [...EB.groupBy(points.filter((point) => point.caveats), (point) => point.credit)].map(([credit, own]) => {
      const texts = EB.distinct(own.flatMap((point) => point.caveats.split("\n")));
      return element("li", {}, element("b", {}, `${credit}, on some or all of these points: `), texts.join(" "));
    });
  }

  // Why a point is not drawn, or null if it is.
  function whyLeftOut(point, { x, y, logx, logy }) {
    if (!isValid(point) && !fields.invalid.checked) {
      const what = point.status === "no server" ? "timed on the model alone, with no server" : point.status;
      return `${what} (the last box above shows them)`;
    }
    const lacking = [x, y].find((axis) => !canHave(point, axis));
    if (lacking) return `with no value for “${axes[lacking].label}”`;
    if (point[x] == null || point[y] == null) {
      const unpriced = EB.distinct(EB.costs.devices(point)).filter((device) => !EB.prices.of(device));
      return `with no price for ${unpriced.join(" or ")} (enter one below the chart)`;
    }
    return (logx && point[x] <= 0) || (logy && point[y] <= 0) ? "at 0 or less, which a log scale cannot show" : null;
  }

  function summary(shown, leftOut) {
    const reasons = [...leftOut].map(([reason, own]) => `${count(own.length)} ${reason}`);
    return [
      `${count(shown.length)}.`,
      !shown.every(EB.isOurs) && "Hollow marks were measured by others, or are invalid or disputed.",
      reasons.length > 0 && `Left out: ${reasons.join("; ")}.`,
      charts.byEngine && "The legend names engines only, since the lines are too many or their names too long.",
      shown.length > MAX_TABLE_ROWS && `The table has the first ${MAX_TABLE_ROWS}.`,
    ].filter(Boolean).join(" ");
  }

  function present(shown, chart, devices) {
    charts.figures.set(root.querySelector("figure"), { hint: "", ...chart });
    charts.show(shown, engines);
    EB.prices.show(root.querySelector(".own-prices"), devices);
    const tables = shown.length ? [table(shown.slice(0, MAX_TABLE_ROWS), chart.x, chart.y)] : [];
    root.querySelector(".scroll").replaceChildren(...tables);
    root.querySelector(".credits").replaceChildren(...caveats(shown));
  }

  function draw(selected, x, y) {
    const chart = { x, y, logx: fields.logx.checked, logy: fields.logy.checked };
    chart.title = `${axes[y].label} against ${axes[x].label}`;
    chart.frontier = Boolean(axes[x].better && axes[y].better);
    const wanted = selected.filter((point) => (fields.invalid.checked || isValid(point)) && canHave(point, x) && canHave(point, y));
    const devices = [x, y].includes(COST) ? EB.distinct(wanted.flatMap(EB.costs.devices)).sort() : [];
    // The lines are named before prices count, so that a name holds whatever the prices are.
    const named = withVariants(withPlace(wanted));
    const shown = named.filter((point) => !whyLeftOut(point, chart));
    const leftOut = EB.groupBy(selected, (point) => whyLeftOut(point, chart));
    leftOut.delete(null);
    present(shown, chart, devices);
    status.textContent = summary(shown, leftOut);
  }

  // `change` is what the reader has just done: the field's name, and a name for that step of Back.
  async function update(change) {
    const turn = ++updates;
    const query = EB.address.read();
    readSwitches(query);
    status.textContent = "Loading…";
    const loaded = await load(readModel(query));
    if (turn !== updates) return;

    const narrows = change && ["model", "earlier", ...FILTERS].includes(change.field);
    const yielding = narrows ? FILTERS.slice(FILTERS.indexOf(change.field) + 1) : [];
    const { selected, changes } = filtered(EB.costs.reprice(loaded), query, yielding);
    const [x, y] = ["x", "y"].map((name) => readAxis(name, query, selected));
    // New results can change the usual model and workload, so a link names them.
    if (change) EB.address.write({ ...changes, model: fields.model.value, workload: fields.workload.value }, change.step);
    if (!form.querySelector('[aria-invalid="true"]')) return draw(selected, x, y);
    present([], { isWrong: true }, []);
    status.textContent = "No points are shown: a field above has a message.";
  }

  const refresh = (change = null) => update(change).catch((error) => {
    present([], {}, []);
    status.textContent = error.message;
  });

  form.addEventListener("change", ({ target }) => {
    const step = `change ${updates}`;
    const ticked = target.checked ? "1" : null;
    EB.address.write({ [target.name]: target.type === "checkbox" ? ticked : target.value }, step);
    refresh({ field: target.name, step });
  });
  EB.address.claim("model", ...FILTERS, "x", "y", ...SWITCHES);
  EB.prices.watch(refresh); // It also follows Back and Forward.
  refresh();
})();
