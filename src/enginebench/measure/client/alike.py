"""Recording events that differ from the one before only in their text. Most do, and so need no parsing.

A stream's state has left the CPU's caches by the time of its next token, and fetching it costs more than the work
does. So the state here is small: a hash stands for the bytes around the text.
"""

import re

from enginebench.measure.client.records import Record
from enginebench.measure.client.stream import StreamReader

PLAIN_BYTES = bytes(byte for byte in range(32, 127) if byte not in b'"\\')  # ASCII that JSON does not escape.
TEXT_FIELD = re.compile(rb'"(?:content|reasoning|reasoning_content)": ?"([%s]+)"' % re.escape(PLAIN_BYTES))
MAX_EVENT_BYTES = 1024
CRLF = b"\r\n"


def _size_lines() -> dict[int, bytes]:
    """The first line of an HTTP chunk, by the length of the whole chunk."""
    lines = {size: b"%x" % size + CRLF for size in range(1, MAX_EVENT_BYTES)}
    return {len(line) + size + len(CRLF): line for size, line in lines.items()}


SIZE_LINES = _size_lines()


class Alike:
    """Takes HTTP chunks that hold `head`, some plain text and `tail`, until the record has `limit` outputs.

    Their texts are added to `kept`, if that is given.
    """

    __slots__ = ("_first", "_hash", "_head_bytes", "_kept", "_limit", "_record", "_tail_bytes", "_times")

    def __init__(self, head: bytes, tail: bytes, record: Record, limit: int, kept: list[str] | None) -> None:
        self._hash, self._head_bytes, self._tail_bytes = hash(head + tail), len(head), len(tail)
        self._record, self._times, self._first, self._limit = record, record.chunk_times, record.chunk_times[0], limit
        self._kept = kept

    def take(self, read: bytes, arrived: float, delay_s: float) -> bool:
        """Record the read as one output, if it is one such chunk."""
        size = len(read)
        line = SIZE_LINES.get(size)
        if line is None:
            return False
        head = len(line)
        start, end = head + self._head_bytes, size - self._tail_bytes
        text, times = read[start:end], self._times
        if not text or text.lstrip(PLAIN_BYTES):
            return False
        if read[:head] != line or hash(read[head:start] + read[end:]) != self._hash:
            return False
        if arrived <= self._first or len(times) >= self._limit:
            return False
        times.append(arrived)
        record = self._record
        record.events += 1
        record.last_delay_s = delay_s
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
    return Alike(event[: text.start(1)], event[text.end(1) :] + CRLF, reader.record, reader.limit, kept)
