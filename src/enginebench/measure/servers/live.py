"""A server that is ready for load, together with the client that sends it."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from enginebench.engines.api import Api
from enginebench.engines.base import Engine, Reading
from enginebench.engines.deployment import Backend, flush_all, read_all
from enginebench.errors import RunFailure
from enginebench.launch.fetch.steps import HEARTBEAT_S
from enginebench.measure.client.records import MAX_TOKENS, Phase, Progress, Script
from enginebench.measure.client.workers import LoadClient, PhaseResult, Watch
from enginebench.measure.prompts.tokenizer import ChatTokenizer
from enginebench.recipe.quality import Quality
from enginebench.recipe.request import template_variables
from enginebench.recipe.schema import Limits
from enginebench.recipe.workload import Workload
from enginebench.text import Say
from enginebench.text.numbers import counted

WATCH_EVERY_S = 0.5


def request_body(model: str, fields: dict[str, Any], length_field: str, request: dict[str, Any]) -> dict[str, Any]:
    """A request without its messages: an engine's `fields`, and over them a workload's own `request`."""
    named = {length_field if name == "max_tokens" else name: value for name, value in fields.items()}
    return {name: value for name, value in {"model": model, **named, **request}.items() if value is not None}


@dataclass(frozen=True)
class Serving:
    api: Api
    engine: Engine
    version: str | None
    model: str
    tokenizer: ChatTokenizer
    scrub: Callable[[str], str]
    watch: Callable[[bool], None]  # Raises if the server is gone. It is told whether requests have just failed.
    salt: str | None = None  # Set where the server is not ours, and may have seen our prompts before.
    pid: int | None = None
    gpus: Sequence[str] = ()
    backends: Sequence[Backend] = ()  # The servers of a deployment, where `api` is their router's.
    other_pids: Sequence[int] = ()  # Of a deployment's further processes.
    length_field: str = "max_tokens"
    # For an endpoint: the cause and the remedy, from the status and text with which it refused a request's fields.
    refusal_advice: Callable[[int, str, dict[str, Any]], str] | None = None

    def flush_cache(self) -> bool:
        return flush_all(self.engine, self.backends) if self.backends else self.engine.flush_cache(self.api)

    def read_metrics(self) -> Reading:
        return read_all(self.engine, self.backends) if self.backends else self.engine.read_metrics(self.api)


@dataclass(frozen=True)
class Live:
    server: Serving
    client: LoadClient
    clock: Callable[[], float]
    limits: Limits
    watch_caps: Callable[[], None]
    say: Say
    request: dict[str, Any] = field(default_factory=dict)  # A workload's own fields. Null leaves one out.

    def sending(self, workload: Workload | Quality) -> "Live":
        """The same server, for requests that carry the workload's own fields."""
        if not workload.request:
            return self
        tokenizer = self.server.tokenizer.given(template_variables(workload.request))
        return replace(self, server=replace(self.server, tokenizer=tokenizer), request=workload.request)

    def phase(
        self, script: Script, *, exact: bool = False, json_schema: dict[str, Any] | None = None, **load: Any
    ) -> Phase:
        server = self.server
        fields = server.engine.request_fields(server.version, MAX_TOKENS, exact=exact, json_schema=json_schema)
        if effort := server.tokenizer.reasoning_effort:  # Engines' own defaults differ, and with them the work done.
            fields["reasoning_effort"] = effort
        load = {"request_s": self.limits.request_s, "stall_s": self.limits.stall_s} | load
        return Phase(server.api, script, request_body(server.model, fields, server.length_field, self.request), **load)

    def send(self, what: str, phase: Phase, *, until: Watch | None = None, may_stall: bool = False) -> PhaseResult:
        """Send a phase while watching the server and the caps. `until` says when to cancel the rest."""
        reported, watched, done = self.clock(), -math.inf, 0

        def watch(progress: Progress) -> bool:
            nonlocal reported, watched, done
            done += len(progress.ended)
            if self.clock() >= watched + WATCH_EVERY_S:
                self.server.watch(False)
                self.watch_caps()
                watched = self.clock()
            if self.clock() > reported + HEARTBEAT_S:
                self.say(f"  {what}: {counted(done, 'request')} so far")
                reported = self.clock()
            return until is not None and until(progress)

        result = self.client.run(phase, watch)
        failed = [record for record in result.records if record.error]
        scrub = functools.cache(self.server.scrub)  # Thousands of requests can fail with one text.
        for record in failed:
            record.error = scrub(record.error)
        if may_stall:
            return result
        if result.stalled:
            self.server.watch(False)
            limit = next((record.error for record in failed if record.error_kind == "timeout"), "")
            raise RunFailure("timeout", f"The server stalled during the {what}: no request got a byte in time. {limit}")
        if failed:
            self.server.watch(True)
        return result
