"""The check of a submission's files: honest runs pass, and each doctored one is refused with its cause."""

import json
import random
import shutil

import pytest

from enginebench.automation.submissions.arithmetic import contradictions
from enginebench.automation.submissions.checks import check_files
from enginebench.automation.submissions.physics import ceilings
from enginebench.automation.submissions.privacy import leaves
from enginebench.automation.submissions.selection import prepare, with_their_starts
from enginebench.checks.loading import load_recipe
from enginebench.recipe.root import Root
from enginebench.results.schema import Gpu, Run
from enginebench.results.store import dumps, load_runs
from tests.support.forge import project, write
from tests.support.processes import REPOSITORY
from tests.support.scripted import word_tokenizer
from tests.support.submitting import VLLM, edited, gpu_files, gpu_recipe, measure

REPEAT = "points.0.repeats.0"
OTHER = "llama-3.1-8b/h100/other"
FASTER_H100 = b'h100: {title: H, vendor: nvidia, capability: "9.0", memory_mib: 81559, bandwidth_gb_s: 99999}'


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    return word_tokenizer(tmp_path_factory.mktemp("tokenizer"))


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return Root.find(project(tmp_path_factory.mktemp("base"), gpu_files()))


def prepared(root, base, runs):
    return prepare(root, base, with_their_starts(runs, runs), "Ada")


@pytest.fixture(scope="module")
def original(tmp_path_factory, tokenizer):
    [run] = measure(project(tmp_path_factory.mktemp("own"), gpu_files()), tokenizer, {VLLM: 10})
    return run


@pytest.fixture(scope="module")
def honest(base, original):
    [(path, data)] = prepared(base, base, [original]).files.items()
    return path, data


def test_an_honest_run_passes_under_its_authors_name_in_any_case(base, honest, original):
    checked = check_files(base, dict([honest]), "ADA")
    assert (checked.refusals, checked.unchecked) == ([], {})
    assert honest[0] == f"results/{VLLM}/{original.run_id}-by-ada/run.json"
    assert checked.runs[0].points == original.points


DOCTORED = {
    "would pass for the project's own run": {"submission": None},
    "credits bob, but the pull request is by ada": {"submission.by": "bob"},
    "batch_id: is not an id": {"batch_id": lambda old: old.removesuffix("-by-ada")},
    "does not lie in the folder": {"run_id": "another"},
    "is not the time in the run's id": {"started_at": "2999-01-01T00:00:00Z"},
    "has the key score that this release does not know": {"score": 1},
    "is damaged (points.0.concurrency": {"points.0.concurrency": -4},
    "is an imported result": {"origin": "imported"},
    "by method 1": {"method_version": 1},
    "changes the server": {"overrides": ["settings.batch_size=2"]},
    "resolvers and nested interpolation": {"overrides": ["seed=${oc.env:HOME}"]},
    "recipe.engine.version: is not what the repository's": {
        "recipe.engine.version": "0.1.0",
        "recipe.engine.image": "vllm/vllm-openai:v0.1.0",
    },
    "recipe.engine.args": {"recipe.engine.args": {"trust-remote-code": []}},
    "subject.engine: is not the recipe's": {"subject.engine": "sglang"},
    "points: are not those of its recipe": {"points.0.concurrency": 2},
    "each once": {"points": lambda old: old * 2},
    "the machine's own engine": {"launch.local_parts": ["engine"]},
    "launch.wheel": {"launch.wheel": "vllm==0.1.0"},
    "has vllm 0.1.0, but the pin is": {"launch.packages": {"vllm": "0.1.0"}},
    "names neither the image nor the packages": {"launch.image_digest": None},
    "launch.ready_s: is missing": {"launch.ready_s": None},
    "launch.command: is not what the recipe gives": {"launch.command": lambda old: [*old, "--other"]},
    "launch.env": {"launch.env": lambda old: old | {"SCRATCH": "/data/ada"}},
    "host.id: is not the hash": {"host.gpus.0.name": "NVIDIA H200"},
    "host.system: holds a path": {"host.system": "Linux /home/ada/kernel"},
    "tools.<withheld>: holds a path": {"tools": {"ada@gpu-7": "1"}},
    "failure.cause: can name a machine": {"failure": {"kind": "crash", "cause": "gpu-7 went down"}},
    "ttft_ms has a count of 9, but its buckets hold 8": {f"{REPEAT}.ttft_ms.count": 9},
    "has a p50 of 1 ms, but its buckets give": {f"{REPEAT}.ttft_ms.p50": 1},
    "but the time line's window lasts": {f"{REPEAT}.steady.window_s": lambda old: old * 0.9},
    "but its output tokens make": {f"{REPEAT}.steady.output_tokens": lambda old: old * 1.1},
    "but the time line has at most": {
        f"{REPEAT}.steady.output_tokens": lambda old: old * 2,
        f"{REPEAT}.steady.requests": lambda old: old * 2,
    },
    "has no window in the point's time line": {"points.0.timeline": None},
    "at this concurrency": {f"{REPEAT}.window_s": lambda old: old / 2, f"{REPEAT}.steady": None},
    "memory bandwidth of H100 SXM": {f"{REPEAT}.steady.window_s": lambda old: old / 100},
    "is over 1e+15": {f"{REPEAT}.input_tokens": 10**400},
}


