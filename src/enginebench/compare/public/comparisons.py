"""Others' results that can stand side by side, because one source measured them alike."""

import datetime
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from enginebench.recipe.fields import Count, Positive, Quoted, matching
from enginebench.results.schema import Id

Address = Annotated[str, matching(r"https://[\w./%#?+=,@~-]+", "an address that begins with https://")]


@dataclass(frozen=True)
class Credit:
    name: str  # Of the file in analysis/sources/, and in the table's `source` column.
    authors: str
    licence: str
    url: Address  # The repository at its pinned commit.


@dataclass(frozen=True)
class PublicResult:
    """One set-up's result at one load."""

    engine: str  # As in recipes/engine/, if it is there.
    version: Annotated[str | None, Quoted]
    precision: str | None  # As in a recipe's `weight_format`.
    output_tok_s: Positive
    command: str | None
    url: Address  # The file that holds the figure.
    weights: str | None = None  # The Hugging Face repository.
    quality: float | None = None  # The share of right answers, as the mean of the source's tasks.


@dataclass(frozen=True)
class LoadResults:
    """The results at one load, the fastest first. There are at least two."""

    load: str  # As in "8 users" or "1,000 prompts at once".
    users: Count | None  # The most requests that can be in flight.
    results: Annotated[tuple[PublicResult, ...], Field(min_length=2)]

    @property
    def ratio(self) -> float:
        """The leader's throughput over that of the next."""
        return self.results[0].output_tok_s / self.results[1].output_tok_s


@dataclass(frozen=True)
class PublicComparison:
    """One model, set of GPUs and workload in one source. Either the engine or the precision differs."""

    id: Id  # Unique, and fit for a file's name.
    credit: Credit
    varies: Literal["engine", "precision"]
    model: str  # The base model, as in a recipe's `model.base` if one has it.
    hardware: str  # A card with its count, as in h100 or 8xh200.
    workload: str
    date: datetime.date | None
    loads: Annotated[tuple[LoadResults, ...], Field(min_length=1)]  # The lightest load first.
    caveats: tuple[str, ...] = ()
