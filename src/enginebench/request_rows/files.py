"""The rows of a file of requests, each with its place. The content tells the format: JSON Lines, an array or CSV."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from enginebench.errors import BadInput, located
from enginebench.request_rows.names import COUNTS, field_of
from enginebench.request_rows.spans import with_spans_as_rows
from enginebench.text.numbers import MISSING, cell_type
from enginebench.text.records import CsvTable, JsonRow, scan

SNIFFED_ROWS = 500
_NUMERAL = re.compile(r"\d[\d.,'\s]*")
_PROMPT_FIELDS = {"prompt", "messages"}
_NUMERIC_FIELDS = ("input", "output", "start", "end", "duration")


def read_entries(path: Path, chunks: Iterable[str], *, exact: bool = False) -> Iterator[JsonRow]:
    """Streams the rows in `chunks`, the text of `path`. Rows that are to be sent need `exact`, which is slower."""
    with located(path):
        found = scan(chunks, _is_header, exact=exact)
        if found is None:
            raise BadInput(
                "is neither JSON, nor CSV with a column of input tokens. Name the columns "
                "timestamp, input_tokens, output_tokens and, if you have it, duration_s."
            )
        yield from _csv_entries(found) if isinstance(found, CsvTable) else with_spans_as_rows(_unwrapped(found))


def _fields(entry: object) -> set[str]:
    return {field_of(name)[0] for name in entry} if isinstance(entry, dict) else set()


def _unwrapped(entries: Iterator[JsonRow]) -> Iterator[JsonRow]:
    """An object with no prompt, and with requests under `data` or the like, stands for those. APIs return such."""
    for place, entry in entries:
        names = entry if isinstance(entry, dict) else ()
        rows = next((entry[name] for name in names if field_of(name)[0] == "rows"), None)
        if isinstance(rows, list) and any(_fields(row) - {""} for row in rows) and not _fields(entry) & _PROMPT_FIELDS:
            yield from ((f"{place}, item {number}", row) for number, row in enumerate(rows, 1))
        else:
            yield place, entry


def _is_header(names: list[str]) -> bool:
    fields = {field_of(name)[0] for name in names}
    return "input" in fields or ("prompt" in fields and len(fields) > 1)


def _with_counts(columns: dict[int, str], rows: list[list[str]]) -> dict[int, str]:
    """A column of prompts or answers that holds only numbers has no text: it has counts, or statuses."""
    fields, named = {field_of(name)[0] for name in columns.values()}, dict(columns)
    for index, name in columns.items():
        cells = {row[index].strip().lower() for row in rows if index < len(row)} - MISSING
        if field_of(name)[0] in ("prompt", "answer") and cells and all(map(_NUMERAL.fullmatch, cells)):
            del named[index]
            if (field := COUNTS.get(name.strip().lower())) and field not in fields:
                named[index] = f"{name.strip()} tokens"
    return named


def _columns(table: CsvTable) -> dict[int, str]:
    """The index and name of each column that holds a field of a request."""
    columns = {index: name for index, name in enumerate(table.header) if field_of(name)[0]}
    if len({field_of(name) for name in columns.values()}) < len(columns):
        raise BadInput(f"line {table.header_line}: has a column twice. Keep one of them.")
    return columns


def _csv_entries(table: CsvTable) -> Iterator[JsonRow]:
    rows = ((number, row) for number, row in table.rows if row != table.header)
    sniffed = list(itertools.islice(rows, SNIFFED_ROWS))
    columns = _with_counts(_columns(table), [row for _, row in sniffed])
    numeric = [index for index, name in columns.items() if field_of(name)[0] in _NUMERIC_FIELDS]
    cell = cell_type([[row[index] for _, row in sniffed if index < len(row)] for index in numeric], table.delimiter)
    for number, row in itertools.chain(sniffed, rows):
        if "".join(row[len(table.header) :]).strip():
            yield f"line {number}", ValueError("has more cells than the header (put a cell with a comma in quotes)")
        else:
            cells = ((name, row[index].strip()) for index, name in columns.items() if index < len(row))
            yield f"line {number}", {name: cell(text) for name, text in cells if text}
