// The Explore page. Its whole state is the query of the address.
"use strict";

(() => {
  const root = document.getElementById("explorer");
  const { models, axes, engines, sources } = EB.embedded(root);
  const fields = root.querySelector("form").elements;
  const status = root.querySelector('[role="status"]');
  const charts = new EB.Charts(root.querySelector(".charts"), axes);
  const FILTERS = ["source", "hardware", "workload", "engine", "precision"];
  const SWITCHES = ["logx", "logy", "earlier", "invalid"];
  const ALL = "*";
  const OWN = "-"; // In place of a source, for this project's own runs.
  const MAX_TABLE_ROWS = 300;
  const names = models.map(({ name }) => name).sort();
  let state = Object.fromEntries(new URLSearchParams(location.search));
  let updates = 0;

  const commonest = (points, name) => [...EB.groupBy(points, (point) => point[name])].sort((a, b) => b[1].length - a[1].length)[0]?.[0];

  // Each filter offers only what the ones before it leave, so no selection is empty.
  function filtered(points) {
    for (const name of FILTERS) {
      const values = EB.distinct(points.map((point) => point[name])).sort();
      const options = values.map((value) => [value, { engine: engines, source: sources }[name]?.[value] ?? value]);
      const wanted = state[name] ?? (name === "workload" ? commonest(points, name) : ALL);
      const chosen = EB.fill(fields[name], [[ALL, "All"], ...options], wanted);
      if (chosen !== ALL) points = points.filter((point) => point[name] === chosen);
    }
    return points;
  }

  function named(points) {
    const varies = (name) => points.some((point) => point[name] !== points[0][name]);
    const parts = ["model", "hardware", "workload"].filter(varies);
    const severalSources = varies("source");
    const shapes = EB.groupBy(points, (point) => point.workload);
    const ambiguous = new Set([...shapes].filter(([, group]) => group.some((point) => point.traffic !== group[0].traffic)).map(([name]) => name));
    return points.map((point) => {
      const more = [...parts.map((name) => point[name]), ...(ambiguous.has(point.workload) ? [`traffic ${point.traffic}`] : [])];
      if (point.source === "community" && !point.label.includes("community")) more.push(`community, by ${point.credit}`);
      else if (point.source !== OWN && point.source !== "community" && severalSources) more.push(point.source);
      return { ...point, label: [point.label, ...more].join(" · ") };
    });
  }

  function table(points, x, y) {
    const metrics = EB.distinct([y, x]).filter((name) => !["concurrency", "rate"].includes(name));
    const figure = (point, name) => {
      const bounds = EB.bounds(point, name)?.map((bound) => EB.format(bound, axes[name].style));
      return [EB.format(point[name], axes[name].style), bounds ? EB.element("small", {}, bounds.join("–")) : null];
    };
    const headings = [
      { text: "Set-up" }, { text: "Precision" }, { text: "Load", number: true },
      ...metrics.map((name) => ({ text: [axes[name].label, EB.element("small", {}, axes[name].unit)], number: true })),
      { text: "Measured by" }, { text: "Status" },
    ];
    return EB.table(headings, points.map((point) => [
      EB.element("a", { class: "engine", "data-engine": point.engine, href: point.href }, point.label),
      point.precision, point.load, ...metrics.map((name) => figure(point, name)),
      point.source === OWN ? sources[OWN] : EB.credit(point),
      point.origin === "measured" ? point.status : `${point.origin}, ${point.status}`,
    ]));
  }

  function caveats(points) {
    return [...EB.groupBy(points.filter((point) => point.caveats), (point) => point.credit)].map(([credit, own]) => {
      const texts = EB.distinct(own.flatMap((point) => point.caveats.split("\n")));
      return EB.element("li", {}, EB.element("b", {}, `${credit}, on some or all of these points: `), texts.join(" "));
    });
  }

  async function update() {
    const turn = ++updates;
    const model = EB.fill(fields.model, [...names.map((name) => [name]), [ALL, "All"]], [...names, ALL].includes(state.model) ? state.model : models[0].name);
    for (const name of SWITCHES) fields[name].checked = state[name] === "1";
    const wanted = models.filter(({ name }) => model === ALL || name === model);
    const files = wanted.flatMap(({ latest, earlier }) => [latest, (fields.earlier.checked || !latest) && earlier]).filter(Boolean);
    status.textContent = "Loading…";
    const loaded = (await Promise.all(files.map(EB.load))).flatMap(EB.unpack).map((point) => ({ ...point, source: point.source || OWN }));
    if (turn !== updates) return;

    const selected = filtered(loaded);
    const points = selected.filter((point) => fields.invalid.checked || point.status === "valid");
    const known = Object.keys(axes).filter((name) => selected.some((point) => point[name] != null));
    const options = known.map((name) => [name, axes[name].label]);
    const pick = (...names) => names.find((name) => known.includes(name));
    const x = EB.fill(fields.x, options, pick(state.x, "interactivity_tok_s"));
    const y = EB.fill(fields.y, options, pick(state.y, "output_tok_s_per_gpu", "output_tok_s"));
    const [logx, logy] = [fields.logx.checked, fields.logy.checked];
    const shown = named(points.filter((point) => point[x] != null && point[y] != null));
    const frontier = Boolean(axes[x]?.better && axes[y]?.better);
    charts.figures.set(root.querySelector("figure"), { title: `${axes[y]?.label} against ${axes[x]?.label}`, hint: "", x, y, logx, logy, frontier });
    charts.show(shown, engines);
    root.querySelector(".scroll").replaceChildren(...(shown.length ? [table(shown.slice(0, MAX_TABLE_ROWS), x, y)] : []));
    root.querySelector(".credits").replaceChildren(...caveats(shown));
    status.textContent = [
      `${shown.length.toLocaleString("en-US")} ${shown.length === 1 ? "point" : "points"}.`,
      points.length > shown.length && `${points.length - shown.length} more lack one of these figures.`,
      selected.length > points.length && `${selected.length - points.length} invalid or disputed are left out.`,
      !shown.every(EB.isOurs) && "Hollow marks were measured by others, or are invalid or disputed.",
      shown.length > MAX_TABLE_ROWS && `The table has the first ${MAX_TABLE_ROWS}.`,
    ].filter(Boolean).join(" ");
  }

  const refresh = () => update().catch((error) => (status.textContent = error.message));

  root.querySelector("form").addEventListener("change", async ({ target }) => {
    state[target.name] = target.type === "checkbox" ? (target.checked ? "1" : "") : target.value;
    await refresh();
    state = Object.fromEntries([
      ...["model", ...FILTERS, "x", "y"].map((name) => [name, fields[name].value]),
      ...SWITCHES.filter((name) => fields[name].checked).map((name) => [name, "1"]),
    ]);
    history.replaceState(null, "", `?${new URLSearchParams(state)}`);
  });
  refresh();
})();
