import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from enginebench.compare.choose.decision import Question, choose, open_loop_run, settling_runs
from enginebench.compare.choose.gaps import unusable_points
from enginebench.compare.choose.offers import Runnable, offers
from enginebench.compare.choose.sizing import outcome
from enginebench.compare.choose.text import advice as advice_text
from enginebench.compare.choose.text import basis, provisional_note
from enginebench.compare.dataset import digest_runs
from enginebench.recipe.workload import Target
from enginebench.results.retractions import Retraction, Retractions
from enginebench.results.schema import ClientLoad, Failure, LatencyTarget, Submission
from enginebench.results.targets import check_target
from tests.support.queues import offers_of, open_curve
from tests.support.synthetic import curve, point, repeat, rows_of, run

CHAT = Target(percentile=99, ttft_ms=500, tpot_ms=60)
CRASH = Failure(kind="memory", cause="no room")


def ask(runs, request_s=100, current=None, prices=None):
    question = Question("llama", "chat", CHAT, request_s, {"h100": 2.0} if prices is None else prices, current)
    return choose(offers_of(runs, [99]), question)


def closed_curve(engine, levels, **more):
    return curve(engine, levels, **{"method_version": 2} | more)


def capacity_of(runs):
    (option,) = ask(runs).options
    return option.capacity


VLLM = open_curve("vllm", {10: 300, 11: 900})
CLOSED = {32: (10, 20), 64: (11, 900)}  # Erlang's C formula leaves 59% of the 10 requests a second.


def test_the_cheapest_is_priced_at_its_busiest_point_within_the_target():
    answer = ask([*VLLM, *open_curve("sglang", {5: 100, 15: 400, 40: 900})])
    # 100 requests/s at 15 each need 7 replicas, at $2 for 730 hours.
    assert (answer.best.offer.engine, answer.best.replicas, answer.best.usd_per_month) == ("sglang", 7, 10_220)
    assert [option.replicas for option in answer.options] == [7, 10]


def test_a_billion_tokens_at_2000_a_second_cost_what_nodus_published():
    answer = ask(open_curve("vllm", {20: 100}), prices={"h100": 2.60})
    assert round(1000 * answer.best.usd_per_mtok_out, 2) == 361.11


def test_a_closed_loop_is_sized_and_priced_with_headroom_that_is_stated():
    best = ask(closed_curve("vllm", CLOSED), 10, prices={"h100": 3.6}).best
    assert (best.sizing.request_s, best.replicas) == (pytest.approx(5.9), 2)
    assert best.usd_per_mtok_out == pytest.approx(1000 / 590)
    assert "Sized with 41% headroom: a closed loop of 32 users kept the target at 10.0 requests/s" in basis(best)


@pytest.mark.parametrize(
    ("open_levels", "request_s", "most"),
    [
        ({9: 300, 10: 900}, 9, 10),
        ({5: 300, 6: 900}, 5, 6),  # Less than the headroom would allow, but measured.
        ({2: 300}, 5.9, 11),
        ({8: 900}, 5.9, 8),
        ({5: 900}, None, 5),  # The headroom is shown to be too small.
        ({12: 300}, 12, math.inf),  # More than the closed loop's bracket allows.
    ],
)
def test_an_open_loop_overrules_the_headroom(open_levels, request_s, most):
    found = capacity_of(closed_curve("vllm", CLOSED) + open_curve("vllm", open_levels))
    assert (found.sizing and found.sizing.request_s, found.most_request_s) == (pytest.approx(request_s), most)


@pytest.mark.parametrize(("served", "request_s"), [(9.7, 9.7), (10.3, 10)])
def test_an_open_loop_counts_the_lower_of_its_rates(served, request_s):
    runs = [run("vllm", [point([repeat(100 * served, requests=400)], None, rate=10)], method_version=2)]
    assert capacity_of(runs).sizing.request_s == request_s


def test_an_open_loop_of_method_1_shows_a_miss_but_no_capacity():
    found = capacity_of(open_curve("vllm", {10: 300, 20: 900}, method_version=1))
    assert (found.sizing, found.obstacle, found.most_request_s) == (None, "unsustained", 20)


