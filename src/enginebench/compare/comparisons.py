"""Rivals: the rows of one model, hardware, traffic and method, with their verdicts, headline and capacities."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from enginebench.compare.rows import Row
from enginebench.compare.setup import Setup, label_setups
from enginebench.compare.verdicts import Verdict, compare_rows, speed
from enginebench.recipe.schema import WEIGHT_BITS
from enginebench.results.batches import load_key
from enginebench.results.targets import Bracket, Outcome, bracket

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def evidence(row: Row, siblings: Iterable[Row]) -> Outcome | None:
    """The outcome that a row can be evidence of: a valid one of either, an overloaded one only of a miss.

    Failed requests show overload, and so does an engine that fails above a load that it served. Other faults do not.
    """
    if row.status == "valid":
        return "met"
    if row.failure and row.failure.by_engine and all(r.launch and r.launch.ready_s is not None for r in row.runs):
        alike = (other for other in siblings if bool(other.point.rate) == bool(row.point.rate))
        if any(other.status == "valid" and other.level.value < row.level.value for other in alike):
            return "missed"
    return "missed" if row.overloaded and not row.lost else None


def capacity(rows: Sequence[Row]) -> Bracket:
    """The capacity of one set-up at the target of its rows, in users or in requests a second."""
    outcomes = ((row, "missed" if row.failure else row.outcome) for row in rows if row.level.value)
    return bracket(
        (row.level.value, outcome) for row, outcome in outcomes if outcome and evidence(row, rows) in ("met", outcome)
    )


@dataclass(frozen=True, eq=False)
class Comparison:
    rows: tuple[Row, ...]

    @property
    def newest(self) -> Row:
        return max(self.rows, key=lambda row: row.run.started_at)

    @property
    def method(self) -> int | None:
        return self.rows[0].setup.method

    @property
    def question(self) -> Hashable:
        """What is compared. Two comparisons share it only if they differ in their method or their submitter."""
        return _question(self.rows[0])

    @property
    def submitter(self) -> str | None:
        return self.rows[0].submitter

    @cached_property
    def metric(self) -> str:
        return self.newest.point.metric

    @cached_property
    def labels(self) -> dict[Setup, str]:
        return label_setups(row.setup for row in self.rows)

    @cached_property
    def levels(self) -> list[list[Row]]:
        """The rows of each level, from the lightest load to the heaviest, each with its fastest row first."""
        by_throughput = sorted(self.rows, key=lambda row: (row.status != "valid", -(row.values["output_tok_s"] or 0)))
        ranked = sorted(
            by_throughput, key=lambda row: (bool(row.point.rate), row.level.value, -speed(row, self.metric))
        )
        return list(grouped((row for row in ranked if row.point.role == "level"), lambda row: row.level).values())

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """At each level, the fastest against each of the others."""
        measured = ([row for row in rows if row.run.origin == "measured"] for rows in self.levels)
        return [compare_rows(rows[0], other, self.metric) for rows in measured for other in rows[1:]]

    @cached_property
    def headline(self) -> Verdict | None:
        """The two fastest engines of one lane and weight width, at the heaviest load where one keeps the target."""
        options = []
        eligible = [[row for row in rows if speed(row, self.metric) and not row.dispute] for rows in self.levels]
        # Engines are counted over all levels, or the one that gives out first would set the level for the others.
        classes = grouped((row for rows in eligible for row in rows), _class_of)
        for position, rows in enumerate(eligible):
            for (lane, bits), rivals in grouped(rows, _class_of).items():
                leader = rivals[0]
                verdicts = (compare_rows(leader, row, self.metric) for row in rivals if _engine(row) != _engine(leader))
                verdict = next((verdict for verdict in verdicts if verdict.ratio and not verdict.confounder), None)
                if verdict and lane not in ("reproduction", None) and bits:
                    kept = any(row.outcome != "missed" for row in rivals)
                    engines = len(set(map(_engine, classes[lane, bits])))
                    rank = engines, lane == "default", kept, position if kept else -position
                    options.append((rank, verdict))
        return max(options, key=lambda option: option[0])[1] if options else None

    def sentence(self, verdict: Verdict) -> str:
        return verdict.sentence(self.labels[verdict.first.setup], self.labels[verdict.second.setup])

    @property
    def summary(self) -> str:
        """The headline as a sentence, or else the nearest thing to one and why it ranks no engines."""
        if all(row.run.source for row in self.rows):
            return "Imported results, side by side. They get no verdict: nothing shows that their traffic was alike."
        if verdict := self.headline:
            who = "both miss" if verdict.second.outcome == "missed" else f"{self.labels[verdict.first.setup]} misses"
            warning = f", but {who} the latency target there." if verdict.first.outcome == "missed" else "."
            lane = "" if verdict.first.lane == "default" else f"In the {verdict.first.lane} lane, "
            return lane + self.sentence(verdict).removesuffix(".") + warning
        if fair := [verdict for verdict in self.verdicts if verdict.ratio]:
            closest = next(verdict for verdict in fair if verdict.first is fair[-1].first)
            if closest.confounder and closest.between_engines:
                return self.sentence(closest)  # It gives its own reason.
            return f"{self.sentence(closest).removesuffix('.')}, which does not rank engines: {_why_not(closest)}."
        if self.verdicts:
            return self.sentence(self.verdicts[0])
        if len(self.labels) > 1:
            return "No verdict yet: the set-ups were not measured at a common level."
        return f"No verdict yet: only {self.labels[self.rows[0].setup]} has been run."


def _engine(row: Row) -> str | None:
    return row.run.subject.engine


def _class_of(row: Row) -> tuple[str | None, int | None]:
    return row.lane, WEIGHT_BITS.get(row.run.subject.weight_format or "")


def _why_not(verdict: Verdict) -> str:
    (lane, bits), (other_lane, other_bits) = _class_of(verdict.first), _class_of(verdict.second)
    if not verdict.between_engines:
        return "both are the same engine"
    if verdict.first.dispute or verdict.second.dispute:
        return "a run is disputed"
    if "reproduction" in (lane, other_lane):
        return "an article's set-up is being reproduced"
    if None in (lane, other_lane, bits, other_bits):
        return "a lane or weight format is unknown"
    return "the weights differ in width" if bits != other_bits else "the lanes differ"


def _question(row: Row) -> Hashable:
    return row.base_model, row.run.subject.hardware, row.setup.cpu_host, load_key(row.point).at_any_level()


def comparisons(rows: Iterable[Row]) -> list[Comparison]:
    """Each submitter's rows are compared among themselves only."""
    listed = (row for row in rows if not row.point.baseline_of)
    rivals = grouped(listed, lambda row: (_question(row), row.setup.method, row.submitter))
    return [Comparison(tuple(group)) for group in rivals.values()]
