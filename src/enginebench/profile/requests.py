"""From a row of any of the formats to its requests. Text is reduced to lengths and hashes here, and goes no further."""

import json
from bisect import bisect_right
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from enginebench.errors import Ambiguous, shown
from enginebench.profile.abridged import AbridgedPrompts
from enginebench.request_rows.blocks import block_tokens
from enginebench.request_rows.losses import is_blanked, is_rounded_time
from enginebench.request_rows.names import field_of
from enginebench.request_rows.row import RequestRow, RoleAndMessage
from enginebench.text.dates import Calendar
from enginebench.text.numbers import MISSING, Cell

CHARACTERS_PER_TOKEN = 4
MESSAGE_TOKENS = 4  # What a chat template puts around each message, and before the answer.
SPREADSHEET_DAYS = (43_831, 51_136)  # 2020 and 2040, as a spreadsheet counts dates.
LATEST_S = 4.1e9  # The year 2100.

RoleAndText = tuple[str, str]


def _cuts() -> Iterator[int]:
    """Where a prompt is hashed: every 16 characters, then every 4%, so that a long one costs little more."""
    position = 0
    while position < 1 << 40:
        yield (position := position + max(16, position // 25))


_CUTS = list(_cuts())


class TokenCounter:
    """Estimates tokens from characters. A subclass may count them with a model's tokenizer."""

    def prompt(self, messages: Sequence[RoleAndText]) -> int:
        characters = sum(len(text) for _, text in messages)
        return round(characters / CHARACTERS_PER_TOKEN) + MESSAGE_TOKENS * (len(messages) + 1)

    def answer(self, text: str) -> int:
        return max(1, round(len(text) / CHARACTERS_PER_TOKEN))


@dataclass(slots=True)
class Request:
    input_tokens: int
    output_tokens: int
    start_s: float | None = None
    duration_s: float | None = None
    marks: Sequence[int] = ()  # Hashes of ever longer beginnings of the prompt,
    shares: Sequence[float] = ()  # and how much of it each stands for.
    cached_tokens: int | None = None
    key: Hashable = None  # What the next turn of its conversation will name as `follows`.
    follows: Sequence[Hashable] = ()
    key_needs_new_block: bool = False  # The key could also be a prefix that unrelated requests share.


class Unanswered(Exception):
    """A request that failed, or whose answer's length is not in the log."""


def _text(content: Any) -> str:
    """The text of a message or of its parts, with tool calls as JSON. An image or a sound has none."""
    if isinstance(content, list):
        return "".join(map(_text, content))
    if isinstance(content, dict):
        if any(word in str(content.get("type")) for word in ("image", "audio", "file")):
            return ""
        inner = next((content[key] for key in ("text", "message", "content") if content.get(key)), None)
        calls = content.get("tool_calls") or content.get("function_call")
        if inner is None and calls is None and not content.keys() & {"text", "message", "content"}:
            return json.dumps(content, ensure_ascii=False)
        return _text(inner) + (json.dumps(calls, ensure_ascii=False) if calls else "")
    return "" if content is None else str(content)


def _reasoning(answer: Any) -> str:
    """A message's reasoning. It counts towards an answer, but chat templates leave it out of later prompts."""
    message = answer.get("message", answer) if isinstance(answer, dict) else None
    return _text(message.get("reasoning_content") or message.get("reasoning")) if isinstance(message, dict) else ""


def _answer(message: RoleAndMessage) -> str:
    return _reasoning(message[1]) + _text(message[1])


def _logged_answer(row: RequestRow) -> str:
    """The text of the row's `choices`, `response` or the like. Empty where it has none."""
    answer = row.values.get("answer")
    if isinstance(answer, list) and answer and row.ranks["answer"] == 0:  # The first of `choices`.
        answer = answer[0]
    if isinstance(answer, dict) and not answer.keys() & {"message", "content", "text"}:
        return ""
    return _reasoning(answer) + _text(answer)


def _prompt(row: RequestRow, messages: Sequence[RoleAndMessage]) -> list[RoleAndText]:
    """The messages' texts, behind the row's system prompt and tools."""
    tools = row.values.get("tools")
    before = (_text(row.values.get("system")), json.dumps(tools, ensure_ascii=False) if tools else "")
    return [("system", text) for text in before if text] + [(role, _text(message)) for role, message in messages]


def _is_transcript(row: RequestRow, messages: Sequence[RoleAndMessage]) -> bool:
    """Whether the messages hold the row's answers. Only ShareGPT's `conversations` may go on after the last one."""
    if "answer" in row.values:
        return False
    is_sharegpt = row.ranks.get("messages", 0) > 0
    return any(role == "assistant" for role, _ in (messages if is_sharegpt else messages[-1:]))


def _marked(request: Request, messages: Sequence[RoleAndText]) -> Request:
    """Add the hashes of the prompt's beginnings, and the keys that join it to its conversation."""
    marks, shares = [], []
    mark, start, before = 0, 0, ""
    total = sum(len(text) for _, text in messages) or 1
    for role, text in messages:
        if role == "assistant" and before != "assistant":
            request.follows = (mark,)
        mark, end, at, before = hash((mark, role)), start + len(text), start, role
        index = bisect_right(_CUTS, start)
        while (cut := _CUTS[index]) < end:
            index += 1
            marks.append(mark := hash((mark, text[at - start : cut - start])))
            # Two prompts that agree up to this cut, and not up to the next, part halfway on average.
            shares.append((cut + min(_CUTS[index], end)) / 2 / total)
            at = cut
        marks.append(mark := hash((mark, text[at - start :])))
        shares.append((start := end) / total)
    request.marks, request.shares, request.key = marks, shares, mark
    return request


def _mark_blocks(request: Request, blocks: Sequence[Hashable]) -> None:
    """The same for a trace, whose `hash_ids` stand in for the text."""
    length, mark = request.input_tokens, 0
    size = block_tokens((length, len(blocks))) or 1
    request.marks = marks = [mark := hash((mark, block)) for block in blocks]
    request.shares = [min(1, size * count / length) for count in range(1, len(blocks) + 1)]
    if len(marks) > 2:  # One whole block may be no more than the system prompt.
        request.key, request.follows, request.key_needs_new_block = marks[-2], marks[-2:0:-1], True


class RequestReader:
    """Turns rows into requests. `seen` gathers what the user should be told about how they were read."""

    def __init__(self, calendar: Calendar, counter: TokenCounter, output_tokens: int | None, trusts_text: bool) -> None:
        self.calendar, self.counter, self.output_tokens = calendar, counter, output_tokens
        self.trusts_text = trusts_text  # Whether prompts show prefixes and turns.
        self.abridged = AbridgedPrompts()
        self.seen: set[str] = set()

    def requests(self, row: RequestRow) -> list[Request]:
        if row.failed:
            raise Unanswered
        messages, length, output = row.messages(), row.input_tokens(), row.tokens("output")
        if length is None and not messages:
            if row.values.get("messages") == []:
                raise Unanswered
            raise ValueError("has no messages, conversations, prompt or input_tokens")
        if length is None and is_blanked(_text(messages[-1][1])):
            raise ValueError("has a redacted message, and no input_tokens in its place")
        answer = None
        if _is_transcript(row, messages):
            if output is None and length is None:
                return self._transcript(row, messages)
            if len(messages) > 1 and messages[-1][0] == "assistant":  # With counts, it is one request and its answer.
                answer = _answer(messages.pop())
        if length == 0 or output == 0:
            raise Unanswered
        return [self._request(row, messages, length, output or self._output(row, answer))]

    def _request(self, row: RequestRow, messages: Sequence[RoleAndMessage], length: int | None, output: int) -> Request:
        prompt = _prompt(row, messages) if messages else []
        if length is None:
            self.seen.add("counted")
        request = self._timed(row, Request(length or self.counter.prompt(prompt), output))
        if prompt and self.trusts_text and not self.abridged.add([text for _, text in prompt], length):
            return _marked(request, prompt)
        if blocks := row.hash_ids():
            _mark_blocks(request, blocks)
        request.cached_tokens = row.tokens("cached")
        if isinstance(session := row.values.get("session"), str | int) and str(session).lower() not in MISSING:
            request.key = key = ("session", hash(str(session)))
            request.follows, request.key_needs_new_block = (key,), False
        return request

    def _output(self, row: RequestRow, answer: str | None) -> int:
        """The length of an answer that has no count: of its text, else the one given, else the request's cap."""
        if (text := answer or _logged_answer(row)) and not is_blanked(text):
            self.seen.add("counted")
            return self.counter.answer(text)
        if self.output_tokens:
            return self.output_tokens
        if cap := row.tokens("cap"):
            self.seen.add("cap")
            return cap
        raise Unanswered

    def _transcript(self, row: RequestRow, messages: Sequence[RoleAndMessage]) -> list[Request]:
        """A whole conversation in one row stands for a request before each of its answers."""
        texts, key = _prompt(row, messages), object()
        requests: list[Request] = []
        for index in range(1 - len(texts), 0):  # From the end, where `texts` and `messages` agree.
            if texts[index][0] != "assistant" or texts[index - 1][0] == "assistant":
                continue
            request = Request(self.counter.prompt(texts[:index]), self.counter.answer(_answer(messages[index])))
            if not requests:
                self._timed(row, _marked(request, texts[:index]))
            request.key, request.follows = key, (key,) if requests else ()
            requests.append(request)
        if not requests:
            raise Unanswered
        self.seen.add("counted")
        return requests

    def _timed(self, row: RequestRow, request: Request) -> Request:
        start_s, end_s = self._time_s(row, row.start_field), self._time_s(row, "end")
        duration_s = row.number("duration")
        if start_s is not None and end_s is not None:
            if (duration_s := end_s - start_s) < 0:
                raise ValueError("ends before it starts")
        elif duration_s is not None:
            unit_s = field_of(row.names["duration"])[2]
            self.seen.add("duration" if unit_s else "duration without unit")
            duration_s *= unit_s or 1
            start_s = start_s if end_s is None else end_s - duration_s
        request.start_s, request.duration_s = start_s, duration_s
        return request

    def _time_s(self, row: RequestRow, field: str) -> float | None:
        if field not in row.values:
            return None
        if (seconds := row.date_s(field, self.calendar)) is not None:
            self.seen.add("dates")
            return seconds
        if (amount := row.number(field)) is None:
            return None
        self.seen.add("few digits" if is_rounded_time(amount) else "many digits")
        if unit_s := field_of(row.names[field])[2]:
            return amount * unit_s
        if amount > 1e9:  # Since 1970, in whichever unit puts it in this century.
            if (seconds := amount / next(scale for scale in (1e9, 1e6, 1e3, 1) if amount > 1e9 * scale)) > LATEST_S:
                raise Ambiguous(
                    f"{row.names[field]}: {shown(row.values[field])} is no time since 1970. "
                    "Write dates as 2026-03-25 14:30:05, or name the unit, as in timestamp_us"
                )
            self.seen.add("dates")
            return seconds
        mooncake = "blocks" in row.values and "bailian" not in row.values
        self.seen.add("milliseconds" if mooncake else "seconds")
        if isinstance(row.values[field], Cell):
            self.seen.add("maybe days" if SPREADSHEET_DAYS[0] < amount < SPREADSHEET_DAYS[1] else "not days")
        return amount / 1000 if mooncake else amount
