// Costs at the prices in use, in table cells and in the charts' points. The formula is usd_per_mtok of compare/cost.py.
"use strict";

EB.costs ??= (() => {
  const METRIC = "usd_per_mtok_out";
  const perMtok = (hourly, tokensASecond) => (hourly / (tokensASecond * 3600)) * 1e6;

  // The devices that a point's cost needs the prices of. It has none if no price would give it a cost.
  const devices = (point) => (point.devices && point.output_tok_s ? point.devices.split("\n") : []);

  // Cost is inverse to throughput, so their intervals reach as far by the same factor.
  function reprice(points) {
    const hourly = new Map();
    return points.map((point) => {
      if (!point.devices || !point.output_tok_s) return point;
      if (!hourly.has(point.devices)) hourly.set(point.devices, EB.prices.hourly(devices(point)));
      const price = hourly.get(point.devices);
      const cost = price && perMtok(price, point.output_tok_s);
      return { ...point, [METRIC]: cost, [`${METRIC}_by`]: cost && point.output_tok_s_by };
    });
  }

  // A page that shows a cost always shows its prices: if it has no fields of its own, they go after `element`.
  function offerFields(wanted, element) {
    if (document.querySelector(".own-prices")) return;
    const box = EB.element("div");
    element.after(box);
    EB.prices.show(box, wanted);
  }

  const cells = [...document.querySelectorAll("td[data-cost]")].map((cell) => {
    const [paid, tokens, interval] = JSON.parse(cell.dataset.cost);
    return { cell, paid, tokens, interval };
  });

  function fillCell({ cell, paid, tokens, interval }) {
    const price = EB.prices.hourly(paid);
    const cost = (tokensASecond) => EB.format(price && perMtok(price, tokensASecond), "usd");
    cell.replaceChildren(cost(tokens));
    if (price && interval) cell.append(EB.element("small", {}, `${cost(interval[1])}–${cost(interval[0])}`));
  }

  // A table that is sorted by cost stays so. Rows without a cost come last.
  function keepOrder(table, own) {
    const order = table.tHead.rows[0].cells[own[0].cell.cellIndex].getAttribute("aria-sort");
    if (!order) return;
    const costs = own.map(({ cell, paid, tokens }) => [perMtok(EB.prices.hourly(paid), tokens), cell.parentElement]);
    const known = costs.filter(([cost]) => cost).sort(([a], [b]) => (order === "ascending" ? a - b : b - a));
    table.tBodies[0].prepend(...known.map(([, row]) => row));
  }

  function fillCells() {
    cells.forEach(fillCell);
    for (const [table, own] of EB.groupBy(cells, ({ cell }) => cell.closest("table"))) keepOrder(table, own);
    EB.refreshTables();
  }

  if (cells.length) {
    offerFields(cells.flatMap(({ paid }) => paid), cells[0].cell.closest("table").parentElement);
    EB.prices.watch(fillCells);
    fillCells();
  }

  return { METRIC, devices, reprice, offerFields };
})();
