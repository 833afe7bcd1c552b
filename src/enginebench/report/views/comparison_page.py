"""What a comparison's page shows beyond its rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from enginebench.compare.choose.text import describe_target
from enginebench.compare.comparisons import Comparison, capacity, grouped
from enginebench.compare.cost import paid_devices
from enginebench.compare.metrics import METRICS, Metric
from enginebench.compare.rows import Row
from enginebench.compare.setup import Setup
from enginebench.compare.statistics import pareto
from enginebench.compare.verdicts import Verdict, compare_rows, speed
from enginebench.engines import all_engines
from enginebench.report import points
from enginebench.report.prompts import prompts_text
from enginebench.report.views.quality_section import QualitySection
from enginebench.results.effective import LABELS, in_effect
from enginebench.results.histogram import Pooled
from enginebench.results.schema import LatencyTarget, Probe


@dataclass(frozen=True)
class Line:
    row: Row
    verdict: Verdict | None  # Against the first line of its level.
    lead: str | None  # What the first line of a level is called, if it was compared with a rival that counts.
    first_of_level: bool
    longest: float = 0  # The value that fills the bar at its level.


def _lead(first: Row, verdicts: Sequence[Verdict], metric: str) -> str | None:
    """A disputed run neither leads nor counts as beaten."""
    if first.dispute or not any(verdict.ratio and not verdict.first.dispute for verdict in verdicts):
        return None
    is_outrun = any(speed(verdict.first, metric) > speed(first, metric) for verdict in verdicts)
    return "fastest undisputed" if is_outrun else "fastest measured"


def agreement(first: Probe | None, second: Probe | None) -> tuple[int, int] | None:
    """How many of the probe's answers were equal, of how many that both gave."""
    if first is None or second is None or first.version != second.version:
        return None
    pairs = [(a, b) for a, b in zip(first.answer_hashes, second.answer_hashes, strict=False) if a and b]
    return (sum(a == b for a, b in pairs), len(pairs)) if pairs else None


def _capacity_text(rows: list[Row]) -> str:
    unit, ends = "req/s" if rows[0].point.rate else "users", capacity(rows)
    if ends.met is not None:
        return (
            f"{ends.met:g} {unit} or more" if ends.missed is None else f"{ends.met:g} to under {ends.missed:g} {unit}"
        )
    if ends.missed is not None:
        return "none" if ends.missed == 1 and unit == "users" else f"under {ends.missed:g} {unit}"
    return "inconclusive" if any(row.status == "valid" for row in rows) else "–"


def _lengths(found: Comparison) -> str:
    values = next((row for row in found.rows if row.status == "valid"), found.rows[0]).values
    sent, received = values.get("input_tokens_mean"), values.get("output_tokens_mean")
    return f"{sent:,.0f} in, {received:,.0f} out" if sent and received else ""


def _against_interactivity(y: str, hint: str) -> dict[str, Any]:
    title = f"{METRICS[y].label} against interactivity"
    return {"title": title, "hint": hint, "x": "interactivity_tok_s", "y": y, "frontier": True}


_SIBLING_DISTINCTIONS: tuple[Callable[[Comparison], str | None], ...] = (
    _lengths,
    lambda found: prompts_text(found.newest),
    lambda found: found.rows[0].run.host.cpu if found.rows[0].run.host and found.rows[0].setup.cpu_host else "",
    lambda found: f"host {found.rows[0].setup.cpu_host[:6]}" if found.rows[0].setup.cpu_host else "",
    lambda found: f"traffic {found.rows[0].point.traffic[:6]}",
)


def sibling_names(siblings: Sequence[Comparison], is_older: Callable[[int | None], bool]) -> dict[Comparison, str]:
    """For the comparisons of one model and hardware: the workload, and as little more as tells them apart."""
    names = {}
    for found in siblings:
        point, submission = found.rows[0].point, found.rows[0].run.submission
        cache = point.cache_state and f"{point.cache_state} cache"
        method = f"method {found.method}" if is_older(found.method) else None
        credit = f"by {submission.by}" if submission else None
        names[found] = ", ".join(filter(None, (point.workload, cache, method, credit)))
    for distinction in _SIBLING_DISTINCTIONS:
        for namesakes in grouped(names, names.__getitem__).values():
            if len(set(map(distinction, namesakes))) > 1:
                names |= {found: " · ".join(filter(None, (names[found], distinction(found)))) for found in namesakes}
    return names


