import json
import shlex
from itertools import product

import pytest

from enginebench.checks.loading import load_recipe
from enginebench.checks.recipe import check_recipe
from enginebench.checks.scaffold import scaffold
from enginebench.cli.common import split_arguments
from enginebench.compare.choose.decision import Answer, Question, settling_runs
from enginebench.compare.choose.runnables import runnables
from enginebench.recipe.compose import load_procedure
from enginebench.recipe.root import Root
from enginebench.recipe.workload import Target
from enginebench.results.schema import Launch
from tests.support.catalogue import ROOT
from tests.support.pages import invoke, small_root
from tests.support.queues import open_curve
from tests.support.synthetic import curve, point, repeat, run, save, starts

LLAMA = {"base_model": "llama-3.1-8b"}


@pytest.fixture
def choose(tmp_path, capsys):
    root = small_root(tmp_path)
    save(root.results, open_curve("vllm", {10: 300, 11: 900}, subject=LLAMA))
    save(root.results, open_curve("sglang", {20: 300, 21: 900}, subject=LLAMA))
    usual = ["--root", tmp_path, "--model", "llama-3.1-8b", "--workload", "chat", "--rate", 100]
    return lambda *arguments: invoke(capsys, "choose", *usual, *arguments)


def run_arguments(command, root):
    """The ids and overrides of a printed `run`, which must name the repository that `choose` was given."""
    words = shlex.split(command)
    assert words[:2] + words[-2:] == ["enginebench", "run", "--root", str(root)]
    return split_arguments(words[2:-2])


def test_the_answer_has_the_gpus_the_monthly_cost_and_the_advice(choose):
    status, out, _ = choose("--current", "vllm", "--price", "2")
    assert status == 0
    assert "Cheapest: SGLang 1.0 BF16 on 5 × h100 (5 GPUs), $7,300 a month." in out
    assert "Switch: it saves at least 50%" in out
    assert "Sized from an open loop" in out
    assert "enginebench run" not in out


def test_a_closed_loop_is_given_headroom_and_the_command_that_measures_an_open_one(choose, tmp_path):
    save(tmp_path / "results", curve("vllm", {32: (100, 10)}, subject=LLAMA, version="2.0", batch="batch-2"))
    best, command = (json.loads(choose("--json")[1])[key] for key in ("best", "open_loop_run"))
    assert [best[key] for key in ("measured_request_s", "headroom", "replicas")] == [100, 0.41, 2]
    assert "Sized with 41% headroom" in choose()[1]
    assert command in choose()[1]
    (name,), overrides = run_arguments(command, tmp_path)
    chat = load_recipe(Root.find(tmp_path), name, overrides).workloads["chat"]
    assert (name, chat.concurrency, chat.rate, chat.search) == ("llama-3.1-8b/h100/vllm", None, [59], True)


def test_a_further_run_goes_into_the_named_results_and_an_own_build_needs_its_machine_file(choose, tmp_path):
    assert "--machine" not in choose("--ttft-ms", 50)[1]
    own = Launch(launcher="native", local_parts=["engine"])
    save(tmp_path / "my results", curve("vllm", {32: (100, 10)}, subject=LLAMA, launch=own))
    out = choose("--results", tmp_path / "my results")[1]
    assert f"starts=3 --results '{tmp_path}/my results' --root {tmp_path}\n" in out
    assert "add their --machine file" in out


@pytest.mark.parametrize("workload", ["chat", "batch"])
def test_with_no_answer_it_prints_a_run_that_searches_at_that_target(choose, tmp_path, workload):
    status, out, _ = choose("--workload", workload, "--ttft-ms", 50, "--percentile", 95, "--json")
    (command,) = json.loads(out)["runs"]
    ids, overrides = run_arguments(command, tmp_path)
    assert (status, ids) == (1, ["llama-3.1-8b/h100/sglang", "llama-3.1-8b/h100/vllm"])
    recipe = load_recipe(Root.find(tmp_path), ids[0], overrides)
    assert (list(recipe.workloads), recipe.starts, recipe.workloads[workload].search) == ([workload], 3, True)
    assert recipe.workloads[workload].rate == [1]
    assert recipe.workloads[workload].target.model_dump() == {"percentile": 95, "ttft_ms": 50, "tpot_ms": None}


def passing_recipes(root, command):
    ids, overrides = split_arguments(shlex.split(command.partition(" --root ")[0])[2:])
    recipes = [load_recipe(root, recipe_id, overrides) for recipe_id in ids]
    assert [p for recipe in recipes for p in check_recipe(root, recipe) if p.severity == "error"] == [], command
    return recipes


