"""One module for each tool whose results can be imported. Each defines `FORMAT`, and is found by being here."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

from enginebench.errors import BadInput
from enginebench.importers.fields import Fields
from enginebench.results.histogram import Summary
from enginebench.results.schema import Repeat, Subject

Extracted = Fields | BadInput | None  # The record of one result, the damage in its place, or a record of another kind.


@dataclass(frozen=True)
class Result:
    """One result of another tool, in our units and definitions."""

    tool: str
    repeat: Repeat
    subject: Subject
    tool_version: str | None = None
    measured_at: datetime | None = None
    concurrency: int | None = None
    rate: float | None = None
    nominal_lengths: tuple[float | None, float | None] = (None, None)  # Name the workload, if none were measured.
    test: str | None = None  # The name of a test that is no serving benchmark.
    metric: str = "output_tok_s"
    settings: dict[str, str] = field(default_factory=dict)
    # The labels that the result's id is made of, if not all: one that a reader learns must not make the result new.
    identifying_subject: Subject | None = None


def summary(mean: float | None, percentiles: Mapping[float, float | None], to_ms: float = 1) -> Summary | None:
    """The tools write 0 for a latency that they have no sample of. Beside a mean, a median of 0 is what they saw."""
    known = {
        f"{round(percent, 3):g}": round(value * to_ms, 6)
        for percent, value in sorted(percentiles.items())
        if value is not None and (value or (mean and percent == 50)) and 0 <= percent <= 100
    }
    return Summary(mean=round(mean * to_ms, 6) if mean else None, percentiles=known) if mean or known else None


@dataclass(frozen=True)
class ImportFormat:
    title: str
    read: Callable[[Fields], Result]
    recognises: Callable[[Fields], bool] = lambda _record: False  # Whether a JSON record is this tool's.
    split: Callable[[Fields], Iterable[Fields]] = lambda record: [record]  # For a JSON record with several results.
    from_text: Callable[[str], Iterable[Extracted]] = lambda _text: ()  # Finds the records in a file that is not JSON.
    text_first: bool = False  # Such a file may quote JSON, so `from_text` is tried before JSON is.
    telling_keys: tuple[str, ...] = ()  # With one of these, an unreadable file is damaged, and not of another kind.
    hints: Mapping[str, str] = field(default_factory=dict)  # A pattern in the tool's other files, and what to say.


@cache
def all_formats() -> list[ImportFormat]:
    return [importlib.import_module(f"{__name__}.{module.name}").FORMAT for module in pkgutil.iter_modules(__path__)]
