"""One TCP connection, with or without TLS, that tells its listener when bytes arrived."""

import asyncio
import contextlib
import socket
import ssl
from time import monotonic
from typing import Protocol

from enginebench.measure.client.alike import Alike
from enginebench.measure.client.poller import READ_BYTES, TIMESPEC, Ancillary, Poller, ask_for_receive_times, read

BACKLOG_BYTES = 1 << 15  # With this much unread, the kernel may have told the server to wait.
DELIVERY_S = 0.001  # A packet is stamped a little before it can be read.


class Listener(Protocol):
    def received(self, data: bytes, arrived: float, delay_s: float, exact: bool) -> Alike | None:
        """The bytes came in the `delay_s` up to `arrived`. If `exact`, the last of them came at that very time.

        What this returns is offered the next reads in the listener's place, for as long as it takes them.
        """

    def lost(self, error: OSError | None) -> None:
        """The server closed the connection, or it broke."""


class Tls:
    """TLS in memory. The socket stays ours to read, and so do the kernel's receive times."""

    def __init__(self, context: ssl.SSLContext, host: str) -> None:
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.session = context.wrap_bio(self.incoming, self.outgoing, server_hostname=host)
        self.ended = False

    def encrypt(self, data: bytes) -> bytes:
        self.session.write(data)
        return self.outgoing.read()

    def decrypt(self, data: bytes) -> bytes:
        self.incoming.write(data)
        plain = b""
        with contextlib.suppress(ssl.SSLWantReadError):
            while self.incoming.pending and not self.ended:
                part = self.session.read(READ_BYTES)
                plain += part
                self.ended = not part
        return plain


class Connection:
    __slots__ = (
        "_alike",
        "_arrived",
        "_backlog_found",
        "_backlog_since",
        "_layers",
        "_listener",
        "_loop",
        "_overdue_at_write_s",
        "_poller",
        "_unsent",
        "_written",
        "closed",
        "socket",
        "write_delay_s",
    )

    def __init__(self, sock: socket.socket, poller: Poller) -> None:
        self.socket, self._poller, self._loop = sock, poller, asyncio.get_running_loop()
        self._layers: tuple[Tls, ...] = ()  # Outermost first. There are two where a proxy has TLS of its own.
        self._listener: Listener | None = None
        self._alike: Alike | None = None
        self._unsent = memoryview(b"")
        self._overdue_at_write_s = 0.0
        self._written = 0.0  # When the request was.
        self._arrived = 0.0  # The time given to the last read. No later read gets an earlier one.
        self._backlog_found = self._backlog_since = 0.0  # What follows a backlog can have waited as long as it did.
        self.write_delay_s = 0.0  # The most that the client added to the time of the last write.
        self.closed = False
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        ask_for_receive_times(sock)

    async def greet(self, data: bytes) -> None:
        """Send bytes that set the connection up, before any request."""
        await self._loop.sock_sendall(self.socket, self._encrypt(data))

    async def reply(self) -> bytes:
        """The next bytes of the answer to `greet`."""
        data = await self._loop.sock_recv(self.socket, READ_BYTES)
        if not data:
            raise ConnectionResetError("The connection was closed while it was being set up.")
        return self._decrypt(data)

    async def start_tls(self, context: ssl.SSLContext, host: str) -> None:
        tls = Tls(context, host)
        while True:
            try:
                tls.session.do_handshake()
                break
            except ssl.SSLWantReadError:
                if tls.outgoing.pending:
                    await self.greet(tls.outgoing.read())
                tls.incoming.write(await self.reply())
        if tls.outgoing.pending:
            await self.greet(tls.outgoing.read())
        self._layers += (tls,)

    def request(self, data: bytes, listener: Listener) -> float:
        """Write a request whose answer goes to `listener`, and return the time of writing."""
        if self._listener is None:
            self._poller.watch(self.socket, self)
        self._listener, self._alike = listener, None
        self._unsent = memoryview(self._encrypt(data))
        sent = self._written = self._arrived = monotonic()
        self._write()
        self.write_delay_s = monotonic() - sent
        if self._unsent:
            self._overdue_at_write_s = self._poller.overdue_s
            self._loop.add_writer(self.socket.fileno(), self._write_more)
        return sent

    @property
    def writing(self) -> bool:
        return bool(self._unsent)

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[self.socket.send(self._unsent) :]
        except BlockingIOError:
            return
        except OSError:  # The next read has the server's refusal, if it gave one, and then the end.
            self._unsent = self._unsent[:0]
        if not self._unsent:
            self._unsent = memoryview(b"")  # An empty slice would keep the whole prompt in memory.

    def _write_more(self) -> None:
        self._write()
        if not self._unsent:
            self._loop.remove_writer(self.socket.fileno())
            self.write_delay_s += self._poller.overdue_s - self._overdue_at_write_s

    def read(self) -> None:
        """Pass on what has arrived, without waiting for the poller."""
        if not self.closed:
            read([self])

    def received(self, data: bytes, stamps: Ancillary, read_at: float) -> None:
        """This runs for each token."""
        if not data:
            self.lose(None)
            return
        poller = self._poller
        arrived, exact = read_at, False
        earliest = poller.emptied if poller.emptied > self._arrived else self._arrived
        if stamps:  # TCP gives the time of the last segment that was read.
            seconds, nanoseconds = TIMESPEC.unpack(stamps[0][2])
            stamp = seconds + poller.clock_offset_s + nanoseconds * 1e-9
            if earliest - DELIVERY_S <= stamp <= arrived:  # Otherwise the wall clock was set, or a packet was lost.
                arrived, exact = stamp if stamp > earliest else earliest, True
        if not exact:  # The time given to the read before may be later than that read, and than these bytes.
            earliest = max(poller.emptied, self._written)
        self._arrived = arrived
        if self._backlog_found >= poller.emptied:
            earliest, exact = self._backlog_since, False
        if len(data) >= BACKLOG_BYTES:
            self._backlog_found, self._backlog_since = poller.looked, earliest
        delay_s = arrived - earliest
        if self._layers:
            self._pass_on_encrypted(data, arrived, delay_s, exact)
        elif self._alike is None or not self._alike.take(data, arrived, delay_s):
            self._pass_on(data, arrived, delay_s, exact)

    def _pass_on(self, data: bytes, arrived: float, delay_s: float, exact: bool) -> None:
        if self._listener:
            self._alike = self._listener.received(data, arrived, delay_s, exact)

    def _pass_on_encrypted(self, data: bytes, arrived: float, delay_s: float, exact: bool) -> None:
        try:
            data = self._decrypt(data)
        except ssl.SSLError as error:
            self.lose(error)
            return
        ended = self._layers[-1].ended
        if data and (self._alike is None or not self._alike.take(data, arrived, delay_s)):
            self._pass_on(data, arrived, delay_s, exact and not ended)
        if ended:
            self.lose(None)

    def lose(self, error: OSError | None) -> None:
        listener = self._listener
        if listener and not isinstance(error, BlockingIOError):
            self.close()
            listener.lost(error)

    def _encrypt(self, data: bytes) -> bytes:
        for layer in reversed(self._layers):
            data = layer.encrypt(data)
        return data

    def _decrypt(self, data: bytes) -> bytes:
        for layer in self._layers:
            data = layer.decrypt(data)
        return data

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        if self._unsent:
            self._loop.remove_writer(self.socket.fileno())
        if self._listener is not None:
            self._poller.forget(self.socket)
        self._listener = None
        self.socket.close()
