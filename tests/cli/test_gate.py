"""`compare --fail-if-slower`, labels, and the starts that would settle a verdict."""

import json
import re

import numpy as np
import pytest
from scipy import stats

from enginebench.checks.loading import load_recipe
from enginebench.compare.gate import Gate
from enginebench.compare.settling import SideSamples, fewest_samples
from enginebench.compare.statistics import Estimate, speed_ratio
from enginebench.results.identity import setup_identity
from enginebench.results.schema import Launch
from tests.support import synthetic
from tests.support.engine_recipes import ROOT
from tests.support.pages import invoke

STEADY, NOISY = np.array([995, 1000, 1005]), np.array([960, 1000, 1040])


def build(label, speeds, engine="vllm", program=None, **more):
    """The finished starts of one's own build."""
    launch = Launch(launcher="native", local_parts=["engine"], hashes={"engine": program or label})
    keys = {"recipe": {"label": label}, "overrides": [f"label={label}"], "finished_at": synthetic.EPOCH, "batch": label}
    return synthetic.starts(engine, speeds, **keys | {"launch": launch} | more)


def endpoint(label, speeds, **more):
    repeats = [synthetic.repeat(speed) for speed in speeds]
    keys = {"recipe": {"label": label}, "subject": {"recipe": None}, "batch": label, "finished_at": synthetic.EPOCH}
    return [synthetic.run(None, [synthetic.point(repeats)], version=None, **keys | more)]


@pytest.fixture
def gate(tmp_path, capsys):
    """The exit status, and the output as one line."""

    def run(*runs, options=("--fail-if-slower", 5), sides=("pr", "main")):
        synthetic.save(tmp_path, [run for part in runs for run in part])
        status, out, errors = invoke(capsys, "compare", *sides, "--results", tmp_path, *options)
        return status, out if "--json" in options else " ".join((out + errors).split())

    return run


@pytest.mark.parametrize(
    ("speeds", "status", "words"),
    [
        (STEADY * 0.8, 1, "is +25.0% (95% interval +23.6% to +26.4%)"),
        (STEADY * 0.97, 0, "The gate passes: A is at most 5% slower"),
        (STEADY * 2, 0, "The gate passes: A is at most 5% slower"),
        (STEADY * 0.948, 0, "passes, but 1 of 1 points is too close to call"),
    ],
)
def test_only_a_slow_down_that_is_shown_fails(gate, speeds, status, words):
    found, text = gate(build("main", STEADY), build("pr", speeds))
    assert found == status and words in text


def test_the_gate_is_welchs_one_sided_test():
    random = np.random.default_rng(1)
    outcomes = set()
    for _ in range(200):
        first, second = random.lognormal(random.uniform(-0.2, 0.1), 0.02, 3), random.lognormal(0, 0.03, 4)
        ratio = speed_ratio(*(Estimate.of(stats.gmean(side), list(side)) for side in (first, second)))
        p = stats.ttest_ind(np.log(first * 1.05), np.log(second), equal_var=False, alternative="less").pvalue
        outcomes.add(expected := "fail" if p < 0.025 else "pass" if p > 0.975 else "too close to call")
        assert Gate(5).outcome(ratio) == expected
    assert len(outcomes) == 3


def test_a_longer_latency_is_slower(gate):
    def timed(label, ms):
        points = [[synthetic.point([synthetic.repeat(ttft_ms=ms + step)] * 3)] for step in (0, 1, 2)]
        return [synthetic.run("vllm", own, recipe={"label": label}, batch=label) for own in points]

    options = ("--fail-if-slower", 5, "--metric", "ttft_p50_ms", "--json")
    status, out = gate(timed("main", 100), timed("pr", 150), options=options)
    assert (status, [found["gate"] for found in json.loads(out)]) == (1, ["fail"])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"points": [{"workload": "other"}]}, "no point could be compared"),
        ({"subject": {"hardware": "a100"}}, "different hardware"),
        ({"points": [{}, {"concurrency": 16, "traffic": "other"}]}, "1 of 2 points could not be compared"),
        ({"stopped_by": "time_cap"}, "cut short"),
        ({"finished_at": None}, "cut short"),
    ],
)
def test_what_cannot_be_compared_fails(gate, changes, words):
    status, text = gate(build("main", STEADY, points=[{}, {"concurrency": 16}]), build("pr", STEADY, **changes))
    assert status == 1 and words in text


def test_a_point_that_was_not_asked_for_is_named_and_passes(gate):
    status, text = gate(build("main", STEADY, points=[{}, {"concurrency": 16}]), build("pr", STEADY))
    assert status == 0 and "only B has chat at 16 users" in text and "did not take turns" in text


def test_one_repeat_cannot_pass(gate):
    status, text = gate(endpoint("main", [1000]), endpoint("pr", [10]))
    assert status == 1 and "repeats=3" in text


@pytest.mark.parametrize("percent", ["-1", "nan", "inf"])
def test_a_limit_must_be_a_percentage(gate, percent):
    status, text = gate(options=("--fail-if-slower", percent))
    assert status == 2 and "must be a percentage" in text