@pytest.mark.parametrize(
    ("rival", "request_s", "advice"),
    [
        ({20: 300, 21: 900}, 1000, "switch"),
        ({12: 300, 13: 900}, 1000, "unproven"),  # 17% cheaper as measured, but 8% if vLLM reaches 11.
        ({10.5: 300, 10.6: 900}, 1000, "stay"),
        ({9: 300, 9.5: 900}, 1000, "already"),
        ({20: 300, 21: 900}, 5, "already"),  # One GPU either way.
    ],
)
def test_a_switch_needs_a_pessimistic_saving_of_over_ten_percent(rival, request_s, advice):
    assert ask([*VLLM, *open_curve("sglang", rival)], request_s, "vllm").advice == advice


def test_a_saving_of_exactly_ten_percent_is_not_enough():
    answer = ask([*open_curve("vllm", {8: 300, 9: 900}), *open_curve("sglang", {10: 300})], 90, "vllm")
    assert (answer.least_saving, answer.advice) == (pytest.approx(0.1), "unproven")


def test_no_saving_is_computed_between_two_methods():
    answer = ask(curve("vllm", CLOSED) + open_curve("sglang", {50: 300}), current="vllm")
    assert (answer.advice, answer.least_saving) == ("current_unknown", None)


def test_headroom_is_no_reason_to_switch():
    answer = ask(closed_curve("vllm", CLOSED) + open_curve("sglang", {10: 300, 11: 900}), current="vllm")
    assert (answer.best.offer.engine, answer.advice) == ("sglang", "unproven")


def test_an_engine_that_was_never_pushed_to_its_limit_is_not_left():
    assert ask([*curve("vllm", {8: (2, 100)}), *curve("sglang", {32: (50, 300)})], current="vllm").advice == "unproven"


def test_a_crash_under_load_closes_the_bracket():
    crashed = run("vllm", [point([], 40, role="search", failure=CRASH)], method_version=2)
    answer = ask([*closed_curve("vllm", {32: (10, 300)}), crashed, *open_curve("sglang", {25: 300})], current="vllm")
    # At best 12.5 requests/s at 40 users: 8 replicas against 4.
    assert (answer.advice, answer.least_saving) == ("switch", pytest.approx(0.5))
    assert not any(option.provisional for option in answer.options)


def noisy(engine, served):
    """One open loop of 20 requests a second, with a start for each rate served."""
    points = [point([repeat(100 * rate, requests=400)], None, rate=20) for rate in served]
    return [run(engine, [found], method_version=2) for found in points]


SGLANG = open_curve("sglang", {25: 300})  # 4 replicas.


@pytest.mark.parametrize(
    ("runs", "reason"),
    [
        (
            open_curve("vllm", {10: 300}) + SGLANG,
            "a switch saves 60%, but the limit of vLLM 1.0 BF16 on h100 has not been found",
        ),
        (
            open_curve("vllm", {10: 300, 50: 900}) + SGLANG,
            "saves 60%, but a replica of vLLM 1.0 BF16 on h100 may serve up to 50.0 requests/s, and then a switch may "
            "save nothing.",
        ),
        (VLLM + open_curve("sglang", {12: 300}), "as measured a switch saves 10%, but only closer measurements"),
        (open_curve("vllm", {50: 900}) + SGLANG, "vLLM is not shown to meet the target, but a replica of vLLM"),
        (VLLM + noisy("sglang", [19, 21]), "but at the low end of its interval the cheapest needs more replicas"),
    ],
)
def test_an_unproven_switch_states_the_measured_saving_and_the_doubt(runs, reason):
    text = advice_text(Question("llama", "chat", CHAT, 100, {}, "vllm"), ask(runs, current="vllm"))
    assert text.startswith("Do not switch yet: ")
    assert reason in text


