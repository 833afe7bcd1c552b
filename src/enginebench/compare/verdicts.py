"""The rules of comparison, applied to two rows."""

from dataclasses import dataclass

from enginebench.compare.budgets import budget_remark
from enginebench.compare.metrics import METRICS
from enginebench.compare.quality.grades import QualityVerdict, compare_grades
from enginebench.compare.rows import Row
from enginebench.compare.setup import format_title
from enginebench.compare.statistics import Ratio, speed_ratio
from enginebench.results.effective import differences_in_effect
from enginebench.results.flags.requests import LENGTH_TOLERANCE

MAX_UNREMARKED_DAYS = 30  # Engines release about every fortnight.


@dataclass(frozen=True)
class Confounder:
    """Something other than the engines that can explain a whole verdict, and a few words on each side of it."""

    cause: str
    first: str
    second: str


@dataclass(frozen=True)
class Verdict:
    first: Row
    second: Row
    metric: str
    ratio: Ratio | None  # None where an obstacle forbids a verdict.
    obstacle: str | None

    @property
    def call(self) -> str:
        return self.ratio.call if self.ratio else "no verdict"

    @property
    def provisional(self) -> bool:
        return self.ratio is not None and (self.first.provisional or self.second.provisional)

    @property
    def differences(self) -> list[str]:
        return differences(self.first, self.second)

    @property
    def budgets(self) -> str | None:
        return budget_remark(self.first, self.second)

    @property
    def confounder(self) -> Confounder | None:
        return _unequal_power(self.first, self.second) or _unequal_cpu_builds(self.first, self.second)

    @property
    def quality(self) -> QualityVerdict | None:
        return compare_grades(self.first.grade, self.second.grade)

    @property
    def _price_in_quality(self) -> str:
        """What the sentence adds where the faster side is shown to answer worse."""
        calls = self.call, self.quality.paired.call if self.quality else ""
        return {("faster", "worse"): ", but answers worse", ("slower", "better"): ", but answers better"}.get(calls, "")

    @property
    def between_engines(self) -> bool:
        return self.first.run.subject.engine != self.second.run.subject.engine

    @property
    def figure(self) -> str:
        if self.ratio is None:
            return ""
        bounds = self.ratio.interval
        spread = f"95% interval {bounds[0]:.2f} to {bounds[1]:.2f}" if bounds else "one repeat, so no interval"
        return f"{self.ratio.value:.2f}×, {spread}"

    def sentence(self, first: str, second: str) -> str:
        if self.ratio is None:
            return f"No verdict between {first} and {second} at {self.first.load}: {self.obstacle}."
        caveat = ""
        if confounder := self.confounder:
            first, second = f"{first} ({confounder.first})", f"{second} ({confounder.second})"
            caveat = f", which does not rank engines: {confounder.cause}" if self.between_engines else ""
        claim = {
            "faster": f"{first} is faster than {second}",
            "slower": f"{first} is slower than {second}",
            "tie": f"{first} and {second} tie",
            "too close to call": f"{first} and {second} are too close to call",
        }[self.ratio.call]
        if self.ratio.interval is None:
            claim = f"More repeats are needed to compare {first} with {second}"
        figure = f"{self.figure}; provisional" if self.provisional else self.figure
        if self.budgets:
            figure += f"; {self.budgets}"
        caveat = self._price_in_quality + caveat
        return f"{claim} in {METRICS[self.metric].in_sentence} at {self.first.load} ({figure}){caveat}."


def _unequal_power(first: Row, second: Row) -> Confounder | None:
    one, other = first.setup.power_limit, second.setup.power_limit
    if one and other and one != other:
        return Confounder("the GPUs' power limits differ", f"at {one}", f"at {other}")
    return None


def _build_features(row: Row) -> set[str]:
    return set(row.run.launch.build_features if row.run.launch else ())


def _unequal_cpu_builds(first: Row, second: Row) -> Confounder | None:
    """On a CPU, a build with AVX can be several times as fast as the same engine without it."""
    a, b = _build_features(first), _build_features(second)
    if first.gpu_count != 0 or a == b:
        return None
    if not a or not b:
        notes = (f"built with {_some(features)}" if features else "build unknown" for features in (a, b))
        return Confounder("their builds may differ in CPU features", *notes)
    feature = min(a ^ b)
    notes = (f"built {'with' if feature in features else 'without'} {feature}" for features in (a, b))
    return Confounder("their builds differ in CPU features", *notes)


def _some(features: set[str]) -> str:
    more = f" and {len(features) - 3} more" if len(features) > 3 else ""
    return ", ".join(sorted(features)[:3]) + more


def why_not_valid(row: Row) -> str:
    if row.failure:
        return f"{row.failure.kind}: {row.failure.cause}"
    if row.point.pilot:
        return f"stopped by its pilot: {row.point.pilot.cause}"
    return ", ".join(row.flags) if row.status == "invalid" else "nothing was measured"


