"""What a comparison's page shows of quality: a line and a point for each scored set-up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from enginebench.compare.comparisons import Comparison, grouped
from enginebench.compare.metrics import METRICS
from enginebench.compare.quality.grades import Grade, newest_grade
from enginebench.compare.quality.paired import share_interval
from enginebench.compare.quality.words import grade_labels
from enginebench.compare.rows import Row
from enginebench.report import points
from enginebench.results.scoring import RIGHT


@dataclass(frozen=True)
class ScoredSetup:
    grade: Grade
    row: Row  # Its point with the most throughput, of those that do not miss the target if there are any.

    @property
    def interval(self) -> tuple[float, float]:
        return share_interval(self.grade.scoring.count(RIGHT), self.grade.scoring.items)

    @property
    def asked(self) -> tuple[tuple[str, int], ...]:
        """Scores with the same questions and as many items can share a chart."""
        return tuple((task.questions, len(task.outcomes)) for task in self.grade.scoring.tasks)


def _merit(row: Row) -> tuple[bool, bool, bool, float]:
    return row.status == "valid", not row.dispute, row.outcome != "missed", row.values["output_tok_s"] or 0


@dataclass(frozen=True)
class QualitySection:
    comparison: Comparison

    @cached_property
    def lines(self) -> list[ScoredSetup]:
        """The highest score first."""
        setups = grouped(self.comparison.rows, lambda row: row.setup).values()
        graded = ((newest_grade(row.grade for row in rows), max(rows, key=_merit)) for rows in setups)
        found = (ScoredSetup(grade, row) for grade, row in graded if grade)
        return sorted(found, key=lambda line: -(line.grade.scoring.score or 0))

    @cached_property
    def labels(self) -> dict[Grade, str]:
        """Also of the references, which may be on other hardware."""
        return grade_labels(line.grade for line in self.lines)

    @cached_property
    def _drawn(self) -> list[ScoredSetup]:
        valid = (line for line in self.lines if line.asked and line.row.status == "valid")
        alike = grouped(valid, lambda line: line.asked)
        return max(alike.values(), key=len, default=[])

    @cached_property
    def chart(self) -> dict[str, Any] | None:
        """Against cost, or against throughput where the hardware has no price. One point alone gets no chart."""
        if len(self._drawn) < 2:
            return None
        at = "Each set-up is at its fastest load that does not miss the target, if it has one."
        priced = {"title": "Quality against cost", "hint": f"Up and left is better. {at}", "x": "usd_per_mtok_out"}
        hint = f"Up and right is better. This hardware has no price, so throughput stands for cost. {at}"
        unpriced = {"title": "Quality against throughput", "hint": hint, "x": "output_tok_s"}
        is_listed = all(line.row.values["usd_per_mtok_out"] for line in self._drawn)
        chart = {"y": "quality_score", "zoom": True, "priced": priced, "unpriced": unpriced}
        return chart | (priced if is_listed else unpriced)

    def _point(self, line: ScoredSetup) -> dict[str, Any]:
        low, high = line.interval
        figures = {"quality_score": line.grade.scoring.score, "quality_score_low": low, "quality_score_high": high}
        found = points.point(line.row, self.comparison.labels[line.row.setup])
        return found | {name: points.short(value) for name, value in figures.items()}

    def chart_data(self, drawn_above: Sequence[Row]) -> dict[str, Any]:
        """A set-up keeps the shape that it has in the page's other charts."""
        order = list(dict.fromkeys(row.setup for row in drawn_above))
        found = (self._point(line) | {"place": order.index(line.row.setup)} for line in self._drawn)
        score = replace(METRICS["quality_score"], label=f"Right answers on {self._drawn[0].grade.tasks}")
        axes = points.axes([METRICS["usd_per_mtok_out"], METRICS["output_tok_s"], score])
        return {"axes": axes, "points": points.packed(found)}
