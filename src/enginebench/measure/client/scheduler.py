"""A load worker: GuideLLM's `WorkerProcess`, with our backend, arrival strategy and messaging plugged in.

This is the only module that imports GuideLLM. The process lives for a whole run, so the import is paid once.
GuideLLM's own messaging sends four pickled models between processes for each request. Ours makes requests
where they are sent, and hands the records over in batches.
"""

import asyncio
import contextlib
import gc
import itertools
import math
import multiprocessing
import os
import select
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any, Literal

import uvloop
from guidellm.scheduler import ConcurrentStrategy, SchedulingStrategy, WorkerProcess
from guidellm.scheduler.dag import DAGExecutionState
from guidellm.scheduler.schemas import ConversationGraph, ConversationNode
from guidellm.schemas import RequestInfo

from enginebench.measure.client import numbering
from enginebench.measure.client.backend import ChatBackend
from enginebench.measure.client.records import STOP, WorkerReport, WorkerShare
from enginebench.recipe.workload import MAX_CONCURRENCY

TICK_S = 0.02
NEWS_EVERY_TICKS = 5
TIMER_RESOLUTION_S = 0.001  # libuv's.
PREPARE_AHEAD_S = 0.02  # In an open loop, a prompt is made this long before it is due.


class Arrivals(SchedulingStrategy):  # type: ignore[misc]
    """A schedule made beforehand. GuideLLM's Poisson strategy gives every worker the same gaps."""

    type_: Literal["arrivals"] = "arrivals"
    offsets_s: Any

    async def next_request_time(self, worker_index: int) -> float:
        await asyncio.sleep(0)  # GuideLLM would begin all overdue requests before it let the worker read anything.
        start: float = await self.get_processes_start_time()
        offset_s: float = next(self.offsets_s, 1e6)
        return start + offset_s - PREPARE_AHEAD_S

    def request_completed(self, request_info: RequestInfo) -> None:
        """An open loop does not wait for answers."""


class Users(ConcurrentStrategy):  # type: ignore[misc]
    """A closed loop. GuideLLM's own takes a lock at each request, to count them for a ramp that we do not use."""

    start: float  # On the wall clock.

    async def next_request_time(self, worker_index: int) -> float:
        return self.start

    def request_completed(self, request_info: RequestInfo) -> None:
        """The worker itself begins the next request."""


class OneNode(DAGExecutionState):  # type: ignore[misc]
    def compute_turn_index(self, node_id: str) -> int:
        """GuideLLM's own leaves a cycle of references at each request, and collecting those holds up every stream."""
        return 0


class Worker(WorkerProcess):  # type: ignore[misc]
    async def _get_next_ready_node(self) -> tuple[DAGExecutionState, str]:
        """Our graphs have one node. GuideLLM would search all those in flight for another, at every request."""
        state = OneNode(await self.messaging.get())
        self.turns_queue.append(state)
        state.claim_node("0")
        return state, "0"

    def _send_update(self, new_status: str, response: object, request: int, request_info: RequestInfo) -> None:
        """Only the end of a request is of use to us. GuideLLM would copy its state at each step before that."""
        if new_status == "completed":
            self.messaging.completed()
        elif new_status == "errored":  # The backend records a server's faults itself, so this is one of ours.
            self.messaging.failed(request_info.traceback)


def _node(conversation: int | None) -> ConversationNode:
    return ConversationNode(node_id="0", agent_id="0", request=conversation)


class LocalMessaging:
    """The part of GuideLLM's `InterProcessMessaging` that its worker uses, within one process."""

    poll_interval = 0.05

    def __init__(self, share: WorkerShare, conversations: Iterator[int], backend: ChatBackend) -> None:
        self.worker_index, self._conversations, self._backend = share.worker, conversations, backend
        self._next = next(conversations, None)
        self._in_flight = 0
        # The times that count are in our records, so all requests can share the place where GuideLLM notes its own.
        self._graph = ConversationGraph(graph_id="0", nodes={"0": _node(None)}, request_infos={"0": RequestInfo()})
        self.finished = asyncio.Event()
        self.error: str | None = None
        self._finish_if_idle()

    async def start(self, **_options: object) -> None:
        """There is nothing to connect."""

    async def stop(self) -> None:
        """There is nothing to disconnect."""

    def _exhausted(self) -> bool:
        return self._next is None or self._backend.gave_up or self._backend.stopped

    def _finish_if_idle(self) -> None:
        if not self._in_flight and self._exhausted():
            self.finished.set()

    async def get(self, timeout: float | None = None) -> ConversationGraph:
        if self._exhausted():
            self._finish_if_idle()
            await asyncio.Future()  # Until the worker is shut down.
        conversation, self._next = self._next, next(self._conversations, None)
        self._in_flight += 1
        return self._graph.model_copy(update={"nodes": {"0": _node(conversation)}})

    def completed(self) -> None:
        self._in_flight -= 1
        self._finish_if_idle()

    def failed(self, traceback: str) -> None:
        self.error = traceback
        self.finished.set()