@pytest.mark.parametrize("cause", DOCTORED)
def test_a_doctored_run_is_refused_with_its_cause(base, honest, cause):
    path, data = honest
    checked = check_files(base, {path: edited(data, DOCTORED[cause]).encode()}, "ada")
    [refusal] = checked.refusals
    assert refusal.startswith(f"{path}: ") and cause in refusal
    assert checked.runs == []


def test_no_value_in_any_place_ends_in_a_traceback(base, honest):
    path, data = honest
    chance = random.Random(0)
    keys = [".".join(map(str, key)) for key, _ in leaves(json.loads(data))]
    values = [None, 0, -1, 1e-320, 1e14, "", "x" * 999, "9999:1", "0001-01-01T00:00:00Z", [], {}, True]
    for _ in range(60):
        change = {chance.choice(keys): chance.choice(values)}
        checked = check_files(base, {path: edited(data, change).encode()}, "ada")
        assert len(checked.refusals) + len(checked.runs) == 1, change


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"results/a/b/run.json": b" " * 2**21 + b"{}"}, "has 2,097,154 bytes, and the limit is 2,097,152"),
        ({f"results/a/{n}/run.json": b"{}" for n in range(200)}, "over 200 files"),
        ({"results/a/b/run.json": b"[" * 10_000}, "is damaged"),
        ({"results/a/b/run.json": b"\xff\xfe{"}, "is damaged"),
        ({"results/a/b/server.log": b""}, "is no part of a result"),
        ({"analysis/prices.yaml": b""}, "is neither a run nor a recipe's file"),
        ({"recipes/prompts.jsonl.gz": b"\x1f\x8b\x08"}, "is not UTF-8 text"),
        ({"recipes/model/mine.yaml": "# /home/ada/x".encode("utf-16")}, "a home folder"),
        ({"recipes/devices/h100.yaml": FASTER_H100}, "h100: is in the catalogue already"),
        ({"recipes/locks.yaml": b"images: {}"}, "no submitted run uses it"),
        ({"recipes/model/mine.yaml": b"# From /home/ada/models"}, "line 1 holds this machine's name, a home folder"),
    ],
)
def test_other_files_are_refused(base, honest, more, cause):
    [refusal] = check_files(base, dict([honest]) | more, "ada").refusals
    assert cause in refusal


def card_entry(name, reported="NVIDIA H100 80GB HBM3", memory_mib=80_000):
    facts = f"reported: [{reported}], memory_mib: {memory_mib}, bandwidth_gb_s: 99999"
    return f'{name}: {{title: Mine, vendor: nvidia, capability: "9.0", {facts}}}\n'


