import json
import random
import re
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enginebench.errors import BadInput
from enginebench.profile import traffic
from enginebench.profile.summary import peak_in_flight, profile_log
from enginebench.profile.text import workload_file
from enginebench.profile.traffic import Spread
from enginebench.recipe.workload import Workload
from enginebench.recipe.yaml_file import parse_yaml
from tests.support.logs import WORDS, chat_log, write_jsonl
from tests.support.processes import enginebench


@pytest.fixture
def profiled(tmp_path):
    return lambda rows, **options: profile_log(write_jsonl(tmp_path / "log.jsonl", rows), **options)


def said(*texts, system=None):
    turns = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]
    return [{"role": "system", "content": system}] * bool(system) + turns


def usage(prompt, completion, **more):
    return {"usage": {"prompt_tokens": prompt, "completion_tokens": completion, **more}}


def test_lengths_rate_peak_and_levels_are_those_worked_out_by_hand(profiled):
    spans = [(0, 3), (1, 3), (2, 1), (3, 1), (8, 1)]  # Three overlap at 2 s; at 3 s two end as one starts.
    found = profiled(
        {"timestamp": start, "duration_s": took, "input_tokens": 100 * n, "output_tokens": n}
        for n, (start, took) in enumerate(spans, 1)
    )
    assert (found.log.input_tokens, found.log.output_tokens) == (Spread(300, 300, 500, 500, 500), Spread(3, 3, 5, 5, 5))
    assert (found.load.rate, found.load.peak_concurrency, found.load.peak_is_estimated) == (0.5, 3, False)
    assert found.workload.concurrency == [1, 3, 6]
    assert (found.log.prefix_share, found.log.turns, found.workload.cache_states) == (None, None, ["cold"])


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 10)), min_size=1))
def test_the_peak_is_the_most_requests_that_are_open_at_any_moment(spans):
    starts, took = np.array(spans).T / 10
    by_counting = max(sum(start <= now < start + length for start, length in spans) for now in range(41))
    assert peak_in_flight(starts, starts + took) == by_counting


def test_without_durations_the_peak_is_called_an_estimate_and_can_be_given(profiled):
    rows = [{"timestamp": second, "input_tokens": 10, "output_tokens": 100} for second in range(20)]  # 3.5 s each.
    found = profiled(rows)
    assert (found.load.peak_concurrency, found.load.peak_is_estimated) == (4, True)
    assert any("--peak" in note for note in found.notes)
    assert profiled(rows, peak=50).workload.concurrency == [1, 50, 100]


def test_a_start_comes_before_the_time_at_which_its_line_was_written(profiled):
    rows = [{"timestamp": n + 10, "start_time": n, "end_time": n + 10, **usage(5, 5)} for n in range(50)]
    assert profiled(rows).load.peak_concurrency == 10


