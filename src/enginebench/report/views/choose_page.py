"""The rules and names that the Choose page embeds, and the data that it loads for one model at a time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from enginebench.compare.choose.decision import (
    ADVICE,
    BASES,
    DOUBTS,
    FIRST_REQUEST_S,
    LEAST_REQUEST_S,
    OPEN_ADVICE,
    QUALITY_WARNINGS,
    WORTH_SWITCHING,
)
from enginebench.compare.choose.gaps import GAPS, unusable_points
from enginebench.compare.choose.headroom import HALVINGS, QUEUEING_SHARE
from enginebench.compare.choose.limits import LIMITS, NOT_A_NUMBER, NUMBER
from enginebench.compare.choose.names import known_names, own_workloads
from enginebench.compare.choose.offers import Offer, offers
from enginebench.compare.choose.runnables import runnables
from enginebench.compare.choose.sizing import OBSTACLES, outcome
from enginebench.compare.comparisons import grouped
from enginebench.compare.cost import HOURS_PER_MONTH
from enginebench.compare.rows import Row
from enginebench.compare.setup import engine_title
from enginebench.recipe.workload import Target
from enginebench.report import links
from enginebench.report.data_files import by_interest, write_script
from enginebench.report.site import Site

# The traffic that the form opens with, in requests a second.
FIRST_RATE_ON_CPU, FIRST_RATE_ON_GPU = 2, 50

_RULES = {
    "advice": ADVICE,
    "open_advice": OPEN_ADVICE,
    "doubts": DOUBTS,
    "gaps": GAPS,
    "bases": BASES,
    "quality_warnings": QUALITY_WARNINGS,
    "obstacles": OBSTACLES,
    "limits": {name: asdict(limit) for name, limit in LIMITS.items()},
    "number": NUMBER,
    "not_a_number": NOT_A_NUMBER,
    "default_percentile": Target.model_fields["percentile"].default,
    "queueing_share": QUEUEING_SHARE,
    "halvings": HALVINGS,
    "first_request_s": FIRST_REQUEST_S,
    "least_request_s": LEAST_REQUEST_S,
    "worth_switching": WORTH_SWITCHING,
    "hours_per_month": HOURS_PER_MONTH,
}


def _named_target(site: Site, workload: str, found: Sequence[Offer], percentiles: Sequence[float]) -> Target | None:
    """The one named as the workload or the hardware is, at a percentile that the samples can decide."""
    targets = site.analysis.targets
    names = [workload, *(offer.hardware for offer in found[:1]), *targets]
    named = next((targets[name] for name in names if name in targets), None)
    if named is None:
        return None
    tails = [load.tails for offer in found for load in offer.loads]
    decidable = [p for p in percentiles if p <= named.percentile and any(t[f"{p:g}"][0].conclusive for t in tails)]
    return named.model_copy(update={"percentile": max(decidable, default=named.percentile)})


def _workloads(
    site: Site, rows: Sequence[Row], found: Sequence[Offer], others: set[str], percentiles: Sequence[float]
) -> list[dict[str, Any]]:
    """A model's workloads, each with the rate and the target that the form opens with.

    First come those at which a load meets that target, so that the page opens on an answer.
    """
    stored = {row.point.workload: row.point.target for row in rows if row.point.target}
    own_targets = {name: Target.model_construct(**target.model_dump()) for name, target in stored.items()}
    counts = Counter(offer.scenario for offer in found)
    measured = sorted(counts, key=lambda name: (name.partition(":")[0] not in own_targets, -counts[name]))
    unmeasured = sorted(others - {name.partition(":")[0] for name in measured})
    answered: list[dict[str, Any]] = []
    unanswered: list[dict[str, Any]] = []
    for scenario in [*measured, *unmeasured]:
        workload = scenario.partition(":")[0]
        here = [offer for offer in found if offer.scenario == scenario]
        target = own_targets.get(workload) or _named_target(site, workload, here, percentiles)
        rate = FIRST_RATE_ON_CPU if here and here[0].devices == ("cpu",) else FIRST_RATE_ON_GPU
        is_met = target and any(outcome(load, target) == "met" for offer in here for load in offer.loads)
        entries = answered if is_met else unanswered
        entries.append({"name": scenario, "rate": rate, "target": target and target.model_dump()})
    return answered + unanswered


def _example(model: dict[str, Any]) -> list[str]:
    """The command for the view that the page opens with, for a reader without JavaScript."""
    workload = model["workloads"][0]
    options = {"model": model["name"], "workload": workload["name"], "rate": workload["rate"]}
    options |= {name: f"{limit:.10g}" for name, limit in (workload["target"] or {}).items() if limit is not None}
    words = ["enginebench", "choose"]
    for name, value in options.items():
        words += [f"--{name.replace('_', '-')}", str(value)]
    return words


def write_choose(site: Site, folder: Path) -> dict[str, Any]:
    targets, recipes = site.analysis.targets, site.catalogue.recipes.values()
    own = {row.point.target.percentile for row in site.dataset.curves if row.point.target}
    percentiles = sorted({50, 90, 95, 99, *own, *(target.percentile for target in targets.values())})
    pages = {row.run.run_id: links.command(row.run) for row in site.dataset.curves}
    known = known_names(site.root, site.dataset.runs, recipes)
    curves = by_interest(site.dataset.curves)
    unusable = grouped(unusable_points(site.dataset), lambda point: point.model)

    models: list[dict[str, Any]] = []
    measured: list[Offer] = []
    for model in [*(name for name in curves if name in known.models), *sorted(known.models - curves.keys())]:
        rows, points = curves.get(model, []), unusable.get(model, [])
        found = offers(rows, percentiles)
        measured += found
        data = {
            "offers": [{**asdict(offer), "href": pages[offer.run_id]} for offer in found],
            "unusable": [asdict(point) for point in points],
        }
        models.append(
            {
                "name": model,
                "usable": bool(found),
                "file": write_script(folder, "choose", model, data) if found or points else None,
                "workloads": _workloads(site, rows, found, own_workloads(model, recipes, points), percentiles),
            }
        )
    models.sort(key=lambda model: not model["usable"])

    scenarios = {model["name"]: sorted(each["name"] for each in model["workloads"]) for model in models}
    return _RULES | {
        "models": models,
        "workloads": sorted(known.workloads),
        "hardware": sorted(known.hardware),
        "engines": {name: engine_title(name) for name in sorted(known.engines)},
        "devices": sorted({*site.analysis.prices, *(device for offer in measured for device in offer.devices)}),
        "runnables": [asdict(runnable) for runnable in runnables(site.root, recipes, measured, scenarios)],
        "percentiles": percentiles,
        "targets": {name: target.model_dump() for name, target in targets.items()},
        "first_rate": FIRST_RATE_ON_GPU,
        "example": next((_example(model) for model in models if model["workloads"]), None),
    }
