import contextlib
import itertools
import json
import shlex
import shutil
import signal
import socket
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from enginebench.launch.fetch.weights import TOKENIZER_FILES, snapshot
from enginebench.launch.machine import Machine
from enginebench.recipe.yaml_file import read_yaml
from tests.support.catalogue import copy_of_recipes
from tests.support.processes import REPOSITORY, SERVER, fake_server, marked_processes, read_log

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# So it is with SIGHUP under nohup. A handler that does nothing is not inherited.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda _number, _frame: None)

SMOLLM2 = read_yaml(REPOSITORY / "recipes/model/smollm2-135m.yaml")


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(monkeypatch, tmp_path_factory):
    empty = tmp_path_factory.getbasetemp() / "no-machine.yaml"
    empty.touch()
    if (REPOSITORY / "enginebench.local.yaml").exists():
        monkeypatch.setenv("ENGINEBENCH_MACHINE", str(empty))
    for name in ("ENGINEBENCH_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def own_root(tmp_path):
    """A repository with a copy of the recipes, free to change."""
    return copy_of_recipes(tmp_path.resolve() / "repository")


@pytest.fixture
def refusing_address():
    """A `host:port` that refuses connections, and that nothing else can take during the test."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture(scope="session")
def tokenizer_folder():
    """SmolLM2's real tokenizer."""
    return snapshot(SMOLLM2["repo"], SMOLLM2["revision"], TOKENIZER_FILES, Machine(), 600, print).folder


@pytest.fixture
def serve(tmp_path, tokenizer_folder):
    """Starts test servers: `serve(ttft_ms=100).url`."""
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:
        yield lambda **behaviour: stack.enter_context(
            fake_server(tmp_path / f"requests-{next(numbers)}.jsonl", **{"tokenizer": tokenizer_folder} | behaviour)
        )


@dataclass
class StandIn:
    """The test server in llama-server's place, with a worker process that would outlive it."""

    arguments: list  # What follows `run ID`.
    results: Path
    log: Path
    mark: str

    @property
    def requests(self):
        return read_log(self.log)

    @property
    def processes(self):
        return marked_processes("STAND_IN", self.mark)


@pytest.fixture
def stand_in(tmp_path, tokenizer_folder):
    import gguf
    import numpy as np

    def make(worker="plain", **behaviour):
        weights, program, log = tmp_path / "weights", tmp_path / "llama-server", tmp_path / "requests.jsonl"
        weights.mkdir()
        for pattern in TOKENIZER_FILES:
            for path in tokenizer_folder.glob(pattern):
                shutil.copyfile(path, weights / path.name)
        writer = gguf.GGUFWriter(weights / "model.gguf", "llama")
        writer.add_tensor("output.weight", np.zeros(32, np.float32))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        behaviour = json.dumps({"tokenizer": str(weights), "log": str(log)} | behaviour)
        variables = [f"FAKE_SERVER={behaviour}", f"FAKE_SERVER_WORKER={worker}", f"STAND_IN={tmp_path}"]
        program.write_text(f'#!/bin/sh\nexec env {shlex.join([*variables, sys.executable, str(SERVER)])} "$@"\n')
        program.chmod(0o755)
        machine = {
            "cache_dir": "cache",
            "engines": {"llamacpp": "llama-server"},
            "weights": {SMOLLM2["repo"]: "weights"},
        }
        (tmp_path / "machine.yaml").write_text(json.dumps(machine))
        arguments = ["--machine", tmp_path / "machine.yaml", "--results", tmp_path / "results"]
        arguments += ["model.convert=null", "model.file=model.gguf", "probe=false", "pilot=false", "overload=false"]
        return StandIn(list(map(str, arguments)), tmp_path / "results", log, str(tmp_path))

    yield make
    for process in marked_processes("STAND_IN", str(tmp_path)):
        process.kill()
