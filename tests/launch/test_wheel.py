"""An engine's wheel in place of its image."""

import json
from pathlib import Path

import pytest

from enginebench.automation.pools import Pool
from enginebench.checks.loading import load_recipe
from enginebench.commands.context import Context
from enginebench.commands.doctor import examine
from enginebench.commands.dry_run import preview
from enginebench.commands.run import measure_recipes
from enginebench.compare.setup import label_setups
from enginebench.compare.verdicts import differences
from enginebench.engines import get_engine
from enginebench.errors import RunFailure
from enginebench.launch.machine import Machine
from enginebench.launch.select import select_launcher
from enginebench.results.batches import current
from enginebench.results.schema import Launch
from tests.support import synthetic
from tests.support.catalogue import ROOT
from tests.support.fake_gpus import H100, FakeGpus
from tests.support.wheels import VERSIONS, RentedContainer, local_weights

RECIPE = "llama-3.1-8b/h100/vllm"
WHEEL = f"vllm=={VERSIONS['vllm']}"
SHORT = ("workloads=[fixed]", "workloads.fixed.concurrency=[1]", "repeats=1", "pilot=false", "overload=false")


@pytest.fixture
def rig(tmp_path, monkeypatch):
    rig = FakeGpus(tmp_path, monkeypatch)
    rig.nvidia(H100 | {"memory_mib": "81559 479 1500"})  # Idle, but with enough in use to pass for a loaded model.
    rig.driver("580.95.05", 13000)
    return rig


@pytest.fixture
def rented(tmp_path, monkeypatch):
    return RentedContainer(tmp_path, monkeypatch)


@pytest.fixture
def context(rig, rented, own_root, tmp_path, tokenizer_folder):
    """Its `said` holds what a user would see. The repository has one recipe."""
    for path in own_root.recipes.glob("runs/*/*/*.yaml"):
        if not path.match(f"{RECIPE}.yaml"):
            path.unlink()
    weights = {load_recipe(own_root, RECIPE).model.repo: local_weights(tmp_path / "weights", tokenizer_folder)}
    (own_root.path / "enginebench.local.yaml").write_text(json.dumps({"weights": weights}))
    said = []
    context = Context(said.append, own_root.path)
    context.said = said
    return context


def launcher_of(recipe_id, *overrides, machine=None):
    recipe = load_recipe(ROOT, recipe_id, overrides)
    return select_launcher(recipe, get_engine(recipe.engine.name), machine or Machine())


def doctor_says(context):
    (verdict,) = examine(context.root, context.machine).recipes
    return verdict


def measure(context):
    (found,) = measure_recipes(context, [RECIPE], [SHORT], force=False)
    return found


@pytest.mark.parametrize("name", ["vllm", "sglang"])
def test_without_a_container_runtime_the_pinned_wheel_is_chosen(rented, name):
    recipe_id, wheel = f"llama-3.1-8b/h100/{name}", f"{name}=={VERSIONS[name]}"
    assert launcher_of(recipe_id).wheel == wheel
    rented.add_program("docker", "echo Cannot connect to the Docker daemon >&2; exit 1")
    assert launcher_of(recipe_id).wheel == wheel
    assert launcher_of(recipe_id, machine=Machine(launcher="docker")).name == "docker"
    rented.add_program("docker", "exit 0")
    assert (launcher_of(recipe_id).name, launcher_of(recipe_id).wheel) == ("docker", None)
    assert launcher_of(recipe_id, machine=Machine(launcher="native")).wheel == wheel


@pytest.mark.parametrize(
    "given",
    [
        ["llama-3.1-8b/mi300x/vllm"],
        ["llama-3.1-8b/h100/vllm-0.6.3"],
        ["llama-3.1-8b/h100/tgi"],
        [RECIPE, f"engine.image=example.com/fork/vllm-openai:v{VERSIONS['vllm']}"],
        [RECIPE, f"engine.image=vllm/vllm-openai:v{VERSIONS['vllm']}-cu129"],
    ],
)
def test_no_wheel_stands_in_for_another_build(rented, given):
    with pytest.raises(RunFailure, match="is a container image, and neither Docker nor Podman"):
        launcher_of(*given)


