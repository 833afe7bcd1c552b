"""`run --on`, with a real sshd, another user and the real llama.cpp."""

import contextlib
import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile

import psutil
import pytest
from uv import find_uv_bin

from enginebench.results.schema import Subject
from enginebench.results.store import dumps, load_runs
from tests.support.processes import COMMAND, REPOSITORY, enginebench, wait_for
from tests.support.runs import healthy_repeat, point, run
from tests.support.sshd import ALIAS, BANNER, ssh_host

TOKEN = "made-up-4f1c9a7e52b8"  # Not in the shape of a token, which results are scrubbed of anyway.
RECIPE = "mine/cpu/llamacpp"
# A name that a shell would act on, if one ever read it.
PROMPTS = "my prompts; touch $HOME/pwned `id`.jsonl"
OWN_RECIPE = f"""
defaults: [/model: smollm2-135m-q8_0, /hardware: cpu, /engine: llamacpp-cpu, /workloads: [prompts], _self_]
settings: {{context_tokens: 1024, batch_size: 2}}
engine: {{args: {{threads: 1}}}}
workloads:
  prompts: {{file: "{PROMPTS}", output_tokens: 8, concurrency: [1, 2], requests: 2}}
repeats: 2
probe: false
pilot: false
overload: false
"""


@pytest.fixture
def host_by_ssh(monkeypatch):
    monkeypatch.delenv("HF_TOKEN", raising=False)
    with ssh_host() as host:
        monkeypatch.setenv("PATH", host.env["PATH"])
        yield host


class Journey:
    """The steps share one host, since installing there takes most of the time."""

    def __init__(self, host, repository):
        self.host, self.repository = host, repository
        (repository / f"recipes/runs/{RECIPE}.yaml").parent.mkdir(parents=True)
        (repository / f"recipes/runs/{RECIPE}.yaml").write_text(OWN_RECIPE)
        (repository / PROMPTS).parent.mkdir()
        (repository / PROMPTS).write_text('{"prompt": "Name a colour, café."}\n{"prompt": "Count to five."}\n')

    @property
    def runs(self):
        return load_runs(self.repository / "results").runs

    def run(self, *arguments, **options):
        return enginebench("run", "--on", ALIAS, *arguments, cwd=self.repository, **options)

    @contextlib.contextmanager
    def running(self, *arguments, **env):
        """The command in a process group of its own, as a shell starts it, and a function that reads its stderr."""
        log = self.repository / "stderr"
        with log.open("w") as stderr:
            argv = [*COMMAND, "run", "--on", ALIAS, *arguments]
            process = subprocess.Popen(argv, cwd=self.repository, env=os.environ | env, stderr=stderr, process_group=0)
        try:
            yield process, log.read_text
        finally:
            process.kill()
            print(log.read_text())

    def wait_for_a_point(self, process):
        """The new run, once it is here."""
        before = len(self.runs)
        wait_for(lambda: process.poll() is not None or len(self.runs) > before, 500)
        assert process.poll() is None
        return self.runs[-1]

    def holds_nowhere(self, secret):
        lines = [" ".join(found.info["cmdline"] or ()) for found in psutil.process_iter(["cmdline"])]
        assert not [line for line in lines if secret in line]
        # A run's temporary files vanish during the search, so grep's status says nothing. The bait shows that it works.
        skipped = "--exclude-dir='python-*' --exclude-dir=uv --exclude-dir=conda --exclude-dir=engines"
        script = f"cat > bait; grep -rlsF -f bait . {skipped}; rm bait"
        here = subprocess.run(script, shell=True, input=secret, cwd=self.repository, capture_output=True, text=True)
        assert self.host.shell(script, secret) == here.stdout == "./bait\n"