@pytest.mark.parametrize(("tick_s", "gap_s", "took_s"), [(60, 0.5, 2), (1, 0.05, 0.2)])
def test_requests_that_share_a_rounded_time_do_not_all_overlap(profiled, tick_s, gap_s, took_s):
    each = round(tick_s / gap_s)
    found = profiled({"timestamp": n // each * tick_s, "duration_s": took_s, **usage(5, 5)} for n in range(600))
    assert (found.load.rate, found.load.peak_concurrency, found.load.peak_is_estimated) == (1 / gap_s, 4, True)
    assert any("too coarse" in note for note in found.notes)


def test_a_burst_of_requests_that_outlast_the_rounding_of_their_time_is_a_peak(profiled):
    found = profiled({"timestamp": start, "duration_s": 3, **usage(5, 5)} for start in [0] * 20 + [7])
    assert (found.load.peak_concurrency, found.load.peak_is_estimated) == (20, False)


def test_a_rate_that_leaves_out_requests_says_so(profiled):
    found = profiled({"timestamp": n, "duration_s": 1, "messages": said(f"{n}?", "a", "b?", "c")} for n in range(5))
    assert found.load.peak_is_estimated and any("have no time" in note for note in found.notes)


@pytest.mark.parametrize(
    "row",
    [
        {"usage": {"input": 500, "output": 200}},
        {"input": said("hello"), "output": "hi", "usage": {"input": 500, "output": 200}},
        {"response": 200, "prompt": 7, "prompt_len": 500, "max_tokens": 200},
    ],
)
def test_a_number_is_never_counted_as_text(profiled, row):
    found = profiled([row]).log
    assert (found.input_tokens.max, found.output_tokens.max) == (500, 200)


@pytest.mark.parametrize(
    "counts",
    [
        {"input_tokens": 10, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 90},
        {"inputTokens": 10, "cacheReadInputTokens": 900, "cacheWriteInputTokens": 90},
        {"prompt_tokens": 1000, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 90},
        {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 900}},
    ],
)
def test_the_input_includes_its_cached_part_once(profiled, counts):
    found = profiled([{"usage": counts | {"output_tokens": 5}}]).log
    assert (found.input_tokens.max, found.prefix_share) == (1000, 0.9)


def test_reasoning_counts_towards_its_answer_and_not_towards_the_next_prompt(profiled):
    answer = {"role": "assistant", "content": "a" * 40, "reasoning_content": "r" * 4000}
    assert profiled([{"prompt": "hi", "choices": [{"message": answer}]}]).log.output_tokens.max == 1010
    turns = [*said("q" * 40, system="s" * 40), answer, *said("q" * 40, "a" * 40)]
    (listed,) = profiled([{"messages": turns, "tools": ["t" * 36]}]).workload.conversations
    assert (listed.input_tokens, listed.output_tokens) == ([30 + 16, 50 + 24], [1010, 10])


def test_with_counts_the_answer_at_the_end_of_messages_is_no_part_of_the_prompt(profiled):
    texts = ["q" * 40, "a" * 80, "r" * 40, "b" * 20]
    rows = [{"messages": said(*texts[:2]), "completion_tokens": 7}, {"messages": said(*texts), "prompt_tokens": 60}]
    (listed,) = profiled(rows).workload.conversations
    assert (listed.input_tokens, listed.output_tokens) == ([10 + 8, 60], [7, 5])


def test_interleaved_requests_are_joined_into_their_conversations(profiled):
    system = "s" * 300
    found = profiled(
        [
            {"messages": said("a" * 100, system=system), **usage(100, 10)},
            {"messages": said("b" * 100, system=system), **usage(100, 20)},
            {"messages": said("a" * 100, "yes", "and?", system=system), **usage(150, 30)},
            {"messages": said("a" * 100, "no", "why?", system=system), **usage(160, 40)},  # A branch.
        ]
    )
    listed = {tuple(c.input_tokens): (c.output_tokens, c.prefix_share) for c in found.workload.conversations}
    assert listed[100, 150] == ([10, 30], 0)
    assert listed[100,] == ([20], 0.75)
    assert listed[160,] == ([40], pytest.approx(400 / 406, abs=0.01))


@pytest.mark.parametrize("shared", [300, 1234, 20_000])
def test_a_prefix_that_ends_inside_a_message_is_found_within_3_percent(profiled, shared):
    rows = [{"prompt": "x" * shared + chr(300 + n) * shared, **usage(shared, 5)} for n in range(200)]
    assert profiled(rows).log.prefix_share == pytest.approx(0.5 * 199 / 200, rel=0.03)


def test_a_transcript_is_one_request_for_each_answer(profiled):
    turns = [("human", "q" * 40), ("gpt", "a" * 80), ("human", "q" * 40), ("gpt", "a" * 20), ("human", "unanswered")]
    found = profiled([{"conversations": [{"from": who, "value": text} for who, text in turns]}])
    (listed,) = found.workload.conversations
    assert (listed.input_tokens, listed.output_tokens) == ([10 + 8, 40 + 16], [20, 5])
    assert any("estimated" in note for note in found.notes)


def test_tools_count_as_a_shared_prefix_and_a_call_as_an_answer(profiled):
    call = {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "f", "arguments": "x" * 400}}]}
    rows = [{"messages": [*said(f"{n}?"), call], "tools": [{"description": "t" * 4000}]} for n in range(10)]
    found = profiled(rows)
    assert 1000 < found.log.input_tokens.mean < 1030
    assert 100 < found.log.output_tokens.mean < 120
    assert found.log.prefix_share == pytest.approx(0.9, abs=0.01)


def test_an_image_is_not_counted_as_text(profiled):
    parts = [{"type": "text", "text": "w" * 400}, {"type": "image_url", "image_url": {"url": "data:" + "A" * 9000}}]
    assert profiled([{"messages": said(parts, "fine")}]).log.input_tokens.max == 100 + 8


def test_a_mooncake_trace_has_milliseconds_blocks_and_turns(profiled):
    rows = [(0, 1300, [0, 1, 2]), (1000, 700, [0, 3]), (2000, 2000, [0, 1, 4, 5]), (3000, 1100, [0, 6, 7])]
    found = profiled({"timestamp": t, "input_length": n, "output_length": 9, "hash_ids": ids} for t, n, ids in rows)
    assert (found.load.rate, found.log.conversations) == (1, 3)
    assert found.log.prefix_share == round((512 + 1300 + 512) / 5100, 4)


def test_sessions_and_cached_tokens_stand_in_for_prompts(profiled):
    rows = [("a", 100, 0), ("b", 200, 50), ("a", 300, 96), ("a", 80, 40)]  # The last one starts afresh.
    found = profiled({"session_id": s, **usage(n, 5, prompt_tokens_details={"cached_tokens": c})} for s, n, c in rows)
    assert (found.log.conversations, found.log.prefix_share) == (3, round((50 + 100 + 40) / 680, 4))


