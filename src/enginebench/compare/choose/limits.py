"""The numbers that a question may hold. The command line and the Choose page both judge by this table."""

import re
import sys
from dataclasses import dataclass

from enginebench.errors import BadInput

# A decimal number as Python writes it. Both Python and JavaScript must be able to read the pattern.
_DIGITS = "[0-9]+(?:_[0-9]+)*"
NUMBER = rf"[+-]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][+-]?{_DIGITS})?"
NOT_A_NUMBER = "is not a number. Use a point for decimals, and no commas or units, as in {example}."


@dataclass(frozen=True)
class Limit:
    low: float
    includes_low: bool
    below: float
    message: str  # For a number outside the range.
    example: str

    def allows(self, number: float) -> bool:
        if self.includes_low:
            return self.low <= number < self.below
        return self.low < number < self.below


_MILLISECONDS = "must be milliseconds above 0."
LIMITS = {
    "rate": Limit(0, False, 1e9, "must be requests a second above 0 and below a billion.", "2.5"),
    "percentile": Limit(50, True, 100, "must be 50 or more, and below 100.", "99"),
    "ttft_ms": Limit(0, False, sys.float_info.max, _MILLISECONDS, "1500"),
    "tpot_ms": Limit(0, False, sys.float_info.max, _MILLISECONDS, "60"),
}


def read_number(name: str, text: str) -> float:
    """The value of the option with this key of LIMITS."""
    limit = LIMITS[name]
    given = f"--{name.replace('_', '-')} {text}"
    if not re.fullmatch(NUMBER, text.strip()):
        raise BadInput(f"{given}: {NOT_A_NUMBER.format(example=limit.example)}")
    if not limit.allows(float(text)):
        raise BadInput(f"{given}: {limit.message}")
    return float(text)
