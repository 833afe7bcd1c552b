"""Holds the output that a page shows against the real one, in the words that do not depend on what was measured."""

import re

_GAP = re.compile(r"\.\.\.|…|\n")
# Each is a pattern, and what stands for it. A replacement keeps the line breaks of what it replaces.
_VARYING = [
    (r"\b\d{8}T\d{6}Z-[0-9a-f]{8}\b", "RUN"),
    (r"\b(?=[0-9a-f]*\d)[0-9a-f]{12,}\b", "HASH"),
    (r"(?<![\w./-])[-+−]?\d+(?:[.,]\d+)*(?![\w/-])", "N"),
    (r"\b(user|point|start|request|trial)s\b", r"\1"),
    (r"\b(?:llama\.cpp|Ollama)(?= N Q8_0 on )", "ENGINE"),  # In the ranking of `choose`.
    (r"\b(?:pass|fail|too close to call):", "OUTCOME:"),  # Of the gate.
    (r"\bis\s+(?:faster|slower)\s+than\b", "and"),
    (r"\b(?:are\s+too\s+close\s+to\s+call|tie)(?=\s+in\b)", ""),
]


def _stable(text):
    for pattern, replacement in _VARYING:
        text = re.sub(pattern, lambda found, new=replacement: found.expand(new) + "\n" * found[0].count("\n"), text)
    return text


def first_missing(shown, real):
    """The first piece of `shown` that `real` lacks, or has out of order. None if it has them all."""
    rest = " ".join(_stable(real).split())
    for piece in _GAP.split(_stable(shown)):
        words = " ".join(piece.split())
        if words:
            _, found, rest = rest.partition(words)
            if not found:
                return words
    return None
