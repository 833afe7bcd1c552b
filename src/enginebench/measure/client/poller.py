"""Finding the sockets that have data, and knowing how long that data can have waited.

The kernel notes when bytes arrive, so a read may come late without changing a time. A busy worker therefore looks
at all its sockets every millisecond or two, which costs far less than being woken for each token.
"""

import asyncio
import contextlib
import select
import selectors
import socket
import struct
import sys
import time
from itertools import repeat
from operator import attrgetter
from typing import Protocol

SO_TIMESTAMPNS = 35  # Linux's number for it. Python does not name it.
IDLE_PERIOD_S = 0.004  # While data wakes the worker, it still looks this often, to bound how long data has waited.
SOCKETS_PER_MS = 64  # With this many sockets, data no longer wakes the worker. It looks once a millisecond,
LONGEST_BUSY_PERIOD_MS = 2  # and with more of them less often, down to this.
TIMER_RESOLUTION_S = 0.001  # libuv's.
CLOCK_READING_S = 0.00005  # Reading both clocks takes longer only if the process is interrupted.
READ_BYTES = 1 << 16
TIMESPEC = struct.Struct("ll")
STAMP_BYTES = socket.CMSG_SPACE(TIMESPEC.size)

_socket_of = attrgetter("socket")


def ask_for_receive_times(sock: socket.socket) -> None:
    """Where the kernel gives none, the time of the read stands in, and its delay counts against the client."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            sock.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)


Ancillary = list[tuple[int, int, bytes]]


class Readable(Protocol):
    socket: socket.socket

    def received(self, data: bytes, stamps: Ancillary, read_at: float) -> None:
        """Act on what `recvmsg` gave."""

    def lose(self, error: OSError | None) -> None:
        """The socket could not be read."""


def read(sources: list[Readable]) -> None:
    """Read all the sockets, and only then act on what they held.

    The kernel's code and Python's push each other out of the CPU's caches, so taking turns for each token costs more.
    """
    while sources:
        reads: list[tuple[bytes, Ancillary, int, object]] = []
        try:
            reads.extend(map(socket.socket.recvmsg, map(_socket_of, sources), repeat(READ_BYTES), repeat(STAMP_BYTES)))
        except OSError as error:
            sources[len(reads)].lose(error)
        now = time.monotonic()
        for source, (data, stamps, _, _) in zip(sources, reads, strict=False):
            source.received(data, stamps, now)
        sources = sources[len(reads) + 1 :]


if sys.platform == "linux":
    _Selector = select.epoll  # Python's selectors do much in Python for each socket.
else:

    class _Selector(selectors.DefaultSelector):
        def poll(self, timeout: float, _most: int) -> list[tuple[int, int]]:
            return [(key.fd, events) for key, events in self.select(timeout)]


class Poller:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._selector = _Selector()
        self._sources: dict[int, Readable] = {}
        self._woken_by_data = False
        self._timer: asyncio.TimerHandle | None = None
        self._period_s = IDLE_PERIOD_S
        self._overdue_s = 0.0
        self.looked = time.monotonic()  # When the latest look began.
        self.emptied = self.looked  # Whatever is still unread arrived after this.
        self.clock_offset_s = self.looked - time.time()  # From the kernel's wall clock to the monotonic one.
        # Linux stamps packets only while some socket asks for it, and takes a moment to begin.
        self._keeps_stamps_on = socket.socket()
        ask_for_receive_times(self._keeps_stamps_on)
        self._tick()

    @property
    def overdue_s(self) -> float:
        """A running total of the time for which the worker should have been looking, and was not."""
        return self._overdue_s + max(0.0, time.monotonic() - self.looked - self._period_s - TIMER_RESOLUTION_S)

    def watch(self, sock: socket.socket, source: Readable) -> None:
        self._selector.register(sock.fileno(), selectors.EVENT_READ)  # EPOLLIN has the same value.
        self._sources[sock.fileno()] = source

    def forget(self, sock: socket.socket) -> None:
        self._selector.unregister(sock.fileno())
        del self._sources[sock.fileno()]

    def look(self) -> None:
        """Read every socket that has data."""
        self._overdue_s = self.overdue_s
        now, wall = time.monotonic(), time.time()
        if time.monotonic() - now < CLOCK_READING_S:
            self.clock_offset_s = now - wall
        self.emptied, self.looked = self.looked, now
        sources = self._sources
        read([sources[descriptor] for descriptor, _ in self._selector.poll(0, len(sources) + 1)])

    def _tick(self) -> None:
        self.look()
        busy_ms = min(len(self._sources) // SOCKETS_PER_MS, LONGEST_BUSY_PERIOD_MS)
        self._wake_for_data(not busy_ms)
        self._period_s = busy_ms / 1000 or IDLE_PERIOD_S
        self._timer = self._loop.call_later(self._period_s, self._tick)

    def _wake_for_data(self, wanted: bool) -> None:
        descriptor = self._selector.fileno()
        if wanted and not self._woken_by_data:
            self._loop.add_reader(descriptor, self.look)
        elif self._woken_by_data and not wanted:
            self._loop.remove_reader(descriptor)
        self._woken_by_data = wanted

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._wake_for_data(False)
        self._selector.close()
        self._keeps_stamps_on.close()