def test_a_pool_never_runs_an_allowed_image_outside_a_container(rented):
    keys = {"labels": ["self-hosted"], "devices": ["h100"]}
    for pool in Pool(**keys), Pool(**keys, machine={"client_workers": 2}):
        with pytest.raises(RunFailure, match="is a container image"):
            launcher_of(RECIPE, machine=pool.machine)
    with pytest.raises(ValueError, match="wheels: a pool installs only"):
        Pool(**keys, machine={"wheels": True})


@pytest.mark.sends_load
def test_the_wheel_is_installed_measured_and_named(context, rented, tokenizer_folder, monkeypatch):
    rented.publish("vllm", tokenizer=str(tokenizer_folder))
    monkeypatch.setenv("CUDA_HOME", "/usr/local/cuda-12.4")

    def cached():
        (found,) = preview(context, [RECIPE], [SHORT], force=True)
        return [(download.kind, download.cached) for download in found.downloads]

    assert (doctor_says(context).obstacle, doctor_says(context).wheel) == (None, WHEEL)
    assert cached() == [("wheel", False)]
    found = measure(context)
    assert found.judgement.status == "valid" and "from_wheel" in found.judgement.flags
    assert any(f"neither Docker nor Podman is installed, so the wheel {WHEEL} stands" in line for line in context.said)
    launch = found.run.launch
    assert (launch.wheel, launch.launcher, launch.image_digest) == (WHEEL, "native", None)
    assert launch.packages["nvidia-cuda-runtime"] == "13.2.86" and found.run.on_pinned_engine
    assert cached() == [("wheel", True)]
    assert measure(context).run.run_id == found.run.run_id

    environment = dict(line.split("=", 1) for line in rented.environment.read_text().splitlines())
    assert Path(environment["CUDA_HOME"], "lib64/libcudart.so").read_text() == "the runtime"
    assert environment["CUDA_VISIBLE_DEVICES"] == "0"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("driver", "needs CUDA 13, and NVIDIA's driver 575.57.08 supports CUDA 12.9"),
        ("compiler", "this machine lacks g++"),
        ("dependency", "cannot be installed here"),
    ],
)
def test_run_and_doctor_refuse_alike_before_anything_is_installed(context, rig, rented, fault, cause):
    rented.publish("vllm")
    if fault == "driver":
        rig.driver("575.57.08", 12090)
    elif fault == "compiler":
        (rented.programs / "g++").unlink()
    else:
        next(rented.index.glob("nvidia*")).unlink()
    failure = measure(context).failure
    assert cause in failure.cause and cause in doctor_says(context).obstacle
    assert not failure.by_engine and not (rented.cache / "engines").exists()


def test_the_check_of_the_driver_can_be_switched_off(rig, rented):
    rented.publish("vllm")
    rig.driver("575.57.08", 12090)
    assert launcher_of(RECIPE, machine=Machine(check_driver=False)).why_unfit() is None


@pytest.mark.parametrize(
    ("error", "kind"),
    [("ImportError: libnuma.so.1: cannot open shared object file", "install"), ("KeyError: 1", "crash")],
)
def test_what_the_machine_lacks_does_not_count_against_the_engine(context, rented, error, kind):
    rented.publish("vllm", f"echo '{error}'; exit 1")
    assert measure(context).failure.kind == kind


def test_starts_of_a_wheel_and_of_an_image_are_never_pooled_and_a_verdict_names_the_difference():
    image = synthetic.starts("vllm", [1000, 1010], launch=Launch(launcher="docker"))
    wheel = synthetic.starts("vllm", [900, 910], launch=Launch(launcher="native", wheel=WHEEL))
    assert [len(found.starts) for found in current(image + wheel)] == [2, 2]
    first, second = sorted(synthetic.rows_of(image + wheel), key=lambda row: row.setup.variant.from_wheel)
    assert list(label_setups([first.setup, second.setup]).values()) == ["vLLM 1.0", "vLLM 1.0 · wheel"]
    assert differences(first, second) == ["installed from: the recipe's pin vs a wheel"]
