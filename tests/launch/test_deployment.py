"""Deployments behind the real routers: two real llama-servers, and the test server where one must die."""

import json
import re
import subprocess

import psutil
import pytest

from enginebench.automation.submissions import pins, privacy
from enginebench.checks.loading import load_recipe
from enginebench.commands.verify.published import find_published, rebuild
from enginebench.engines import get_engine
from enginebench.engines.deployment import flush_all, recorded_command, router_of
from enginebench.engines.routers import TUNING_FLAGS, Ports
from enginebench.errors import BadInput, RunFailure
from enginebench.launch.deployment import deployed, router_launcher
from enginebench.launch.fetch.weights import fetch_weights
from enginebench.launch.machine import Machine
from enginebench.launch.native import NativeLauncher
from enginebench.recipe.deployment import members
from enginebench.results.batches import current
from enginebench.results.store import ResultStore, load_runs
from tests.support.deployments import POOLS, SHIPPED, deployed_recipe, share_installs
from tests.support.processes import enginebench

pytestmark = [pytest.mark.real, pytest.mark.slow, pytest.mark.sends_load]
ROUTED, IN_TURN = (f"smollm2-135m/cpu/llamacpp-{name}" for name in ("routed", "round-robin"))
BRIEF = ["repeats=1", "probe=false", "pilot=false", "overload=false"]
SMALL = "workloads.prefixes-cpu={input_tokens:64,prefix_tokens:32,prefixes:2,output_tokens:2,requests:4}"
PARSE = """
import json, sys
from importlib import import_module
parse = import_module(sys.argv[1] + ".launch_router").parse_router_args
print(json.dumps([vars(parse(argv)) for argv in json.loads(sys.argv[2])]))
"""


@pytest.mark.parametrize("engine", ["vllm", "sglang"])
def test_the_routers_own_parser_reads_every_flag_and_policy_as_it_is_meant(engine):
    values = {"a policy": "random", "true or false": True, "a whole number from 0": 7, "a number from 0": 0.25}
    tuning = {name: values[kind] for name, kind in TUNING_FLAGS.items()}
    every_flag = [f"deployment.router.args.{name}={str(value).lower()}" for name, value in tuning.items()]
    pooled = deployed_recipe("limits.request_s=2000", *every_flag, engine=engine, **POOLS)
    router = router_of(pooled)
    assert pooled.deployment.router.version == router.checked_version
    routed = [
        deployed_recipe(f"deployment.router.policy={policy}", engine=engine, replicas={"servers": 4})
        for policy in router.policies
    ]

    def arguments(recipe):
        servers = [(one.role, Ports(f"1{number}", f"2{number}")) for number, one in enumerate(members(recipe))]
        return router.command_for(recipe, Ports("8", "9"), servers).argv[1 + len(router.subcommand) :]

    python = router_launcher(pooled, Machine()).install(print).programs / "python"
    commands = json.dumps([arguments(recipe) for recipe in (pooled, *routed)])
    of_pools, *of_replicas = json.loads(
        subprocess.check_output([python, "-I", "-c", PARSE, router.name.replace("-", "_"), commands])
    )
    addresses = {"host": "127.0.0.1", "port": 8, "prometheus-host": "127.0.0.1", "prometheus-port": 9}
    expected = tuning | addresses | {"request-timeout-secs": 2000, router.pools_flag[2:]: True}
    assert {name: of_pools[name.replace("-", "_")] for name in expected} == expected
    bootstrap = [20, 21] if engine == "sglang" else [None, None]
    assert of_pools["prefill_urls"] == [["http://127.0.0.1:10", bootstrap[0]], ["http://127.0.0.1:11", bootstrap[1]]]
    assert of_pools["decode_urls"] == ["http://127.0.0.1:12"]
    assert [(found["policy"], len(found["worker_urls"])) for found in of_replicas] == [(p, 4) for p in router.policies]


