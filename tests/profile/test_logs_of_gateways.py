"""Logs as gateways, tracers and spreadsheets leave them: without whole prompts, as spans, or with rounded times."""

import hashlib
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from enginebench.errors import BadInput
from enginebench.profile.summary import profile_log
from enginebench.profile.text import context_needed
from enginebench.recipe import prompt_file
from enginebench.recipe.root import Root
from enginebench.recipe.workload import Workload
from tests.support.logs import WORDS, chat_log, write_jsonl

NOON = 1_773_478_840


@pytest.fixture
def profiled(tmp_path):
    return lambda rows: profile_log(write_jsonl(tmp_path / "log.jsonl", rows))


def replayed(path, requests):
    root, workload = Root(path.parent, path.parent), Workload(file=path.name, requests=requests, concurrency=[1])
    return prompt_file.read_rows(root, workload), prompt_file.notes(root, workload)


def gateway_log(logged, cached=100):
    """40 prompts of 600 or 1,400 tokens, whose first 1,600 characters are alike. `logged` is what is kept of each."""
    draw = random.Random(0)
    for tokens in [600, 1400] * 20:
        text = ("manual " * 229 + " ".join(draw.choices(WORDS, k=tokens)))[: 4 * tokens]
        details = {"prompt_tokens_details": {"cached_tokens": cached}}
        usage = {"prompt_tokens": tokens, "completion_tokens": 50, **details}
        yield {"messages": logged(text), "usage": usage}


def asked(text):
    return [{"role": "user", "content": text}]


LOSSES = {
    "marked": lambda _: asked("[REDACTED]"),
    "hashed": lambda text: asked(hashlib.sha256(text.encode()).hexdigest()),
    "cut short": lambda text: asked(text[:200] + "..."),
    "cut by little": lambda text: asked(text[:2048]),
    "emptied": lambda _: "{}",
    "replaced": lambda _: "redacted-by-gateway",
    "JSON cut short": lambda text: json.dumps(asked(text))[:300],
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("cached", "share"), [(100, 0.1), (None, None)])
def test_without_whole_prompts_the_prefix_share_is_the_usages_or_unknown(profiled, loss, cached, share):
    found = profiled(gateway_log(LOSSES[loss], cached))
    assert (found.log.requests, found.log.input_tokens.mean, found.log.prefix_share) == (40, 1000, share)


@pytest.mark.parametrize("logged", [asked, lambda text: json.dumps(asked(text))])
def test_whole_prompts_show_their_own_share_also_as_json_in_a_text(profiled, logged):
    found = profiled(gateway_log(logged))
    assert found.log.prefix_share == pytest.approx(0.4 * 39 / 40, rel=0.03)
    assert not found.notes[:-1]


def test_a_redacted_log_says_so_and_one_redacted_row_changes_nothing_else(profiled):
    assert "redacted, cut short" in profiled(gateway_log(LOSSES["marked"])).notes[0]
    rows = chat_log(100)
    found = profiled([*rows, rows[-1] | {"request": {"messages": asked("[REDACTED]")}}]).log
    assert found.prefix_share == pytest.approx(profiled(rows).log.prefix_share, rel=0.02)


def test_a_redacted_prompt_without_a_count_has_no_length(profiled):
    with pytest.raises(BadInput, match="line 1: has a redacted message, and no input_tokens"):
        profiled([{"messages": asked("<redacted>"), "max_tokens": 5}] * 3)


@pytest.mark.parametrize("loss", ["marked", "cut short", "emptied", "replaced"])
def test_a_log_without_whole_prompts_is_replayed_with_made_up_ones(tmp_path, loss):
    rows, notes = replayed(write_jsonl(tmp_path / "log.jsonl", gateway_log(LOSSES[loss])), 2)
    assert [(row.messages, row.input_tokens, row.output_tokens) for row in rows] == [(None, 600, 50), (None, 1400, 50)]
    assert bool(notes) == (loss in ("marked", "cut short"))


def spreadsheet(tmp_path, spelling):
    lines = [f"{spelling(NOON + 40 * number)},100,10,2" for number in range(300)]
    (path := tmp_path / "log.csv").write_text("\n".join(["timestamp,input_tokens,output_tokens,duration_s", *lines]))
    return path


