"""The errors that reach a user as a message instead of a traceback."""

import errno
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

# The engine's own failures count against it. The others are the infrastructure's, and are retried.
EngineFailureKind = Literal["crash", "memory", "unsupported", "timeout"]
FailureKind = (
    EngineFailureKind
    | Literal["install", "pull", "download", "token", "disk", "preflight", "unreachable", "client", "lost_runner"]
)
# The C library's words for ENOSPC and EDQUOT, as other programs pass them on. Go writes them in lower case.
DISK_FULL = re.compile("[Nn]o space left on device|[Dd]isk quota exceeded")


class BadInput(Exception):
    """Something the user gave is wrong. The message names the place, the cause and the remedy."""


class Ambiguous(ValueError):
    """A value has two readings. One such row refuses a whole log, since the others may be misread too."""


class EngineBusy(Exception):
    """An engine refuses to empty its cache while it still runs requests."""


class RunFailure(Exception):
    """A run cannot go on. It is stored in the result with its kind."""

    def __init__(self, kind: FailureKind, cause: str) -> None:
        super().__init__(cause)
        self.kind: FailureKind = kind


@dataclass(frozen=True)
class Problem:
    """One finding about a recipe. An error fails `check` and stops `run`; a note does neither."""

    key: str
    message: str
    severity: Literal["error", "note"] = "error"


def is_disk_full(error: BaseException) -> bool:
    """Also true of an error that only quotes the cause, as one from git or from `shutil.copytree` does."""
    if isinstance(error, OSError) and error.errno:
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return DISK_FULL.search(str(error)) is not None


def disk_full_message(error: BaseException) -> str:
    """The file, the cause and the remedy."""
    cause = str(error).rstrip(".")
    if isinstance(error, OSError) and error.errno:
        path = error.filename2 or error.filename  # A copy names its source first.
        cause = f"{path}: cannot be written: {error.strerror}" if path else f"A write failed: {error.strerror}"
    elif isinstance(error, OSError) and error.args and isinstance(error.args[0], list):  # `copytree` lists each file.
        _source, path, _reason = error.args[0][0]
        cause = f"{path}: cannot be written: {DISK_FULL.findall(cause)[0]}"
    return f"{cause}. Free space on that disk, or use another, and run the command again. What was stored is kept."


def explained(error: BadInput | RunFailure | OSError) -> tuple[str, int]:
    """The message and the exit status."""
    if isinstance(error, RunFailure):
        return str(error), 1
    if is_disk_full(error):
        return disk_full_message(error), 1
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}.", 2
    return str(error), 2


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no choice is close."""
    close = get_close_matches(word, list(choices), n=1)
    return f" Did you mean {close[0]}?" if close else ""


def shown(value: object) -> str:
    """A user's value, short enough for a message."""
    return repr(str(value)[:40]) if isinstance(value, str | int | float) else f"a {type(value).__name__}"


@contextmanager
def located(place: object) -> Iterator[None]:
    """Puts a file's name before the message of any `BadInput` from within."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{place}: {error}") from error
