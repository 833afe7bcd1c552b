"""`demo --gpu`, on stand-ins for the driver and the engines."""

import shlex
import subprocess

import pytest
import yaml

from enginebench.checks.loading import load_recipe
from enginebench.checks.recipe import check_recipe
from enginebench.commands import demo_recipes
from enginebench.commands.context import Context
from enginebench.commands.demo import demo_on_gpu
from enginebench.commands.demo_recipes import choose_card, write_recipes
from enginebench.commands.dry_run import preview
from enginebench.compare.verdicts import compare_rows
from enginebench.errors import BadInput, RunFailure
from enginebench.launch.host.cards import Card
from enginebench.launch.preflight import kind_of
from enginebench.measure.batch import succeeded
from enginebench.recipe.devices import MIB, load_devices
from enginebench.results.store import load_runs
from tests.support import submitting
from tests.support.catalogue import command, copy_of_recipes
from tests.support.fake_gpus import H100, RTX2080, RTX4090, FakeGpus
from tests.support.scripted import word_tokenizer
from tests.support.synthetic import rows_of
from tests.support.wheels import RentedContainer, pretend_downloaded

GTX1080 = {"name": "NVIDIA GeForce GTX 1080 Ti", "capability": "6.1", "memory_mib": "11264 100 1"}
RTX2060 = {"name": "NVIDIA GeForce RTX 2060", "capability": "7.5", "memory_mib": "6144 200 1"}


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.setattr(demo_recipes, "WAKING_S", 0)
    return FakeGpus(tmp_path, monkeypatch)


@pytest.fixture
def rented(tmp_path, monkeypatch):
    return RentedContainer(tmp_path, monkeypatch)


def card(name, memory_mib, capability="8.6"):
    return Card("nvidia", "GPU-0", 0, name, memory_mib * MIB, capability)


def texts(root):
    return {path.relative_to(root.path).as_posix(): path.read_text() for path in root.recipes.rglob("*.yaml")}


@pytest.mark.parametrize(
    ("found", "place", "users"),
    [
        (card("NVIDIA GeForce RTX 2070", 7680, "7.5"), "smollm2-1.7b/rtx2070", [2, 8]),
        (card("NVIDIA GeForce RTX 3060", 12288), "smollm2-1.7b/rtx3060", [8, 32]),
        (card("Tesla T4", 15360, "7.5"), "smollm2-1.7b/t4", [8, 32]),
        (card("NVIDIA L4", 23034, "8.9"), "qwen3-8b/l4", [8, 32]),
        (card("NVIDIA GeForce RTX 4090", 24564, "8.9"), "qwen3-8b/rtx4090", [8, 32]),
        (card("NVIDIA GeForce RTX 4090", 32768, "8.9"), "qwen3-8b/rtx4090-32gb", [8, 128]),
        (card("NVIDIA H100 80GB HBM3", 81559, "9.0"), "qwen3-8b/h100", [8, 128]),
        (card("../NVIDIA ${a}: [H100] PCIe", 81559, "9.0"), "qwen3-8b/a-h100-pcie", [8, 128]),
    ],
)
def test_each_card_gets_recipes_that_fit_it_and_take_about_15_minutes(own_root, rented, found, place, users):
    before = texts(own_root)
    ids = write_recipes(own_root, found, print)
    assert ids == [f"{place}/vllm-demo", f"{place}/sglang-demo"]
    recipes = [load_recipe(own_root, recipe_id) for recipe_id in ids]
    for recipe in recipes:
        assert not [problem for problem in check_recipe(own_root, recipe) if problem.severity == "error"]
        assert not recipe.model.gated and recipe.workloads["chat-fixed"].concurrency == users
        assert recipe.hardware.devices == [kind_of(found, load_devices(own_root))]
    assert recipes[0].settings == recipes[1].settings
    minutes = sum(one.measuring_s for one in preview(Context(print, own_root.path), ids, [()], force=False)) / 60
    assert 11 < minutes < 17

    after = texts(own_root)
    assert after.items() > before.items()  # Files are added, and none is changed.
    assert write_recipes(own_root, found, pytest.fail) == ids and texts(own_root) == after


def test_the_short_repeats_get_a_verdict_even_on_a_slow_card(own_root, tmp_path):
    ids = write_recipes(own_root, card("NVIDIA GeForce RTX 2070", 8192, "7.5"), print)
    quiet = ["probe=false", "pilot=false"]
    runs = submitting.measure(own_root.path, word_tokenizer(tmp_path), dict(zip(ids, (20, 30), strict=True)), quiet)
    rows = {(row.run.subject.engine, row.point.concurrency): row for row in rows_of(runs)}
    for users in 2, 8:
        verdict = compare_rows(rows["vllm", users], rows["sglang", users])
        assert verdict.ratio and 1.3 < verdict.ratio.value < 1.6, verdict.reason


def test_nothing_is_made_up_about_a_card_that_the_catalogue_lacks(own_root):
    write_recipes(own_root, card("NVIDIA GeForce RTX 3060 Ti", 8192), print)
    device = load_devices(own_root)["rtx3060-ti"]
    assert (device.title, device.memory_mib, device.bandwidth_gb_s, device.tflops) == ("RTX 3060 Ti", 8192, None, {})
    with pytest.raises(BadInput, match="a plan needs the tflops of rtx3060-ti"):
        load_recipe(own_root, "qwen3.6-35b/5090-pro6000/vllm", ["hardware.devices=[rtx3060-ti,h100]"])


