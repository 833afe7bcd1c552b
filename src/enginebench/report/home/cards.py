"""The cards behind a hardware label, under the names that people know them by."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from enginebench.recipe.devices import gpus_of_hardware, load_devices
from enginebench.recipe.root import Root

_COUNTED = re.compile(r"(?:([1-9][0-9]{0,3})x)?(.+)", re.DOTALL)
_PLAIN_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_SPELLINGS = {"maxq": "Max-Q"}


@dataclass(frozen=True)
class PickedHardware:
    title: str  # As in "8× H200".
    cards: tuple[str, ...]  # The picks that it falls under. An edition that the catalogue lacks is under its card.
    count: int


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())


def _spelled(word: str) -> str:
    if word in _SPELLINGS:
        return _SPELLINGS[word]
    return word.capitalize() if word.isalpha() else word.upper()


class Cards:
    def __init__(self, root: Root) -> None:
        self._root = root
        self.devices = {name: device for name, device in load_devices(root).items() if device.vendor != "cpu"}
        self._labels: dict[str, list[str]] = {}

    def title(self, card: str) -> str:
        """As much of the catalogue's title as the name holds: "H100" for h100, whose title is "H100 SXM"."""
        if device := self.devices.get(card):
            words = device.title.split()
            beginnings = (" ".join(words[:count]) for count in range(1, len(words)))
            return next((text for text in beginnings if _letters(text) == _letters(card)), device.title)
        if not _PLAIN_NAME.fullmatch(card):
            return card
        if (family := self._family(card)) != card:
            return f"{self.title(family)} {_spelled(card.rpartition('-')[2])}"
        return " ".join(map(_spelled, card.split("-")))

    def hardware(self, label: str, gpus: Sequence[str] | None = None) -> PickedHardware:
        """Without `gpus`, they are read from the label: a file in recipes/hardware/, or a card with its count."""
        counts = Counter(gpus or self._gpus_of(label))
        parts = [f"{count}× {self.title(card)}" if count > 1 else self.title(card) for card, count in counts.items()]
        return PickedHardware(" + ".join(parts), tuple(dict.fromkeys(map(self._family, counts))), counts.total())

    def _family(self, card: str) -> str:
        without_edition = card.rpartition("-")[0]
        return without_edition if card not in self.devices and without_edition in self.devices else card

    def _gpus_of(self, label: str) -> list[str]:
        if label not in self._labels:
            counted = _COUNTED.fullmatch(label)
            by_name = [counted[2]] * int(counted[1] or 1) if counted else [label]
            self._labels[label] = gpus_of_hardware(self._root, label) or by_name
        return self._labels[label]
