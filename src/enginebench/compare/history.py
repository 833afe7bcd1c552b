"""Each point across an engine's releases, and the changes that exceed the noise."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from enginebench.compare.comparisons import grouped
from enginebench.compare.metrics import METRICS
from enginebench.compare.noise import Noise, Pair, batch_drift, restart_noise
from enginebench.compare.rows import Row
from enginebench.compare.statistics import MARGIN, Ratio, discovery_threshold
from enginebench.compare.verdicts import compare_rows
from enginebench.results.batches import series_key
from enginebench.text.versions import version_order

Change = Literal["gain", "regression", "broke", "mended"]
_WORST_FIRST: tuple[Change | None, ...] = ("broke", "regression", "mended", "gain", None)
MAX_SPAN = 8  # The most releases over which small steps are added up: about four months.


@dataclass(frozen=True, slots=True)
class Step:
    """From one release to the next, or over several if only their sum is a change."""

    old: Row
    new: Row
    metric: str  # That of the ratio.
    ratio: Ratio | None  # Above 1, the new one is faster.
    change: Change | None = None
    releases: int = 1

    @property
    def pair(self) -> Pair | None:
        return Pair(self.old, self.new, self.ratio) if self.ratio else None

    @property
    def provisional(self) -> bool:
        return self.ratio is not None and (self.old.provisional or self.new.provisional)


def worst_first(steps: Iterable[Step]) -> list[Step]:
    """What broke, the regressions, what runs again, then the gains. Within each kind, the largest change is first."""

    def order(step: Step) -> tuple[int, float]:
        size = abs(math.log(step.ratio.value)) if step.ratio else 0
        return _WORST_FIRST.index(step.change), -size

    return sorted(steps, key=order)


@dataclass(frozen=True)
class Series:
    """One point of one variant on one kind of host. A new driver, power limit or method starts another series."""

    rows: list[Row]  # The newest batch of each release, from the oldest release.
    steps: list[Step]
    noise: Noise

    @property
    def metric(self) -> str:
        return self.rows[-1].point.metric

    @property
    def length(self) -> int:
        return len(self.rows)


def _pair(older: Sequence[Row], newer: Sequence[Row]) -> tuple[Row, Row]:
    """The rows to compare. Releases that alternated in one batch share its drift, so that batch is the fairest."""
    by_batch = {row.run.batch_id: row for row in older}
    last = newer[-1]
    shared = [row for row in newer if row.run.batch_id in by_batch and row.status == last.status]
    best = max(reversed(shared), key=lambda row: not row.provisional, default=None)
    if best is None or (best.provisional and not last.provisional):
        return older[-1], last
    return by_batch[best.run.batch_id], best


def _compared(old: Row, new: Row, metric: str) -> Pair | None:
    ratio = compare_rows(new, old, metric).ratio
    return Pair(old, new, ratio) if ratio else None


def _sound(pairs: Iterable[Pair | None]) -> list[Pair]:
    return [pair for pair in pairs if pair and not pair.old.dispute and not pair.new.dispute]


def _series(rows: Sequence[Row]) -> Series:
    ordered = sorted(rows, key=lambda row: (version_order(row.setup.version), row.run.started_at))
    releases = list(grouped(ordered, lambda row: row.setup.version).values())
    newest = [release[-1] for release in releases]
    metric = newest[-1].point.metric
    steps, last_valid = [], None
    for older, newer in itertools.pairwise(releases):
        last_valid = older if older[-1].status == "valid" else last_valid
        # A release that could not be measured must not hide a slow-down in the one after it.
        old, new = _pair(last_valid if last_valid and newer[-1].status == "valid" else older, newer)
        step = Step(old, new, metric, compare_rows(new, old, metric).ratio)
        if new.failure and old.status == "valid":
            step = replace(step, change="broke")
        elif older[-1].failure and new.status == "valid":
            step = replace(step, change="mended")
        steps.append(step)
    reruns = (_compared(old, new, metric) for release in releases for old, new in itertools.pairwise(release))
    drift = batch_drift(_sound(step.pair for step in steps), _sound(reruns))
    noise = Noise(metric, restart_noise(newest, metric), drift)
    steps = [replace(step, ratio=noise.over([step.pair])) if step.pair else step for step in steps]
    return Series(newest, steps, noise)


def _belongs(row: Row) -> bool:
    """Whether the row says something of a recipe's engine at one of the recipe's own levels."""
    if row.submitter:  # A history compares batches, which community runs never are.
        return False
    if row.run.origin != "measured" or not row.setup.variant.recipe or row.point.metric not in METRICS:
        return False
    if row.point.role != "level" or row.point.baseline_of or row.lost:
        return False
    return row.failure is not None or row.status != "failed"


def _is_change(ratio: Ratio, threshold: float) -> bool:
    return not 1 / MARGIN < ratio.value < MARGIN and ratio.p_value <= threshold


def _direction(ratio: Ratio) -> Change:
    return "gain" if ratio.value > 1 else "regression"


def _judged(step: Step, thresholds: Mapping[bool, float]) -> Step:
    if step.old.dispute or step.new.dispute:
        return replace(step, change=None)
    if step.ratio and _is_change(step.ratio, thresholds[step.provisional]):
        return replace(step, change=_direction(step.ratio))
    return step


def _quiet_spans(series: Series) -> Iterator[tuple[int, list[Pair]]]:
    """For each step that shows no change, its index and the steps up to it that show none either."""
    span: list[Pair] = []
    for index, step in enumerate(series.steps):
        if not (pair := step.pair):
            continue
        if step.change or step.provisional or step.old.dispute or step.new.dispute:
            span = []
            continue
        joins = span and span[-1].new.setup.version == step.old.setup.version
        span = [*span, pair][-MAX_SPAN:] if joins else [pair]
        yield index, span


def _sums(series: Series) -> Iterator[tuple[int, list[Pair], Ratio]]:
    """Each run of two or more quiet steps, with the index of its last step and the ratio over all of it."""
    for index, span in _quiet_spans(series):
        for first in range(len(span) - 1):
            value = math.prod(pair.ratio.value for pair in span[first:])
            # Most are too small to matter, and an interval takes time.
            ratio = Ratio(value) if 1 / MARGIN < value < MARGIN else series.noise.over(span[first:])
            yield index, span[first:], ratio


def _with_gradual_changes(series: Series, sums: Iterable[tuple[int, list[Pair], Ratio]], threshold: float) -> Series:
    """Marks each release at which small steps have added up to a change. No step counts towards two changes."""
    steps, used = list(series.steps), set[Row]()
    changes = (found for found in sums if _is_change(found[2], threshold))
    for index, span, ratio in sorted(changes, key=lambda found: (found[0], found[2].p_value)):
        if used.isdisjoint(pair.new for pair in span):
            used.update(pair.new for pair in span)
            old, new = span[0].old, span[-1].new
            steps[index] = Step(old, new, series.metric, ratio, _direction(ratio), releases=len(span))
    return replace(series, steps=steps)


def history(rows: Iterable[Row]) -> list[Series]:
    """Each series with its changes. The allowance for the number of comparisons is made over all of them together."""
    groups = grouped(filter(_belongs, rows), lambda row: (row.setup.variant, series_key(row.run, row.point)))
    found = [series for series in map(_series, groups.values()) if series.steps]
    # Provisional p-values are too small, and would lower the bar for the others.
    kinds = grouped((step for series in found for step in series.steps), lambda step: step.provisional)
    thresholds = {
        provisional: discovery_threshold([step.ratio.p_value for step in steps if step.ratio])
        for provisional, steps in kinds.items()
    }
    found = [replace(series, steps=[_judged(step, thresholds) for step in series.steps]) for series in found]
    sums = [list(_sums(series)) for series in found]
    threshold = discovery_threshold([ratio.p_value for own in sums for _, _, ratio in own])
    return [_with_gradual_changes(series, own, threshold) for series, own in zip(found, sums, strict=True)]


def allowing_for_drift(pair: Pair, rows: Iterable[Row]) -> Ratio:
    """The pair's ratio, with the drift between batches that the old row's series shows among these rows."""
    if not pair.crosses_batches:
        return pair.ratio
    key = series_key(pair.old.run, pair.old.point)
    alike = [row for row in rows if row is not pair.new and not row.lost and series_key(row.run, row.point) == key]
    return _series(alike or [pair.old]).noise.over([pair])
