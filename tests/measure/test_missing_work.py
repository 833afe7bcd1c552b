"""What a dry run calls missing is what a run then measures."""

import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from enginebench.measure.ledger import Ledger
from enginebench.measure.run import blank_run
from tests.support.scripted import Behaviour, Bench

LEVELS = st.lists(st.sampled_from([1, 2, 4]), min_size=1, unique=True).map(sorted)
TARGET = {"percentile": 50, "ttft_ms": 100}


@settings(max_examples=6)
@given(st.lists(st.tuples(LEVELS, st.integers(1, 3), st.booleans()), min_size=2, max_size=3))
def test_after_any_earlier_runs_the_missing_work_is_what_is_measured(words, commands):
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), words)
        for levels, starts, search in commands:
            behaviour = Behaviour(ttft_s=lambda users: 0.5 if users > 5 else 0.05)
            workload = {"concurrency": levels, "search": search, "target": TARGET}
            server, stored = bench.server("A", behaviour, workload, starts=starts), bench.runs
            host, launch = server.check_machine()
            here = blank_run(server, "dry").model_copy(update={"host": host, "launch": launch})
            missing = Ledger.open(server, stored).missing(here)

            bench.measure(server)
            new = [point for run in bench.runs if run not in stored for point in run.points]
            expected = Counter(spec.level.concurrency for work in missing for spec in work.levels)
            assert Counter(point.concurrency for point in new if point.role == "level") == expected
            if any(point.role != "level" for point in new):
                assert any(work.searches for work in missing)
            if not expected:
                assert bool(new) == any(work.searches for work in missing)
