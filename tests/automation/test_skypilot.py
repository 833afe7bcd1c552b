"""The SkyPilot task: what SkyPilot's own loader makes of it, and what its scripts do."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys

import pytest
import yaml
from typer.main import get_command
from uv import find_uv_bin

from enginebench.cli import build_app
from enginebench.launch.fetch.steps import building
from enginebench.launch.machine import Machine
from tests.support.act import isolated
from tests.support.processes import COMMAND, REPOSITORY, wait_for

SKYPILOT_VERSION = "0.14.3"
TEXT = (REPOSITORY / "workflows/skypilot.yaml").read_text()
TASK = yaml.safe_load(TEXT)
MANUAL = (REPOSITORY / "docs/clouds.md").read_text()
BUCKET = {"BUCKET": "s3://my-results"}
# What is replaced in the task, with what, and a word of SkyPilot's refusal.
DAMAGE = {
    "a misspelt cap": ("max_hourly_cost:", "max_hourly_costs:", "max_hourly_costs"),
    "an unknown wait": ("wait_for: none", "wait_for: never", "never"),
    "an unknown event": ("[down,", "[teardown,", "teardown"),
    "an unknown mode": ("mode: MOUNT", "mode: SYNC", "SYNC"),
}


def commands(program):
    return [shlex.split(line)[1:] for line in re.findall(rf"^{program} .*", MANUAL, re.MULTILINE)]


def skypilot_python():
    """SkyPilot is no dependency of ours, so it is installed into the cache on first use."""
    prefix = Machine().cache / "tools" / f"skypilot-{SKYPILOT_VERSION}"
    with building(prefix, 600):
        if not (prefix / "complete").exists():
            for step in (
                ["venv", "--clear", "--python", sys.executable, prefix],
                ["pip", "install", "--python", prefix, f"skypilot=={SKYPILOT_VERSION}"],
            ):
                subprocess.run([find_uv_bin(), "--quiet", *step], check=True, timeout=600)
            (prefix / "complete").touch()
    return prefix / "bin" / "python"


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """SkyPilot's answers, from one process that has no network and an empty home."""
    requests = {"task": {"text": TEXT, "variables": BUCKET}, "no bucket": {"text": TEXT, "variables": {}}}
    for name, (right, wrong, _) in DAMAGE.items():
        requests[name] = {"text": TEXT.replace(right, wrong), "variables": BUCKET}
    options = [word for text in re.findall(r"\| `(--[^`]+)`", MANUAL) for word in shlex.split(text)]
    for number, words in enumerate([*commands("sky"), ["launch", *options]]):
        requests[f"command {number}"] = {"words": words}
    requests["a misspelt option"] = {"words": ["launch", "--wait-until", "none"]}
    home = tmp_path_factory.mktemp("home")
    # SkyPilot downloads its list of cards unless it finds one.
    (cards := home / ".sky/catalogs/v8/common/accelerators.csv").parent.mkdir(parents=True)
    cards.write_text("AcceleratorName,Clouds\nH100,AWS\n")
    env = {"HOME": str(home), "PATH": os.environ["PATH"], "SKYPILOT_DISABLE_USAGE_COLLECTION": "1", "HF_TOKEN": "x"}
    command = isolated(skypilot_python(), "-P", REPOSITORY / "tests/support/skypilot_loader.py")
    done = subprocess.run(
        command, input=json.dumps(requests), cwd=REPOSITORY, env=env, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.system
def test_skypilot_loads_the_task_refuses_broken_copies_and_knows_the_manuals_commands(answers):
    assert answers["task"] == {
        "accelerators": {"H100": 1},
        "max_hourly_cost": 5,
        "autostop": {"idle_minutes": 180, "down": True, "wait_for": "none"},
        "hooks": [{"run": "cp -r ~/results ~/bucket/", "events": ["down", "preemption"], "timeout": 120}],
        "mounts": {"~/bucket": ["s3://my-results", "MOUNT"]},
    }
    assert "BUCKET" in answers["no bucket"]["refused"]
    for name, (_, _, word) in DAMAGE.items():
        assert word in answers[name]["refused"], name
    assert [answer for name, answer in answers.items() if name.startswith("command")] == [{}] * 5
    assert "--wait-until" in answers["a misspelt option"]["refused"]


def test_the_manual_gives_the_tasks_cap_and_the_version_that_loads_it():
    hours, usd = TASK["resources"]["autostop"]["idle_minutes"] / 60, TASK["resources"]["max_hourly_cost"]
    assert f"{hours:g} hours at {usd} USD, or {hours * usd:g} USD" in MANUAL
    assert f"SkyPilot {SKYPILOT_VERSION}" in MANUAL


@pytest.mark.parametrize("words", commands("enginebench"), ids=" ".join)
def test_the_manuals_own_commands_are_on_the_command_line(words):
    context = get_command(build_app()).commands[words[0]].make_context(words[0], words[1:])
    recipes = TASK["envs"]["RECIPES"].split()
    assert recipes in [list(value) for value in context.params.values() if isinstance(value, list | tuple)]


@pytest.fixture
def home(tmp_path):
    """A machine after the task's setup, but for the program."""
    for folder in ("results", "bucket", "enginebench/bin"):
        (tmp_path / folder).mkdir(parents=True)
    return tmp_path


def start(home, program, **variables):
    (path := home / "enginebench/bin/enginebench").write_text(f"#!/bin/sh\n{program}\n")
    path.chmod(0o755)
    env = os.environ | {"HOME": str(home), "RECIPES": TASK["envs"]["RECIPES"], "COPY_EVERY_S": "0.1"} | variables
    return subprocess.Popen(
        ["bash", "-c", TASK["run"]], cwd=REPOSITORY, env=env, stdout=subprocess.PIPE, text=True, start_new_session=True
    )


@pytest.mark.slow
def test_the_tasks_command_is_one_that_enginebench_takes(home):
    recipes = f"{TASK['envs']['RECIPES']} workloads=[chat]"
    with start(home, f'exec {shlex.join(map(str, COMMAND))} "$@" --dry-run', RECIPES=recipes) as job:
        plan = job.communicate(timeout=120)[0]
    assert job.returncode == 0
    assert re.findall(r"^\S+/h100/\w+", plan, re.MULTILINE) == TASK["envs"]["RECIPES"].split()
    assert "chat" in plan and "agent" not in plan


def test_a_finished_point_is_in_the_bucket_before_the_machine_vanishes(home):
    with start(home, "mkdir ~/results/run && echo first > ~/results/run/run.json && exec sleep 600") as job:
        try:
            copy = home / "bucket/results/run/run.json"
            wait_for(lambda: copy.exists() and copy.read_text() == "first\n")
        finally:
            os.killpg(job.pid, signal.SIGKILL)


def test_the_last_results_replace_a_copy_that_looks_newer_and_the_status_is_the_runs(home):
    (copy := home / "bucket/results/run.json").parent.mkdir()
    copy.write_text("first\n")
    os.utime(copy, (2**31, 2**31))  # A bucket dates a file by the end of its upload.
    with start(home, "echo last > ~/results/run.json; exit 1") as job:
        assert (job.wait(timeout=60), copy.read_text()) == (1, "last\n")
