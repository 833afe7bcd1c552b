"""`compare --fail-if-slower`: whether one side is shown to be slower than the other by more than a limit."""

from dataclasses import dataclass
from typing import Literal

from enginebench.compare.settling import samples_that_settle, settling_advice
from enginebench.compare.sides import Duel
from enginebench.compare.statistics import Ratio
from enginebench.compare.text import wrapped
from enginebench.compare.verdicts import Verdict
from enginebench.errors import BadInput

MAX_PERCENT = 1000

GateOutcome = Literal["pass", "fail", "too close to call", "not compared"]


def slower_by(ratio: float) -> float:
    """In percent: how much longer the first side takes for the same work. At half the speed it is 100."""
    return 100 * (1 / ratio - 1)


def _took_turns(verdict: Verdict) -> bool:
    """Whether each side has a start before the other's last."""
    first, second = verdict.first.runs, verdict.second.runs
    return first[0].started_at < second[-1].started_at and second[0].started_at < first[-1].started_at


@dataclass(frozen=True)
class Gate:
    percent: float

    def __post_init__(self) -> None:
        if not 0 <= self.percent <= MAX_PERCENT:
            raise BadInput(f"--fail-if-slower {self.percent:g}: must be a percentage from 0 to {MAX_PERCENT}, as in 5.")

    def outcome(self, ratio: Ratio | None) -> GateOutcome:
        """Without an interval, nothing could ever be shown, so that counts as not compared."""
        if ratio is None or ratio.interval is None:
            return "not compared"
        most, least = map(slower_by, ratio.interval)
        if least > self.percent:
            return "fail"
        return "pass" if most <= self.percent else "too close to call"

    def settles(self, ratio: Ratio) -> bool:
        return self.outcome(ratio) in ("pass", "fail")

    def objection(self, duel: Duel) -> str | None:
        """Why the gate fails, or None if it does not."""
        outcomes = [self.outcome(verdict.ratio) for verdict, _, _ in duel.verdicts]
        if not outcomes:
            return "no point could be compared"
        if slower := outcomes.count("fail"):
            return f"A is shown to be over {self.percent:g}% slower than B at {slower} of {len(outcomes)} points"
        if unjudged := outcomes.count("not compared"):
            return f"{unjudged} of {len(outcomes)} points could not be compared"
        if duel.only_second and duel.first_was_cut_short:
            return "A's run was cut short, and lacks points that B has"
        return None

    def record(self, verdict: Verdict) -> dict[str, object]:
        """What the gate adds to a verdict's JSON."""
        return {"gate": self.outcome(verdict.ratio), "samples_to_settle": samples_that_settle(verdict, self.settles)}

    def _point_text(self, verdict: Verdict, name: str) -> str:
        point, ratio = verdict.first.point, verdict.ratio
        place = ", ".join(filter(None, (point.workload, point.cache_state, verdict.first.load)))
        if ratio is None:
            return f"not compared: {place}: {verdict.obstacle}."
        if ratio.interval is None:
            return f"not compared: {place}: one repeat gives no interval. Run both with repeats=3."
        most, least = map(slower_by, ratio.interval)
        figure = f"{slower_by(ratio.value):+.1f}% (95% interval {least:+.1f}% to {most:+.1f}%)"
        text = f"{self.outcome(ratio)}: {place}: the slow-down of {name} is {figure}."
        return " ".join(filter(None, (text, settling_advice(verdict, self.settles))))

    def text(self, duel: Duel) -> str:
        lines = [wrapped(self._point_text(verdict, name), "  ") for verdict, name, _ in duel.verdicts]
        for side, rows in (("A", duel.only_first), ("B", duel.only_second)):
            if points := dict.fromkeys(f"{row.point.workload} at {row.load} ({row.setup.name})" for row in rows):
                lines.append(wrapped(f"left out: only {side} has {', '.join(points)}.", "  "))
        if not all(_took_turns(verdict) for verdict, _, _ in duel.verdicts if verdict.ratio):
            lines.append("  note: A and B did not take turns, so any drift of the machine counts as a difference.")
        close = sum(self.outcome(verdict.ratio) == "too close to call" for verdict, _, _ in duel.verdicts)
        if objection := self.objection(duel):
            ending = f"The gate fails: {objection}."
        elif close:
            verb = "is" if close == 1 else "are"
            ending = f"The gate passes, but {close} of {len(duel.verdicts)} points {verb} too close to call."
        else:
            ending = f"The gate passes: A is at most {self.percent:g}% slower than B at every point compared."
        return "\n".join([f"Gate at {self.percent:g}% slower:", *lines, wrapped(ending)])
