"""A server under test, a load client and a clock that follow a script, with no process, socket or waiting.

The client serves a closed loop in waves: all users send at once, and all answers end together. A wave takes one
second of the scripted clock. A point takes 1 s of warm-up and R / U seconds for a repeat of R requests at U users.
Several users add 1 s of lead-in, and 1 s for the short request before it. `simulated.py` has a client with real timing.
"""

import contextlib
import itertools
import math
from array import array
from collections.abc import Callable
from dataclasses import dataclass, field

from tokenizers import Tokenizer, models, pre_tokenizers

from enginebench.engines.api import Api
from enginebench.engines.base import Engine
from enginebench.errors import RunFailure
from enginebench.launch.machine import Machine
from enginebench.measure.batch import run_batch
from enginebench.measure.client.records import Progress, Record
from enginebench.measure.client.workers import PhaseResult
from enginebench.measure.prompts.tokenizer import ChatTokenizer
from enginebench.measure.run import Batch
from enginebench.measure.servers.base import ServerUnderTest
from enginebench.measure.servers.live import Serving
from enginebench.recipe.root import Root
from enginebench.recipe.schema import Procedure
from enginebench.results.schema import ClientLoad, Host, Launch, Subject
from enginebench.results.store import ResultStore, load_runs

WORKLOAD = {"input_tokens": 40, "output_tokens": 20, "concurrency": [1], "requests": 4}
QUICK = {"repeats": 1, "probe": False, "pilot": False, "overload": False}


def word_tokenizer(folder):
    """A real tokenizer for which every word is one token."""
    tokenizer = Tokenizer(models.WordLevel({"word": 0}, unk_token="word"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "chat_template.jinja").write_text("{% for m in messages %}{{ m.role }} {{ m.content }} {% endfor %}")
    return ChatTokenizer(folder)


@dataclass
class Behaviour:
    """The functions take the number of users that are sending."""

    ttft_s: Callable[[int], float] = lambda _users: 0.05
    refuses: Callable[[int], bool] = lambda _users: False
    raises: Callable[[int], BaseException | None] = lambda _users: None
    answer_share: float = 1  # Of the tokens asked for.
    client_keeps_up_to: int = 1000  # Users.
    start_s: float = 0
    start_failure: RunFailure | None = None
    refusal: RunFailure | None = None  # By the machine, before any start.
    restartable: bool = True
    host: str = "host"
    launch: dict = field(default_factory=dict)


class ScriptedServer(ServerUnderTest):
    def __init__(self, bench, name, procedure, behaviour):
        super().__init__(bench.root, procedure, [])
        self.bench, self.behaviour, self.restartable = bench, behaviour, behaviour.restartable
        self.label, self.subject = name, Subject(recipe=name)
        self.pin, self.setup, self.stored_recipe = {}, {"name": name}, {}

    def check_machine(self):
        if self.behaviour.refusal:
            raise self.behaviour.refusal
        return Host(id=self.behaviour.host), Launch(launcher="scripted", **self.behaviour.launch)

    def workers(self):
        return 1

    @contextlib.contextmanager
    def serving(self, folder, say, watch_caps):
        bench = self.bench
        bench.started.append(self.label)
        bench.now_s += self.behaviour.start_s
        watch_caps()
        if self.behaviour.start_failure:
            raise self.behaviour.start_failure
        bench.serving = self.behaviour
        try:
            yield Serving(Api("scripted:"), Engine(), None, "m", bench.tokenizer, str, lambda _after_failures: None)
        finally:
            bench.serving = None


class Bench:
    """Runs batches in one folder, and is their load client. What it notes is of the latest batch."""

    def __init__(self, folder, tokenizer):
        self.root, self.tokenizer = Root(folder, folder), tokenizer
        self.now_s = 0.0
        self.serving = None  # The behaviour of the server that is up.
        self.started, self.waves, self.prompts, self.said = [], [], [], []

    def server(self, name="A", behaviour=None, workload=None, **keys):
        """`workload` holds changes to WORKLOAD, and the keywords are keys of a recipe."""
        procedure = Procedure.model_validate(QUICK | {"workloads": {"w": WORKLOAD | (workload or {})}} | keys)
        return ScriptedServer(self, name, procedure, behaviour or Behaviour())

    def measure(self, *servers, force=False):
        self.now_s = 0.0
        self.started, self.waves, self.prompts, self.said = [], [], [], []
        machine = Machine(cache_dir=str(self.root.path / "cache"))
        scripted = {"client": lambda _workers: contextlib.nullcontext(self), "clock": lambda: self.now_s}
        return run_batch(servers, Batch(machine, ResultStore.open(self.root), self.said.append, force, **scripted))

    @property
    def runs(self):
        return load_runs(self.root.results).runs

    def run(self, phase, watch):
        records, users, start = [], phase.concurrency, self.now_s
        for first in itertools.islice(itertools.count(), 0, phase.conversations, users):
            wave = range(first, min(first + users, phase.conversations or math.inf))
            self.waves.append(len(wave))
            if error := self.serving.raises(len(wave)):
                raise error
            ended = [self._answer(number, phase.script.turn(number, []), len(wave)) for number in wave]
            records += ended
            self.now_s += 1
            if watch(Progress(start, self.now_s, ended, self.now_s)):
                break
        cpu_share = 1 if users > self.serving.client_keeps_up_to else 0.1
        load = ClientLoad(workers=1, cpu_share=cpu_share, lag_mean_ms=0, lag_p99_ms=0)
        return PhaseResult(records, load, stalled=False, gave_up=False)

    def _answer(self, number, turn, users):
        self.prompts.append(turn.messages)
        record = Record(number, 0, turn.input_tokens, turn.output_tokens, turn.cacheable)
        record.attempted = record.sent = self.now_s
        record.ended = self.now_s + 1
        if self.serving.refuses(users):
            record.error_kind, record.error = "http_503", "busy"
            return record
        record.chunk_times = array("d", [self.now_s + self.serving.ttft_s(users), record.ended])
        record.answer, record.input_tokens = '"An answer that is also JSON."', turn.input_tokens
        record.output_tokens = round(turn.output_tokens * self.serving.answer_share)
        record.empty_events = record.output_tokens - len(record.chunk_times)
        return record