def test_an_answer_is_taken_from_usage_then_its_text_then_the_option_then_the_cap(profiled):
    asked = {"body": {"messages": said("hello"), "max_tokens": 500}}
    answered = {"choices": [{"index": 0, "message": {"role": "assistant", "content": "x" * 40}}]}

    def output(row, **options):
        return profiled([row], **options).log.output_tokens.max

    assert output(asked | {"response": {"body": answered | usage(9, 7)}}) == 7
    assert output(asked | {"response": answered}, output_tokens=3) == 10
    assert output(asked | {"response": {"id": "no answer in here"}}, output_tokens=3) == 3
    assert output(asked) == 500
    with pytest.raises(BadInput, match="--output-tokens"):
        output({"messages": said("hello")})


def test_failed_requests_are_left_out_and_counted(profiled):
    good = usage(10, 10)
    found = profiled(
        [good, good | {"status_code": 429}, good | {"error": {"code": 1}}, usage(9, 0), good | {"error": None}]
    )
    assert found.log.requests == 2
    assert "Left out 3 of 5 rows that failed or have no answer." in found.notes


def test_a_log_with_its_newest_request_first_is_refused(profiled):
    with pytest.raises(BadInput, match="newest request first"):
        profiled(chat_log(20)[::-1])


def test_old_prefixes_are_forgotten_and_those_in_use_are_not(profiled, monkeypatch):
    monkeypatch.setattr(traffic, "KEPT_MARKS", 10)
    blocks = [[0, n] for n in range(1, 100)] + [[0, 1]]
    found = profiled({"input_length": 1024, "output_length": 1, "hash_ids": ids} for ids in blocks)
    assert found.log.prefix_share == 0.495


def figures(shape):
    spreads = {name: asdict(getattr(shape, name)) for name in ("input_tokens", "output_tokens")}
    lengths = {
        f"{name} {key}": value for name, spread in spreads.items() for key, value in spread.items() if key != "max"
    }
    return lengths | {"turns": shape.turns.mean, "prefix_share": shape.prefix_share}


def long_tailed(seed, sigma, turns):
    draw, rows = random.Random(seed), []
    for session in range(20_000 // turns):
        length = 0
        for _ in range(1 + int(draw.expovariate(1) * (turns - 1))):
            length += 20 + round(draw.lognormvariate(6, sigma))
            output = 1 + round(draw.lognormvariate(5, sigma))
            rows.append({"session_id": session, "cached_tokens": min(300, length // 2), **usage(length, output)})
    return rows


def test_a_sample_that_is_over_5_percent_off_says_so(profiled):
    found = profiled(long_tailed(4, 0.8, 40))  # Four conversations hold all the requests above p99.
    off = abs(found.sample.input_tokens.p99 / found.log.input_tokens.p99 - 1)
    assert off > 0.05
    assert f"is {off:.0%} off" in found.notes[-1]


@pytest.mark.parametrize(("seed", "sigma", "turns"), [(0, 0.3, 1), (1, 1.2, 1), (2, 1, 3), (3, 1.2, 8)])
def test_the_sample_has_the_figures_of_a_long_tailed_log_within_5_percent(profiled, seed, sigma, turns):
    found = profiled(long_tailed(seed, sigma, turns))
    assert figures(found.sample) == pytest.approx(figures(found.log), rel=0.05)
    first = found.workload.conversations[: len(found.workload.conversations) // 4]
    assert np.concatenate([c.input_tokens for c in first]).mean() == pytest.approx(
        found.log.input_tokens.mean, rel=0.05
    )
    assert Workload(**parse_yaml(workload_file("w", found), "w")["w"]).conversations == found.workload.conversations


def test_the_largest_sample_fits_the_limits_of_a_yaml_file(profiled):
    rows = [{"session_id": n // 200, **usage(9_000_000 + n, 9_000_000)} for n in range(20_000)]
    assert len(parse_yaml(workload_file("w", profiled(rows)), "w")["w"]["conversations"]) >= 20


def test_the_command_writes_no_text_of_the_log_and_replaces_nothing_unasked(tmp_path):
    rows = [row | {"user": "secret", "model": "secret", "session_id": "secret"} for row in chat_log(30)]
    log, path = write_jsonl(tmp_path / "secret.jsonl", rows), tmp_path / "recipes/workloads/desk.yaml"
    done = enginebench("profile", log, "--name", "desk", "--json", cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)["conversations"]) == (0, 30)
    assert not re.search("|".join(["secret", *(word for word in WORDS if len(word) > 3)]), path.read_text())

    path.write_text("mine")
    assert enginebench("profile", log, "--name", "desk", cwd=tmp_path).returncode == 2
    assert path.read_text() == "mine"
    assert enginebench("profile", log, "--name", "../desk", cwd=tmp_path).returncode == 2