@pytest.mark.parametrize(
    ("model", "workloads", "among_them"),
    [
        ("qwen3.5-397b", ["prefill"], ("prefill", "2x8xh100")),  # Its recipes' context is too short for that.
        ("llama-3-70b", ["agent", "batch", "trace"], ("batch", "4xh100")),  # The model's own context is 8,192.
        ("llama-3.1-8b", ["8k1k"], ("8k1k", "h100")),  # TGI cannot be forced to a length.
    ],
)
def test_every_printed_command_passes_check(model, workloads, among_them):
    recipes = [load_recipe(ROOT, recipe_id) for recipe_id in ROOT.recipe_ids() if recipe_id.startswith(f"{model}/")]
    possible, answered = runnables(ROOT, recipes, [], {model: workloads}), set()
    for workload, hardware in product(workloads, {runnable.hardware for runnable in possible}):
        question = Question(model, workload, Target(ttft_ms=500), 10, {}, hardware=hardware)
        for command in settling_runs(possible, question, Answer([], None, "unmeasured")):
            assert all(recipe.workloads[workload].search for recipe in passing_recipes(ROOT, command))
            answered.add((workload, hardware))
    assert among_them in answered


def test_where_no_recipe_can_run_the_workload_it_says_so_and_prints_no_command(choose):
    status, out, _ = choose("--workload", "trace", "--ttft-ms", 500)
    assert (status, "No recipe can measure" in out, "This would settle it" in out) == (1, True, False)


def test_a_workload_that_only_a_recipe_defines_is_not_selected_by_name(choose, tmp_path):
    mine = "workloads.mine={input_tokens:100,output_tokens:10,concurrency:1,requests:5}"
    root = Root.find(tmp_path)
    recipe_id, text = scaffold(root, "llama-3.1-8b", "h100", "vllm", [], "mine", overrides=[mine])
    (root.recipes / f"runs/{recipe_id}.yaml").write_text(text)
    (command,) = json.loads(choose("--workload", "mine", "--ttft-ms", 500, "--json")[1])["runs"]
    assert [recipe.id for recipe in passing_recipes(root, command)] == [recipe_id]


def test_a_command_keeps_the_release_and_the_traffic_that_were_measured(choose, tmp_path):
    overrides = ["engine=vllm-0.6.3", "workloads.chat.output_tokens=50", "workloads.chat.concurrency=32"]
    save(
        tmp_path / "results",
        curve("vllm", {32: (100, 10)}, subject=LLAMA, version="2.0", batch="2", overrides=overrides),
    )
    command = json.loads(choose("--json")[1])["open_loop_run"]
    (recipe,) = passing_recipes(Root.find(tmp_path), command)
    # The run's own version counts, whatever the engine's file says today.
    assert (recipe.engine.version, recipe.workloads["chat"].output_tokens) == ("2.0", 50)
    assert "engine=vllm-0.6.3" in command


def test_an_endpoint_with_too_few_requests_is_told_what_sends_enough(choose, tmp_path):
    few = run("vllm", [point([repeat(requests=20)])], subject={"base_model": "own", "recipe": None})
    save(tmp_path / "results", [few])
    status, out, _ = choose("--model", "own")
    assert (status, "too few samples" in out, "enginebench new" in out) == (1, True, False)
    chat = load_procedure(ROOT, shlex.split(out.splitlines()[-1])).workloads["chat"]
    assert (chat.search, chat.target.percentile) == (True, 99)


def test_cold_and_warm_are_never_mixed(choose, tmp_path):
    save(tmp_path / "results", starts("tgi", [100], subject=LLAMA, points=[{"cache_state": "cold"}]))
    assert "Name one of chat:cold, chat:warm" in choose()[2]
    assert json.loads(choose("--workload", "chat:cold", "--json")[1])["best"]["engine"] == "tgi"


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (("--model", "llama-3.1-8"), "Did you mean llama-3.1-8b?"),
        (("--current", "vlm"), "Did you mean vllm?"),
        (("--workload", "batch"), "Give --ttft-ms"),
        (("--rate", "nan"), "--rate nan"),
        (("--ttft-ms", "-5"), "--ttft-ms -5: must be milliseconds above 0"),
        (("--rate", "2,10"), "--rate 2,10: is not a number"),
    ],
)
def test_bad_input_gets_a_remedy(choose, arguments, remedy):
    status, _, errors = choose(*arguments)
    assert status == 2
    assert remedy in errors


def test_named_runs_of_another_model_are_said_to_be_so(capsys):
    question = ["--model", "llama-3.1-8b", "--workload", "chat", "--rate", "1"]
    status, _, errors = invoke(capsys, "choose", "smollm2-135m/cpu/llamacpp", *question)
    assert (status, "--model llama-3.1-8b: the named runs are of smollm2-135m." in errors) == (1, True)
