"""How much one point's speed varies when nothing has changed: between engine starts, and between batches."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from enginebench.compare.rows import Row
from enginebench.compare.statistics import Ratio

# Until a series shows its own drift between batches, it is taken to be this standard deviation.
ASSUMED_DRIFT = 0.03
ASSUMED_WEIGHT = 2  # The assumption counts as this many observations.
OUTLIER_SIGMAS = 4  # A step that lies further out is a change, and says nothing about drift.
_MEDIAN_DEVIATION = 0.6745  # Of a normal distribution, in standard deviations.


@dataclass(frozen=True, slots=True)
class Pair:
    """Two rows of one series. The ratio is above 1 if the new one is faster, and allows for their own starts only."""

    old: Row
    new: Row
    ratio: Ratio

    @property
    def crosses_batches(self) -> bool:
        return self.old.batch_ids != self.new.batch_ids


@dataclass(frozen=True, slots=True)
class Variance:
    """The variance of a speed's logarithm, with its degrees of freedom."""

    variance: float
    freedom: float


def restart_noise(rows: Sequence[Row], metric: str) -> Variance:
    """The noise between starts, pooled over all releases since three starts are too few."""
    estimates = [row.estimate(metric) for row in rows if row.status == "valid" and not row.provisional]
    parts = [(e.variance, e.n - 1) for e in estimates if e and e.variance is not None]
    freedom = sum(weight for _, weight in parts)
    return Variance(sum(variance * weight for variance, weight in parts) / freedom if freedom else 0, freedom)


def _ordinary(steps: Sequence[Pair]) -> list[Pair]:
    """The steps without those that are too large to be drift."""
    sizes = [abs(math.log(step.ratio.value)) for step in steps]
    assumed = [_MEDIAN_DEVIATION * math.sqrt(2) * ASSUMED_DRIFT] * 3  # They outvote two real changes in a short series.
    sigma = statistics.median(sizes + assumed) / _MEDIAN_DEVIATION
    return [step for step, size in zip(steps, sizes, strict=True) if size <= OUTLIER_SIGMAS * sigma]


def batch_drift(steps: Sequence[Pair], reruns: Sequence[Pair]) -> Variance:
    """The drift between batches, from one release measured again and from the steps between releases.

    Most releases change nothing, so their steps show drift too. The steps' mean is taken out, or a steady decay would
    pass for drift.
    """
    ordinary = _ordinary([step for step in steps if step.crosses_batches])
    logs = [math.log(step.ratio.value) for step in ordinary]
    mean = statistics.fmean(logs) if logs else 0
    squares = sum((log - mean) ** 2 for log in logs) + sum(math.log(pair.ratio.value) ** 2 for pair in reruns)
    count = max(len(logs) - 1, 0) + len(reruns)
    from_starts = statistics.fmean([pair.ratio.variance or 0 for pair in (*ordinary, *reruns)]) if count else 0
    observed = (squares - count * from_starts) / 2  # A ratio holds the drift of two batches.
    freedom = ASSUMED_WEIGHT + count
    return Variance(max(ASSUMED_WEIGHT * ASSUMED_DRIFT**2 + observed, 0) / freedom, freedom)


@dataclass(frozen=True, slots=True)
class Noise:
    metric: str
    restart: Variance
    drift: Variance

    def over(self, steps: Sequence[Pair]) -> Ratio:
        """The product of consecutive steps, with an interval that allows for both kinds of noise.

        A row or a batch that ends one step and begins the next cancels out, and so does a batch with both sides.
        """
        value = math.prod(step.ratio.value for step in steps)
        rows, batches = Counter[Row](), Counter[frozenset[str]]()
        for step in steps:
            for row, sign in ((step.new, 1), (step.old, -1)):
                rows[row] += sign
                batches[row.batch_ids] += sign
        own = pooled = 0.0
        for row in (row for row, times in rows.items() if times):
            estimate = row.estimate(self.metric)
            if estimate is None or estimate.variance is None:
                return Ratio(value)
            own += estimate.variance / estimate.n
            pooled += self.restart.variance / row.starts
        from_starts = max(own, pooled)
        if drifts := sum(times**2 for times in batches.values()):
            return Ratio(value, from_starts + drifts * self.drift.variance, self.drift.freedom)
        return Ratio(value, from_starts, self.restart.freedom or steps[-1].ratio.freedom)