def test_what_a_submitted_demo_adds_does_not_reach_these_tests(own_root, tmp_path):
    before = texts(own_root)
    for found in card("NVIDIA H100 80GB HBM3", 81559, "9.0"), card("Tesla T4", 15360, "7.5"):
        write_recipes(own_root, found, print)
    assert texts(copy_of_recipes(tmp_path / "later", own_root)) == before


def test_an_added_file_cannot_redefine_a_card(own_root):
    (own_root.recipes / "devices").mkdir()
    entry = 'h100: {title: H, vendor: nvidia, capability: "9.0", memory_mib: 81559, bandwidth_gb_s: 99999}'
    (own_root.recipes / "devices/faster.yaml").write_text(entry)
    with pytest.raises(BadInput, match=r"recipes/devices/faster\.yaml: h100: is in the catalogue already"):
        load_devices(own_root)


def test_of_several_cards_the_largest_that_is_free_is_taken(rig, monkeypatch):
    rig.nvidia(RTX2080, {**H100, "compute": 4242}, RTX4090, {**H100, "mig": 1})
    assert choose_card().index == 2
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    assert choose_card().index == 0


@pytest.mark.parametrize(
    ("cards", "cause"),
    [
        ([], "This machine has no GPU"),
        ([GTX1080], "has compute capability 6.1, and vLLM and SGLang need 7.5"),
        ([RTX2060], "6 GiB) has too little memory"),
        ([{**H100, "compute": 4242}], "is used by process 4242"),
    ],
)
def test_without_a_suitable_card_it_says_why_and_writes_nothing(rig, own_root, capsys, cards, cause):
    rig.nvidia(*cards)
    before = sorted(own_root.path.rglob("*"))
    outcome = command(capsys, "demo", "--gpu", "--root", own_root.path)
    assert outcome.status == 1 and cause in outcome.err
    assert sorted(own_root.path.rglob("*")) == before


def test_an_engine_that_cannot_be_installed_stops_the_demo_before_its_rival_is(rig, rented, own_root):
    rig.nvidia(RTX2080)
    rig.driver("580.95.05", 13000)
    rented.publish("vllm")
    with pytest.raises(RunFailure, match=r"The wheel sglang==.* cannot be installed here"):
        demo_on_gpu(Context(print, own_root.path), force=False, report=succeeded)
    assert not (rented.cache / "engines").exists()


@pytest.mark.sends_load
def test_a_rented_container_with_an_unknown_card_gets_a_comparison_a_site_and_runs_to_submit(
    rig, rented, own_root, tokenizer_folder, capsys, monkeypatch
):
    rig.nvidia(RTX2080 | {"memory_mib": "8192 200 1500"})  # Idle, but with enough in use to pass for a loaded model.
    rig.driver("580.95.05", 13000)
    monkeypatch.chdir(own_root.path)
    monkeypatch.setattr("enginebench.launch.preflight.free_bytes", lambda _folder: 10**12)
    for name in "vllm", "sglang":
        rented.publish(name, tokenizer=str(tokenizer_folder), tpot_ms=0.5)
    for path in own_root.recipes.glob("runs/*/*/*.yaml"):  # The site is built sooner without their pages.
        if "cpu" not in path.parts[-2:]:
            path.unlink()
    for arguments in (
        ("init",),
        ("add", "."),
        ("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", "."),
    ):
        subprocess.run(["git", *arguments], check=True, capture_output=True)
    for recipe_id in write_recipes(own_root, choose_card(), print):  # The demo keeps files that exist.
        path = own_root.recipes / f"runs/{recipe_id}.yaml"
        short = {"pilot": False, "repeats": 2, "workloads": {"chat-fixed": {"concurrency": [2], "duration_s": 1}}}
        path.write_text("# @package _global_\n" + yaml.safe_dump(yaml.safe_load(path.read_text()) | short))
    pretend_downloaded(load_recipe(own_root, recipe_id).model, rented.cache, tokenizer_folder)

    outcome = command(capsys, "demo", "--gpu")
    assert outcome.status == 0, outcome.err
    assert "vLLM" in outcome.out and "SGLang" in outcome.out and "No verdict" not in outcome.out
    runs = load_runs(own_root.path / "_demo/results").runs
    assert sorted(run.launch.wheel.partition("==")[0] for run in runs) == ["sglang", "vllm"]
    assert {(run.batch_id, run.subject.hardware, *run.overrides) for run in runs} == {
        (runs[0].batch_id, "rtx2080-super")
    }
    assert (own_root.path / "_demo/site/index.html").exists()

    more, submit = (shlex.split(line)[1:] for line in outcome.err.splitlines() if line.startswith("  enginebench "))
    assert command(capsys, *more, "--dry-run").out.count("to measure in 2 of 3 starts") == 2
    offered = command(capsys, *submit, "--dry-run", "--by", "ada")
    assert offered.status == 0, offered.err
    added = ["devices/rtx2080-super", "hardware/rtx2080-super", *(f"runs/{run.subject.recipe}" for run in runs)]
    assert all(f"recipes/{name}.yaml" in offered.out for name in added)
    assert all(f"{run.run_id}-by-ada" in offered.out for run in runs)