def test_a_prefix_stays_with_one_server_until_a_flush_and_a_dead_process_is_named():
    recipe, engine, machine = load_recipe(SHIPPED, ROUTED), get_engine("llamacpp"), Machine()
    launcher, router = NativeLauncher(recipe, engine, machine), router_launcher(recipe, machine)
    for part in launcher, router:
        part.install(print)

    def cached_tokens(api):
        messages = [{"role": "system", "content": "Be brief and kind."}, {"role": "user", "content": "Hello"}]
        body = {"model": recipe.model.name, "messages": messages, "max_tokens": 1}
        return api.call("POST", "/v1/chat/completions", 200, json=body).json()["timings"]["cache_n"]

    with deployed(launcher, router, fetch_weights(recipe, machine, print), [], {}) as fleet:
        fleet.wait_until_ready(print, lambda: None)
        processes = [psutil.Process(pid) for pid in fleet.pids()]
        listening = [found.laddr.ip for one in processes for found in one.net_connections() if found.status == "LISTEN"]
        assert listening == ["127.0.0.1"] * 4  # Two servers, the router and its metrics.

        assert [cached_tokens(fleet.api) > 0 for _ in range(3)] == [False, True, True]
        assert sorted(cached_tokens(backend.api) > 0 for backend in fleet.backends) == [False, True]
        assert flush_all(engine, fleet.backends)
        assert [cached_tokens(backend.api) for backend in fleet.backends] == [0, 0]

        processes[2].kill()
        with pytest.raises(RunFailure, match=r"^sglang-router was killed \(Killed\) as the router"):
            fleet.watch(60)
        processes[1].kill()
        fleet.servers[1][1].processes[0].child.wait(60)
        with pytest.raises(RunFailure, match=r"^llama.cpp was killed \(Killed\) as replica 2 of 2"):
            fleet.watch()
        assert re.findall("===== (.*) =====", fleet.log()) == ["replica 1 of 2", "the router", "replica 2 of 2"]
    assert not processes[0].is_running()


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("routed")
    cache = {"ENGINEBENCH_CACHE": str(share_installs(folder / "cache"))}
    done = enginebench("run", ROUTED, IN_TURN, SMALL, *BRIEF, "--results", folder / "results", env=cache)
    assert done.returncode == 0, done.stderr
    return folder / "results", done.stdout


def test_one_run_measures_both_policies_and_shows_their_cache_hits(measured):
    results, summary = measured
    for found in current(load_runs(results).runs):
        (repeat,), launch = found.point.repeats, found.run.launch
        assert found.judgement.status == "valid" and repeat.output_tokens == 2 * repeat.requests_ok
        assert [process.name for process in launch.processes] == ["replica 1 of 2", "replica 2 of 2", "the router"]
        assert launch.router_packages["sglang-router"] == "0.3.2" and launch.effective.batch_size == 8
        assert repeat.telemetry.server_memory_peak_bytes > 2 * 140e6  # Each server holds the weights.
    assert "Cache hits" in summary
    compared = enginebench("compare", ROUTED, IN_TURN, "--results", results).stdout
    assert re.search(r"Cache hits: [\d.]+% against [\d.]+%", compared)
    assert "deployment.router.policy: cache_aware vs round_robin" in " ".join(compared.split())


def test_the_run_can_be_submitted_and_rebuilt_but_not_with_another_router(measured):
    published = find_published(ResultStore.open(SHIPPED, measured[0]), ROUTED, print)
    recipe = pins.recipe_of(SHIPPED, published.run)
    assert rebuild(SHIPPED, published).deployment == recipe.deployment
    run = privacy.without_private_text(published.run, recorded_command(recipe).env)
    privacy.require_nothing_private(run, recorded_command(recipe).env)
    pins.require_of_recipe(SHIPPED, run, recipe)
    *servers, router = run.launch.processes
    for key, value in {
        "router_packages": {"sglang-router": "0.3.1"},
        "processes": [*servers, router.model_copy(update={"command": [*router.command, "--disable-retries"]})],
    }.items():
        changed = run.model_copy(update={"launch": run.launch.model_copy(update={key: value})})
        with pytest.raises(BadInput, match=f"launch.{key}"):
            pins.require_of_recipe(SHIPPED, changed, recipe)


def test_a_replica_that_dies_under_load_fails_the_point_by_name_and_the_rest_is_stopped(stand_in, tmp_path):
    engine = stand_in(fault="die", after=5)
    share_installs(tmp_path / "cache")
    done = enginebench("run", IN_TURN, "router=vllm", SMALL, *engine.arguments)
    (found,) = current(load_runs(engine.results).runs)
    assert (done.returncode, found.judgement.status, found.point.failure.kind) == (1, "failed", "crash")
    assert re.fullmatch(
        r"llama.cpp exited with status 3 as replica [12] of 2: fatal: the test server died", found.point.failure.cause
    )
    assert not engine.processes