@pytest.mark.parametrize(
    ("gpu", "path", "entries", "cause"),
    [
        ("NVIDIA H100 80GB HBM3", "devices/mine", card_entry("mine"), "is h100 in the catalogue"),
        ("New", "devices/mine", card_entry("mine", "New") + card_entry("spare"), "The card spare: no submitted run"),
        ("New", "devices", card_entry("mine", "New"), "Move its entry to recipes/devices/mine.yaml"),
    ],
)
def test_a_submission_describes_only_a_card_that_is_new(gpu, path, entries, cause, tmp_path, tokenizer, base):
    name = "llama-3.1-8b/mine/vllm"
    files = {
        f"recipes/{path}.yaml": entries,
        "recipes/hardware/mine.yaml": "name: mine\ndevices: [mine]\n",
        f"recipes/runs/{name}.yaml": gpu_recipe("vllm", "mine"),
    }
    root = Root.find(project(tmp_path, gpu_files() | files))
    runs = measure(tmp_path, tokenizer, {name: 10}, card=Gpu(name=gpu, memory_bytes=80_000 * 2**20))
    [left_out] = prepared(root, base, runs).left_out
    assert cause in left_out


def test_a_copy_of_anothers_run_is_refused(base, honest, tmp_path):
    path, data = honest
    stored = Root.find(shutil.copytree(base.path, tmp_path / "stored"))
    write(stored.path, {path: data.decode()})
    copy = {path.replace("by-ada", "by-bob"): data.replace(b"by-ada", b"by-bob").replace(b'"Ada"', b'"bob"')}
    assert check_files(base, copy, "bob").refusals == []
    assert "repeats the id or the measurements of run" in check_files(stored, copy, "bob").refusals[0]


def test_nothing_private_is_published(base, original, monkeypatch):
    monkeypatch.setenv("CLOUD_TOKEN", "s3cr3t-value")
    failure = {"kind": "crash", "cause": "gpu-7 at 10.1.2.3 went down", "log_tail": ["File /data/ada/x.py"]}
    changes = {
        "failure": failure,
        "points.0.pilot": {"flags": [], "cause": "gpu-7 refused"},
        f"{REPEAT}.errors": [{"kind": "http_500", "detail": "gpu-7.corp.example", "count": 1}],
        "launch.fp4": [{"device": "h100", "expected": "native", "observed": "native", "evidence": "[gpu-7] kernel"}],
        "launch.env": lambda old: old | {"NCCL_SOCKET_IFNAME": "gpu-7-ib"},
        "launch.reported_version": "0.1 (ada@gpu-7, /data/ada/src) s3cr3t-value https://gpu-7/x ghp_" + "a" * 36,
    }
    found = prepared(base, base, [Run.model_validate_json(edited(dumps(original), changes))])
    [text] = map(bytes.decode, found.files.values())
    assert [word for word in ("gpu-7", "10.1.2.3", "/data", "s3cr3t", "ghp_", "ada@") if word in text] == []
    assert '"kind":"crash"' in text and '"NCCL_SOCKET_IFNAME":"<withheld>"' in text


def test_a_recipe_with_a_value_that_is_no_number_is_left_out_and_refused(base, original, honest):
    changes = {"recipe.workloads.fixed.spread": float("nan")}
    damaged = Run.model_validate_json(edited(dumps(original), changes))
    assert "holds NaN or Infinity" in prepared(base, base, [damaged]).left_out[0]
    assert "holds NaN" in check_files(base, {honest[0]: edited(honest[1], changes).encode()}, "ada").refusals[0]


def test_a_searchs_point_must_be_of_the_recipes_workload(tmp_path, tokenizer, base):
    keys = load(search=True, target={"percentile": 90, "tpot_ms": 8})
    root = Root.find(project(tmp_path, gpu_files() | {f"recipes/runs/{OTHER}.yaml": gpu_recipe("vllm", keys=keys)}))
    [run] = measure(tmp_path, tokenizer, {OTHER: 4.8}, request_ms=0.3)
    assert run.points[1].role == "search" and prepared(root, base, [run]).left_out == []
    other = Run.model_validate_json(edited(dumps(run), {"points.1.metric": "score"}))
    assert "points: are not those of its recipe" in prepared(root, base, [other]).left_out[0]


