"""A result file's text and its records, as JSON, YAML or CSV, within limits that keep memory and time bounded."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from enginebench.errors import BadInput
from enginebench.importers.fields import Fields
from enginebench.text.decoding import OtherKindOfFile, log_chunks
from enginebench.text.numbers import cell_type
from enginebench.text.records import csv_table, json_documents, next_document

MAX_BYTES = 256 * 2**20  # Unpacked. A GuideLLM report that keeps its requests can pass 100 MB.
MAX_RECORDS = 10_000
MAX_VALUES = 20_000_000
MAX_CONTAINERS = 2_000_000
MAX_CSV_CHARACTERS = 16 * 2**20
MAX_CSV_LINES = 50_000
MAX_YAML_CHARACTERS = 32 * 2**20
MAX_YAML_LINES = 500_000
MAX_YAML_DEPTH = 64


def read_result_text(path: Path) -> str:
    return "".join(log_chunks(path, MAX_BYTES))


def json_records(text: str) -> Iterator[Fields | BadInput]:
    """Each JSON object, or each item of an array. A damaged one comes as its error, and the others are still read."""
    # Counted before anything is built, since an empty list takes twenty times the room of its text.
    too_many = text.count(",") > MAX_VALUES or text.count("{") + text.count("[") > MAX_CONTAINERS
    if too_many and next_document(text):
        raise BadInput(
            f"has over {MAX_VALUES:,} values or {MAX_CONTAINERS:,} lists and objects. Save it without its requests."
        )
    for document in json_documents(text):
        if isinstance(document, BadInput):
            yield document
        else:
            yield from map(Fields, document if isinstance(document, list) else [document])


def yaml_document(text: str) -> object:
    """Built from the parser's events, so no tag is acted on and no alias is expanded. Scalars stay text."""
    if len(text) > MAX_YAML_CHARACTERS or text.count("\n") > MAX_YAML_LINES:
        raise BadInput(
            f"is YAML of over {MAX_YAML_CHARACTERS // 2**20} MB or {MAX_YAML_LINES:,} lines. Import the report's JSON."
        )
    stack: list[tuple[Any, list[Any]]] = [(None, [])]
    anchors: dict[str | None, object] = {}
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append((event, []))
                if len(stack) > MAX_YAML_DEPTH:
                    raise BadInput(f"is nested deeper than {MAX_YAML_DEPTH} levels.")
            elif isinstance(event, yaml.CollectionEndEvent):
                start, items = stack.pop()
                pairs = (pair for pair in zip(items[::2], items[1::2], strict=False) if isinstance(pair[0], str))
                anchors[start.anchor] = dict(pairs) if isinstance(event, yaml.MappingEndEvent) else items
                stack[-1][1].append(anchors[start.anchor])
            elif isinstance(event, yaml.AliasEvent):
                stack[-1][1].append(anchors.get(event.anchor))
            elif isinstance(event, yaml.ScalarEvent):
                anchors[event.anchor] = None if event.value in ("null", ".nan") else event.value
                stack[-1][1].append(anchors[event.anchor])
    except yaml.YAMLError as error:
        line = error.problem_mark.line + 1 if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark else 1
        raise BadInput(f"line {line}: is not YAML. Copy it again, as the tool wrote it.") from None
    return next(iter(stack[0][1]), None)


def csv_rows(text: str, column: str) -> list[list[str]]:
    """The rows of a table, starting with the first header that has this column. Nothing if there is no such header."""

    def is_header(cells: list[str]) -> bool:
        return len(cells) > 1 and column in (cell.strip().lower() for cell in cells)

    for line in re.finditer(rf"^.*{column}.*", text[:100_000], re.IGNORECASE | re.MULTILINE):
        if table := csv_table(line, is_header, text):
            break
    else:
        return []
    if len(text) > MAX_CSV_CHARACTERS or text.count("\n") > MAX_CSV_LINES:
        raise OtherKindOfFile(
            f"is a CSV file of over {MAX_CSV_CHARACTERS // 2**20} MB or {MAX_CSV_LINES:,} lines. Split it."
        )
    rows = [table.header, *(row for _, row in table.rows if not row[0].lstrip().startswith("#"))]
    cell = cell_type([[value for row in rows for value in row]], table.delimiter)
    return [[cell(value.strip()) for value in row] for row in rows]