def _plan(share: WorkerShare, counter: int, start: float) -> tuple[SchedulingStrategy, int, Iterator[int]]:
    """This worker's strategy, its limit of requests in flight, and its conversations."""
    phase = share.phase
    if phase.schedule is not None:
        mine, timed = itertools.tee(
            itertools.islice(itertools.count(), share.worker, phase.conversations, share.workers)
        )
        return Arrivals(offsets_s=map(phase.schedule.offset_s, timed)), MAX_CONCURRENCY, mine
    users = phase.concurrency or 1
    firsts = range(share.worker, users, share.workers)
    numbers = itertools.chain(firsts, numbering.numbers(counter, users))
    conversations = itertools.takewhile(lambda number: number < (phase.conversations or math.inf), numbers)
    return Users(streams=len(firsts), start=start), len(firsts), conversations


class Parent:
    """The connection to the run. A thread does the writing, so that a busy run never holds up a stream."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._writer = ThreadPoolExecutor(1)

    def send(self, message: object) -> None:
        self._writer.submit(self._write, message)

    def _write(self, message: object) -> None:
        try:
            self.connection.send(message)
        except ConnectionError:  # The run was killed.
            os._exit(1)


async def _tick(ticks: list[tuple[float, float]], backend: ChatBackend, parent: Parent, done: asyncio.Event) -> None:
    """Time the event loop's own delay, send the news, and listen for STOP, which alone comes during a phase."""
    messages = select.poll()
    messages.register(parent.connection, select.POLLIN)
    for tick in itertools.count(1):
        before = time.monotonic()
        try:
            await asyncio.sleep(TICK_S)
        finally:  # Also at the end, where a loop that was blocked throughout has had no other tick.
            now = time.monotonic()
            ticks.append((now, max(0.0, now - before - TICK_S - TIMER_RESOLUTION_S)))
        if tick % NEWS_EVERY_TICKS == 0:
            parent.send(backend.news())
        if messages.poll(0):
            done.set()


async def run_share(share: WorkerShare, parent: Parent, counter: int) -> WorkerReport:
    start = time.time() + share.start - time.monotonic()
    strategy, limit, conversations = _plan(share, counter, start)
    strategy.init_processes_timings(1, limit, multiprocessing.get_context("fork"))
    strategy.init_processes_start(start)
    backend = ChatBackend(share.phase, share.start)
    messaging = LocalMessaging(share, conversations, backend)
    stop = threading.Event()
    worker = Worker(
        worker_index=share.worker,
        messaging=messaging,
        backend=backend,
        strategy=strategy,
        async_limit=limit,
        fut_scheduling_time_limit=0.0,
        startup_barrier=threading.Barrier(1),
        requests_generated_event=threading.Event(),
        constraint_reached_event=threading.Event(),
        shutdown_event=stop,
        error_event=threading.Event(),
        stdout_conn=None,
        stderr_conn=None,
        parent_logger=None,
    )
    running = asyncio.create_task(worker.run_async())
    running.add_done_callback(lambda _: messaging.finished.set())
    await asyncio.sleep(share.start - time.monotonic())
    ticks: list[tuple[float, float]] = []
    began, cpu_began = time.monotonic(), time.process_time()
    ticking = asyncio.create_task(_tick(ticks, backend, parent, messaging.finished))
    await messaging.finished.wait()
    cpu_share = (time.process_time() - cpu_began) / max(time.monotonic() - began, TICK_S)
    ticking.cancel()
    await backend.cancel()
    parent.send(backend.news())
    stop.set()
    await running
    if messaging.error:
        raise RuntimeError(messaging.error)
    return WorkerReport(cpu_share, ticks, backend.sender.stalled, backend.gave_up)


def main(descriptor: int, counter: int) -> None:
    parent = Parent(Connection(descriptor))
    gc.freeze()
    gc.set_threshold(20_000, 20, 1_000_000)  # A full collection would stop every stream for as long as it takes.
    with contextlib.suppress(EOFError, ConnectionError):
        parent.send("ready")
        while True:
            if (share := parent.connection.recv()) == STOP:
                continue
            try:
                parent.send(uvloop.run(run_share(share, parent, counter)))
            except Exception as error:
                parent.send(RuntimeError(f"{type(error).__name__}: {error}"))
            gc.collect()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