@dataclass(frozen=True)
class ComparisonPage:
    comparison: Comparison

    @cached_property
    def target(self) -> LatencyTarget | None:
        return self.comparison.newest.point.target

    @property
    def target_text(self) -> str | None:
        return describe_target(**self.target.model_dump()) if self.target else None

    @property
    def prompts(self) -> str | None:
        return prompts_text(self.comparison.newest)

    @cached_property
    def setups(self) -> dict[Setup, list[Row]]:
        return grouped((line.row for line in self.lines), lambda row: row.setup)

    @cached_property
    def valid(self) -> list[Row]:
        return [line.row for line in self.lines if line.row.status == "valid"]

    @cached_property
    def lines(self) -> list[Line]:
        lines, metric = [], self.comparison.metric
        for rows in self.comparison.levels:
            first, *others = sorted(rows, key=lambda row: (not speed(row, metric), bool(row.dispute)))
            verdicts = [compare_rows(row, first, metric) for row in others]
            longest = max((row.values.get(metric) or 0 for row in rows if row.status == "valid"), default=0)
            lines.append(Line(first, None, _lead(first, verdicts, metric), True, longest))
            lines += [Line(verdict.first, verdict, None, False, longest) for verdict in verdicts]
        searched = [row for row in self.comparison.rows if row.point.role != "level"]
        return lines + [Line(row, None, None, row is searched[0]) for row in searched]

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """The comparison's verdicts, except that no level is led by a disputed run."""
        if not any(row.dispute for row in self.comparison.rows):
            return self.comparison.verdicts
        shown = (line.row for line in self.lines if line.row.point.role == "level")
        levels = grouped((row for row in shown if row.run.origin == "measured"), lambda row: row.level)
        metric = self.comparison.metric
        return [compare_rows(first, other, metric) for first, *others in levels.values() for other in others]

    @cached_property
    def devices(self) -> list[str]:
        """Those whose prices give the page's costs."""
        rows = (row for row in self.comparison.rows if row.values.get("output_tok_s"))
        return list(dict.fromkeys(device for row in rows for device in paid_devices(row.run)))

    @cached_property
    def columns(self) -> list[Metric]:
        tail = f"{self.target.percentile:g}" if self.target and self.target.percentile in (95, 99) else "99"
        names = [self.comparison.metric, "output_tok_s", "json_penalty", "json_valid_share"]
        names += ["ttft_p50_ms", f"ttft_p{tail}_ms", "tpot_p50_ms", f"tpot_p{tail}_ms"]
        if self.comparison.metric.startswith("ttft"):
            names.append("prefill_tok_s")
        names += ["goodput_request_s", "usd_per_mtok_out", "energy_j_per_tok"]
        known = {name for row in self.comparison.rows for name, value in row.values.items() if value is not None}
        if self.devices:  # The reader can give a price.
            known.add("usd_per_mtok_out")
        return [METRICS[name] for name in dict.fromkeys(names) if name in known]

    @cached_property
    def frontier(self) -> set[Row]:
        undisputed = (row for row in self.valid if not row.dispute)
        rows = [row for row in undisputed if speed(row, "interactivity_tok_s") and speed(row, "output_tok_s")]
        best = pareto([(speed(row, "interactivity_tok_s"), speed(row, "output_tok_s")) for row in rows])
        return {row for row, kept in zip(rows, best, strict=True) if kept and len(self.setups) > 1}

    @cached_property
    def quality(self) -> QualitySection:
        return QualitySection(self.comparison)

    def capacity(self, setup: Setup) -> str:
        rows = [row for row in self.setups[setup] if row.point.target == self.target]
        return "; ".join(map(_capacity_text, grouped(rows, lambda row: bool(row.point.rate)).values())) or "–"

    def peak(self, setup: Setup, metric: str) -> float | None:
        return max((value for row in self.setups[setup] if (value := row.values.get(metric)) is not None), default=None)

    def tool_call(self, setup: Setup) -> str:
        """What the probe's request for a tool call came to. An engine is not blamed for a parser that we left off."""
        run = self.setups[setup][-1].run
        called = run.probe.tool_call if run.probe else None
        engine = all_engines().get(run.subject.engine or "")
        if not called and engine and run.launch and run.launch.command and not engine.tools_enabled(run.launch.command):
            return "not enabled"
        return {True: "yes", False: "no", None: "refused"}[called]

    @cached_property
    def effective_keys(self) -> list[str]:
        """The settings that at least one of the set-ups reported."""
        reported = {key for rows in self.setups.values() for key in in_effect(rows[-1].run)}
        return [key for key in LABELS if key in reported]

    @cached_property
    def agreements(self) -> dict[Setup, dict[Setup, tuple[int, int] | None]]:
        probes = {setup: rows[-1].run.probe for setup, rows in self.setups.items() if rows[-1].run.probe}
        return {a: {b: agreement(probes[a], probes[b]) for b in probes} for a in probes} if len(probes) > 1 else {}

    def _tail_name(self, latency: str) -> str:
        return f"{latency}_p{self.target.percentile if self.target else 50:g}_ms"

    def _point(self, row: Row) -> dict[str, Any]:
        found = points.point(row, self.comparison.labels[row.setup])
        for latency in ("ttft", "tpot"):
            if self.target and (name := self._tail_name(latency)) not in METRICS:
                pooled = Pooled(getattr(repeat, f"{latency}_ms") for repeat in row.repeats)
                found[name] = points.short(pooled.percentile(self.target.percentile))
        return found

    @cached_property
    def chart_data(self) -> dict[str, Any]:
        tails = [
            replace(METRICS[f"{latency}_p50_ms"], name=name, label=f"{latency.upper()} {name.split('_')[1]}")
            for latency in ("ttft", "tpot")
            for name in [self._tail_name(latency)]
        ]
        return {"axes": points.axes([*METRICS.values(), *tails]), "points": points.packed(map(self._point, self.valid))}

    @cached_property
    def charts(self) -> list[dict[str, Any]]:
        """The page's charts, without those that would be empty."""

        def known(*names: str) -> bool:
            return any(all(row.values.get(name) for name in names) for row in self.valid)

        charts: list[dict[str, Any]] = []
        throughput = "output_tok_s_per_gpu" if known("output_tok_s_per_gpu") else "output_tok_s"
        if known("interactivity_tok_s", throughput):
            charts.append(_against_interactivity(throughput, "Up and right is better."))
        cost = _against_interactivity("usd_per_mtok_out", "Down and right is better.")
        cost |= {"priced": {"hidden": False}, "unpriced": {"hidden": True}}
        if is_listed := known("interactivity_tok_s", "usd_per_mtok_out"):
            charts.append(cost)
        for x in ("concurrency", "rate"):
            levels = {getattr(row.point, x) for row in self.valid} - {None}
            for latency in ("ttft", "tpot"):
                if levels and known(f"{latency}_p50_ms"):
                    y, limit = self._tail_name(latency), getattr(self.target, f"{latency}_ms", None)
                    choices = sorted({y, *(f"{latency}_p{p}_ms" for p in (50, 95, 99))})
                    chart = {"title": f"{latency.upper()} against load", "hint": "Lower is better.", "x": x, "y": y}
                    if len(levels) == 1:
                        load = next(row.load for row in self.valid if getattr(row.point, x))
                        chart |= {"title": f"{latency.upper()} at {load}", "kind": "bars"}
                    charts.append({**chart, "choices": choices, "targets": {y: limit} if limit else {}})
        if (
            len(charts) % 2
            and known("output_tok_s")
            and len({row.point.concurrency for row in self.valid} - {None}) > 1
        ):
            chart = {"title": "Throughput against load", "hint": "Higher is better.", "x": "concurrency"}
            charts.insert(1, chart | {"y": "output_tok_s"})
        if self.devices and not is_listed and known("interactivity_tok_s", "output_tok_s"):
            charts.append(cost | {"hidden": True})  # Until the reader gives a price.
        return charts