def a_dropped_connection_loses_nothing(journey):
    host, arguments = journey.host, (RECIPE, "starts=2", "--machine", "host.yaml")
    (journey.repository / "host.yaml").write_text("secrets: [MY_LICENCE]\ncache_dir: ~/elsewhere\n")
    with journey.running(*arguments, MY_LICENCE=TOKEN, OTHER_KEY="stays-here") as (process, stderr):
        first = journey.wait_for_a_point(process)
        (ssh,) = psutil.Process(process.pid).children()
        ssh.kill()
        assert process.wait(60) == 1
        assert "Installing the locked dependencies" in stderr() and "with MY_LICENCE from this machine" in stderr()
        assert "The connection was lost" in stderr() and BANNER not in stderr()
    assert first.points[0].repeats[0].requests_ok == 2

    wait_for(lambda: not host.processes("remote.worker"))
    journey.holds_nowhere(TOKEN)
    assert host.shell("find .cache/enginebench/remote/jobs -name run.json").count("\n") == 2
    other = journey.run(RECIPE, "--results", "my results")
    assert other.returncode == 1 and f"Another run has ended: {RECIPE} starts=2" in other.stderr
    assert f"`enginebench run --on {ALIAS} --results 'my results'`" in other.stderr

    again = journey.run(*arguments)
    assert again.returncode == 0 and "Attached to the run" in again.stderr
    assert "Installing the locked" not in again.stderr and "Sending this version" not in again.stderr
    assert f"Saved in {journey.repository}/results/{RECIPE}/{first.run_id}" in again.stderr
    assert [(len(run.points), run.batch_id, run.failure) for run in journey.runs] == [(2, first.batch_id, None)] * 2
    folder = journey.repository / "results" / RECIPE / first.run_id
    assert "llama" in (folder / "server.log").read_text()
    lines = gzip.decompress((folder / "requests.jsonl.gz").read_bytes()).splitlines()
    assert len({json.loads(line)["fingerprint"] for line in lines}) == 2
    assert host.shell("ls -A .cache/enginebench/remote/jobs; ls elsewhere/engines").startswith("llamacpp-9222")
    assert "pwned" not in host.shell("ls")
    packages = host.shell("ls .cache/enginebench/remote/python-*/lib/*/site-packages").split()
    assert "guidellm" in packages and "torch" not in packages

    # Both ends have one CPU, so a local run finds these results its own.
    local = enginebench("run", RECIPE, "starts=2", cwd=journey.repository)
    assert "Already measured" in local.stderr and "Starting" not in local.stderr
    assert (again.stdout, again.returncode) == (local.stdout, local.returncode)
    host.shell("echo 'cache_dir: elsewhere' > enginebench.local.yaml")


def ctrl_c_stops_the_engine(journey):
    host, arguments = journey.host, (RECIPE, "starts=50", "--force")
    with journey.running(*arguments, HF_TOKEN=TOKEN, OTHER_KEY="stays-here") as (process, stderr):
        journey.wait_for_a_point(process)
        (worker,) = host.processes("remote.worker")
        variables = host.shell(f"cat /proc/{worker.pid}/environ").split("\0")
        assert f"HF_TOKEN={TOKEN}" in variables and "OTHER_KEY=stays-here" not in variables
        journey.holds_nowhere(TOKEN)
        os.killpg(process.pid, signal.SIGHUP)  # The terminal is closed.
        assert process.wait(60) == 129 and worker.is_running()

    other = journey.run(RECIPE)
    assert other.returncode == 1 and f"Another run is going on: {RECIPE} starts=50" in other.stderr

    with journey.running() as (process, stderr):
        wait_for(lambda: "Attached to the run" in stderr())
        wait_for(lambda: host.processes("llama-server"))
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(120) == 130 and "Stopped. The finished points are kept." in stderr()
    assert not host.processes("llama-server") and not host.processes("remote.worker")
    assert all(run.finished_at for run in journey.runs)
    assert host.shell("ls -A .cache/enginebench/remote/jobs") == ""


def a_wheel_is_the_same_version_and_stored_points_are_reused(journey, folder):
    build = ["build", "--quiet", "--wheel", "--no-build-isolation", "--python", sys.executable, "--out-dir", folder]
    subprocess.run([find_uv_bin(), *build], cwd=REPOSITORY, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "installed")
    env = {"PYTHONPATH": f"{folder / 'installed'}:{os.environ['PYTHONPATH']}"}
    before = len(journey.runs)
    done = journey.run(RECIPE, env=env)
    assert done.returncode == 0 and "Already measured" in done.stderr and len(journey.runs) == before
    assert "Sending this version" not in done.stderr

    with (folder / "installed/enginebench/measure/remote/worker.py").open("a") as file:
        file.write('    print("A local change")\n')
    refused = enginebench("run", "llama-3.1-8b/h100/vllm", "--on", ALIAS, cwd=folder, env=env)  # A packaged recipe.
    assert "A local change" in refused.stderr and "Installing the locked" not in refused.stderr
    assert refused.returncode == 1 and "Not run (preflight)" in refused.stderr
    assert refused.stdout == "Nothing was measured.\n"


