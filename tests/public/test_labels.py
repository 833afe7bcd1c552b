import pytest
from hypothesis import given
from hypothesis import strategies as st

from enginebench.importers.public.commands import gpus_used
from enginebench.importers.public.labels import LabelRule, ResultLabels, base_model, completed
from enginebench.recipe.yaml_file import read_yaml
from tests.support.processes import REPOSITORY


@pytest.mark.parametrize("name", ["gpt-oss-20b", "llama-3.1-8b", "qwen3-14b-nvfp4", "qwen3.6-35b-nvfp4"])
def test_a_base_model_has_the_name_that_our_recipes_give_it(name):
    model = read_yaml(REPOSITORY / f"recipes/model/{name}.yaml")
    assert base_model(model["repo"]) == model["base"]


@given(*[st.integers(1, 8)] * 3, st.sampled_from([" ", "="]), st.booleans())
def test_the_gpus_of_a_command_are_the_product_of_its_parallel_sizes(tensor, pipeline, data, mark, shared):
    command = f"serve m -dcp 8 --ep-size 8 --tp-size{mark}{tensor} \\\n-pp{mark}{pipeline} --dp{mark}{data}"
    if shared:
        assert gpus_used(f"{command} --enable-dp-attention") == tensor * pipeline
    else:
        assert gpus_used(command) == tensor * pipeline * data


def test_a_rule_fills_only_what_the_file_and_earlier_rules_leave_open():
    rules = [
        LabelRule(files="other/*", card="a100", caveats=["Not this."]),
        LabelRule(files="runs/*", engine="sglang", card="h100", precision="bf16", caveats=["Second."]),
        LabelRule(card="b200", version="1.0", caveats=["Third."]),
    ]
    found = completed(ResultLabels(engine="vllm", weights="acme/Otter-FP8", caveats=["First."]), "runs/a/b.json", rules)
    assert (found.engine, found.card, found.version, found.precision) == ("vllm", "h100", "1.0", "fp8")
    assert found.caveats == ["First.", "Second.", "Third."]


def test_a_rule_that_names_the_weights_corrects_the_files_precision():
    rules = [LabelRule(of_weights="acme/Otter", precision="fp8")]
    stated = [ResultLabels(weights=weights, precision="bf16") for weights in ("acme/Otter", "acme/Walrus")]
    assert [completed(labels, "a.json", rules).precision for labels in stated] == ["fp8", "bf16"]
