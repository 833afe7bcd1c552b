"""One row of a log or a prompt file, whatever its format calls each field. A damaged field raises ValueError."""

import json
from typing import Any

from enginebench.errors import shown
from enginebench.request_rows.names import COUNTS, field_of
from enginebench.text.dates import Calendar
from enginebench.text.numbers import MISSING, quantity

MAX_TOKENS = 10_000_000
MAX_MESSAGES = 10_000
MAX_WRAPPERS = 4
LAST_RANK = 99  # Of a value that counts only where the row has no other for its field.
_ASSISTANTS = ("gpt", "chatgpt", "bing", "bard", "bot", "model", "function_call")
_ROLES = {"human": "user", "developer": "system"} | dict.fromkeys(_ASSISTANTS, "assistant")

RoleAndMessage = tuple[str, dict[str, Any]]  # The role as OpenAI names it, and the message with its `content`.


def _message(turn: Any) -> RoleAndMessage:
    if not isinstance(turn, dict):
        raise ValueError("messages must be a list of objects with role and content")
    if "role" not in turn or "content" not in turn:
        turn = {name.strip().lower(): value for name, value in turn.items()}
        turn.setdefault("content", turn.get("value"))
    role = str(turn.get("role") or turn.get("from")).strip().lower()
    return _ROLES.get(role, role), turn


def _is_conversation(prompt: Any) -> bool:
    """Whether a `prompt` lists messages, rather than the parts of one message."""
    if not (isinstance(prompt, list) and prompt and isinstance(prompt[0], dict)):
        return False
    return "role" in prompt[0] or "text" not in prompt[0]


def _unquoted(value: Any) -> Any:
    """A database or a CSV file holds a list or an object as JSON in a text. A gateway writes {} for what it omits."""
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[")):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):  # It was cut short, or is a mark such as [REDACTED].
        return value


class RequestRow:
    def __init__(self, entry: Any) -> None:
        if not isinstance(entry, dict):
            raise entry if isinstance(entry, ValueError) else ValueError("is not an object")
        self.values: dict[str, Any] = {}  # By the fields of `names.FIELDS`.
        self.names: dict[str, str] = {}  # The row's own name for each field.
        self.ranks: dict[str, int] = {}  # That name's place among the field's names.
        self._collect(entry, 0)

    def _collect(self, entry: dict[str, Any], depth: int) -> None:
        for name, value in entry.items():
            field, rank, _ = field_of(name)
            if field in ("messages", "wrapper"):
                value = _unquoted(value)
            elif field in ("prompt", "answer") and value == "{}":
                continue
            if field in ("prompt", "answer") and type(value) in (int, float):
                field, rank = COUNTS.get(name.strip().lower(), ""), LAST_RANK
            elif field == "messages" and not value:
                rank = LAST_RANK
            if not field or value is None:
                continue
            if field in ("wrapper", "answer") and isinstance(value, dict) and depth < MAX_WRAPPERS:
                self._collect(value, depth + 1)
            if field not in self.ranks or rank < self.ranks[field]:
                self.values[field], self.names[field], self.ranks[field] = value, name, rank

    def number(self, field: str, whole: bool = False) -> float | None:
        if field not in self.values:
            return None
        try:
            return quantity(self.values[field], whole=whole)
        except ValueError as error:
            raise type(error)(f"{self.names[field]}: {error}") from None  # An Ambiguous stays one.

    def tokens(self, field: str) -> int | None:
        if field not in self.values or (count := self.number(field, whole=True)) is None:
            return None
        if count > MAX_TOKENS:
            name, value = self.names[field], shown(self.values[field])
            raise ValueError(f"{name}: {value} is over the limit of {MAX_TOKENS:,} tokens")
        return int(count)

    def input_tokens(self) -> int | None:
        """The whole prompt. Anthropic's and Bedrock's `input_tokens` leave out what a cache supplied or stored."""
        length = self.tokens("input")
        if length is None or self.ranks["input"] > 0:
            return length
        read = self.tokens("cached") if self.ranks.get("cached", 0) > 0 else None
        return min(MAX_TOKENS, length + (read or 0) + (self.tokens("cache_written") or 0))

    @property
    def start_field(self) -> str:
        return "start" if "start" in self.values else "date"

    def date_s(self, field: str, calendar: Calendar) -> float | None:
        """The seconds of a time that is written as a date. None for any other, such as a number."""
        value = self.values.get(field)
        if not isinstance(value, str) or value.lower() in MISSING:
            return None
        if ":" not in value and "/" not in value and value.count("-") < 2:
            return None
        is_clock_time = len(value) < 19 and ":" in value[:3]
        if is_clock_time and (day := self.values.get("date")):
            value = f"{day} {value}"
        return calendar.seconds(value)

    @property
    def failed(self) -> bool:
        error = self.values.get("error")
        if error and str(error)[:9].lower() not in {*MISSING, "0", "false"}:
            return True
        return str(self.values.get("status")).lower().startswith(("4", "5", "fail", "error"))

    def messages(self) -> list[RoleAndMessage]:
        """A `prompt` is one message from the user. A `system` field is not among them."""
        turns, prompt = self.values.get("messages"), self.values.get("prompt")
        if not turns and not _is_conversation(prompt):
            return [("user", {"content": prompt})] if prompt else []
        turns = turns or prompt
        if isinstance(turns, str) and "input" in self.values:  # A mark in their place. The counts are still of use.
            return []
        if not isinstance(turns, list) or len(turns) > MAX_MESSAGES:
            raise ValueError(f"messages must be a list of up to {MAX_MESSAGES:,} objects with role and content")
        return [_message(turn) for turn in turns]

    def hash_ids(self) -> list[int | float | str]:
        """Equal ids stand for equal blocks of a prompt. A CSV cell has them as `[1, 2]` or `1 2`."""
        if not (ids := self.values.get("blocks")):
            return []
        if isinstance(ids, str):
            ids = ids.strip("[]").replace(",", " ").split()
        if not isinstance(ids, list) or not set(map(type, ids)) <= {int, float, str}:
            raise ValueError("hash_ids must be a list of numbers or texts")
        return ids
