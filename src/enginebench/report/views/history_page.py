"""What the History page shows."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from enginebench.compare.comparisons import grouped
from enginebench.compare.history import Change, Series
from enginebench.report import links
from enginebench.report.site import Site
from enginebench.report.views import recipe_page

WIDTH, HEIGHT = 120, 24  # Of a trend's box.
LEAST_SPAN = 0.25  # The box spans at least this share of the highest value, so that noise looks flat.


def _values(series: Series) -> list[float | None]:
    """For each release its figure, or None where its point failed, is invalid or is disputed."""
    return [row.values[series.metric] if row.status == "valid" and not row.dispute else None for row in series.rows]


@dataclass(frozen=True)
class Trend:
    """A small line over the releases. It is broken where a release has no valid result."""

    lines: list[str]  # The points of each stretch, as SVG writes them.
    missing: dict[float, str | None]  # The releases with no valid result, by their place from the left.

    @classmethod
    def of(cls, series: Series) -> "Trend":
        values = _values(series)
        places = [round(WIDTH * index / (series.length - 1), 1) for index in range(series.length)]
        known = [value for value in values if value is not None]
        low, high = min(known, default=0), max(known, default=0)
        middle, span = (low + high) / 2, max(high - low, high * LEAST_SPAN) or 1
        marks = [
            None if value is None else f"{x:g},{HEIGHT / 2 - HEIGHT * (value - middle) / span:.1f}"
            for x, value in zip(places, values, strict=True)
        ]
        lines = []
        for _, group in itertools.groupby(marks, key=bool):
            if stretch := list(filter(None, group)):
                lines.append(" ".join([*stretch, stretch[-1]]))  # SVG draws a lone point only if it comes twice.
        missing = {x: row.setup.version for x, row, mark in zip(places, series.rows, marks, strict=True) if not mark}
        return cls(lines, missing)


@dataclass(frozen=True)
class RecipeHistory:
    """One recipe's series, by the newest method that has any."""

    series: list[Series]

    @classmethod
    def of(cls, every: Sequence[Series]) -> "RecipeHistory":
        by_method = grouped(every, lambda series: series.rows[0].setup.method or 0)
        return cls(by_method[max(by_method)])

    @cached_property
    def longest(self) -> Series:
        """That with the most releases. Of several, that with the most valid results, then the heaviest load."""

        def rank(series: Series) -> tuple[int, int, float]:
            valid = sum(value is not None for value in _values(series))
            return series.length, valid, series.rows[0].level.value

        return max(self.series, key=rank)

    @cached_property
    def trend(self) -> Trend:
        return Trend.of(self.longest)

    def releases_with(self, *changes: Change) -> int:
        """How many releases made one of these changes, confirmed over several starts."""
        steps = (step for series in self.series for step in series.steps if not step.provisional)
        return len({step.new.setup.version for step in steps if step.change in changes})


def history_view(site: Site) -> dict[str, Any]:
    series = grouped(site.history, lambda found: links.subject_name(found.rows[0].run))
    few = series.values() if len(series) <= 3 else ()
    featured = [track for found in few for track in recipe_page.tracks(found) if track.chart]
    return {"records": {name: RecipeHistory.of(found) for name, found in series.items()}, "featured": featured[:2]}
