import socket
from collections import defaultdict
from itertools import product

import pytest

from enginebench.checks.loading import load_draft
from enginebench.checks.recipe import check_recipe
from enginebench.compare.analysis import load_analysis
from enginebench.engines import get_engine
from enginebench.recipe.ids import find_recipes
from enginebench.recipe.schema import WEIGHT_BITS
from enginebench.recipe.yaml_file import read_model
from enginebench.report.claims.articles import Article
from enginebench.results.identity import traffic
from tests.support.catalogue import ROOT, command, load

LLAMACPP_MOST_SLOTS = 256  # LLAMA_MAX_SEQ in its src/llama-cparams.h.


@pytest.fixture(scope="module")
def recipes():
    return [load(recipe_id) for recipe_id in ROOT.recipe_ids()]


def slots(recipe):
    return get_engine(recipe.engine.name).count(recipe, "batch_size")


@pytest.fixture(scope="module")
def on_gpus(recipes):
    """The studies' GPU recipes that set their slots. One that is just as `new` wrote it is left out."""
    studies = load_analysis(ROOT).studies.values()
    studied = [recipe for recipe in recipes if any(study.includes(recipe.id) for study in studies)]
    return [recipe for recipe in studied if recipe.hardware.gpus and recipe.model.architecture and slots(recipe)]


def test_every_recipe_passes_check_without_the_network(capsys, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("check opened a connection"))
    outcome = command(capsys, "check", "--json", "--root", ROOT.path)
    assert [report for report in outcome.json if not report["ok"]] == []
    assert (outcome.status, len(outcome.json)) == (0, len(ROOT.recipe_ids()))


def test_the_usual_recipe_has_twenty_lines_or_fewer():
    lengths = [len(path.read_text().splitlines()) for path in (ROOT.recipes / "runs").rglob("*.yaml")]
    assert sum(lines <= 20 for lines in lengths) >= 0.9 * len(lengths)


def test_an_id_names_its_model_hardware_and_engine(recipes):
    for recipe in recipes:
        assert recipe.id.startswith(f"{recipe.model.base}/{recipe.hardware.name}/{recipe.engine.name}")


def test_rivals_get_the_same_traffic_under_one_workload_name(recipes):
    shapes = defaultdict(set)
    for recipe in recipes:
        for name, workload in recipe.workloads.items():
            shapes[recipe.model.base, recipe.hardware.name, recipe.lane, name].add(traffic(name, workload))
    assert [rivals for rivals, distinct in shapes.items() if len(distinct) > 1] == []


def test_the_mixed_cluster_recipes_say_that_they_are_reconstructions(recipes):
    mixed = [recipe for recipe in recipes if "mixed-cluster post" in (recipe.hardware.description or "")]
    prompts = {
        (recipe.model.base, len(recipe.hardware.gpus), recipe.workloads["prefill"].input_tokens) for recipe in mixed
    }
    assert prompts == {
        ("qwen3.6-35b", 2, 184_000),
        ("minimax-m2.7", 6, 82_000),
        ("qwen3.5-122b", 4, 75_000),
        ("qwen3.5-397b", 7, 75_000),
    }
    assert all(recipe.lane == "reproduction" and "reconstruction" in recipe.description for recipe in mixed)


def test_no_recipe_expects_a_failure_that_check_does_not_foresee(recipes):
    for recipe in (recipe for recipe in recipes if recipe.expect_failure):
        assert any("expects this failure" in problem.message for problem in check_recipe(ROOT, recipe)), recipe.id


def test_a_recipe_needs_no_more_than_its_parts():
    text = """# @package _global_
defaults:
  - /model: gpt-oss-20b
  - /hardware: rtx4090
  - /engine: vllm
  - /workloads: [chat, agent]
  - _self_
engine:
  args:
    max-num-seqs: 64
"""
    assert {problem.severity for problem in check_recipe(ROOT, load_draft(ROOT, "mine", text))} <= {"note"}


def test_a_length_is_exact_wherever_it_can_be(recipes):
    for recipe in recipes:
        can = get_engine(recipe.engine.name).exact_length and recipe.model.ignore_eos
        for workload in recipe.workloads.values():
            assert (workload.length == "exact") == (can and workload.json_schema is None), recipe.id


def test_rivals_with_one_chunk_size_leave_nothing_to_cut_it_and_have_caches_of_one_width(recipes):
    chunked = [recipe for recipe in recipes if "prefill" in recipe.workloads]
    assert {recipe.settings.chunked_prefill_tokens for recipe in chunked} == {4096}
    assert {(r.settings.prefix_caching, WEIGHT_BITS[r.settings.kv_type]) for r in chunked} == {(False, 8)}


def test_check_notes_that_vllm_cuts_a_hybrid_models_chunks_when_it_caches():
    def noted(recipe_id, *overrides):
        return any("state blocks" in found.message for found in check_recipe(ROOT, load(recipe_id, *overrides)))

    assert noted("qwen3.6-35b/5090-pro6000/vllm", "settings.prefix_caching=null")
    assert not noted("qwen3.6-35b/5090-pro6000/vllm")
    assert not noted("minimax-m2.7/6xmixed/vllm", "settings.prefix_caching=null")


def rivals(recipes):
    """The recipes that meet at one level of one workload, with the number of users there."""
    groups = defaultdict(list)
    for recipe in recipes:
        for name, workload in recipe.workloads.items():
            groups[recipe.model.base, recipe.hardware.name, name, max(workload.concurrency or [0])].append(recipe)
    return [(users, group) for (*_, users), group in groups.items()]


