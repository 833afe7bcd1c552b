"""The data that the Choose page loads, for one model at a time."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

from enginebench.compare.choose.decision import (
    ADVICE,
    BASES,
    FIRST_REQUEST_S,
    LEAST_REQUEST_S,
    OPEN_ADVICE,
    QUALITY_WARNINGS,
    WORTH_SWITCHING,
)
from enginebench.compare.choose.headroom import HALVINGS, QUEUEING_SHARE
from enginebench.compare.choose.offers import offers
from enginebench.compare.choose.runnables import runnables
from enginebench.compare.choose.sizing import OBSTACLES
from enginebench.compare.cost import HOURS_PER_MONTH
from enginebench.report import links
from enginebench.report.data_files import by_interest, engine_titles, write_script
from enginebench.report.site import Site


def write_choose(site: Site, folder: Path) -> dict[str, Any]:
    targets = site.analysis.targets
    own = {row.point.target.percentile for row in site.dataset.curves if row.point.target}
    percentiles = sorted({50, 90, 95, 99, *own, *(target.percentile for target in targets.values())})
    pages = {row.run.run_id: links.command(row.run) for row in site.dataset.curves}
    models, measured, recipes = [], [], site.catalogue.recipes.values()
    scenarios: defaultdict[str, set[str]] = defaultdict(set)  # Those that the page lists for each model.
    for recipe in recipes:
        scenarios[recipe.model.base] |= recipe.workloads.keys()
    for model, rows in by_interest(site.dataset.curves).items():
        if found := offers(rows, percentiles):
            measured += found
            scenarios[model] |= {offer.scenario for offer in found}
            data = [{**asdict(offer), "href": pages[offer.run_id]} for offer in found]
            workloads = {row.point.workload: row.point.target.model_dump() for row in rows if row.point.target}
            models.append({"name": model, "file": write_script(folder, "choose", model, data), "targets": workloads})
    possible = runnables(site.root, recipes, measured, {model: sorted(names) for model, names in scenarios.items()})
    return {
        "models": models,
        "runnables": [asdict(runnable) for runnable in possible],
        "open_advice": OPEN_ADVICE,
        "percentiles": percentiles,
        "targets": {name: target.model_dump() for name, target in targets.items()},
        "prices": {device: price.model_dump() for device, price in site.analysis.prices.items()},
        "engines": engine_titles(site),
        "advice": ADVICE,
        "bases": BASES,
        "quality_warnings": QUALITY_WARNINGS,
        "obstacles": OBSTACLES,
        "queueing_share": QUEUEING_SHARE,
        "halvings": HALVINGS,
        "first_request_s": FIRST_REQUEST_S,
        "least_request_s": LEAST_REQUEST_S,
        "worth_switching": WORTH_SWITCHING,
        "hours_per_month": HOURS_PER_MONTH,
    }