def test_only_what_the_answer_rests_on_makes_it_provisional():
    def note(runs, current=None):
        return provisional_note(Question("llama", "chat", CHAT, 100, {}, current), ask(runs, current=current))

    def once(engine, levels):
        points = [point([repeat(100 * rate, ttft_ms=ms, requests=400)], None, rate=rate) for rate, ms in levels.items()]
        return [run(engine, points, method_version=2)]

    vllm_once = once("vllm", {10: 300, 11: 900})
    assert note(SGLANG + once("sglang", {40: 900}) + vllm_once) == ""
    assert note(SGLANG + VLLM + once("tgi", {5: 300}), "vllm") == ""
    assert "a single start of SGLang 1.0 BF16 on h100," in note(once("sglang", {25: 300}) + VLLM)
    assert "a single start of vLLM 1.0 BF16 on h100," in note(SGLANG + vllm_once, "vllm")
    one_miss = open_curve("vllm", {10: 300}) + once("vllm", {11: 900})
    assert "a single start of vLLM 1.0 BF16 on h100," in note(SGLANG + one_miss, "vllm")


BUSY_CLIENT = ClientLoad(workers=1, cpu_share=0.99, lag_mean_ms=50, lag_p99_ms=50)
CRASHED_ON_H200 = [run("vllm", [point([], failure=CRASH)], subject={"hardware": "h200"})]
ON_H100 = " It has usable results with the chat workload on h100."
NOT_SIZED = "llama was measured with the chat workload{}, but each point is {}, so none can size a deployment."


@pytest.mark.parametrize(
    ("runs", "workload", "hardware", "sentence"),
    [
        ([], "chat", None, "Nothing has been measured here for llama."),
        (VLLM, "chat", "h200", "llama has not been measured with the chat workload on h200." + ON_H100),
        (VLLM, "agent", None, "llama has not been measured with the agent workload." + ON_H100),
        (VLLM + CRASHED_ON_H200, "chat", "h200", NOT_SIZED.format(" on h200", "a failure") + ON_H100),
        ([run("vllm", [point([repeat(client=BUSY_CLIENT)])])], "chat", None, NOT_SIZED.format("", "invalid")),
        (curve("vllm", CLOSED, origin="imported"), "chat", None, NOT_SIZED.format("", "imported")),
        (curve("tgi", CLOSED, submission=Submission(by="A")), "chat", None, NOT_SIZED.format("", "from the community")),
        (
            CRASHED_ON_H200,
            "chat",
            "h100",
            "llama has not been measured with the chat workload on h100. "
            "It was measured with the chat workload on h200, but each point is a failure.",
        ),
    ],
)
def test_without_a_set_up_it_says_what_is_lacking_and_what_exists(runs, workload, hardware, sentence):
    dataset = digest_runs(runs, Retractions(), {})
    question = Question("llama", workload, CHAT, 1, {}, hardware=hardware)
    assert advice_text(question, choose(offers(dataset.curves, [99]), question, unusable_points(dataset))) == sentence


def test_a_miss_with_one_user_is_outvoted_by_three_levels_that_met():
    vllm = curve("vllm", {1: (1, 510), 8: (5, 100), 32: (15, 200), 128: (30, 300)})
    answer = ask(vllm + curve("sglang", {32: (10, 300)}), current="vllm")
    assert (answer.advice, answer.best.sizing.load.level) == ("already", 128)
    assert "It missed the target at 1 user" in basis(answer.best)


def test_one_level_that_met_above_a_miss_neither_sizes_nor_forces_a_switch():
    answer = ask(curve("vllm", {1: (1, 510), 8: (5, 100)}) + curve("sglang", {32: (10, 300)}), current="vllm")
    assert (answer.advice, answer.options[1].capacity.obstacle) == ("unproven", "mixed")
    found = capacity_of(open_curve("vllm", {5: 100, 10: 600, 11: 400, 12: 900}))
    assert (found.sizing.request_s, found.most_request_s) == (5, 12)


OLD = {8: (5, 100), 32: (20, 300), 64: (21, 900)}


