"""What a log can lose on its way here: a gateway blanks or cuts its prompts, and a spreadsheet rounds its times."""

import re
from collections.abc import Sequence

FEWEST_BYTES_PER_TOKEN = 1.5  # Prose has about 4, and tables of numbers about 2.
HIDDEN_TOKENS, HIDDEN_TOKENS_PER_MESSAGE = 128, 8  # A chat template's own, with its default system prompt.
SPREADSHEET_DIGITS = 7  # A time since 1970 with no more digits than these is rounded to 1,000 s or more.
ROUNDED_TIMES = (
    "were rounded to thousands of seconds, as when a spreadsheet saves them as 1.77348E+12. "
    "Export the log again, or format the column as a number before saving"
)

_BLANKED = re.compile(
    r"\s*([\[<(*_]+(redacted|masked|omitted)[\w -]{0,40}[\]>)*]+|redacted[\w-]{0,40}|\*{3,})\s*", re.I
)


def is_blanked(text: str) -> bool:
    """Whether a message is only a mark, such as [REDACTED]."""
    return len(text) < 80 and _BLANKED.fullmatch(text) is not None


def is_abridged(texts: Sequence[str], tokens: int | None) -> bool:
    """Whether a prompt's messages are less than was sent: the last is blanked, or they are too short for the count."""
    if is_blanked(texts[-1]):
        return True
    shown = (tokens or 0) - HIDDEN_TOKENS - HIDDEN_TOKENS_PER_MESSAGE * len(texts)
    least_bytes = shown * FEWEST_BYTES_PER_TOKEN
    if sum(map(len, texts)) >= least_bytes:  # Nearly always, and it saves encoding each prompt.
        return False
    return sum(len(text.encode(errors="replace")) for text in texts) < least_bytes


def is_rounded_time(number: float) -> bool:
    """Whether a time since 1970, in any unit, has so few digits that it may have lost the rest."""
    return number > 1e9 and float(f"{number:.{SPREADSHEET_DIGITS}g}") == number