def _unfit(row: Row, metric: str) -> str | None:
    """Why the row cannot be compared with any other, if it cannot."""
    if row.run.origin != "measured":
        return f"{row.setup.name} is {row.run.origin}, not measured by this tool"
    if row.status != "valid":
        return f"the point of {row.setup.name} is {row.status} ({why_not_valid(row)})"
    if row.base_model is None or row.run.subject.hardware is None:
        return f"the model or hardware of {row.setup.name} is unknown (label an endpoint with --hardware)"
    return None if row.values.get(metric) else f"{row.setup.name} has no {metric}"


def obstacle(first: Row, second: Row, metric: str) -> str | None:
    """Why the two rows get no verdict, if they get none."""
    if first.submitter != second.submitter or (first.submitter and first.batch_ids.isdisjoint(second.batch_ids)):
        return "a community run is compared only within its submitter's own batch"
    return mismatch(first, second, metric)


def mismatch(first: Row, second: Row, metric: str) -> str | None:
    """Why the two rows are not like for like, whoever measured them."""
    if reason := _unfit(first, metric) or _unfit(second, metric):
        return reason
    if {run.run_id for run in first.runs} & {run.run_id for run in second.runs}:
        return "both sides hold the same run"
    if first.setup.method != second.setup.method:
        return (
            f"they have different versions of the measuring method, {first.setup.method} and {second.setup.method}, "
            "so run the older one again"
        )
    for what, a, b in (
        ("base models", first.base_model, second.base_model),
        ("hardware", first.run.subject.hardware, second.run.subject.hardware),
        ("GPUs", sorted(first.run.subject.gpus or []), sorted(second.run.subject.gpus or [])),
        ("CPU hosts", first.setup.cpu_host, second.setup.cpu_host),
        ("traffic", (first.point.traffic, first.point.baseline_of), (second.point.traffic, second.point.baseline_of)),
        ("levels", first.level, second.level),
        ("cache states", first.point.cache_state, second.point.cache_state),
    ):
        if a != b:
            return f"they have different {what}"
    for side in ("input", "output"):
        one, other = first.values[f"{side}_tokens_mean"], second.values[f"{side}_tokens_mean"]
        if not one or not other:
            return f"a mean {side} length is unknown"
        if max(one, other) > (1 + LENGTH_TOLERANCE) * min(one, other):
            return f"their mean {side} lengths, {one:.1f} and {other:.1f} tokens, differ by over 5%"
    return None


def build_difference(first: Row, second: Row) -> str | None:
    """The features that only one of the builds has. On a CPU, a lack of AVX can explain the whole verdict."""
    a, b = _build_features(first), _build_features(second)
    if not a or not b or a == b:
        return None
    sides = ((first, a - b), (second, b - a))
    return "; ".join(f"only {row.setup.name} is built with {_some(features)}" for row, features in sides if features)


def differences(first: Row, second: Row) -> list[str]:
    """What else sets the two apart, which a reader needs to weigh the verdict."""

    def facts(row: Row, same_engine: bool) -> dict[str, str | None]:
        subject = row.run.subject
        return {
            "version": subject.engine_version if same_engine else None,
            "weights": format_title(subject.weight_format),
            "lane": row.lane,
            "length": row.point.length,
            "driver": row.run.host.driver if row.run.host else None,
            "GPU power limit": row.setup.power_limit or "unknown",
            "host CPU": row.run.host.cpu if row.run.host else None,
            "GPU order": " ".join(subject.gpus or []),
            "installed from": "a wheel" if row.setup.variant.from_wheel else "the recipe's pin",
            "local parts": ", ".join(row.setup.variant.local_parts) or None,
            # Two engines' own flags have nothing in common to compare.
            **{key: value for key, value in row.setup.settings if same_engine or not key.startswith("engine.")},
        }

    same_engine = first.run.subject.engine == second.run.subject.engine
    a, b = facts(first, same_engine), facts(second, same_engine)
    found = [f"{key}: {a.get(key) or 'unset'} vs {b.get(key) or 'unset'}" for key in a | b if a.get(key) != b.get(key)]
    found += differences_in_effect(first.run, second.run)
    if (days := abs(first.run.started_at - second.run.started_at).days) > MAX_UNREMARKED_DAYS:
        found.append(f"measured {days} days apart")
    if builds := build_difference(first, second):
        found.append(builds)
    return found + [f"{row.setup.name} is disputed: {row.dispute}" for row in (first, second) if row.dispute]


def compare_rows(first: Row, second: Row, metric: str | None = None) -> Verdict:
    metric = metric or first.point.metric
    reason = obstacle(first, second, metric)
    a, b = first.estimate(metric), second.estimate(metric)
    if reason or a is None or b is None:
        return Verdict(first, second, metric, None, reason)
    return Verdict(first, second, metric, speed_ratio(a, b, lower_is_better=METRICS[metric].better == "lower"), None)


def speed(row: Row, metric: str) -> float:
    """A figure to rank rows by. Higher is better, and it is 0 for a row that is not valid or not measured here."""
    value = row.values.get(metric)
    if not value or row.status != "valid" or row.run.origin != "measured":
        return 0
    return 1 / value if METRICS[metric].better == "lower" else value
