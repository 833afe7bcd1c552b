"""The public comparisons as pages: one for each source, model and hardware, with all its workloads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any

from enginebench.checks.catalogue import Catalogue
from enginebench.compare.comparisons import grouped
from enginebench.compare.metrics import METRICS
from enginebench.compare.public.comparisons import Credit, LoadResults, PublicComparison, PublicResult
from enginebench.compare.setup import engine_title, format_title
from enginebench.engines.fp4_matrix import FP4_FORMATS
from enginebench.recipe.root import Root
from enginebench.recipe.schema import WEIGHT_BITS
from enginebench.report import links, points
from enginebench.report.public.remeasure import Remeasure, recipe_finder


@dataclass(frozen=True)
class TheirCommand:
    setup: str
    result: PublicResult  # One of those that it gave.
    loads: list[str]


@dataclass(frozen=True)
class PublicPage:
    comparisons: list[PublicComparison]
    remeasure: Remeasure

    @property
    def first(self) -> PublicComparison:
        return self.comparisons[0]

    @property
    def credit(self) -> Credit:
        return self.first.credit

    @property
    def path(self) -> str:
        return links.public_page(self.first)

    @property
    def has_charts(self) -> bool:
        return any(map(chart_data, self.comparisons))

    @property
    def shared_caveats(self) -> list[str]:
        """Those that hold for every workload on the page."""
        return _shared_caveats(self.comparisons)

    @property
    def commands(self) -> list[list[TheirCommand]]:
        """For each set-up, its different commands, from that of the heaviest load."""
        every = [
            TheirCommand(setup_name(found, result), result, [load.load])
            for found in self.comparisons
            for load in reversed(found.loads)
            for result in load.results
        ]
        merged = [
            replace(alike[0], loads=list(dict.fromkeys(each.loads[0] for each in reversed(alike))))
            for alike in grouped(every, lambda each: (each.setup, each.result.command)).values()
        ]
        return list(grouped(merged, lambda each: each.setup).values())


@dataclass(frozen=True)
class Listing:
    """The comparisons that one table lists, each with its page."""

    lines: list[tuple[PublicPage, PublicComparison]]

    @classmethod
    def of(cls, pages: Sequence[PublicPage], varies: str) -> "Listing":
        return cls([(page, found) for page in pages for found in page.comparisons if found.varies == varies])

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def most_engines_first(self) -> list[tuple[PublicPage, PublicComparison]]:
        """And of those with as many, the newest."""
        return sorted(self.lines, key=lambda line: (len(line[1].loads[-1].results), line[1].date or date.min))[::-1]

    @cached_property
    def common_caveats(self) -> dict[Credit, list[str]]:
        """Each source, with the caveats that hold for all its comparisons here."""
        by_source = grouped((found for _, found in self.lines), lambda found: found.credit)
        return {credit: _shared_caveats(by_source[credit]) for credit in sorted(by_source, key=lambda c: c.name)}

    def own_caveats(self, comparison: PublicComparison) -> list[str]:
        return [text for text in comparison.caveats if text not in self.common_caveats[comparison.credit]]


def _shared_caveats(comparisons: Sequence[PublicComparison]) -> list[str]:
    return [text for text in comparisons[0].caveats if all(text in other.caveats for other in comparisons)]


def years(comparisons: Sequence[PublicComparison]) -> str:
    """As in "2024" or "2025–2026". Empty if no date is known."""
    known = sorted({found.date.year for found in comparisons if found.date})
    return "–".join(map(str, dict.fromkeys(known[:1] + known[-1:])))


def public_pages(root: Root, catalogue: Catalogue, comparisons: Sequence[PublicComparison]) -> list[PublicPage]:
    """By model and hardware."""
    if not comparisons:
        return []
    ordered = sorted(comparisons, key=lambda found: (found.model, found.hardware))
    with recipe_finder(root, catalogue) as finder:
        return [PublicPage(group, finder.remeasure(group)) for group in grouped(ordered, links.public_page).values()]


def setup_name(comparison: PublicComparison, result: PublicResult) -> str:
    if comparison.varies == "precision":
        return format_title(result.precision)
    return f"{engine_title(result.engine)} {result.version or '(version unknown)'}"


def fp4_ratios(load: LoadResults) -> list[tuple[PublicResult, PublicResult, float]]:
    """The throughput of FP4 over that of each other precision, from the widest."""
    fp4 = [result for result in load.results if result.precision in FP4_FORMATS]
    others = [result for result in load.results if result.precision not in FP4_FORMATS]
    others.sort(key=lambda result: -WEIGHT_BITS.get(result.precision or "", 0))
    return [(own, other, own.output_tok_s / other.output_tok_s) for own in fp4 for other in others]


def chart_data(comparison: PublicComparison) -> dict[str, Any] | None:
    """Throughput against load. None unless there are several loads, each with its own number of users."""
    users = [load.users for load in comparison.loads]
    if len(users) < 2 or None in users or len(set(users)) < len(users):
        return None
    found = [
        {
            "label": setup_name(comparison, result),
            "engine": result.engine,
            "origin": "imported",
            "status": "valid",
            "source": comparison.credit.name,
            "credit": comparison.credit.authors,
            "load": load.load,
            "concurrency": load.users,
            "output_tok_s": result.output_tok_s,
        }
        for load in comparison.loads
        for result in load.results
    ]
    return {"axes": points.axes([METRICS["output_tok_s"]]), "points": points.packed(found)}
