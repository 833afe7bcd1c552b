"""Why a question has no set-up to choose from, and what has been measured instead.

site/assets/choose-words.js says the same in the browser, and a test holds the two together.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from enginebench.compare.choose.offers import UNKNOWN_HARDWARE, Offer, scenario_names
from enginebench.compare.comparisons import grouped
from enginebench.compare.dataset import Dataset
from enginebench.compare.rows import Row

GAPS = {
    "nothing": "Nothing has been measured here for {model}.",
    "absent": "{model} has not been measured with {asked}.",
    "unusable": "{model} was measured with {asked}, but each point is {reasons}, so none can size a deployment.",
    "usable_elsewhere": "It has usable results with {places}.",
    "unusable_elsewhere": "It was measured with {places}, but each point is {reasons}.",
    "place": "the {workload} workload on {hardware}",
    "any_place": "the {workload} workload",
}


@dataclass(frozen=True, order=True)
class Unusable:
    """Points that exist, but from which `choose` sizes nothing."""

    model: str
    workload: str
    hardware: str
    reason: str
    scenarios: tuple[str, ...]


def _reason(row: Row) -> str | None:
    if row.submitter:
        return "from the community"
    if row.run.origin != "measured":
        return "imported"
    if row.dispute:
        return "disputed"
    if row.status == "valid":
        return None
    return "invalid" if row.status == "invalid" else "a failure"


def unusable_points(dataset: Dataset) -> list[Unusable]:
    """A point that the infrastructure lost was never measured, so it is not among them."""
    found = set()
    for row in (*dataset.latest, *dataset.curves, *dataset.community):
        if row.base_model and not row.lost and (reason := _reason(row)):
            hardware = row.run.subject.hardware or UNKNOWN_HARDWARE
            found.add(Unusable(row.base_model, row.point.workload, hardware, reason, scenario_names(row)))
    return sorted(found)


def _places(pairs: Iterable[tuple[str, str]]) -> str:
    """Pairs of workload and hardware, as "the agent workload on h100; the chat workload on h100, h200"."""
    by_workload = grouped(sorted(set(pairs)), lambda pair: pair[0])
    return "; ".join(
        GAPS["place"].format(workload=workload, hardware=", ".join(hardware for _, hardware in found))
        for workload, found in by_workload.items()
    )


def _reasons(points: Iterable[Unusable]) -> str:
    return " or ".join(sorted({point.reason for point in points}))


def describe_gap(
    model: str, scenario: str, hardware: str | None, offers: Sequence[Offer], unusable: Sequence[Unusable]
) -> str:
    """For a question that none of the offers fits."""
    offers = [offer for offer in offers if offer.model == model]
    unusable = [point for point in unusable if point.model == model]
    if not offers and not unusable:
        return GAPS["nothing"].format(model=model)

    asked = GAPS["place" if hardware else "any_place"].format(workload=scenario, hardware=hardware)
    here = [point for point in unusable if scenario in point.scenarios and hardware in (None, point.hardware)]
    sentences = [GAPS["unusable" if here else "absent"].format(model=model, asked=asked, reasons=_reasons(here))]
    if offers:
        nearest = [offer for offer in offers if offer.scenario == scenario] or offers
        places = _places((offer.scenario, offer.hardware) for offer in nearest)
        sentences.append(GAPS["usable_elsewhere"].format(places=places))
    elif not here:
        places = _places((point.workload, point.hardware) for point in unusable)
        sentences.append(GAPS["unusable_elsewhere"].format(places=places, reasons=_reasons(unusable)))
    return " ".join(sentences)
