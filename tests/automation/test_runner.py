import json
import os
import shutil
import subprocess
import tarfile

import pytest

from enginebench.automation.collect.artifacts import inspect
from enginebench.automation.plan.planner import plan_outstanding
from enginebench.automation.plan.schema import digest_of
from enginebench.automation.pools import Pool, load_pools
from enginebench.automation.runner.cache_budget import trim
from enginebench.automation.runner.job import host_to_itself, mark_sent, outbox
from enginebench.checks.loading import load_recipe
from enginebench.errors import BadInput
from enginebench.launch.lease import release_abandoned
from enginebench.launch.machine import Machine, load_machine
from enginebench.recipe.root import Root
from enginebench.results.store import load_runs
from tests.support.containers import build_image, podman, podman_env, tools
from tests.support.forge import pool, project, recipe, write
from tests.support.processes import COMMAND, REPOSITORY, wait_for

OURS = {
    "GITHUB_REPOSITORY": "example/bench",
    "GITHUB_EVENT_NAME": "workflow_dispatch",
    "GITHUB_REF": "refs/heads/main",
    "GITHUB_WORKFLOW_REF": "example/bench/.github/workflows/benchmark.yml@refs/heads/main",
}


@pytest.fixture
def set_up(tmp_path):
    """Runs setup.sh, with stand-ins for the runner's own scripts and for what would change this machine."""
    record = f'#!/bin/sh\necho "$(basename "$0") $* [$(cat .env)]" >> {tmp_path}/calls\n'
    programs = {"config.sh": record + "touch .runner", "svc.sh": record, "sudo": '#!/bin/sh\nexec "$@"'}
    write(tmp_path / "bin", programs | {"systemctl": '#!/bin/sh\necho "$UNITS"', "logger": "#!/bin/sh"})
    with tarfile.open(tmp_path / "runner.tar.gz", "w:gz") as archive:
        for path in (tmp_path / "bin").iterdir():
            path.chmod(0o755)
            archive.add(path, path.name)
    (tmp_path / "bin/python3").symlink_to(os.path.realpath(COMMAND[0]))

    def run(**env):
        own = {"PATH": f"{tmp_path}/bin:{os.defpath}", "HOME": str(tmp_path), "GUARD_FOLDER": f"{tmp_path}/guard"}
        command = [REPOSITORY / "runners/setup.sh", "https://example.com/example/bench.git", "h100", "runner.tar.gz"]
        own["ACTIONS_RUNNER_INPUT_TOKEN"] = "secret"
        return subprocess.run(command, cwd=tmp_path, env=own | env, capture_output=True, text=True, timeout=60)

    return run


def test_the_guard_is_in_place_before_the_runner_registers_and_a_host_gets_one_runner(set_up, tmp_path):
    assert "has a runner already" in set_up(UNITS="actions.runner.other.service enabled").stderr
    assert set_up().returncode == 0
    calls = (tmp_path / "calls").read_text().splitlines()
    hook = f"[ACTIONS_RUNNER_HOOK_JOB_STARTED={tmp_path}/guard/guard.sh]"
    assert calls[0] == f"config.sh --unattended --url https://example.com/example/bench --labels h100 {hook}"
    assert [call.split()[:2] for call in calls[1:]] == [["svc.sh", "install"], ["svc.sh", "start"]]
    assert "has a runner already" in set_up().stderr


def test_the_guard_ends_the_worker_of_any_job_but_the_default_branchs(set_up, tmp_path):
    set_up()
    worker = shutil.copy(shutil.which("bash"), tmp_path / "Runner.Worker")

    def steps_run(**env):
        """As the runner calls its hook, and then a step that is marked `if: always()`."""
        command = [worker, "-c", f"bash -e {tmp_path}/guard/guard.sh; echo step"]
        path = {"PATH": f"{tmp_path}/bin:{os.defpath}"}
        return "step" in subprocess.run(command, env=path | OURS | env, capture_output=True, text=True).stdout

    workflow = OURS["GITHUB_WORKFLOW_REF"]
    assert steps_run() and steps_run(GITHUB_EVENT_NAME="push") and steps_run(GITHUB_EVENT_NAME="schedule")
    for event in ("pull_request", "pull_request_target", "issue_comment", "workflow_run", ""):
        assert not steps_run(GITHUB_EVENT_NAME=event)
    for other in (workflow + "2", "fork/" + workflow, workflow.replace("@", "@refs/heads/x@"), ""):
        assert not steps_run(GITHUB_WORKFLOW_REF=other)
    assert not steps_run(GITHUB_REF="refs/tags/main") and not steps_run(GITHUB_REPOSITORY="fork/bench")
    (tmp_path / "guard/guard.conf").unlink()
    assert not steps_run()


def test_a_second_job_does_not_get_the_host(tmp_path):
    shared = Pool(labels=["x"], devices=["h100"], machine=Machine(cache_dir=str(tmp_path)))
    with host_to_itself(shared, 1), pytest.raises(BadInput, match="Another job"), host_to_itself(shared, 0.1):
        pass


def a_job(tmp_path, limit_s):
    """Of two points, on the stand-in engine: its repository and plan, and how to start it."""
    machine = load_machine(Root.find(REPOSITORY), tmp_path / "machine.yaml")
    fixed = {"input_tokens": 48, "output_tokens": 8, "concurrency": [1, 2], "requests": 2}
    text = recipe(keys={"model": {"convert": None, "file": "model.gguf"}}, workloads={"fixed": fixed})
    files = {
        "recipes/runs/a.yaml": text,
        "runners/cpu.yaml": pool(starts=1, machine=machine.model_dump(exclude_unset=True)),
    }
    root = Root.find(project(tmp_path / "project", files))
    plan = plan_outstanding(root, [])
    plan = plan.model_copy(update={"jobs": [plan.jobs[0].model_copy(update={"limit_s": limit_s})]})
    (tmp_path / "plan.json").write_text(plan.model_dump_json())
    env = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
    options = {"cwd": root.path, "env": env | {"PLAN_SHA256": digest_of(plan.model_dump_json())}}
    return root, plan, [*COMMAND, "step", "measure", "0", "--plan", tmp_path / "plan.json"], options


