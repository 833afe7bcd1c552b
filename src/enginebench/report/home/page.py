"""What the first page's template is given."""

import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from enginebench.compare.comparisons import Comparison
from enginebench.errors import BadInput
from enginebench.recipe.yaml_file import read_yaml
from enginebench.report.home.cards import Cards
from enginebench.report.home.evidence import Evidence, answers, best_of_each_place, credited
from enginebench.report.home.offers import RunLine, offers, repeating
from enginebench.report.repeat import Repeater
from enginebench.report.site import Site
from enginebench.report.views.coverage_page import OpenComparison


def _catalogue_models(site: Site) -> set[str]:
    """Also those that no recipe uses yet."""
    models = {recipe.model.base for recipe in site.catalogue.recipes.values()}
    for path in (site.root.recipes / "model").glob("*.yaml"):
        with contextlib.suppress(BadInput):  # The Data page names a broken file if a recipe uses it.
            if isinstance(base := read_yaml(path).get("base"), str):
                models.add(base)
    return models


def _places_with_points(site: Site, cards: Cards) -> set[tuple[str, str, str]]:
    """Each card, model and hardware of which Explore has a valid point, though perhaps no rival."""
    rows = (row for row in (*site.latest, *site.public_rows) if row.status == "valid" and row.gpu_count != 0)
    labels = {(row.run.subject.hardware, tuple(row.run.subject.gpus or ()), row.base_model) for row in rows}
    return {
        (card, model, hardware)
        for hardware, gpus, model in labels
        if hardware and model
        for card in cards.hardware(hardware, gpus).cards
    }


def _picks(site: Site, cards: Cards, listed: Sequence[Evidence | RunLine]) -> dict[str, Any]:
    """What the pickers hold, for home.js."""
    points = _places_with_points(site, cards)
    gpus = {*cards.devices, *(card for each in listed for card in each.hardware.cards), *(card for card, *_ in points)}
    models = {*_catalogue_models(site), *(each.model for each in listed), *(model for _, model, _ in points)}
    return {
        "gpu": [[card, cards.title(card)] for card in sorted(gpus, key=lambda card: (cards.title(card), card))],
        "model": [[model, model] for model in sorted(models)],
        "nvidia": [name for name, device in cards.devices.items() if device.vendor == "nvidia"],
        "points": sorted(points),
    }


def _newest_on_a_cpu(site: Site) -> Comparison | None:
    """What `enginebench demo` has just measured, if it was run."""
    own = [found for found in site.comparisons if not found.submitter and found.rows[0].gpu_count == 0]
    measured = (found for found in own if found.newest.run.origin == "measured")
    return max(measured, key=lambda found: found.newest.run.started_at, default=None)


def home_view(site: Site, unsettled: Mapping[str, list[OpenComparison]], repeater: Repeater) -> dict[str, Any]:
    cards = Cards(site.root)
    ranked = answers(site, cards)
    evidence = best_of_each_place(ranked)
    commands = offers(site, cards, (each for group in unsettled.values() for each in group))
    wins = Counter((verdict.first.run.subject.engine, credited(verdict.first)) for verdict in site.leads)
    return {
        "answers": evidence,
        "left_out": len(ranked) - len(evidence),
        "offers": [*commands, *repeating(evidence, repeater)],
        "picks": _picks(site, cards, [*evidence, *commands]),
        "wins": wins.most_common(),
        "on_cpu": _newest_on_a_cpu(site),
    }
