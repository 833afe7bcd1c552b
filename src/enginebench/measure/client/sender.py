"""Sending one request within its time limits, and filling its record."""

import asyncio
from collections import deque
from dataclasses import dataclass
from time import monotonic

from enginebench.measure.client.connection import Connection
from enginebench.measure.client.poller import TIMER_RESOLUTION_S, Poller
from enginebench.measure.client.records import Phase, Record
from enginebench.measure.client.response import Response
from enginebench.measure.client.route import Route
from enginebench.measure.client.stream import StreamError

CONNECT_LIMIT_S = 60
SLOW_CONNECTION_S = 0.1  # Far more than the client needs, and far less than a dropped SYN costs.
KEPT_S = 2  # Servers close an idle connection after 5 s or more.
CROSSING_S = 1  # A close that crossed the request on its way comes within a round trip.


@dataclass(frozen=True, slots=True)
class KeptConnection:
    connection: Connection
    response: Response  # Its last one, whose final bytes may be yet to come.
    since: float

    def close(self) -> None:
        self.connection.close()
        self.response.release()


class Sender:
    """The connections of one worker, for one phase."""

    def __init__(self, phase: Phase) -> None:
        self.phase = phase
        self.stalled = False  # The server went silent on every request.
        self._last_output = 0.0  # On any request, as far as is known.
        self._in_flight: dict[Response, asyncio.TimerHandle] = {}  # Each with the next check of its limits.
        self._kept: deque[KeptConnection] = deque()  # Oldest first.

    async def open(self) -> None:
        self._route, self._poller, self._loop = Route(self.phase.api), Poller(), asyncio.get_running_loop()

    async def close(self) -> None:
        while self._kept:
            self._kept.pop().close()
        self._poller.close()

    async def send(self, payload: bytes, record: Record, *, keep_answer: bool) -> None:
        """Cancelling this closes the connection, and leaves in the record the times of the output so far."""
        request = self._route.request(payload)
        record.attempted = record.sent = monotonic()
        try:
            error = await self._send(request, record, keep_answer)
        except asyncio.CancelledError:
            record.ended = monotonic()
            raise
        finally:
            self._note_output(record)
        if error:
            record.error_kind, record.error, record.ended = error.kind, str(error), monotonic()
            if error.kind == "timeout":
                self._judge_silence(record)

    async def _send(self, request: bytes, record: Record, keep_answer: bool) -> StreamError | None:
        if connection := self._take_kept():
            response = Response(record, keep_answer=keep_answer)
            error = await self._exchange(connection, request, response)
            unanswered = error and error.kind == "connection" and not response.begun
            if not unanswered or monotonic() - record.sent > CROSSING_S:
                return error
            record.resent = True
        began, overdue_s = monotonic(), self._poller.overdue_s
        limit_s = min(CONNECT_LIMIT_S, self.phase.request_s)
        try:
            async with asyncio.timeout(limit_s):
                connection = await self._route.connect(self._poller)
        except TimeoutError:
            return StreamError("timeout", f"The server accepted no connection within {limit_s:g} s.")
        except (OSError, ValueError) as error:
            return StreamError("connection", f"{type(error).__name__}: {error}")
        connecting_s, overdue_s = monotonic() - began, self._poller.overdue_s - overdue_s
        slow = connecting_s - overdue_s >= SLOW_CONNECTION_S
        if slow or record.scheduled is not None:  # Only then is connecting a part of TTFT.
            record.send_delay_s += connecting_s if self._route.local and not slow else overdue_s
        return await self._exchange(connection, request, Response(record, keep_answer=keep_answer), slow=slow)

    async def _exchange(
        self, connection: Connection, request: bytes, response: Response, *, slow: bool = False
    ) -> StreamError | None:
        """The clock starts when the request is written, unless the server was `slow` to accept the connection."""
        record, keep = response.record, False
        try:
            written = connection.request(request, response)
            if not slow:
                record.sent = written
            self._check_limits(connection, response)
            error = await response.outcome
            keep = not (error or self._route.local or connection.closed or connection.writing)
            return error
        finally:
            if timer := self._in_flight.pop(response, None):
                timer.cancel()
            record.send_delay_s += connection.write_delay_s
            if keep:
                self._kept.append(KeptConnection(connection, response, monotonic()))
            else:
                connection.close()
                response.release()

    def _check_limits(self, connection: Connection, response: Response) -> None:
        """Fails a request that is over a limit. Otherwise it looks again when the nearest limit is due."""
        phase = self.phase
        deadlines = {
            "request_s": response.record.sent + phase.request_s,
            "stall_s": response.last_output + phase.stall_s,
        }
        limit = min(deadlines, key=deadlines.__getitem__)
        if (left_s := deadlines[limit] - monotonic()) > 0:
            timer = self._loop.call_later(left_s + TIMER_RESOLUTION_S, self._read_and_check, connection, response)
            self._in_flight[response] = timer
        else:
            response.fail(StreamError("timeout", f"Over limits.{limit}, which is {getattr(phase, limit):g} s."))

    def _read_and_check(self, connection: Connection, response: Response) -> None:
        connection.read()  # A worker that was held up must not take its own delay for the server's silence.
        self._check_limits(connection, response)

    def _take_kept(self) -> Connection | None:
        """A connection whose last answer has ended, and which the server is not known to have closed."""
        while self._kept and monotonic() - self._kept[0].since > KEPT_S:
            self._kept.popleft().close()
        for kept in reversed(self._kept):
            kept.connection.read()
            if kept.response.reusable:
                self._kept.remove(kept)
                kept.response.release()
                return kept.connection
        return None

    def _note_output(self, record: Record) -> None:
        if record.chunk_times:
            self._last_output = max(self._last_output, record.chunk_times[-1])

    def _judge_silence(self, record: Record) -> None:
        """After a request has timed out, find whether the server was silent on all the others too."""
        silent_since = monotonic() - 0.9 * min(self.phase.stall_s, self.phase.request_s)
        if self.stalled or max(self._last_output, record.sent) >= silent_since:
            return
        for response in self._in_flight:
            self._note_output(response.record)
        self.stalled = self._last_output < silent_since
