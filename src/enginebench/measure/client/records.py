"""What passes between the run and its load workers."""

from array import array
from dataclasses import dataclass, field
from typing import Any, Protocol

from enginebench.engines.api import Api

Message = dict[str, str]
CANCELLED = "cancelled"  # The `error_kind` of a request that we ended, because the load was no longer needed.


@dataclass(slots=True)
class Record:
    """One request. Times are seconds on the machine's monotonic clock."""

    conversation: int
    turn: int
    input_asked: int | None
    output_asked: int
    cacheable: int | None
    scheduled: float | None = None
    attempted: float = 0.0  # Before connecting.
    sent: float = 0.0
    ended: float = 0.0
    chunk_times: "array[float]" = field(default_factory=lambda: array("d"))  # One for each event with output.
    first_chunk_events: int = 1  # More where something on the way buffers the stream.
    first_answer: float | None = None  # Set only where reasoning came first.
    finished: float | None = None  # The chunk with the finish reason.
    finish_reason: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None  # Among the output tokens.
    empty_events: int = 0  # Those with a choice, but with no output.
    # The most that the client's own delay can have added: before the request left, and to the first and last times.
    send_delay_s: float = 0.0
    first_delay_s: float = 0.0
    last_delay_s: float = 0.0
    resent: bool = False  # The server closed a kept connection just as the request was first sent.
    error_kind: str | None = None
    error: str | None = None
    last: bool = True  # Of its conversation.
    # Only where the answer is kept, and never stored.
    answer: str | None = None
    reasoning: str | None = None
    tool_call: str | None = None
    reasoned: bool = False

    @property
    def events(self) -> int:
        return len(self.chunk_times) + self.empty_events


@dataclass(frozen=True, slots=True)
class Turn:
    messages: list[Message]
    input_tokens: int | None
    output_tokens: int
    cacheable: int | None = None
    extra: dict[str, Any] | None = None
    last: bool = False  # Ends a conversation that is shorter than its script's `turns`.


class Script(Protocol):
    """The requests of one phase. They depend on nothing but the arguments, so any worker can make any of them."""

    @property
    def turns(self) -> int: ...

    def turn(self, conversation: int, earlier: list[Record]) -> Turn: ...


@dataclass(frozen=True)
class Schedule:
    """When an open loop's conversations begin, in seconds from its start. The offsets repeat after the period."""

    offsets_s: list[float]
    period_s: float

    @property
    def mean_rate(self) -> float:
        return len(self.offsets_s) / self.period_s

    def offset_s(self, conversation: int) -> float:
        periods, index = divmod(conversation, len(self.offsets_s))
        return periods * self.period_s + self.offsets_s[index]


@dataclass(frozen=True)
class Phase:
    """One stretch of load: a warm-up, a probe, or all the repeats of a point."""

    api: Api
    script: Script
    body: dict[str, Any]  # The request without its messages. MAX_TOKENS stands for the length of the answer.
    request_s: float
    stall_s: float
    concurrency: int | None = None
    schedule: Schedule | None = None  # In place of `concurrency`, for an open loop.
    conversations: int | None = None  # None for as many as it takes until the load is stopped.
    keep_answers: bool = False  # Otherwise only those of a sample are kept.


MAX_TOKENS = 2_000_000_011  # A number that no request asks for, found and replaced in the body's JSON.


@dataclass(frozen=True)
class WorkerShare:
    """One worker's part of a phase."""

    phase: Phase
    worker: int
    workers: int
    start: float


@dataclass(frozen=True)
class Progress:
    """The news of a load, from one worker or from all."""

    start: float
    now: float
    ended: list[Record]  # Since the last news.
    ended_if_sent_before: float


STOP = "stop"  # Sent to a worker: cancel what is in flight, and report.


@dataclass(frozen=True)
class WorkerReport:
    """A worker's last message of a phase. Its records went before, as `Progress`."""

    cpu_share: float
    ticks: list[tuple[float, float]]  # When a timer fired, and how many seconds late.
    stalled: bool  # The server went silent on every request, so the worker gave up.
    gave_up: bool = False
