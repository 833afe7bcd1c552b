"""Whether a log's prompts were blanked or cut. They would then seem to share far more than they do."""

from collections.abc import Sequence

from enginebench.request_rows.losses import is_abridged

MAX_ABRIDGED_SHARE = 0.05
FEWEST_CUT_PROMPTS = 5
MAX_DENSITY_RATIO = 1.25  # Between the tokens per character of whole prompts that are equally long.


class AbridgedPrompts:
    """Counts the prompts that are not whole.

    One that was cut by little looks whole by itself. Such a log shows in many last messages of exactly the greatest
    length, whose counts of tokens do not follow their text.
    """

    def __init__(self) -> None:
        self._prompts = self._abridged = self._greatest_length = self._of_greatest_length = 0
        self._least_density = self._most_density = 0.0

    def add(self, texts: Sequence[str], tokens: int | None) -> bool:
        """Notes a prompt, and says whether it is abridged by itself."""
        self._prompts += 1
        if is_abridged(texts, tokens):
            self._abridged += 1
            return True
        if tokens and texts[-1] and len(texts[-1]) >= self._greatest_length:
            density = tokens / sum(map(len, texts))
            if len(texts[-1]) > self._greatest_length:
                self._greatest_length, self._of_greatest_length = len(texts[-1]), 0
                self._least_density = self._most_density = density
            self._of_greatest_length += 1
            self._least_density = min(self._least_density, density)
            self._most_density = max(self._most_density, density)
        return False

    @property
    def are_many(self) -> bool:
        uneven = self._most_density > MAX_DENSITY_RATIO * self._least_density
        cut = self._of_greatest_length if uneven and self._of_greatest_length >= FEWEST_CUT_PROMPTS else 0
        return self._abridged + cut > MAX_ABRIDGED_SHARE * self._prompts