def offered(runs):
    return {offer.label: [load.level for load in offer.loads] for offer in offers_of(runs, [99])}


@pytest.mark.parametrize("level", [{8: (5, 100)}, {64: (21, 900)}, {1: (1, 100)}])
def test_one_point_of_a_new_release_does_not_hide_the_old_curve(level):
    runs = curve("vllm", OLD) + curve("vllm", level, version="2.0", batch="b2") + curve("sglang", {32: (10, 300)})
    assert ask(runs).best.offer.label == "vLLM 1.0 BF16"


def test_a_release_is_replaced_once_its_valid_levels_were_measured_again_or_searched():
    new = {"version": "2.0", "batch": "b2"}
    slower = curve("vllm", {8: (4, 100), 32: (9, 900)}, **new)
    crashed, searched = (run("vllm", [point([], 64, role=role, failure=CRASH)], **new) for role in ("level", "search"))
    assert set(offered(curve("vllm", OLD) + slower)) == {"vLLM 1.0 BF16", "vLLM 2.0 BF16"}
    assert list(offered([*curve("vllm", OLD), *slower, crashed])) == ["vLLM 2.0 BF16"]
    assert list(offered([*curve("vllm", OLD), *curve("vllm", {4: (1, 90)}, **new), searched])) == ["vLLM 2.0 BF16"]
    assert len(offered(open_curve("vllm", {8: 100}) + curve("vllm", OLD, **new))) == 2


def test_a_release_that_fails_or_is_disputed_replaces_nothing():
    failed = run("vllm", [point([], users, failure=CRASH) for users in OLD], version="2.0", batch="b2")
    assert list(offered([*curve("vllm", OLD), failed])) == ["vLLM 1.0 BF16"]
    dispute = Retraction(run="b2", action="disputed", reason="A shared GPU.", date="2026-01-01")
    runs = curve("vllm", OLD) + curve("vllm", OLD, version="2.0", batch="b2")
    curves = digest_runs(runs, Retractions([dispute]), {}).curves
    assert [offer.label for offer in offers(curves, [99])] == ["vLLM 1.0 BF16"]


def by_method_2(levels):
    """As in a real run, the method is part of each point's fingerprint."""
    runs = closed_curve("vllm", levels, batch="b2")
    points = [found.model_copy(update={"fingerprint": f"2{found.fingerprint}"}) for found in runs[0].points]
    return [found.model_copy(update={"points": points}) for found in runs]


def test_a_curve_never_mixes_two_methods():
    assert offered(curve("vllm", OLD) + by_method_2({32: (22, 300)})) == {
        "vLLM 1.0 BF16 · method 1": [8, 32, 64],
        "vLLM 1.0 BF16": [32],
    }
    (offer,) = offers_of(curve("vllm", OLD) + by_method_2(OLD | {32: (22, 300)}), [99])
    assert [load.request_s for load in offer.loads] == [5, 22, 21]


@pytest.mark.parametrize(
    ("newer", "method"),
    [
        ({32: (18, 300)}, 2),  # It measured the same load again, and found less.
        ({8: (5, 100), 16: (9, 900)}, 2),  # It missed the target at a lighter load.
        ({128: (60, 300)}, 2),
        ({1: (1, 100)}, 1),  # It says nothing of 32 users.
    ],
)
def test_a_set_up_that_two_methods_measured_is_listed_once(newer, method):
    assert [option.offer.method for option in ask(curve("vllm", OLD) + by_method_2(newer)).options] == [method]


def test_the_open_loop_is_measured_on_the_same_server_and_only_where_it_is_lacking():
    question = Question("llama", "chat", CHAT, 100, {"h100": 2})
    possible = [Runnable("llama", "h100", "vllm", "llama/h100/vllm", ("chat",), {})]
    answer = ask(closed_curve("vllm", CLOSED, overrides=["settings.batch_size=32", "repeats=5"]))
    search = "'workloads=[chat]' workloads.chat.rate=5.9 workloads.chat.search=true"
    command = open_loop_run(possible, question, answer)
    assert command.startswith(f"enginebench run llama/h100/vllm settings.batch_size=32 {search}")
    assert open_loop_run([], question, answer).startswith(search)
    assert open_loop_run(possible, question, ask(VLLM)) is None


