"""A load client and an engine that are simulated together, step by step, so an hour of load takes seconds.

The engine keeps its own record of the tokens that it wrote, which is the truth for the tests of the steady state.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from enginebench.measure.client.records import CANCELLED, Progress, Record
from enginebench.measure.client.workers import PhaseResult
from enginebench.measure.prompts.lead_in import Resumed, Staggered
from enginebench.results.schema import ClientLoad
from tests.support.scripted import Bench

NEWS_EVERY_S = 0.1


@dataclass
class Pace:
    """An engine that writes one token for each running request at each step."""

    step_ms: float = 10
    request_ms: float = 0  # Added to a step for each running request,
    prefill_tok_s: float = math.inf  # and for the prompt tokens of those that join it.
    slots: int = 100_000  # Further requests queue.
    slowed: Callable[[float], float] = lambda _now_s: 1  # A factor on each step.
    longest_answer: int = 10**9  # The model stops there.
    drops_cancelled: bool = True


@dataclass
class Request:
    record: Record
    earlier: list
    last: bool
    cancelled: bool = False


@dataclass
class Load:
    """What the engine saw of one phase."""

    records: list = field(default_factory=list)
    steps: list = field(default_factory=list)  # When each ended, its tokens, and the answers that it finished.
    measured: bool = False  # Not a warm-up, a pilot or a short request.


class SimulatedBench(Bench):
    """`server(behaviour=...)` is not used. Set `pace`, and read `loads` afterwards."""

    def __init__(self, folder, tokenizer):
        super().__init__(folder, tokenizer)
        self.pace, self.loads = Pace(), []
        self._waiting, self._running = deque(), []

    def _send(self, phase, conversation, earlier, at_s):
        turn = phase.script.turn(conversation, earlier)
        scheduled = at_s if phase.schedule else None
        record = Record(conversation, len(earlier), turn.input_tokens, turn.output_tokens, turn.cacheable, scheduled)
        record.attempted = record.sent = at_s
        self.loads[-1].records.append(record)
        self._waiting.append(Request(record, earlier, turn.last or len(earlier) + 1 == phase.script.turns))

    def _step(self):
        """Take one step, and give the requests that it ended."""
        pace, prompt_tokens = self.pace, 0
        while self._waiting and len(self._running) < pace.slots and prompt_tokens < 8192:
            self._running.append(self._waiting.popleft())
            record = self._running[-1].record
            prompt_tokens += (record.input_asked or 0) - (record.cacheable or 0)
        step_s = (pace.step_ms + pace.request_ms * len(self._running)) / 1000 + prompt_tokens / pace.prefill_tok_s
        self.now_s += step_s * pace.slowed(self.now_s)
        ended, running = [], []
        for request in self._running:
            times = request.record.chunk_times
            times.append(self.now_s)
            (running if len(times) < min(request.record.output_asked, pace.longest_answer) else ended).append(request)
        self.loads[-1].steps.append((self.now_s, len(self._running), len(ended)))
        self._running = running
        return [request for request in ended if not request.cancelled]

    def _finish(self, phase, request, users):
        record = request.record
        record.ended = record.finished = self.now_s
        record.input_tokens, record.output_tokens = record.input_asked or 1, len(record.chunk_times)
        record.last, record.answer = request.last, '"JSON"'
        if not request.last:
            self._send(phase, record.conversation, [*request.earlier, record], self.now_s)
        elif not phase.schedule and (following := next(users, None)) is not None:
            self._send(phase, following, [], self.now_s)
        return record

    def _in_flight(self):
        return [request for request in (*self._running, *self._waiting) if not request.cancelled]

    def _cancel(self):
        for request in self._in_flight():
            record = request.record
            record.error_kind, record.ended, request.cancelled = CANCELLED, self.now_s, True
            request.record = Record(0, 0, 0, record.output_asked, 0, chunk_times=record.chunk_times[:])
        if self.pace.drops_cancelled:
            self._waiting, self._running = deque(), []

    def run(self, phase, watch):
        self.loads.append(Load(measured=isinstance(phase.script, Staggered | Resumed) or phase.schedule is not None))
        start = told = self.now_s
        numbers = itertools.islice(itertools.count(), phase.conversations)
        for conversation in itertools.islice(numbers, phase.concurrency or 0):
            self._send(phase, conversation, [], start)
        due, ended = next(numbers, None) if phase.schedule else None, []
        while due is not None or self._in_flight():
            if due is not None and not self._running and not self._waiting:
                self.now_s = max(self.now_s, start + phase.schedule.offset_s(due))
            while due is not None and (at_s := start + phase.schedule.offset_s(due)) <= self.now_s:
                self._send(phase, due, [], at_s)
                due = next(numbers, None)
            ended += [self._finish(phase, request, numbers) for request in self._step()]
            in_flight = self._in_flight()
            if self.now_s >= told + NEWS_EVERY_S or not in_flight:
                oldest = min((request.record.sent for request in in_flight), default=self.now_s)
                if watch(Progress(start, self.now_s, ended, oldest)):
                    break
                told, ended = self.now_s, []
        self._cancel()
        load = ClientLoad(workers=1, cpu_share=0.1, lag_mean_ms=0, lag_p99_ms=0)
        return PhaseResult(self.loads[-1].records, load, stalled=False, gave_up=False)
