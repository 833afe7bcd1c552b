"""Reading one OpenAI-style event stream into a `Record`, chunk by chunk. This is the client's hot path."""

from typing import Any

import orjson

from enginebench.measure.client.records import Record

MAX_LINE_BYTES = 16 * 1024 * 1024
MAX_ERROR_CHARACTERS = 4000
ENDLESS = "The answer went on far past the length that was asked for."


class StreamError(Exception):
    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(detail[:MAX_ERROR_CHARACTERS])
        self.kind = kind


def _count(value: Any) -> int | None:
    return value if type(value) is int and value >= 0 else None


def _read_usage(usage: dict[str, Any], record: Record) -> None:
    record.input_tokens = _count(usage.get("prompt_tokens"))
    record.output_tokens = _count(usage.get("completion_tokens"))
    record.cached_tokens = _count((usage.get("prompt_tokens_details") or {}).get("cached_tokens"))
    details = usage.get("completion_tokens_details") or {}
    record.reasoning_tokens = _count(details.get("reasoning_tokens"))
    if record.reasoning_tokens is None:
        record.reasoning_tokens = _count(usage.get("reasoning_tokens"))  # SGLang.


class StreamReader:
    __slots__ = ("_done", "_limit", "_other", "_reasoning", "_rest", "_text", "_tool", "keeps_answer", "record")

    def __init__(self, record: Record, *, keep_answer: bool) -> None:
        self.record, self.keeps_answer = record, keep_answer
        self._rest = self._other = b""
        self._done = False
        self._text: list[str] = []
        self._tool: list[str] = []
        self._reasoning: list[str] = []
        self._limit = 10 * record.output_asked + 10_000  # Ends a stream that never would.

    @property
    def between_lines(self) -> bool:
        return not self._rest

    def pieces_ending_in(self, text: str) -> list[str] | None:
        """The kept pieces of the answer or of the reasoning, if the last event gave them this text and no other."""
        if self._tool:
            return None
        last = self._text[-1], self._reasoning[-1]
        if last == (text, ""):
            return self._text
        return self._reasoning if last == ("", text) else None

    def feed(self, data: bytes, now: float, delay_s: float = 0.0, exact: bool = False) -> bool:
        """Take bytes, cut anywhere. True once the stream has said that it is done.

        They arrived in the `delay_s` up to `now`. If `exact`, the last of them arrived at that very time.
        """
        record = self.record
        times = record.chunk_times
        before = len(times)
        lines = (self._rest + data).split(b"\n")
        self._rest = lines.pop()
        followed = False  # Whether anything came after the first output.
        for line in lines:
            if line and line != b"\r":
                followed = bool(times)
                if line[:5] == b"data:":
                    self._event(line[5:], now)
                else:
                    self._other_line(line)
        if len(times) > before or record.finished == now:
            record.last_delay_s = delay_s
            if not before and (followed or self._rest or record.finished or not exact):
                record.first_delay_s = delay_s
        if len(self._rest) > MAX_LINE_BYTES or len(times) > self._limit:
            raise StreamError("endless", ENDLESS)
        return self._done

    def _other_line(self, line: bytes) -> None:
        if line.startswith(b"error:"):  # Older llama.cpp.
            raise StreamError("error_event", line[6:].decode(errors="replace").strip())
        if len(self._other) < MAX_ERROR_CHARACTERS and not line.startswith(b":"):
            self._other += line.strip()

    def _event(self, payload: bytes, now: float) -> None:
        record = self.record
        try:
            event = orjson.loads(payload)
            if event.get("error") or event.get("object") == "error":
                raise StreamError("error_event", payload.decode(errors="replace").strip())
            if choices := event.get("choices"):
                choice = choices[0]
                if not self._delta(choice.get("delta") or {}, now):
                    record.empty_events += 1
                if reason := choice.get("finish_reason"):
                    record.finish_reason, record.finished = str(reason)[:40], record.finished or now
            if usage := event.get("usage"):  # The last one counts: some engines send a running total.
                _read_usage(usage, record)
        except (ValueError, AttributeError, TypeError, KeyError):
            if payload.strip() == b"[DONE]":
                self._done = True
            elif payload.strip():
                raise StreamError("malformed", payload.decode(errors="replace").strip()) from None

    def _delta(self, delta: dict[str, Any], now: float) -> bool:
        """Returns whether it held output."""
        record = self.record
        if delta.get("content"):
            if record.reasoned and record.first_answer is None:
                record.first_answer = now
        elif delta.get("reasoning") or delta.get("reasoning_content"):
            record.reasoned = True
        elif not delta.get("tool_calls"):
            return False  # A role, or nothing: not a token.
        if self.keeps_answer:
            self._keep_text(delta)
        times = record.chunk_times
        if times and times[0] == now:
            record.first_chunk_events += 1
        times.append(now)
        return True

    def _keep_text(self, delta: dict[str, Any]) -> None:
        self._text.append(str(delta.get("content") or ""))
        self._reasoning.append(str(delta.get("reasoning") or delta.get("reasoning_content") or ""))
        for call in delta.get("tool_calls") or ():
            function = call.get("function") or {}
            self._tool += [str(function.get("name") or ""), str(function.get("arguments") or "")]

    def close(self, now: float) -> None:
        """The stream has ended. Raise unless it held a whole answer."""
        record = self.record
        try:
            if self._rest:
                self.feed(b"\n", now, record.last_delay_s)
        except StreamError as error:
            if error.kind != "malformed":
                raise
            raise StreamError("cut_short", "The stream ended in the middle of an event.") from None
        if record.finish_reason in ("error", "abort"):
            raise StreamError("error_event", f"The finish reason was {record.finish_reason}.")
        if not record.chunk_times or record.output_tokens == 0:
            raise StreamError("no_tokens", f"The answer had no tokens. {self._other.decode(errors='replace')}".strip())
        if record.finish_reason is None and not (self._done and record.output_tokens):
            raise StreamError("cut_short", "The stream ended with no finish reason.")
        if self.keeps_answer:
            record.answer, record.tool_call = "".join(self._text), "".join(self._tool) or None
            record.reasoning = "".join(self._reasoning) or None
