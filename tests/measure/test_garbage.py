"""Collecting cycles of references stops every stream of a worker, so a request must leave none."""

import json
import subprocess
import sys

WORKER = """
import gc, os, sys, tempfile, time, types
import uvloop
from enginebench.engines.api import Api
from enginebench.measure.client.records import Phase, Turn, WorkerShare
from enginebench.measure.client.scheduler import run_share

def garbage(requests):
    script = types.SimpleNamespace(turns=1, turn=lambda *_: Turn([{"role": "user", "content": "a"}], None, 4))
    phase = Phase(Api(sys.argv[1], None), script, {"max_tokens": 4}, 60, 60, concurrency=4, conversations=requests)
    news = []
    with tempfile.TemporaryFile("ab") as counter:
        parent = types.SimpleNamespace(connection=os.pipe()[0], send=news.append)
        gc.collect()
        uvloop.run(run_share(WorkerShare(phase, 0, 1, time.monotonic() + 0.2), parent, counter.fileno()))
    answered = sum(record.error_kind is None for each in news for record in each.ended)
    return [answered, gc.collect()]

gc.disable()
print([garbage(requests) for requests in (8, 8, 208)])
"""


def test_a_workers_garbage_does_not_grow_with_its_requests(serve):
    command = [sys.executable, "-c", WORKER, serve(ttft_ms=1, tpot_ms=1).url]
    _, (few, before), (many, after) = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert (few, many) == (8, 208)
    assert after - before < 100
