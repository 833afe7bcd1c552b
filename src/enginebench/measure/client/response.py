"""Reading the HTTP response to one request. Its body goes to a `StreamReader`."""

import asyncio
import zlib

import httptools

from enginebench.measure.client.alike import Alike, alike
from enginebench.measure.client.records import Record
from enginebench.measure.client.route import MAX_HEAD_BYTES
from enginebench.measure.client.stream import ENDLESS, MAX_ERROR_CHARACTERS, MAX_LINE_BYTES, StreamError, StreamReader

GZIP_OR_ZLIB = zlib.MAX_WBITS + 32


class Response:
    """A connection's listener. httptools calls the methods whose names begin with `on_`."""

    def __init__(self, record: Record, *, keep_answer: bool) -> None:
        self.record = record
        # Its result is None for a whole answer, and otherwise what went wrong.
        self.outcome: asyncio.Future[StreamError | None] = asyncio.get_running_loop().create_future()
        self.begun = False  # Whether any byte has come.
        self.reusable = False  # Whether the connection is ready for another request.
        self._reader = StreamReader(record, keep_answer=keep_answer)
        self._body: list[bytes] = []
        self.on_body = self._body.append
        self._parser: httptools.HttpResponseParser | None = httptools.HttpResponseParser(self)
        self._status = self._head_bytes = 0
        self._reason = self._refusal = b""
        self._has_length = self._complete = False
        self._inflater: zlib._Decompress | None = None

    def on_status(self, reason: bytes) -> None:
        self._reason += reason

    def on_header(self, name: bytes, value: bytes) -> None:
        name = name.lower()
        if name in (b"content-length", b"transfer-encoding"):
            self._has_length = True
        elif name == b"content-encoding" and value.lower() in (b"gzip", b"deflate"):  # Although we asked for none.
            self._inflater = zlib.decompressobj(GZIP_OR_ZLIB)

    def on_headers_complete(self) -> None:
        if self._parser and (status := self._parser.get_status_code()) >= 200:
            self._status = status
        else:
            self._reason = b""  # Of an interim response, such as 100 Continue.

    def on_message_complete(self) -> None:
        if self._parser and self._status:
            self._complete, self.reusable = True, self._parser.should_keep_alive()

    def received(self, data: bytes, arrived: float, delay_s: float, exact: bool) -> Alike | None:
        reader, times = self._reader, self.record.chunk_times
        before, began_a_line = len(times), reader.between_lines
        body = self._parse(data, arrived, delay_s, exact)
        one_output = len(times) == before + 1 and began_a_line and reader.between_lines
        if not one_output or self._inflater or self.outcome.done():
            return None
        return alike(data, body, reader)

    def _parse(self, data: bytes, arrived: float, delay_s: float, exact: bool) -> bytes:
        """Take any bytes, and return the part of the body that they held."""
        self.begun = True
        if self._complete or self._parser is None:  # Bytes that nothing asked for.
            self.reusable = False
            return b""
        broken = None
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            broken, self.reusable = error, False
        body = b"".join(self._body)
        self._body.clear()
        if self.outcome.done():
            return body
        self.record.ended = arrived
        try:
            if self._inflater:
                body = self._inflate(self._inflater, body)
            if self._status != 200:
                self._not_a_stream(body, len(data))
            elif self._reader.feed(body, arrived, delay_s, exact and not self._complete) or self._complete:
                self._finish()
        except StreamError as error:
            self.fail(error)
        except Exception as error:  # A fault of ours. Left to the event loop, it would pass for the server's silence.
            self.outcome.set_exception(error)
        if broken:
            self._break_off(f"The answer is not valid HTTP: {broken}.")
        return body

    def lost(self, error: OSError | None) -> None:
        self.reusable = False
        if self.outcome.done():
            return
        if self._status == 200 and not self._has_length and error is None:
            self._finish()  # A body with no stated length ends with its connection.
        else:
            self._break_off(f"{type(error).__name__}: {error}" if error else "The server closed the connection.")

    def fail(self, error: StreamError) -> None:
        if not self.outcome.done():
            self.outcome.set_result(error.with_traceback(None))

    def release(self) -> None:
        """Drop the parser, which refers to this object. Workers never run a full garbage collection under load."""
        self._parser = None

    @property
    def last_output(self) -> float:
        """When the answer last made progress, or the request was sent. Comments and empty events are not progress."""
        record = self.record
        return max(record.sent, record.finished or 0, record.chunk_times[-1] if record.chunk_times else 0)

    @staticmethod
    def _inflate(inflater: "zlib._Decompress", body: bytes) -> bytes:
        try:
            body = inflater.decompress(body, MAX_LINE_BYTES)
        except zlib.error as error:
            raise StreamError("malformed", f"The answer could not be decompressed: {error}") from None
        if inflater.unconsumed_tail:
            raise StreamError("endless", ENDLESS)
        return body

    def _not_a_stream(self, body: bytes, size: int) -> None:
        """Take a part of the head, or of the body of an error."""
        if not self._status:
            self._head_bytes += size
            if self._head_bytes > MAX_HEAD_BYTES:
                raise StreamError("connection", f"The answer's headers are longer than {MAX_HEAD_BYTES} bytes.")
            return
        self._refusal += body
        if self._complete or len(self._refusal) >= MAX_ERROR_CHARACTERS:
            raise self._http_error()

    def _http_error(self) -> StreamError:
        detail = self._refusal.strip() or self._reason
        return StreamError(f"http_{self._status}", detail.decode(errors="replace"))

    def _break_off(self, cause: str) -> None:
        if not self._status:
            self.fail(StreamError("connection", cause))
        elif self._status == 200:
            self.fail(StreamError("cut_short", f"The connection ended in the middle of the answer. {cause}"))
        else:
            self.fail(self._http_error())

    def _finish(self) -> None:
        try:
            self._reader.close(self.record.ended)
        except StreamError as error:
            self.fail(error)
        else:
            self.outcome.set_result(None)