def test_rivals_get_equal_slots_where_they_fit(on_gpus):
    # A tuned variant may gain by another number, so of that lane only each engine's plain id is held to this.
    held = [recipe for recipe in on_gpus if recipe.lane != "tuned" or recipe.id.endswith(f"/{recipe.engine.name}")]
    for users, group in rivals(held):
        if users == 1:
            continue
        most = max(map(slots, group))
        assert most >= users, group[0].id
        for recipe in (recipe for recipe in group if slots(recipe) < most):
            assert recipe.engine.name == "llamacpp", recipe.id
            if slots(recipe) < LLAMACPP_MOST_SLOTS:
                # A third more, or the rivals' number if that is less, must be a tight fit or none.
                more = load(recipe.id, f"settings.batch_size={min(slots(recipe) * 4 // 3, most)}")
                assert any(problem.key == "hardware" for problem in check_recipe(ROOT, more)), recipe.id


def test_chat_is_measured_from_one_user_and_the_large_cards_are_loaded(on_gpus):
    chats = [recipe for recipe in on_gpus if "chat" in recipe.workloads]
    assert [recipe.id for recipe in chats if 1 not in recipe.workloads["chat"].concurrency] == []
    on_large_cards = [recipe for recipe in chats if recipe.hardware.name in ("b200", "mi300x")]
    assert min(max(recipe.workloads["chat"].concurrency) for recipe in on_large_cards) >= 512


def test_experts_and_speculation_get_real_text(on_gpus):
    sensitive = [recipe for recipe in on_gpus if recipe.model.architecture.experts or recipe.settings.speculative]
    assert {bool(recipe.settings.speculative) for recipe in sensitive} == {True, False}
    assert {workload.text for recipe in sensitive for workload in recipe.workloads.values()} == {"wikipedia"}


def test_real_text_follows_the_model_into_other_recipes_and_workloads():
    assert load("llama-3.1-8b/h100/vllm", "model=gpt-oss-20b", "workloads=[1k1k]").workloads["1k1k"].text == "wikipedia"
    assert load("gpt-oss-20b/h100/vllm", "model=llama-3.1-8b").workloads["chat"].text is None
    assert load("gpt-oss-20b/h100/vllm", "text=null").workloads["chat"].text is None


def test_fp4_has_scored_twins_in_every_generation_that_differ_only_in_their_weights(on_gpus):
    fp4 = load_analysis(ROOT).studies["fp4"]
    study = [recipe for recipe in on_gpus if fp4.includes(recipe.id)]
    assert [recipe.id for recipe in study if not recipe.quality and not recipe.id.endswith("-chat")] == []
    twins = defaultdict(list)
    for recipe in study:
        twins[recipe.model.base, recipe.hardware.name, recipe.engine.name].append(recipe)
    complete = set()
    for group in twins.values():
        formats = {recipe.model.weight_format for recipe in group}
        if len(formats) > 1:
            assert len({recipe.model_dump_json(exclude={"id", "model"}) for recipe in group}) == 1, group[0].id
        if formats == {"nvfp4", "fp8", "bf16"}:
            complete.add((group[0].hardware.cards[0].capability, group[0].engine.name))
    assert complete >= set(product(("8.9", "9.0", "10.0"), ("vllm", "sglang")))


def test_studies_use_long_prompts_conversations_and_an_open_loop_search(on_gpus):
    assert {"8k1k", "multi-turn"} <= {name for recipe in on_gpus for name in recipe.workloads}
    assert any(workload.search and workload.rate for recipe in on_gpus for workload in recipe.workloads.values())


def test_one_study_comes_first_and_the_mixed_cluster_last():
    ranked = sorted((study.priority, name) for name, study in load_analysis(ROOT).studies.items())
    assert ranked[0][1] == "mixed-gpus"
    assert ranked[0][0] < ranked[1][0]
    assert ranked[-1][0] > ranked[-2][0]


def test_every_gpu_study_sets_vllm_against_sglang(on_gpus):
    for name, study in load_analysis(ROOT).studies.items():
        engines = {recipe.engine.name for recipe in on_gpus if study.includes(recipe.id)}
        assert name == "cpu" or engines >= {"vllm", "sglang"}, name


@pytest.mark.parametrize("engine", ["vllm", "sglang"])
def test_the_routing_study_has_more_prefixes_than_one_cache_holds_and_fewer_than_all_do(engine):
    routed, in_turn = (load(f"qwen3-8b/4xh100/{engine}-{variant}") for variant in ("routed", "round-robin"))
    assert (routed.deployment.router.policy, in_turn.deployment.router.policy) == ("cache_aware", "round_robin")
    agent = routed.workloads["agent"]
    assert agent == in_turn.workloads["agent"]
    prefixes_bytes = agent.prefixes * agent.prefix_tokens * 36 * 2 * 8 * 128 * 2  # Layers, K and V, heads, size, BF16.
    cache_bytes = 0.8 * routed.hardware.cards[0].memory_bytes - routed.model.weights_bytes
    assert 2 * cache_bytes < prefixes_bytes < 4 * cache_bytes


def test_the_claims_about_mixed_gpus_are_tested_by_their_reconstructions_alone():
    article = read_model(ROOT.path / "analysis/published/3-mixed-gpus.yaml", Article)
    patterns = [pattern for experiment in article.experiments for pattern in experiment.recipes]
    study = load_analysis(ROOT).studies["mixed-gpus"]
    assert set(find_recipes(ROOT, patterns)) == set(filter(study.includes, ROOT.recipe_ids()))
