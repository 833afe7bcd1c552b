"""Others' results that can stand side by side, because one source measured them alike."""

import datetime
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Credit:
    name: str  # Of the file in analysis/sources/, and in the table's `source` column.
    authors: str
    licence: str
    url: str  # The repository at its pinned commit.


@dataclass(frozen=True)
class PublicResult:
    """One set-up's result at one load."""

    engine: str
    version: str | None
    precision: str | None
    output_tok_s: float
    command: str | None
    url: str  # The file that holds the figure.


@dataclass(frozen=True)
class LoadResults:
    """The results at one load, the fastest first. There are at least two."""

    load: str  # As in "8 users" or "1,000 prompts at once".
    users: int | None  # The most requests that can be in flight.
    results: tuple[PublicResult, ...]

    @property
    def ratio(self) -> float:
        """The leader's throughput over that of the next."""
        return self.results[0].output_tok_s / self.results[1].output_tok_s


@dataclass(frozen=True)
class PublicComparison:
    """One model, set of GPUs and workload in one source. Either the engine or the precision differs."""

    id: str  # Unique, and fit for a file's name.
    credit: Credit
    varies: Literal["engine", "precision"]
    model: str
    hardware: str
    workload: str
    date: datetime.date | None
    loads: tuple[LoadResults, ...]  # The lightest load first.
    caveats: tuple[str, ...] = ()
