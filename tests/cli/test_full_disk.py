"""A full disk is named, is no bad input, and costs nothing that was stored. Each disk here is a real, small one."""

import gzip
import shlex
import subprocess
import sys

import pytest

from enginebench.results.store import load_runs
from tests.support.processes import COMMAND, REPOSITORY

RUN = ["run", "smollm2-135m/cpu/llamacpp", "repeats=1", "workloads.fixed.requests=1"]
REMEDY = "No space left on device. Free space on that disk"


def on_small_disk(disk, size, script):
    """Runs a script in which `disk` is a file system of that size. Its files are copied to `disk.after`."""
    disk.mkdir(exist_ok=True)
    whole = f"mount -t tmpfs -o size={size} small {disk} || exit 99\n{script}\ns=$?; cp -r {disk} {disk}.after; exit $s"
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", whole]
    return subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, timeout=500)


def line(*arguments):
    return shlex.join([*COMMAND, *map(str, arguments)])


def assert_explained(done, place):
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    message = done.stderr.splitlines()[-1]
    assert message.startswith(f"error: {place}") and REMEDY in message, done.stderr


def test_output_that_cannot_be_written():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run([*COMMAND, "--version"], stdout=full, stderr=subprocess.PIPE, text=True)
        assert_explained(done, "standard output")
        assert subprocess.run([*COMMAND, "--version"], stdout=full, stderr=full).returncode == 1


@pytest.mark.system
def test_a_failed_write_leaves_the_file_as_it_was(tmp_path):
    disk = tmp_path / "disk"
    program = f"""
import gzip, os, pathlib, pytest
from enginebench.files import appending, write_atomically
from enginebench.report.building.folder import replace_contents
disk, built = pathlib.Path({str(disk)!r}), pathlib.Path({str(tmp_path)!r}, "built")
def append(data):
    with appending(disk / "lines.gz") as raw, gzip.open(raw, "ab") as file:
        file.write(data)
def publish(data):
    write_atomically(built / "index.html", data)
    replace_contents(disk / "site", built)
for name, write in ("lines.gz", append), ("site", publish), ("file", lambda d: write_atomically(disk / "file", d)):
    write(b"old")
    with pytest.raises(OSError) as caught:
        write(os.urandom(200_000))
    assert caught.value.filename == str(disk / name)
"""
    done = on_small_disk(disk, "64k", shlex.join([sys.executable, "-c", program]))
    assert done.returncode == 0, done.stderr
    after = tmp_path / "disk.after"
    assert gzip.decompress((after / "lines.gz").read_bytes()) == b"old"
    assert (after / "file").read_bytes() == (after / "site/index.html").read_bytes() == b"old"
    assert sorted(path.name for path in after.iterdir()) == ["file", "lines.gz", "site"]


@pytest.mark.system
def test_results_that_fill_their_disk_end_the_run_and_the_earlier_ones_stay(stand_in, tmp_path):
    engine = stand_in()
    disk, arguments = engine.results, [*RUN, "workloads.fixed.concurrency=[1]", *engine.arguments]
    # The second start cannot begin before the disk is full, whatever the machine's speed.
    program = tmp_path / "llama-server"
    filling = f"[ -e {tmp_path}/ran ] && cat /dev/zero > {disk}/filler; touch {tmp_path}/ran\nexec"
    program.write_text(program.read_text().replace("exec", filling, 1))
    done = on_small_disk(disk, "1m", line(*arguments, "starts=2"))
    assert_explained(done, disk)
    assert not engine.processes
    loaded = load_runs(tmp_path / "results.after")
    assert ([len(run.points) for run in loaded.runs], loaded.damaged) == ([1], [])


@pytest.mark.system
def test_an_engine_that_dies_of_a_full_cache_is_not_blamed(stand_in, tmp_path):
    engine = stand_in()
    (tmp_path / "llama-server").write_text("#!/bin/sh\ncat /dev/zero > compiled-kernels\n")
    done = on_small_disk(tmp_path / "cache", "1m", line(*RUN, *engine.arguments))
    assert_explained(done, tmp_path / "cache/leases")
    assert load_runs(engine.results).runs == []
