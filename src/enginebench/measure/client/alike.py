"""Recording events that differ from the one before only in their text. Most do, and so need no parsing.

A stream's state has left the CPU's caches by the time of its next token, and fetching it costs more than the work
does. So a token touches little besides the bytes around its text and the list of times.
"""

import re
from functools import lru_cache

from enginebench.measure.client.records import Record
from enginebench.measure.client.stream import StreamReader

PLAIN_BYTES = bytes(byte for byte in range(32, 127) if byte not in b'"\\')  # ASCII that JSON does not escape.
TEXT_FIELD = re.compile(rb'"(?:content|reasoning|reasoning_content)": ?"([%s]+)"' % re.escape(PLAIN_BYTES))
MAX_EVENT_BYTES = 1024
CRLF = b"\r\n"
PARSE_ONE_IN = 1024  # The parser ends an answer that goes on for ever.
USUAL_DELAY_S = 0.005  # The record allows for this much from the start, and is told only of longer delays.


def _size_lines() -> dict[int, bytes]:
    """The first line of an HTTP chunk, by the length of the whole chunk."""
    lines = {size: b"%x" % size + CRLF for size in range(1, MAX_EVENT_BYTES)}
    return {len(line) + size + len(CRLF): line for size, line in lines.items()}


SIZE_LINES = _size_lines()


@lru_cache(maxsize=16)
def _shared(tail: bytes) -> bytes:
    """One copy for all streams, which therefore stays in the CPU's caches."""
    return tail


class Alike:
    """Takes HTTP chunks that hold `head`, some plain text and `tail`. The text is added to `kept`, if that is given."""

    __slots__ = ("_head", "_kept", "_record", "_tail", "_times")

    def __init__(self, head: bytes, tail: bytes, record: Record, kept: list[str] | None) -> None:
        self._head, self._tail, self._kept = head, _shared(tail), kept
        self._record, self._times = record, record.chunk_times
        record.last_delay_s = max(record.last_delay_s, USUAL_DELAY_S)

    def take(self, read: bytes, arrived: float, delay_s: float) -> bool:
        """Record the read as one output, if it is one such chunk."""
        line, head, tail, times = SIZE_LINES.get(len(read)), self._head, self._tail, self._times
        if line is None or arrived <= times[-1] or len(times) % PARSE_ONE_IN == 0:
            return False
        text = read[len(line) + len(head) : -len(tail)]
        if not text or text.lstrip(PLAIN_BYTES) or read != b"".join((line, head, text, tail)):
            return False
        times.append(arrived)
        if delay_s > USUAL_DELAY_S:
            self._record.last_delay_s = delay_s
        if self._kept is not None:
            self._kept.append(text.decode())
        return True


def alike(read: bytes, event: bytes, reader: StreamReader) -> Alike | None:
    """`event` is the part of the body that the read held, and it gave the reader one piece of output."""
    text = TEXT_FIELD.search(event)
    if not text or b"\n" in event.rstrip() or read != SIZE_LINES.get(len(read), b"") + event + CRLF:
        return None
    kept = None
    if reader.keeps_answer:
        kept = reader.pieces_ending_in(text[1].decode())
        if kept is None or TEXT_FIELD.search(event, text.end()):
            return None
    return Alike(event[: text.start(1)], event[text.end(1) :] + CRLF, reader.record, kept)
