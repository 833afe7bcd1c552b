// Vega-Lite charts, from the points that report/points.py packs. Names are only ever data, never part of an expression.
"use strict";

(() => {
  const SHAPES = [
    "M1,0A1,1 0 1 1 -1,0A1,1 0 1 1 1,0Z", "M-.85,-.85H.85V.85H-.85Z", "M0,-1.15L1.1,.85H-1.1Z", "M0,-1.2L1.2,0L0,1.2L-1.2,0Z",
    "M0,1.15L1.1,-.85H-1.1Z", "M-.35,-1.1H.35V-.35H1.1V.35H.35V1.1H-.35V.35H-1.1V-.35H-.35Z", "M1.15,0L-.85,1.1V-1.1Z", "M-1.15,0L.85,1.1V-1.1Z",
  ];
  const DASHES = [[1, 0], [6, 3], [2, 3], [9, 3, 2, 3], [12, 4], [4, 6]];
  const MAX_LEGEND = 24; // With more lines than this, the legend names engines only.
  const [LONG_LABEL, MAX_LONG_LABELS] = [60, 6]; // So it does with more long names than this.
  const NOTHING_TO_DRAW = "No point to draw. Show another set-up, or choose other axes.";
  const style = (name, element = document.body) => getComputedStyle(element).getPropertyValue(name).trim();

  EB.unpack = ({ textual, numeric, texts, rows }) =>
    rows.map((row) => Object.fromEntries([
      ...textual.map((name, index) => [name, texts[row[index]]]),
      ...numeric.map((name, index) => [name, row[textual.length + index]]),
    ]));

  EB.bounds = (point, name) => {
    const [by, low, high] = ["by", "low", "high"].map((suffix) => point[`${name}_${suffix}`]);
    if (low != null) return [low, high];
    return by ? [point[name] / by, point[name] * by] : null;
  };

  const isShare = (axis) => ["share", "score"].includes(axis.style);

  EB.credit = (point) => (point.source === "community" ? `community, by ${point.credit}` : point.credit);

  EB.isOurs = (point) => (point.status ?? "valid") === "valid" && (point.origin ?? "measured") === "measured" && !point.credit;

  const axisTitle = (axis) => (axis.unit ? `${axis.label} (${axis.style === "usd" ? "$ " : ""}${axis.unit})` : axis.label);

  function described(point, name, axis) {
    if (!axis.better && !isShare(axis)) return point[name].toLocaleString("en-US");
    const bounds = EB.bounds(point, name);
    const interval = bounds ? ` (${bounds.map((bound) => EB.format(bound, axis.style)).join(" to ")})` : "";
    return EB.format(point[name], axis.style) + interval;
  }

  function frontier(rows, across, up) {
    const [sx, sy] = [across, up].map((axis) => (axis.better === "lower" ? -1 : 1));
    let best = -Infinity;
    return rows
      .filter((row) => row.solid)
      .sort((a, b) => sx * (b.x - a.x) || sy * (b.y - a.y))
      .filter((row) => sy * row.y > best && ((best = sy * row.y), true));
  }

  // The scale follows the values, so that one wide interval cannot flatten the rest; such a bar runs off the edge.
  function scale(rows, key, log, extra = []) {
    const values = [...rows.map((row) => row[key]), ...extra];
    const [least, most] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    const top = rows.reduce((found, row) => Math.max(found, Math.min(row[`${key}High`] ?? 0, most * 1.25)), most);
    if (log) return { type: "log", domain: [least / 1.25, top * 1.25], nice: false };
    return { domain: [Math.min(least * 1.05, 0), top * 1.05 || 1], nice: true };
  }

  // Scores lie close together, so their axis spans their intervals and does not begin at 0.
  const zoomed = (rows) => ({ domain: [Math.min(...rows.map((row) => row.yLow)), Math.max(...rows.map((row) => row.yHigh))], zero: false, nice: true });

  function numberAxis(axis, more = {}) {
    return { title: axisTitle(axis), format: axis.style === "score" ? ".1~%" : axis.style === "share" ? ".0%" : ",.6~r", tickCount: 5, labelOverlap: true, ...more };
  }

  const ONE_TWO_FIVE = Array.from({ length: 42 }, (_, index) => Number(`${[1, 2, 5][index % 3]}e${Math.floor(index / 3) - 5}`));
  const logTicks = (axis) => ({ title: `${axisTitle(axis)}, log`, values: ONE_TWO_FIVE, tickCount: 100 });

  const given = (field) => ({ field, type: "nominal", scale: null });
  const focused = (opacity) => ({ expr: `focus == null || datum.name === focus ? ${opacity} : 0.1` });
  const tooltip = { content: "data" };

  function targetLayers(limit, channel) {
    if (!limit) return [];
    const data = { values: [{ limit }] };
    const encoding = { [channel]: { field: "limit", type: "quantitative" } };
    const place = channel === "y" ? { x: 4, dy: -7, align: "left" } : { y: 0, dy: -6, align: "center" };
    return [
      { data, encoding, mark: { type: "rule", strokeDash: [5, 4], color: style("--ink") } },
      { data, encoding, mark: { type: "text", text: `target ${limit.toLocaleString("en-US")} ms`, color: style("--ink"), ...place } },
    ];
  }

  function lines(rows, chart, axes) {
    const byLoad = ["concurrency", "rate"].includes(chart.x);
    const limit = chart.targets?.[chart.y];
    const heights = [...rows.map((row) => row.y), ...(limit ? [limit] : [])];
    const logY = chart.logy ?? (axes[chart.y].better === "lower" && Math.max(...heights) > 25 * Math.min(...heights));
    const x = chart.kind === "releases"
      ? { field: "x", type: "ordinal", sort: null, scale: { type: "point", padding: 0.4 }, axis: { title: "Release", labelAngle: 0, labelOverlap: true, labelSeparation: 8, grid: false } }
      : {
          field: "x", type: "quantitative", scale: scale(rows, "x", chart.logx ?? byLoad),
          axis: numberAxis(axes[chart.x], byLoad ? { values: EB.distinct(rows.map((row) => row.x)).sort((a, b) => a - b), tickCount: 100 } : chart.logx ? logTicks(axes[chart.x]) : {}),
        };
    const y = { field: "y", type: "quantitative", scale: chart.zoom ? zoomed(rows) : scale(rows, "y", logY, limit ? [limit] : []), axis: numberAxis(axes[chart.y], logY ? logTicks(axes[chart.y]) : {}) };
    const color = given("colour");
    const bar = (key) => ({
      transform: [{ filter: `datum.${key}Low != null` }],
      mark: { type: "rule", opacity: focused(0.5), strokeWidth: 1.5, clip: true, aria: false },
      encoding: { x, y, color, [key]: { ...{ x, y }[key], field: `${key}Low` }, [`${key}2`]: { field: `${key}High` } },
    });
    const changed = EB.groupBy(rows.filter((row) => row.change), (row) => row.x).values();
    const changes = [...changed].map((group) => ({ x: group[0].x, y: Math.max(...group.map((row) => row.y)), change: EB.distinct(group.map((row) => row.change)).join(", ") }));
    const many = rows.length > 150;
    const best = chart.frontier && EB.distinct(rows.map((row) => row.series)).length > 1 ? frontier(rows, axes[chart.x], axes[chart.y]) : [];
    return {
      frontier: best.length > 1,
      layer: [
        best.length > 1 && { data: { values: best }, mark: { type: "line", strokeWidth: 12, opacity: 0.1, strokeCap: "round", strokeJoin: "round", color: style("--ink"), aria: false }, encoding: { x, y } },
        { mark: { type: "line", strokeWidth: many ? 1 : 2, opacity: focused(many ? 0.5 : 0.9), aria: false }, encoding: { x, y, color, strokeDash: { field: "dash", type: "nominal", legend: null, scale: { domain: DASHES.map((_, index) => index), range: DASHES } }, detail: { field: "line" }, order: { field: "order" } } },
        !many && bar("y"),
        !many && chart.kind !== "releases" && bar("x"),
        ...targetLayers(limit, "y"),
        {
          mark: { type: "point", size: many ? 35 : 75, opacity: focused(1), strokeWidth: 1.5, cursor: rows[0].href ? "pointer" : "default", tooltip, aria: false },
          encoding: { x, y, shape: given("shape"), stroke: color, fill: given("fill") },
        },
        chart.kind === "releases" && { data: { values: changes }, mark: { type: "text", dy: -14, color: style("--ink") }, encoding: { x, y, text: { field: "change" } } },
      ].filter(Boolean),
    };
  }

  function bars(rows, chart, axes) {
    const axis = axes[chart.y];
    const limit = chart.targets?.[chart.y];
    // What tells two set-ups of one engine apart comes last in their labels, so it gets a line of its own.
    const lines = "split(replace(datum.label, ' · ', '\\n'), '\\n')";
    const labels = { labelExpr: lines, labelOffset: { expr: "indexof(datum.label, ' · ') < 0 ? 0 : -6" }, labelLimit: 150 };
    const y = { field: "series", type: "nominal", sort: null, axis: { title: null, ...labels, labelColor: style("--ink"), grid: false, ticks: false, labelPadding: 6 } };
    const { domain } = scale(rows, "y", false, limit ? [limit] : []);
    const x = { field: "y", type: "quantitative", stack: null, scale: { domain: [0, domain[1] * 1.15] }, axis: numberAxis(axis, { tickCount: 4 }) };
    for (const row of rows) Object.assign(row, { text: EB.format(row.y, axis.style), end: Math.min(row.yHigh ?? row.y, domain[1]) });
    const arrow = { type: "point", shape: "triangle-right", filled: true, opacity: 1, size: 70, color: style("--ink"), aria: false };
    return {
      cut: rows.some((row) => row.yHigh > row.end),
      height: 30 * rows.length + 50,
      layer: [
        { mark: { type: "bar", height: 18, cornerRadiusEnd: 3, tooltip }, encoding: { x, y, color: given("colour") } },
        { transform: [{ filter: "datum.yLow != null" }], mark: { type: "rule", color: style("--ink") }, encoding: { y, x: { ...x, field: "yLow" }, x2: { field: "end" } } },
        { name: "arrow", transform: [{ filter: "datum.yHigh > datum.end" }], mark: arrow, encoding: { y, x: { ...x, field: "end" } } },
        { mark: { type: "text", align: "left", dx: 8, color: style("--ink") }, encoding: { y, x: { ...x, field: "end" }, text: { field: "text" } } },
        ...targetLayers(limit, "x"),
      ],
    };
  }

  function theme() {
    const [muted, line] = [style("--muted"), style("--line")];
    return {
      background: "transparent", font: style("font-family"), view: { stroke: null },
      axis: { labelColor: muted, titleColor: muted, gridColor: line, domainColor: line, tickColor: line, labelFontSize: 12, titleFontSize: 12, titleFontWeight: 500, titlePadding: 8 },
    };
  }

  // Draws again when the colour scheme or the element's width changes.
  function onNewLook(element, draw) {
    new MutationObserver(draw).observe(document.body, { attributeFilter: ["data-md-color-scheme"] });
    let width = element.clientWidth;
    new ResizeObserver(() => {
      if (width !== (width = element.clientWidth)) requestAnimationFrame(draw);
    }).observe(element);
  }

  // The address parts the names of hidden lines with "|".
  const nameInAddress = (name) => name.replaceAll("|", "¦");

  // Puts a message, or none, into the element beside a control whose value from the address is wrong.
  EB.remark = (control, element, message) => {
    element.textContent = message || "";
    element.classList.toggle("wrong", Boolean(message));
    control.setAttribute("aria-invalid", Boolean(message));
  };

  // Shows `wanted` even if it is no option, so that nothing else seems to have been chosen. Says whether it is one.
  EB.offer = (select, options, wanted, title = wanted) => {
    const exists = options.some(([value]) => value === wanted);
    EB.fill(select, exists ? options : [[wanted, title], ...options], wanted);
    if (!exists) select.options[0].disabled = true;
    return exists;
  };

  // Figures that share points and a legend. The lines that are hidden are in the address, under `addressName`.
  EB.Charts = class {
    constructor(element, axes, addressName = "hide") {
      Object.assign(this, { element, axes, addressName, figures: new Map(), hidden: new Set(), points: [], turn: 0 });
      this.buttons = new Map();
      this.legend = element.querySelector(".legend");
      this.hiddenNote = EB.element("p", { class: "small hidden-lines", hidden: "" });
      this.legend.after(this.hiddenNote);
      EB.address.claim(addressName);
      onNewLook(element, () => this.draw());
    }

    show(points, engineTitles = {}) {
      const series = EB.groupBy(points, (point) => point.label);
      const longLabels = [...series.keys()].filter((label) => label.length > LONG_LABEL);
      this.byEngine = series.size > MAX_LEGEND || longLabels.length > MAX_LONG_LABELS;
      this.looks = new Map();
      this.buttons = new Map();
      this.points = points;
      this.legend.replaceChildren();
      const used = new Map();
      for (const [name, [{ engine, place }]] of this.byEngine ? EB.groupBy(points, (point) => point.engine) : series) {
        const dash = (used.get(engine) ?? 0) % DASHES.length;
        used.set(engine, dash + 1);
        const shape = SHAPES[(place ?? this.looks.size) % SHAPES.length]; // `place` keeps the shape of another chart.
        const button = EB.element("button", { type: "button", "data-engine": engine, title: "Show or hide" });
        button.innerHTML = `<svg viewBox="-3 -1.4 6 2.8" aria-hidden="true"><path d="M-3,0H3" stroke-width=".4" stroke-dasharray="${DASHES[dash].map((n) => n / 6)}"/><path d="${shape}" stroke="none"/></svg>`;
        button.append(this.byEngine ? (engineTitles[name] ?? name) : name);
        button.addEventListener("click", () => this.toggle(name));
        for (const event of ["pointerenter", "focus"]) button.addEventListener(event, () => this.focus(this.hidden.has(name) ? null : name));
        for (const event of ["pointerleave", "blur"]) button.addEventListener(event, () => this.focus(null));
        this.legend.append(button);
        this.buttons.set(name, button);
        this.looks.set(name, { shape, dash, colour: style("--c", button) });
      }
      this.legend.hidden = [...this.figures.values()].every((chart) => chart.kind === "bars");
      this.followAddress();
    }

    hiddenInAddress() {
      return (EB.address.read()[this.addressName] ?? "").split("|").filter(Boolean);
    }

    hide(names) {
      EB.address.write({ [this.addressName]: names.join("|") || null });
      this.followAddress();
    }

    toggle(name) {
      const others = this.hiddenInAddress().filter((each) => each !== nameInAddress(name));
      this.hide(this.hidden.has(name) ? others : [...others, nameInAddress(name)]);
    }

    followAddress() {
      const wanted = this.hiddenInAddress();
      const names = [...this.buttons.keys()];
      this.hidden = new Set(names.filter((name) => wanted.includes(nameInAddress(name))));
      for (const [name, button] of this.buttons) button.setAttribute("aria-pressed", !this.hidden.has(name));
      const absent = wanted.filter((name) => !names.map(nameInAddress).includes(name));
      const forget = EB.element("button", { type: "button" }, "Remove from the address");
      forget.addEventListener("click", () => {
        this.hide(wanted.filter((name) => !absent.includes(name)));
        this.legend.querySelector("button")?.focus();
      });
      const quoted = absent.map((name) => `“${name}”`).join(", ");
      this.hiddenNote.replaceChildren(...(absent.length ? [`The address hides ${quoted}, which is not in this view. `, forget] : []));
      this.hiddenNote.hidden = !absent.length;
      this.draw();
    }

    focus(name) {
      for (const figure of this.figures.keys()) figure.embedded?.view.signal("focus", name).runAsync();
    }

    rows(chart) {
      const across = chart.kind === "releases" ? "release" : chart.x;
      return this.points.flatMap((point, index) => {
        const name = this.byEngine ? point.engine : point.label;
        const [x, y] = [point[across], point[chart.y]];
        if (this.hidden.has(name) || y == null || (across && x == null) || (chart.logx && x <= 0) || (chart.logy && y <= 0)) return [];
        const look = this.looks.get(name);
        const solid = EB.isOurs(point);
        const [[xLow, xHigh], [yLow, yHigh]] = [across, chart.y].map((metric) => EB.bounds(point, metric) ?? [null, null]);
        const line = `${point.label} ${point.rate ? "open" : "closed"}`;
        const order = point.concurrency ?? point.rate ?? index;
        const fill = solid ? look.colour : style("--md-default-bg-color");
        return [{ ...look, name, index, x, y, xLow, xHigh, yLow, yHigh, solid, fill, line, order, series: point.label, href: point.href, change: point.change }];
      });
    }

    tooltip(row, chart) {
      const point = this.points[row.index];
      const facts = [["Variant", point.variant?.replaceAll("\n", ", ")], ["Release", point.release], ["Load", point.load], ["Measured by", EB.credit(point)], ["Status", !row.solid && `${point.origin}, ${point.status}`]];
      for (const name of [chart.y, chart.x]) {
        if (name && !(point.load && ["concurrency", "rate"].includes(name))) facts.push([axisTitle(this.axes[name]), described(point, name, this.axes[name])]);
      }
      const items = facts.filter(([, text]) => text).map(([name, text]) => EB.element("div", {}, `${name}: ${text}`));
      const hint = point.href ? EB.element("i", {}, "Click for its command") : null;
      return EB.element("div", {}, EB.element("b", {}, point.label), ...items, hint).innerHTML;
    }

    draw() {
      // One drawing at a time, so that a slow one cannot finish after a newer one. One that is out of date stops.
      const turn = ++this.turn;
      this.drawn = (this.drawn ?? Promise.resolve()).then(async () => {
        for (const [figure, chart] of this.figures) {
          if (turn === this.turn) await this.drawFigure(figure, chart).catch(console.error);
        }
      });
    }

    async drawFigure(figure, chart) {
      figure.embedded?.finalize();
      figure.embedded = null;
      figure.hidden = Boolean(chart.hidden);
      if (chart.hidden) return figure.querySelector(".plot")?.remove();
      const plot = figure.querySelector(".plot") ?? figure.appendChild(EB.element("div", { class: "plot" }));
      const rows = chart.isWrong ? [] : this.rows(chart);
      const hint = figure.querySelector("figcaption small");
      hint.textContent = chart.hint;
      if (!rows.length) {
        for (const name of ["role", "aria-label"]) plot.removeAttribute(name);
        const advice = chart.isWrong ? "Nothing is drawn until the choice above is corrected." : NOTHING_TO_DRAW;
        return plot.replaceChildren(EB.element("p", { class: "small" }, advice));
      }
      const { frontier: hasFrontier, cut, ...layers } = (chart.kind === "bars" ? bars : lines)(rows, chart, this.axes);
      if (hasFrontier) hint.append(" The grey band is the Pareto frontier.");
      if (cut) hint.append(" An interval with an arrow goes on beyond the chart.");
      const height = figure.classList.contains("tall") && plot.clientWidth > 600 ? 440 : 270;
      const spec = { data: { values: rows }, width: plot.clientWidth, height, params: [{ name: "focus", value: null }], autosize: { type: "fit", contains: "padding" }, config: theme(), ...layers };
      const dark = document.body.dataset.mdColorScheme === "slate";
      figure.embedded = await vegaEmbed(plot, spec, {
        mode: "vega-lite", renderer: "svg", actions: false,
        tooltip: { theme: dark ? "dark" : "light", formatTooltip: (row) => this.tooltip(row, chart) },
      });
      plot.setAttribute("role", "img");
      plot.setAttribute("aria-label", `Chart: ${chart.title}. The same figures are in the table.`);
      figure.embedded.view.addEventListener("click", (event, item) => {
        // On a touch screen, a tap is how one reads the tooltip.
        if (item?.datum?.href && item.tooltip && event.pointerType !== "touch") location.href = new URL(item.datum.href, EB.top);
      });
    }
  };

  // One quantity of a point's time line. Its values are text, as run.json has them.
  function timelineSpec(line, name, axis, width) {
    const values = line[name].split(" ").map((word, step) => ({ x: (step + 0.5) * line.step_s, y: word === "-" ? null : Number(word) }));
    const x = { field: "x", type: "quantitative", scale: { domain: [0, values.length * line.step_s], nice: false }, axis: { title: "Time (s)", tickCount: 5, grid: false } };
    const y = { field: "y", type: "quantitative", scale: scale(values, "y", false), axis: numberAxis(axis, { title: null, tickCount: 3 }) };
    const repeats = { values: line.windows_s.map(([since, until]) => ({ x: since, until })) };
    const shade = { type: "rect", color: style("--ink"), fillOpacity: 0.08, stroke: style("--md-default-bg-color"), strokeWidth: 2, clip: true, aria: false };
    const tooltip = [{ field: "x", title: "Time (s)", format: ".3~r" }, { field: "y", title: axisTitle(axis), format: y.axis.format }];
    return {
      width, height: 150, autosize: { type: "fit", contains: "padding" }, config: theme(),
      layer: [
        { data: repeats, mark: shade, encoding: { x, x2: { field: "until" } } },
        { data: { values }, mark: { type: "line", color: style("--ink"), strokeWidth: 1.5, point: { color: style("--ink"), size: 20 }, aria: false }, encoding: { x, y, tooltip } },
      ],
    };
  }

  function makeTimeline(element, number) {
    const { axes, quantities, lines } = EB.embedded(element);
    const [select, grid] = [element.querySelector("select"), element.querySelector(".grid")];
    const addressName = numbered("timeline", number);
    const labels = lines.map(({ label }, index) => {
      const namesakes = lines.slice(0, index).filter((other) => other.label === label).length;
      return namesakes ? `${label} (${namesakes + 1})` : label;
    });
    let [drawn, views] = [Promise.resolve(), []];
    async function draw() {
      const line = lines[labels.indexOf(select.value)];
      const names = quantities.filter((name) => line?.[name]);
      const plots = names.map(() => EB.element("div", { class: "plot", role: "img" }));
      for (const view of views.splice(0)) view.finalize();
      grid.replaceChildren(...names.map((name, index) => EB.element("figure", {}, EB.element("figcaption", {}, EB.element("b", {}, axisTitle(axes[name]))), plots[index])));
      for (const [index, name] of names.entries()) {
        const options = { mode: "vega-lite", renderer: "svg", actions: false, tooltip: { theme: document.body.dataset.mdColorScheme === "slate" ? "dark" : "light" } };
        views.push(await vegaEmbed(plots[index], timelineSpec(line, name, axes[name], plots[index].clientWidth), options));
        plots[index].setAttribute("aria-label", `Chart: ${axes[name].label} over time. The figures are in run.json.`);
      }
    }
    const redraw = () => (drawn = drawn.then(draw).catch(console.error));
    const follow = selectInAddress(select, addressName, labels, labels[0], redraw);
    onNewLook(element, redraw);
    EB.address.watch(follow);
  }

  // The first of a page's charts has "hide" in the address, and the second "hide-2".
  const numbered = (name, index) => (index ? `${name}-${index + 1}` : name);

  // Keeps a select in the address. Returns what reads it from there, which then calls `changed` with its value or null.
  function selectInAddress(select, name, values, usual, changed) {
    const message = EB.element("small", { class: "remark", id: `about-${name}` });
    (select.closest("label") ?? select).after(message);
    select.setAttribute("aria-describedby", message.id);
    function follow() {
      const wanted = EB.address.read()[name] ?? usual;
      const exists = EB.offer(select, values.map((value) => [value]), wanted);
      EB.remark(select, message, !exists && `The address asks for “${wanted}”, which is not among the choices.`);
      changed(exists ? wanted : null);
    }
    select.addEventListener("change", () => {
      EB.address.write({ [name]: select.value === usual ? null : select.value });
      follow();
    });
    EB.address.claim(name);
    return follow;
  }

  // "ttft_p95_ms" against the concurrency is `ttft-concurrency=p95` in the address.
  function addPercentiles(charts, figure, chart, number) {
    const percentile = (metric) => metric.split("_")[1];
    const select = EB.element("select", { "aria-label": `Percentile for ${chart.title}` });
    figure.querySelector("figcaption").after(select);
    const name = numbered(`${chart.y.split("_")[0]}-${chart.x}`, number);
    return selectInAddress(select, name, chart.choices.map(percentile), percentile(chart.y), (chosen) => {
      chart.isWrong = !chosen;
      chart.y = chart.choices.find((metric) => percentile(metric) === chosen) ?? chart.y;
      charts.draw();
    });
  }

  // A chart's `priced` and `unpriced` say how it changes when its points have a cost, and when they have none.
  function applyPrices(charts, points) {
    charts.points = EB.costs.reprice(points);
    const isPriced = charts.points.some((point) => point[EB.costs.METRIC] != null);
    for (const [figure, chart] of charts.figures) {
      Object.assign(chart, isPriced ? chart.priced : chart.unpriced);
      figure.querySelector("figcaption b").textContent = chart.title;
    }
    charts.draw();
  }

  function makeCharts(element, number) {
    const { axes, points: packed } = EB.embedded(element);
    const points = EB.unpack(packed);
    const charts = new EB.Charts(element, axes, numbered("hide", number));
    const selects = [];
    for (const figure of element.querySelectorAll("[data-chart]")) {
      const chart = JSON.parse(figure.dataset.chart);
      charts.figures.set(figure, chart);
      if (chart.choices) selects.push(addPercentiles(charts, figure, chart, number));
    }
    charts.show(points);
    EB.address.watch(() => {
      for (const follow of selects) follow();
      charts.followAddress();
    });
    if (![...charts.figures.values()].some((chart) => chart.priced)) return;
    EB.costs.offerFields(points.flatMap(EB.costs.devices), element);
    EB.prices.watch(() => applyPrices(charts, points));
    applyPrices(charts, points);
  }

  document.querySelectorAll(".charts.timeline").forEach(makeTimeline);
  document.querySelectorAll(".charts:has([data-chart])").forEach(makeCharts);
})();
