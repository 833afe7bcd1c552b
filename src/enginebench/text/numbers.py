"""Numbers as people and spreadsheets spell them. What reads in two ways is refused, never guessed."""

import math
import re
from collections.abc import Sequence
from functools import cache

from enginebench.errors import Ambiguous, shown

LARGEST = 1e20  # Room for nanoseconds since 1970.
MISSING = {"", "-", "na", "n/a", "nan", "null", "none", "not set"}

_SPACING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
_TWO_WAYS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_PLAIN = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_GROUPED = {".": re.compile(r"[-+]?\d{1,3}(,\d{3})+(\.\d*)?"), ",": re.compile(r"[-+]?\d{1,3}(\.\d{3})+(,\d*)?")}
_OTHER_MARK = {".": ",", ",": "."}


class Cell(str):
    """Text from a table, which knows the table's decimal mark if anything in the table shows it."""

    mark: str | None = None


@cache
def _cell_with(mark: str | None) -> type[Cell]:
    return type("Cell", (Cell,), {"mark": mark})  # An attribute on each cell would slow the reading of large logs.


def cell_type(columns: Sequence[Sequence[str]], delimiter: str | None = None) -> type[Cell]:
    """The type to give the cells of a table, judged by a sample of its columns of numbers."""
    marks = {_own_mark(cell.strip()) for column in columns for cell in column} - {None}
    for column in columns:  # 612.000 and 231.000, and never a number without: those are decimals.
        if len(column) > 2 and len(endings := {cell.strip()[-4:] for cell in column}) == 1:
            marks |= {ending[0] for ending in endings & {".000", ",000"}}
    if not marks and delimiter == ",":
        marks = {"."}
    return _cell_with(marks.pop() if len(marks) == 1 else None)


def _own_mark(text: str) -> str | None:
    """The decimal mark that a number shows by itself."""
    if _TWO_WAYS.fullmatch(text):
        return None
    if _PLAIN.fullmatch(text):
        return next((mark for mark in ".," if mark in text), None)
    return next((mark for mark, pattern in _GROUPED.items() if pattern.fullmatch(text)), None)


def _settled_mark(value: str, written: str, whole: bool) -> str:
    """The decimal mark of a number such as 1,234, whose one mark, `written`, may also set off thousands."""
    if whole and not value.rstrip().endswith("000"):
        return _OTHER_MARK[written]
    if isinstance(value, Cell):
        if value.mark:
            return value.mark
        if whole:  # Nothing in the table has decimals, so a count has none either.
            return _OTHER_MARK[written]
    elif (written, whole) in ((".", False), (",", True)):  # As JSON and YAML write 1.234, and people a count of 1,000.
        return "."
    raise Ambiguous(
        f"{shown(value)} may have decimals or thousands. Write it with no thousands mark, and with more or fewer "
        "decimals than three"
    )


def parse_number(value: str, *, whole: bool = False) -> float:
    """Reads 1234.5, 1,234.5, 1.234,5, 1 234,5 and the like. `whole` says that a count is expected."""
    text = _SPACING.sub("", value.strip())
    two_ways = _TWO_WAYS.fullmatch(text)
    mark = _settled_mark(value, two_ways[1], whole) if two_ways else _own_mark(text)
    if mark and _GROUPED[mark].fullmatch(text):
        text = text.replace(_OTHER_MARK[mark], "")
    if not _PLAIN.fullmatch(text):
        raise ValueError(f"{shown(value)} is not a number")
    return float(text.replace(",", "."))


def quantity(value: object, *, whole: bool = False) -> float | None:
    """A measured value from JSON or a table, in quotes or not. It is never negative, and None if it is missing."""
    number = value
    if isinstance(value, str):
        if value.isdecimal():
            number = float(value)
        elif value.strip().lower() in MISSING:
            return None
        else:
            number = parse_number(value, whole=whole)
    if type(number) is int and 0 <= number < LARGEST:
        return number
    if number is None or (isinstance(number, float) and math.isnan(number)):
        return None
    if isinstance(number, float) and 0 <= number < LARGEST and (number.is_integer() or not whole):
        return number
    raise ValueError(f"{shown(value)} is not a {'whole number' if whole else 'number'} of 0 or more")


def duration(seconds: float) -> str:
    """An estimated time, as "12 min" or "2.5 h"."""
    return f"{max(round(seconds / 60), 1)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def counted(number: int, noun: str) -> str:
    """As in "1 run" and "1,200 runs"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
