"""Markdown for GitHub, in which text from a recipe, a log or a feed cannot become markup, a link or a mention."""

import re
from collections.abc import Iterable

from enginebench.text.tables import printable

COMMENT_CHARACTERS = 60_000  # GitHub refuses more than 65,536.
SUMMARY_CHARACTERS = 250_000  # A step's summary has 1 MiB, and a character up to four bytes.


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: object, limit: int = 400) -> str:
    """A code span of one line."""
    line = printable(" ".join(str(text).split())) or "-"
    line = line if len(line) <= limit else line[:limit] + "…"
    ticks = _ticks(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def fenced(text: str) -> str:
    body = printable(text)
    return f"{_ticks(body, 3)}\n{body}\n{_ticks(body, 3)}"


def document(blocks: Iterable[str], limit: int) -> str:
    """Join blocks up to `limit` characters. The cut is between blocks or rows, so that no code span is left open."""
    kept: list[str] = []
    for block in filter(None, blocks):
        if len(block) + 2 > limit:
            if block.startswith(("| ", "- ")):
                kept.append(block[: max(limit, 0)].rpartition("\n")[0])
            return "\n\n".join([*kept, "The rest is left out for its length."]) + "\n"
        kept.append(block)
        limit -= len(block) + 2
    return "\n\n".join(kept) + "\n"