@pytest.mark.parametrize(
    ("measured", "recipes", "expected"),
    [
        (True, ("h100/vllm", "h200/vllm", "b200/vllm"), [["h100/sglang", "h100/vllm"], ["h200/vllm"]]),
        (False, ("h100/vllm", "h200/vllm"), [["h100/sglang", "h100/vllm"]]),
        (False, ("h200/vllm",), [["h100/sglang"], ["h200/vllm"]]),
    ],
)
def test_the_settling_runs_measure_the_current_engine_wherever_it_keeps_the_answer_open(measured, recipes, expected):
    elsewhere = closed_curve("vllm", {8: (2, 100)}, subject={"hardware": "h200", "gpus": ["h200"]})
    runs = open_curve("sglang", {25: 300}) + (VLLM + elsewhere) * measured
    question = Question("llama", "chat", CHAT, 100, {"h100": 2, "h200": 3}, "vllm")
    possible = [
        Runnable("llama", *name.split("/"), f"llama/{name}", ("chat",), {"chat": ()})
        for name in ("h100/sglang", *recipes)
    ]
    commands = settling_runs(possible, question, choose(offers_of(runs, [99]), question))
    assert [[w.removeprefix("llama/") for w in command.split() if "/" in w] for command in commands] == expected


def test_the_printed_runs_keep_the_version_and_overrides_of_the_compared_set_ups():
    runs = closed_curve("sglang", {32: (60, 100)}, version="0.5", overrides=["settings.kv_type=fp8"])
    runs += closed_curve("vllm", {8: (10, 100)}, version="0.9")
    question = Question("llama", "chat", CHAT, 100, {"h100": 2}, "vllm")
    answer = choose(offers_of(runs, [99]), question)
    possible = [
        Runnable("llama", "h100", engine, f"llama/h100/{engine}", ("chat",), {"chat": ()}, version="0.9")
        for engine in ("sglang", "vllm")
    ]
    winner = "enginebench run llama/h100/sglang settings.kv_type=fp8 engine.version=0.5"
    set_ups = [command.partition(" workloads.")[0] for command in settling_runs(possible, question, answer)]
    assert set_ups == [winner, "enginebench run llama/h100/vllm"]
    assert open_loop_run(possible, question, answer).startswith(f"{winner} 'workloads=[chat]'")


def test_the_other_answers():
    assert ask([]).advice == "unmeasured"
    assert ask(curve("vllm", {8: (5, 900)})).advice == "unmet"
    assert ask([run("vllm", [point([repeat(requests=299)])])]).advice == "unmet"
    assert ask(curve("vllm", {8: (5, 100)}, origin="imported")).advice == "unmeasured"
    assert ask(VLLM, prices={}).advice == "unpriced"
    assert ask(VLLM, current="tgi").advice == "current_unknown"
    assert ask([*VLLM, *closed_curve("tgi", {1: (1, 900)})], current="tgi").advice == "must_switch"


@given(
    st.lists(st.sampled_from([100, 200, 400, 800]), min_size=1, max_size=30),
    st.integers(1, 400),
    st.integers(0, 3),
    st.sampled_from([50, 90, 99]),
    st.sampled_from([50, 150, 300, 600, 1000]),
)
def test_any_target_is_judged_as_the_measuring_side_would(times, requests, failed, percentile, limit):
    repeats = [repeat(ttft_ms=times, requests=requests, requests_failed=failed)]
    ((load,),) = [offer.loads for offer in offers(rows_of([run("vllm", [point(repeats)])]), [percentile])]
    expected = check_target(repeats, LatencyTarget(percentile=percentile, ttft_ms=limit))
    if expected == "met" and failed > 0.01 * (requests + failed):
        expected = "inconclusive"
    assert outcome(load, Target(percentile=percentile, ttft_ms=limit)) == expected
