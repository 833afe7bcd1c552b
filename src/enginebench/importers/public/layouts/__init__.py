"""A module for each layout of a source's files. Each defines `read`, which gives the results of one file."""

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from enginebench.errors import BadInput
from enginebench.files import read_text
from enginebench.importers.detect import find_results
from enginebench.importers.formats import Result
from enginebench.importers.public.labels import ResultLabels
from enginebench.importers.public.source import PublicSource

MAX_FILE_BYTES = 16 * 2**20


@dataclass(frozen=True)
class PublicFile:
    source: PublicSource
    checkout: Path
    path: str  # From the top of the repository.

    @cached_property
    def text(self) -> str:
        return read_text(self.checkout / self.path, MAX_FILE_BYTES)

    @property
    def name(self) -> str:
        return Path(self.path).name

    def other(self, path: str | Path) -> "PublicFile":
        """Another file that this one's results need."""
        if not (self.checkout / path).is_file():
            raise BadInput(f"needs {path}, which was not fetched. Add it to the source's `paths`.")
        return PublicFile(self.source, self.checkout, str(path))


@dataclass(frozen=True)
class SourceResult:
    """A result, with what its file says of it. Results are compared where `traffic`, `load` and `alike` agree."""

    result: Result
    labels: ResultLabels
    line: int | None = None
    traffic: str | None = None  # The workload in words. Default: its name.
    load: str | None = None  # Default: the result's users or rate.
    alike: str = ""  # A further setting that must not differ.
    quality: float | None = None


Reader = Callable[[PublicFile], Iterable[SourceResult]]


def reader_of(source: PublicSource) -> Reader:
    reader: Reader = importlib.import_module(f"{__name__}.{source.layout}").read
    return reader


def results_in(text: str) -> list[Result]:
    """What `enginebench import` finds in the text."""
    found = find_results(text)
    if found.problems:
        raise BadInput(found.problems[0])
    return found.results


def only_result(text: str) -> Result:
    results = results_in(text)
    if len(results) != 1:
        raise BadInput(f"holds {len(results)} results where one is expected. Check the source's `layout`.")
    return results[0]


def with_failures(result: Result, sent: int | None) -> Result:
    """Older clients count only the requests that succeeded."""
    ok = result.repeat.requests_ok or 0
    if sent is None or sent < ok or result.repeat.requests_failed is not None:
        return result
    return replace(result, repeat=result.repeat.model_copy(update={"requests_failed": sent - ok}))


def in_and_out(input_tokens: int | str, output_tokens: int | str) -> str:
    return f"{int(input_tokens):,} tokens in, {int(output_tokens):,} out"
