"""Running the analysis commands, and a small repository with every kind of result for the site's tests."""

import shutil
import sys
from dataclasses import replace
from unittest import mock

import pytest

from enginebench.checks.loading import load_recipe
from enginebench.cli import main
from enginebench.compare.public.headlines import HEADLINES_FOLDER
from enginebench.importers.public.source import SOURCES_FOLDER
from enginebench.recipe.root import PACKAGED, Root
from enginebench.results.histogram import Summary
from enginebench.results.schema import (
    EffectiveSettings,
    Failure,
    Fp4Path,
    Launch,
    Pilot,
    Repeat,
    Source,
    Stated,
    Submission,
    Timeline,
)
from tests.support.public_comparisons import CREDIT, comparison, head_to_head, load, publish, result
from tests.support.scored import scoring, three_widths, with_score
from tests.support.synthetic import curve, fleet, point, repeat, run, save, starts

HOSTILE = '<img src=x onerror=alert(1)></script> {{ 7*7 }} {% raw %} | *a* `b` [c](d.md) {: #e } "f" \\ &amp;'
RECIPES = ("llama-3.1-8b/h100/vllm", "llama-3.1-8b/h100/sglang", "qwen3.6-35b/5090-pro6000/vllm")


def invoke(capsys, *arguments):
    """The exit status, stdout and stderr of `enginebench ARGUMENTS`."""
    with mock.patch.object(sys, "argv", ["enginebench", *map(str, arguments)]), pytest.raises(SystemExit) as stopped:
        main()
    return stopped.value.code, *capsys.readouterr()


def small_root(folder):
    shutil.copytree(PACKAGED / "recipes", folder / "recipes", ignore=shutil.ignore_patterns("runs"))
    for name in RECIPES:
        (copy := folder / f"recipes/runs/{name}.yaml").parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(PACKAGED / f"recipes/runs/{name}.yaml", copy)
    (folder / HEADLINES_FOLDER).mkdir(parents=True)  # Both are empty, in place of the packaged ones.
    (folder / SOURCES_FOLDER).mkdir()
    return Root.find(folder)


def hostile_runs():
    labels = dict.fromkeys(("recipe", "model", "base_model", "hardware", "lane", "weight_format"), HOSTILE)
    labels |= {"recipe": None, "gpus": [HOSTILE]}
    fp4 = [Fp4Path(device=HOSTILE, expected="native", observed="emulated", evidence=HOSTILE)]
    launch = Launch(launcher=HOSTILE, command=[HOSTILE], env={"A": HOSTILE}, build_features=[HOSTILE], fp4=fp4)
    more = {"subject": labels, "launch": launch, "overrides": [HOSTILE], "points": [{"workload": HOSTILE}]}
    yield from with_score(starts(HOSTILE, [900, 1000], version=HOSTILE, **more), scoring(90, 100, HOSTILE))
    yield from with_score(starts("vllm", [500, 510], **more), scoring(9, 100, HOSTILE), reference=HOSTILE)
    failure = Failure(kind="crash", cause=HOSTILE, log_tail=["```", "\n\n# " + HOSTILE, "\x1b[31m\x00"])
    named = labels | {"recipe": "odd/Name with spaces & <b>"}
    yield from starts("tgi", [400, 410], version="1", subject=named, points=[{"workload": HOSTILE}])
    yield run("tgi", [point([], workload=HOSTILE, failure=failure)], version="2", subject=named, failure=failure)


def runs_with_effective_settings():
    """Three rivals with one recipe. vLLM lowers its batch limit, and TGI's pilot stops the workload."""
    alike = {"subject": {"base_model": "hybrid"}, "recipe": {"settings": {"batch_size": 256}}}
    for engine, speed, kv_type, batch_size in ("vllm", 900, "fp8", 48), ("sglang", 500, "bf16", 256):
        launch = Launch(launcher="native", effective=EffectiveSettings(kv_type=kv_type, batch_size=batch_size))
        yield from starts(engine, [speed, speed + 10], launch=launch, **alike)
    yield run("tgi", [point([], pilot=Pilot(flags=["wrong_output_length", HOSTILE], cause=HOSTILE))], **alike)


def open_loop_points():
    """With time lines. At the higher rate, the engine's queue was read in all steps but one."""
    for rate, queue in (2.0, None), (4.0, "0 - 7"):
        line = Timeline(step_s=10, windows_s=[(5, 25)], in_flight="3 8 8", output_tok_s="400 1000 990", queue=queue)
        yield point([repeat()], None, "open", rate=rate, timeline=line)


