"""What the two machines say to each other: a line `@enginebench KIND SIZE [NAME]`, and then that many bytes.

Other lines, such as the banner of a login script, are passed over.
"""

import re
from collections import deque
from dataclasses import dataclass
from typing import IO

from enginebench.errors import RunFailure

MAX_BYTES = 2**30
_MAX_LINE_BYTES = 1000
_KEPT_LINES = 5
_HEADER = re.compile(rb"@enginebench ([a-z]+) ([0-9]{1,12})(?: ([!-~]+))?\n")


class Disconnected(Exception):
    """The other machine has stopped sending, or no longer reads."""


@dataclass(frozen=True)
class Message:
    kind: str
    body: bytes = b""
    name: str = ""

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")


class Channel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self.other_lines: deque[str] = deque(maxlen=_KEPT_LINES)  # The last ones. They may say why a login failed.

    def write(self, data: bytes) -> None:
        try:
            self._outgoing.write(data)
            self._outgoing.flush()
        except ConnectionError as error:
            raise Disconnected from error

    def send(self, kind: str, body: bytes | str = b"", name: str = "") -> None:
        data = body.encode(errors="replace") if isinstance(body, str) else body
        header = f"@enginebench {kind} {len(data)} {name}".rstrip()
        self.write(f"\n{header}\n".encode() + data)  # A banner's last line may have no end.

    def receive(self) -> Message:
        while line := self._incoming.readline(_MAX_LINE_BYTES):
            if header := _HEADER.fullmatch(line):
                return Message(header[1].decode(), self._read(int(header[2])), (header[3] or b"").decode())
            if line.strip():
                self.other_lines.append(line.decode(errors="replace").strip())
        raise Disconnected

    def _read(self, size: int) -> bytes:
        if size > MAX_BYTES:
            raise RunFailure("unreachable", f"A message of {size:,} bytes is over the limit of {MAX_BYTES:,}.")
        body = self._incoming.read(size)
        if len(body) < size:
            raise Disconnected
        return body
