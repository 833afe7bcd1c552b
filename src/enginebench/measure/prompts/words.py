"""Drawing words at random, the same ones for the same seed."""

import hashlib
from collections.abc import Sequence

import numpy as np


class Words:
    """Words of ASCII letters. They lie in one array, since a load worker draws hundreds of them for each request."""

    def __init__(self, words: Sequence[str]) -> None:
        self._padded = np.array(words, dtype=np.bytes_)

    def __getitem__(self, index: int) -> str:
        return bytes(self._padded[index]).decode()

    def draw(self, count: int, *seed: object) -> str:
        """SHAKE instead of a random generator: its output cannot change with a library's version."""
        numbers = np.frombuffer(hashlib.shake_128(repr(seed).encode()).digest(2 * count), np.uint16)
        return self._padded.take(numbers % len(self._padded)).tobytes().translate(None, b"\0").decode()