def test_a_label_means_its_newest_build_and_each_recipe_meets_itself(gate):
    main = build("main", STEADY) + build("main", STEADY * 3, "sglang")
    old = build("pr", STEADY / 2, program="old", batch="old")
    new = build("pr", STEADY, day=1) + build("pr", STEADY * 3, "sglang", day=1)
    status, out = gate(main, old, new, options=("--fail-if-slower", 5, "--json"))
    pairs = {(found["a"], found["b"], found["gate"]) for found in json.loads(out)}
    assert status == 0
    assert pairs == {(f"{name} 1.0 · pr", f"{name} 1.0 · main", "pass") for name in ("vLLM", "SGLang")}
    assert "pr also labels earlier builds" in gate()[1]
    assert "Did you mean main?" in gate(sides=("pr", "mian"))[1]


def test_labelled_images_are_paired_by_recipe_and_one_without_a_partner_is_named(gate):
    def image(label, tag, speeds, engine="vllm", **more):
        recipe = {"label": label, "engine": {"image": f"me/fork:{tag}"}}
        keys = {"recipe": recipe, "overrides": [f"label={label}", f"engine.image=me/fork:{tag}"], "launch": None}
        return build(label, speeds, engine, **keys, batch=tag, **more)

    newer = image("pr", "c", STEADY, day=1) + image("pr", "c", STEADY / 2, "sglang", day=1)
    status, text = gate(image("main", "a", STEADY), image("pr", "b", STEADY / 2), newer)
    assert status == 0 and "me/fork:c" in text and "me/fork:b" not in text and "only A has chat" in text


def test_a_labelled_run_never_stands_for_its_recipe(gate):
    own = synthetic.starts("vllm", STEADY)
    status, text = gate(own, build("pr", STEADY / 2, day=1), sides=("llama/h100/vllm@pr", "llama/h100/vllm"))
    assert status == 1 and "vLLM 1.0 · pr is slower than vLLM 1.0 in" in text


def test_a_label_is_text_and_makes_another_set_up():
    plain, labelled = (load_recipe(ROOT, "smollm2-135m/cpu/llamacpp", more) for more in ([], ["label=12e4567"]))
    assert setup_identity(labelled) == setup_identity(plain) | {"label": "12e4567"}


def test_an_endpoints_label_means_its_last_run_and_is_never_told_to_restart(gate):
    status, text = gate(endpoint("main", NOISY), endpoint("pr", NOISY / 2, batch="old"), endpoint("pr", NOISY, day=1))
    assert status == 0 and re.search(r"run both again with repeats=\d+", text) and "starts=" not in text
    assert "starts=" not in gate(options=())[1]


def test_a_verdict_that_is_too_close_names_the_starts_in_all_and_how_many_more(gate):
    _, text = gate(build("main", NOISY), build("pr", NOISY), options=())
    more, in_all = map(int, re.search(r"About (\d+) more starts .* starts=(\d+)", text).groups())
    assert in_all == 3 + more == json.loads(gate(options=("--json",))[1])[0]["samples_to_settle"]


def test_two_batches_of_one_recipe_are_told_to_start_afresh(gate):
    batches = synthetic.starts("vllm", NOISY), synthetic.starts("vllm", NOISY, batch="later", day=1)
    assert re.search(r"twice with starts=\d+ --force", gate(*batches, sides=["llama/h100/vllm"] * 2)[1])


def test_a_single_start_is_told_the_least_that_it_needs(gate):
    recipe = {"subject": {"recipe": "llama/h100/vllm"}}
    _, text = gate(endpoint("main", NOISY, **recipe), endpoint("pr", NOISY, **recipe), options=())
    assert re.search(r"At least \d+ more starts .*: run both with starts=", text)


def test_the_starts_asked_for_settle_about_three_verdicts_in_four():
    random, settled, limit = np.random.default_rng(0), [], Gate(5)

    def estimate(speeds):
        return Estimate.of(float(speeds.mean()), list(speeds))

    while len(settled) < 150:
        sides = random.lognormal(random.uniform(-0.15, 0.05), 0.02, 100), random.lognormal(0, 0.02, 100)
        first, second = (estimate(side[:3]) for side in sides)
        ratio = speed_ratio(first, second)
        if not limit.settles(ratio) and (
            n := fewest_samples(ratio, SideSamples(first), SideSamples(second), limit.settles)
        ):
            settled.append(limit.settles(speed_ratio(*(estimate(side[:n]) for side in sides))))
    assert 0.65 < np.mean(settled) < 0.85


def test_a_price_for_an_unknown_device_is_refused_unless_a_result_has_it(tmp_path, capsys):
    synthetic.save(tmp_path, synthetic.starts("vllm", STEADY, subject={"gpus": ["prototype"]}))
    question = ["choose", "--model", "llama", "--workload", "chat", "--rate", 1]
    for command in (["table"], question):
        status, _, errors = invoke(capsys, *command, "--results", tmp_path, "--price", "h100sxm=9")
        assert status == 2 and "there is no device h100sxm. Did you mean h100" in errors
    _, out, _ = invoke(capsys, "table", "--format", "json", "--results", tmp_path, "--price", "prototype=3.6")
    assert json.loads(out)[0]["usd_per_mtok_out"] == pytest.approx(1, rel=0.001)