def test_the_figures_of_real_engines_agree_with_each_other():
    runs = [run for run in load_runs(REPOSITORY / "results").runs if run.method_version == 2]
    assert runs and [fault for run in runs for fault in contradictions(run)] == []


def test_the_ceilings_of_llama_on_an_h100(base):
    """By hand: 8.03e9 less 128,256 × 4,096 embeddings is 7.505e9 weights, or 14.74 GB beyond the chip's cache."""
    most = ceilings(load_recipe(base, VLLM), 8)
    assert most.steps_s == pytest.approx(2 * 3350 / 14.74, rel=0.01)
    assert most.tokens_s == pytest.approx(2 * 4 * 1979e12 / (2 * 7.505e9), rel=0.01)


def load(**keys):
    return {"workloads": {"fixed": {"input_tokens": 48, "output_tokens": 40, "concurrency": [4], "requests": 8} | keys}}


SETTINGS = {"context_tokens": 2048}
FAST = {
    "speculative decoding": {"settings": SETTINGS | {"speculative": {"method": "ngram", "tokens": 4}}},
    "speculation by the engine's flags": {"engine": {"args": {"speculative-config": {"method": "ngram"}}}},
    "quantising on load": {"engine": {"args": {"quantization": "bitsandbytes"}}},
    "a mixture of experts": {"model": {"architecture": {"active_parameters_b": 2, "experts": 8}}},
    "four cards": {"hardware": {"devices": ["h100"] * 4}, "settings": SETTINGS | {"tensor_parallel": 4}},
}


@pytest.mark.parametrize("reason", [None, *FAST])
def test_a_thousand_tokens_a_second_for_one_user_need_a_reason(reason, tmp_path, tokenizer, base):
    files = gpu_files() | {f"recipes/runs/{OTHER}.yaml": gpu_recipe("vllm", keys=FAST.get(reason, {}))}
    root = Root.find(project(tmp_path, files))
    found = prepared(root, base, measure(tmp_path, tokenizer, {OTHER: 1}))
    if reason:
        assert found.left_out == [] and f"recipes/runs/{OTHER}.yaml" in found.files
        assert bool(found.checked.unchecked) == (reason == "speculation by the engine's flags")
    else:
        assert "The memory bandwidth of H100 SXM allows at most 45" in found.left_out[0]


@pytest.mark.parametrize(
    ("keys", "pace"),
    [
        (load(concurrency=[1, 256], requests=256, output_tokens=8), {}),  # 50,000 tok/s, by batching.
        (load(concurrency=[3, 16], spread=0.9, requests=20), {"prefill_tok_s": 3000, "slots": 4}),
        (load(concurrency=[8], output_tokens=1), {"prefill_tok_s": 3000}),
        (load(concurrency=[4], requests=None, duration_s=1), {"longest_answer": 9}),
        (load(concurrency=None, rate=[2, 400], requests=30), {"slots": 2}),  # The second rate overwhelms it.
        (load(turns=3, turn_tokens=16), {}),
        (load(json_schema={"type": "string"}, length="natural"), {}),
    ],
)
def test_an_honest_run_at_the_limit_of_bandwidth_passes_under_any_load(keys, pace, tmp_path, tokenizer, base):
    """16.06 GB of weights at 3,350 GB/s take 4.8 ms."""
    root = Root.find(project(tmp_path, gpu_files() | {f"recipes/runs/{OTHER}.yaml": gpu_recipe("vllm", keys=keys)}))
    found = prepared(root, base, measure(tmp_path, tokenizer, {OTHER: 4.8}, **pace))
    assert found.left_out == []
    assert all(point.repeats for point in found.checked.runs[0].points)
