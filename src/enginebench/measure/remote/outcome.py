"""How a run on the host ended. It is JSON, since the machine that reads it need not trust the host."""

from collections.abc import Sequence
from typing import Self

from pydantic import model_validator

from enginebench.recipe.fields import Strict
from enginebench.results.batches import Measurement, Start
from enginebench.results.schema import Run


class RemoteOutcome(Strict):
    runs: list[Run] = []  # Also those that are not stored, because the host refused their recipe.
    points: list[list[tuple[int, int]]] = []  # For each start of each measurement, the places of its run and point.
    bad_input: str | None = None
    failure: str | None = None
    stopped: bool = False

    @model_validator(mode="after")
    def _points_exist(self) -> Self:
        known = {(number, place) for number, run in enumerate(self.runs) for place in range(len(run.points))}
        if not all(starts and known.issuperset(starts) for starts in self.points):
            raise ValueError("a measurement names a point that no run has")
        return self

    @classmethod
    def of(cls, measurements: Sequence[Measurement]) -> Self:
        runs = {start.run.run_id: start.run for found in measurements for start in found.starts}
        numbers = {run_id: number for number, run_id in enumerate(runs)}
        points = [
            [(numbers[run.run_id], runs[run.run_id].points.index(point)) for run, point in found.starts]
            for found in measurements
        ]
        return cls(runs=list(runs.values()), points=points)

    @property
    def measurements(self) -> list[Measurement]:
        return [
            Measurement(tuple(Start(self.runs[number], self.runs[number].points[place]) for number, place in starts))
            for starts in self.points
        ]