@pytest.mark.parametrize(
    "spelling", [lambda s: f"{s * 1000:.5E}", lambda s: f"{s:.5E}", lambda s: f"{float(f'{s * 1000:.5E}'):.0f}"]
)
def test_times_that_a_spreadsheet_rounded_give_no_load_and_are_named(tmp_path, spelling):
    found = profile_log(path := spreadsheet(tmp_path, spelling))
    assert (found.load.peak_concurrency, found.load.rate, found.log.requests) == (None, None, 300)
    assert any("spreadsheet" in note for note in found.notes)
    with pytest.raises(BadInput, match="its times were rounded"):
        replayed(path, 300)


def test_times_with_all_their_digits_are_read_in_any_notation(tmp_path):
    assert profile_log(spreadsheet(tmp_path, lambda s: f"{s:.9E}")).load.peak_concurrency == 1


def test_times_in_steps_of_five_minutes_are_spread_over_them(tmp_path):
    assert profile_log(spreadsheet(tmp_path, lambda s: s - s % 300)).load.peak_concurrency == 1


def span(name, parent="", start_s=0, failed=False, **attributes):
    def typed(value):
        return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}

    return {
        "spanId": name, "parentSpanId": parent, "status": {"code": 2} if failed else {},
        "startTimeUnixNano": str((NOON + start_s) * 10**9), "endTimeUnixNano": str((NOON + start_s + 3) * 10**9),
        "attributes": [{"key": key, "value": typed(value)} for key, value in attributes.items()],
    }  # fmt: skip


def call(sent, operation="chat"):
    counts = {"input_tokens": sent, "output_tokens": 20, "cache_read.input_tokens": 30}
    return {"gen_ai.operation.name": operation} | {f"gen_ai.usage.{key}": count for key, count in counts.items()}


def export(*spans):
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"spans": list(spans)}]}]}


def test_the_calls_among_a_collectors_spans_are_the_requests(profiled):
    server = {"gen_ai.usage.prompt_tokens": 100, "gen_ai.usage.completion_tokens": 20}  # As vLLM names them.
    found = profiled(
        [
            export(span("a", "agent", **call(100)), span("b", "agent", 2, **call(200)), span("http", "a")),
            export(span("server", "http", **server), span("agent", **call(300, "invoke_agent"))),
            export(span("c", start_s=4, **call(300, "An own name")), span("d", **call(9, "embeddings"))),
            export(span("e", failed=True, **call(9))),
        ]
    )
    assert (found.log.requests, found.log.input_tokens.mean, found.log.prefix_share) == (3, 200, 0.15)
    assert (found.load.rate, found.load.peak_concurrency) == (0.5, 2)
    assert "Left out 1 of 4 rows that failed or have no answer." in found.notes


def test_spans_that_an_sdk_printed_are_read(tmp_path):
    printed = [
        {
            "context": {"span_id": f"0x{second}"},
            "parent_id": None,
            "start_time": f"2026-03-14T09:00:0{second}.000000Z",
            "end_time": f"2026-03-14T09:00:0{second + 1}.500000Z",
            "status": {"status_code": "ERROR" if second == 3 else "UNSET"},
            "attributes": call(100 * second) | {"gen_ai.conversation.id": "one"},
        }
        for second in (1, 2, 3)
    ]
    (path := tmp_path / "spans.txt").write_text("\n".join(json.dumps(each, indent=4) for each in printed))
    found = profile_log(path)
    assert (found.log.requests, found.log.conversations, found.load.peak_concurrency) == (2, 1, 2)


_ANY_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["key", "value", "code", "intValue", "gen_ai.operation.name"]), inner)
    ),
    max_leaves=5,
)


@given(st.sampled_from(list(span("a"))), _ANY_JSON)
def test_a_damaged_span_does_not_stop_the_others(tmp_path_factory, key, value):
    spans = [span("a", **call(100)) | {key: value}, span("good", start_s=1, **call(100))]
    try:
        found = profile_log(write_jsonl(tmp_path_factory.mktemp("spans") / "log.jsonl", [export(*spans)]))
    except BadInput as error:
        assert "log.jsonl" in str(error)
    else:
        assert found.log.requests in (1, 2)


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        (52, "has 62 tokens, but it needs a context of 266: a model's chat template may lengthen a prompt to 256"),
        (520, "Its longest request needs a context of 530 tokens."),
    ],
)
def test_a_context_beyond_the_longest_request_has_its_reason(profiled, sent, words):
    assert words in context_needed(profiled([{"input_tokens": sent, "output_tokens": 10}]).workload)