@pytest.mark.real
def test_a_job_stops_itself_and_its_engine_at_its_limit(stand_in, tmp_path):
    server = stand_in(ttft_ms=200_000)
    _, _, command, options = a_job(tmp_path, 3.0)
    assert subprocess.run(command, timeout=150, **options).returncode in (143, -15)
    assert server.processes == []


@pytest.mark.real
def test_finished_points_survive_a_killed_job_and_go_with_the_next(stand_in, tmp_path):
    server = stand_in(worker="", tpot_ms=30)
    root, plan, command, options = a_job(tmp_path, 3600.0)
    box = outbox(load_pools(root)["cpu"], plan)
    try:
        with subprocess.Popen(command, **options) as first:
            wait_for(lambda: list(box.rglob("run.json")), 200)
            first.kill()
        [kept] = load_runs(box).runs
        subprocess.run(command, check=True, timeout=300, **options)
    finally:
        release_abandoned(tmp_path / "cache")
    collected = inspect(box, plan, [])
    assert kept in collected.runs and (collected.lost, collected.refused) == ([], [])
    assert {point.concurrency for run in collected.runs for point in run.points if point.repeats} == {1, 2}
    assert server.processes == []
    mark_sent(root, plan, 0)
    assert not box.exists()


def test_the_cache_loses_the_longest_unused_first_and_never_what_the_job_needs(tmp_path, monkeypatch):
    cache, hub = tmp_path / "cache", tmp_path / "hub"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(hub))
    write(cache, {f"engines/llamacpp-{build}-abcd/bin/x": "x" * 1000 for build in (1, 2, 8646)})
    for name in ("org--old", "HuggingFaceTB--SmolLM2-135M-Instruct"):
        write(folder := hub / f"models--{name}", {"blobs/b": "x" * 1000})
        (folder / "snapshots" / ("0" * 40)).mkdir(parents=True)
        (folder / "snapshots" / ("0" * 40) / "w").symlink_to("../../blobs/b")
    used = {"engine llamacpp-8646": 1, "engine llamacpp-2": 2, "model org/old": 3, "engine llamacpp-1": 4}
    write(cache, {"used.json": json.dumps(used), "jobs/host/outbox/default/a/run/run.json": "{}"})
    needed = load_recipe(Root.find(project(tmp_path / "project", {"recipes/runs/a.yaml": recipe()})), "a")

    def left_with(size):
        machine, said = Machine(cache_dir=str(cache)), []
        trim(Pool(labels=["x"], devices=["cpu"], cache_gb=size / 1e9, machine=machine), [needed], said.append)
        return sorted(path.name for path in (*cache.glob("engines/*"), *hub.glob("models*"))), said

    model = "models--HuggingFaceTB--SmolLM2-135M-Instruct"
    assert len(left_with(5001)[0]) == 5
    assert left_with(3001)[0] == ["llamacpp-1-abcd", "llamacpp-8646-abcd", model]
    names, said = left_with(1)
    assert names == ["llamacpp-8646-abcd", model] and "more than cache_gb" in said[-1]
    assert list(cache.rglob("run.json"))


@pytest.mark.real
@pytest.mark.system
def test_of_the_hosts_images_only_those_of_earlier_jobs_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    for name, value in podman_env(tmp_path, "127.0.0.1:1").items():
        monkeypatch.setenv(name, value)
    root = Root.find(project(tmp_path / "project", {"recipes/runs/a.yaml": recipe()}))
    machine = Machine(cache_dir=str(tmp_path / "cache"), launcher="podman")
    tight = Pool(labels=["x"], devices=["cpu"], cache_gb=1e-9, machine=machine)
    for name in ("earlier", "needed", "theirs"):
        build_image(tmp_path, f"localhost/{name}:8646", tools("cat"), f"LABEL name={name}")
    for name in ("earlier", "needed"):
        trim(tight, [load_recipe(root, "a", [f"engine.image=localhost/{name}:8646"])], print)
    assert sorted(podman("images", "--format={{.Repository}}").split()) == ["localhost/needed", "localhost/theirs"]


def test_a_job_reports_a_refusal_with_its_cause(stand_in, tmp_path):
    stand_in()
    root, plan, command, options = a_job(tmp_path, 3600.0)
    shutil.rmtree(tmp_path / "weights")
    subprocess.run(command, timeout=300, **options)
    collected = inspect(outbox(load_pools(root)["cpu"], plan), plan, [])
    (run,) = collected.runs
    assert (run.failure.kind, collected.lost) == ("preflight", []) and "does not exist" in run.failure.cause


def test_a_workload_that_its_pilot_stopped_is_collected_and_not_lost(stand_in, tmp_path):
    stand_in(fault="short")
    root, plan, command, options = a_job(tmp_path, 3600.0)
    subprocess.run(command, timeout=300, **options)
    collected = inspect(outbox(load_pools(root)["cpu"], plan), plan, [])
    assert (collected.lost, collected.refused) == ([], [])
    assert [point.pilot.flags for point in collected.runs[0].points] == [["wrong_output_length"]] * 2
