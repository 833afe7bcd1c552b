"""Which tool wrote a text, judged by its content alone, and the results in it."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from enginebench.errors import BadInput
from enginebench.importers.fields import Fields
from enginebench.importers.formats import ImportFormat, Result, all_formats
from enginebench.importers.records import MAX_RECORDS, json_records
from enginebench.text.decoding import OtherKindOfFile

Detected = tuple[ImportFormat, Fields] | BadInput | None  # None for a record of another kind.


@dataclass
class FoundResults:
    results: list[Result] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # Of the results that were refused.


def _in_json(text: str) -> Iterator[Detected]:
    for record in json_records(text):
        if isinstance(record, BadInput):
            yield record
        elif owner := next((known for known in all_formats() if known.recognises(record)), None):
            yield from ((owner, part) for part in owner.split(record))
        else:
            yield None


def _in_text(known: ImportFormat, text: str) -> Iterator[Detected]:
    for found in known.from_text(text):
        yield (known, found) if isinstance(found, Fields) else found


def _detect(text: str) -> list[Detected]:
    """The records of the first layout that holds a result. Failing that, the damage that may hide one."""
    formats = all_formats()
    layouts = [_in_text(known, text) for known in formats if known.text_first]
    layouts += [_in_json(text), *(_in_text(known, text) for known in formats if not known.text_first)]
    damage: list[Detected] = []
    for layout in layouts:
        entries = list(itertools.islice(layout, MAX_RECORDS + 1))
        if any(isinstance(entry, tuple) for entry in entries):
            if len(entries) > MAX_RECORDS:
                raise BadInput(f"holds over {MAX_RECORDS:,} results. Split it.")
            return entries
        damage = damage or list(itertools.islice(filter(None, entries), 1))
    return damage if any(key in text[:100_000] for known in formats for key in known.telling_keys) else []


def _why_unknown(text: str) -> str:
    if not text.strip():
        return "is empty."
    for known in all_formats():
        for sign, hint in known.hints.items():
            if re.search(sign, text[:20_000]):
                return hint
    *titles, last = dict.fromkeys(known.title for known in all_formats())
    return f"holds no result of {', '.join(titles)} or {last}. docs/importing.md lists the files that are read."


def find_results(text: str) -> FoundResults:
    found, entries = FoundResults(), _detect(text)
    if not entries:
        raise OtherKindOfFile(_why_unknown(text))
    for number, entry in enumerate(entries, 1):
        place = f"result {number}: " if len(entries) > 1 else ""
        if isinstance(entry, BadInput):
            found.problems.append(str(entry))
        elif entry is None:
            found.problems.append(f"{place}is of another kind than the rest, or lacks their keys.")
        else:
            owner, record = entry
            try:
                found.results.append(owner.read(record))
            except BadInput as error:
                found.problems.append(f"{place}{error}")
    return found