def an_endpoint_is_measured_from_the_host(journey, server, tokenizer_folder):
    shutil.copytree(tokenizer_folder, journey.repository / "tokens", ignore=shutil.ignore_patterns("*.safetensors"))
    arguments = ["--endpoint", server.url, "--model", "$(touch pwned)", "--tokenizer", "tokens", "repeats=2"]
    done = journey.run(*arguments, "workloads.fixed.concurrency=[1]", "probe=false", env={"ENGINEBENCH_API_KEY": TOKEN})
    assert done.returncode == 0
    assert journey.runs[-1].subject.model == "$(touch pwned)" and "pwned" not in journey.host.shell("ls")
    journey.holds_nowhere(TOKEN)


def a_killed_run_is_reported_and_a_doctored_file_is_refused(journey):
    host, jobs = journey.host, ".cache/enginebench/remote/jobs"
    with journey.running(RECIPE, "starts=50", "--force") as (process, stderr):
        wait_for(lambda: "Started on" in stderr())
        host.kill(host.processes("remote.worker"))
        assert process.wait(120) == 1 and "The run was killed" in stderr()

    with journey.running(RECIPE, "starts=50", "--force") as (process, stderr):
        wait_for(lambda: "Started on" in stderr())
        batch = host.shell(f"ls {jobs}").strip()
        doctored = run(point(healthy_repeat()), batch=batch, subject=Subject(recipe="../outside"))
        host.shell(f"cd {jobs}/{batch} && mkdir -p results && cat > new && mv new results/run.json", dumps(doctored))
        host.kill(host.processes("remote.worker"))
        assert process.wait(120) == 1 and "names the recipe '../outside'" in stderr()
    assert not (journey.repository / "outside").exists() and f"they stay in {host.home}/{jobs}/{batch}" in stderr()
    host.shell(f"rm -r {jobs}/{batch}")


@pytest.mark.real
@pytest.mark.timeout(1500)
def test_a_journey_on_another_machine(host_by_ssh, own_root, tmp_path, serve, tokenizer_folder):
    journey = Journey(host_by_ssh, own_root.path)
    a_dropped_connection_loses_nothing(journey)
    ctrl_c_stops_the_engine(journey)
    a_wheel_is_the_same_version_and_stored_points_are_reused(journey, tmp_path / "wheel")
    an_endpoint_is_measured_from_the_host(journey, serve(key=TOKEN, ttft_ms=5, tpot_ms=2), tokenizer_folder)
    a_killed_run_is_reported_and_a_doctored_file_is_refused(journey)
    (own_root.path / "host.yaml").write_text("cache_dir: /proc/none")
    bad = journey.run(RECIPE, "--machine", "host.yaml")
    assert bad.returncode == 2 and f"error: {ALIAS}: /proc/none: No such file or directory." in bad.stderr
    idle = journey.run()
    assert idle.returncode == 2 and "has no run to attach to" in idle.stderr


def test_a_host_that_cannot_be_used_is_named_with_the_cause(host_by_ssh, tmp_path):
    def error(host=ALIAS):
        done = enginebench("run", "--on", host, "--results", tmp_path)
        assert done.returncode == 1 and "Traceback" not in done.stderr
        return done.stderr

    unknown = error("stranger")
    assert "Host key verification failed" in unknown and "Check that `ssh stranger true` works" in unknown
    assert ".cache" not in host_by_ssh.shell("ls -A")

    programs = "sh uname head mktemp mkdir chmod rm mv gzip"
    host_by_ssh.shell(f'mkdir bin; for name in {programs}; do ln -s "$(command -v $name)" bin; done')
    host_by_ssh.set_variables(PATH=str(host_by_ssh.home / "bin"), UV_PYTHON_DOWNLOADS="never")
    assert f"error: {ALIAS}: The program tar is missing. Install it there." in error()
    host_by_ssh.shell('ln -s "$(command -v tar)" bin')
    assert f"error: {ALIAS}: There is no Python 3.11 to 3.13" in error()
    wait_for(lambda: "partial" not in host_by_ssh.shell("ls .cache/enginebench/remote"))