def varied_runs():
    yield from fleet(7, 3, starts_each=2)
    llama = {"base_model": "llama-3.1-8b"}
    yield from curve("vllm", {32: (10, 300), 64: (11, 900)}, subject=llama, version="0.9")
    yield from curve("sglang", {32: (30, 300), 64: (31, 900)}, subject=llama, version="0.8")
    yield from curve("sglang", {32: (20, 300), 64: (21, 900)}, subject=llama, version="0.9")
    yield from curve("llamacpp", {1: (1, 900)}, subject=llama)
    yield run("tgi", [point([], 32, failure=Failure(kind="unsupported", cause="no kernel for sm_90"))], subject=llama)
    yield run("trtllm", [point([repeat(9000, requests_failed=50)], 32)], subject=llama)
    yield run("vllm", list(open_loop_points()), subject=llama, method_version=2)
    for engine, speeds in (("llamacpp", [30, 31, 32]), ("ollama", [10, 11, 12])):
        yield from starts(engine, speeds, subject={"base_model": "tiny", "hardware": "cpu", "gpus": []})
    nameless = dict.fromkeys(("recipe", "lane", "engine_version", "model", "base_model", "weight_format", "hardware"))
    nameless |= {"gpus": None}
    yield run(None, [point([repeat()])], subject=nameless, launch=Launch(launcher="endpoint"))
    stated = Repeat(stated=Stated(output_tok_s=777), ttft_ms=Summary(mean=90, percentiles={"50": 80, "99": 200}))
    source = Source(tool="another-tool", sha256="0" * 64)
    imported = run(None, [point([stated], None, "other")], subject=nameless, origin="imported", source=source)
    yield imported.model_copy(update={"host": None, "launch": None})
    yield run("vllm", [], subject={"recipe": "gone/h100/vllm"}, failure=Failure(kind="disk", cause="full"))
    submitted = {"subject": {"base_model": "shared"}, "submission": Submission(by="Ada"), "batch": "batch-by-ada"}
    yield from starts("vllm", [700, 710], **submitted) + starts("sglang", [500, 510], **submitted)
    yield from three_widths("widths")
    yield from hostile_runs()
    yield from runs_with_effective_settings()


def varied_public():
    """With our recipes, without them, without the model and the hardware, and without the card."""
    precisions = result("vllm", 90, "nvfp4"), result("vllm", 100, "fp8"), result("vllm", 30)
    newcomer = {"precision": "fp8", "weights": "lab/Newcomer-FP8"}
    return [
        head_to_head("llama-3.1-8b", "h100", {8: {"vllm": 400, "sglang": 500}, 128: {"vllm": 3000, "sglang": 2000}}),
        head_to_head("gpt-oss-20b", "a100", {1000: {"vllm": 1020, "trtllm": 1000}}, precision="mxfp4"),
        head_to_head("newcomer", "8xh200", {1000: {"vllm": 500, "sglang": 900}}, **newcomer),
        comparison("qwen3-14b", "gh200", load(1, *precisions), varies="precision", caveats=("It ran on Marlin.",)),
    ]


def hostile_public():
    texts = dict.fromkeys(("version", "command", "weights"), HOSTILE)
    loads = [
        load(users, result(HOSTILE, 9, HOSTILE, url=CREDIT.url, **texts), result("vllm", 5, **texts))
        for users in (1, 2)
    ]
    return comparison(HOSTILE, HOSTILE, *loads, id="hostile", workload=HOSTILE, caveats=(HOSTILE,))


def varied_root(folder):
    root = small_root(folder)
    for article in (PACKAGED / "analysis/published").glob("*.yaml"):
        shutil.copy(article, root.path / "analysis/published")
    old = [replace(varied_public()[1], id=f"old-{n}", workload=f"old-{n}", date=None) for n in range(6)]
    publish(root, [*varied_public(), *old, hostile_public()])
    save(root.results, varied_runs())
    image = load_recipe(root, RECIPES[1]).engine.image
    (root.recipes / "unavailable.yaml").write_text(f'images: {{"{image}": "2026-03-01"}}')
    (root.results / "broken").mkdir()
    (root.results / "broken/run.json").write_text('{"format_version": 1, "run_')
    return root
