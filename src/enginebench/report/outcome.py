"""What the runs of one recipe came to, so that no page takes a failure for a measurement."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from enginebench.compare.rows import Row
from enginebench.compare.verdicts import why_not_valid
from enginebench.recipe.schema import Recipe
from enginebench.results.flags import FLAGS

State = Literal["measured", "invalid", "failed", "not run"]
_TONES: dict[State, str] = {"measured": "good", "invalid": "bad", "failed": "bad", "not run": ""}


@dataclass(frozen=True)
class RecipeOutcome:
    """`measured` has a valid point. `failed` has none, and the engine failed. `invalid` has only invalid points.

    A run that the infrastructure lost, or that ended before its first point, leaves the recipe `not run`.
    """

    state: State
    row: Row | None = None  # The newest row that shows the state.

    @classmethod
    def of(cls, rows: Iterable[Row]) -> "RecipeOutcome":
        kept = [row for row in rows if not row.lost]
        showing: dict[State, list[Row]] = {
            "measured": [row for row in kept if row.status == "valid"],
            "failed": [row for row in kept if row.failure],
            "invalid": [row for row in kept if row.status == "invalid"],
        }
        for state, found in showing.items():
            if found:
                return cls(state, max(found, key=lambda row: row.run.started_at))
        return cls("not run")

    @property
    def measured(self) -> bool:
        return self.state == "measured"

    @property
    def cause(self) -> str | None:
        """Why the recipe failed or is invalid, such as "crash: out of memory"."""
        row = self.row
        if row is None or self.measured:
            return None
        if row.failure or row.point.pilot:
            return why_not_valid(row)
        return " ".join(FLAGS[code].meaning for code in row.flags if FLAGS[code].invalidates)

    @property
    def tone(self) -> str:
        """The colour of its tag."""
        return _TONES[self.state]


def is_in_place(row: Row, recipe: Recipe) -> bool:
    """Whether the row has the recipe's own model and hardware, which an override can replace."""
    return (row.base_model, row.run.subject.hardware) == (recipe.model.base, recipe.hardware.name)
