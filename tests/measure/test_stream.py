import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from enginebench.measure.client.alike import alike
from enginebench.measure.client.records import Record
from enginebench.measure.client.response import Response
from enginebench.measure.client.stream import StreamError, StreamReader
from tests.support.wire import STREAM, chunked


def chunk(finish_reason=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish_reason}]}


def usage(tokens):
    return {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": tokens}}


def wire(*events, newline="\n"):
    lines = (event if isinstance(event, str) else json.dumps(event, ensure_ascii=False) for event in events)
    return "".join(f"data: {line}{newline}{newline}" for line in lines).encode()


def read(*parts):
    reader = StreamReader(Record(0, 0, None, 16, None), keep_answer=True)
    for now, part in enumerate(parts, 1):
        reader.feed(part, now)
    reader.close(len(parts))
    return reader.record


ANSWER = (chunk(role="assistant", content=""), chunk(content="Grü"), chunk(content="ß 🙂"), chunk("stop"), usage(3))


@given(st.lists(st.integers(0, 500)), st.sampled_from(["\n", "\r\n"]))
def test_the_result_is_the_same_wherever_the_bytes_are_cut(cuts, newline):
    data = b": ping\n\n" + wire(*ANSWER, "[DONE]", newline=newline)
    edges = [0, *sorted(cuts), len(data) + 500]
    record = read(*(data[start:end] for start, end in zip(edges, edges[1:], strict=False)))  # noqa: RUF007
    assert (record.answer, record.output_tokens) == ("Grüß 🙂", 3)
    assert len(record.chunk_times) == 2
    assert record.first_chunk_events == record.chunk_times.count(record.chunk_times[0])


texts = st.sampled_from(["a", " word", "", 'x"', "\\", "é", "\n", 'a","content":"']) | st.text(max_size=3)
pieces = st.one_of(
    st.builds(lambda field, text: wire(chunk(**{field: text})), st.sampled_from(["content", "reasoning"]), texts),
    texts.map(lambda text: wire(chunk(content="@")).replace(b"@", text.encode())),  # Not escaped, so often broken.
    st.sampled_from([wire(chunk("stop", content="a")), wire(usage(2)), b": ping\n\n", b"data: {", wire("[DONE]")]),
)


def received(reads, *, keep_answer, shortcuts=True):
    """The record and the outcome, with the reads passed on as a connection does it."""

    async def receive():
        response, shortcut = Response(Record(0, 0, None, 16, None), keep_answer=keep_answer), None
        for now, data in enumerate([STREAM, *reads, chunked(b"")]):
            if not (shortcuts and shortcut and shortcut.take(data, now, now / 10)):
                shortcut = response.received(data, now, now / 10, True)
        return response.record, response.outcome.done() and str(response.outcome.result())

    return asyncio.run(receive())


@given(st.lists(st.tuples(pieces, st.integers(1, 3), st.none() | st.integers(1, 60)), max_size=8), st.booleans())
def test_skipping_the_parser_for_events_that_are_alike_changes_nothing(parts, keep):
    reads = [chunked(wire(chunk(content="first")))]
    for piece, times, cut in parts:
        reads += filter(None, [chunked(piece)[:cut], chunked(piece)[cut:] if cut else b""] * times)
    reads.append(chunked(wire(chunk("stop"))))
    assert received(reads, keep_answer=keep) == received(reads, keep_answer=keep, shortcuts=False)


@pytest.mark.parametrize(
    ("fields", "kept"),
    [
        (lambda text: {"content": text}, ("abc", None, None)),
        (lambda text: {"reasoning": text, "content": ""}, ("", "abc", None)),
        (lambda text: {"content": text, "reasoning": "é"}, ("abc", "ééé", None)),
        (lambda text: {"reasoning_content": text, "reasoning": "a"}, ("", "aaa", None)),
        (lambda text: {"content": text, "tool_calls": [{"function": {"arguments": "x"}}]}, ("abc", None, "xxx")),
    ],
)
def test_a_kept_answer_has_the_text_of_events_that_are_alike(fields, kept):
    events = [*(chunk(**fields(text)) for text in "abc"), chunk("stop")]
    record, _ = received([chunked(wire(event)) for event in events], keep_answer=True)
    assert (record.answer, record.reasoning, record.tool_call) == kept


EVENT = wire(chunk(content="@"))


def after_first_event(read=None):
    reader = StreamReader(Record(0, 0, None, 16, None), keep_answer=True)
    reader.feed(EVENT, 0)
    return alike(read or chunked(EVENT), EVENT, reader), reader.record.chunk_times


def test_an_event_that_is_not_one_whole_http_chunk_gives_no_shortcut():
    for read in (EVENT, chunked(EVENT)[:-1], chunked(EVENT[:9]) + chunked(EVENT[9:])):
        assert after_first_event(read=read)[0] is None


@pytest.mark.parametrize(
    ("text", "fits"),
    [(b" word", True), (b"x" * 200, True), (b"\\n", False), (b"", False), (b"\xff", False), (b'"', False)],
)
def test_only_plain_text_of_any_length_skips_the_parser(text, fits):
    shortcut, times = after_first_event()
    assert shortcut.take(chunked(EVENT.replace(b"@", text)), 1, 0) is fits
    assert list(times) == ([0, 1] if fits else [0])


def test_a_change_to_any_byte_around_the_text_goes_to_the_parser():
    (shortcut, _), read = after_first_event(), chunked(EVENT)
    changed = [read[:index] + b"~" + read[index + 1 :] for index in range(len(read))]
    assert [each for each in changed if shortcut.take(each, 1, 0)] == [read.replace(b"@", b"~")]


def test_the_parser_gets_events_that_came_with_the_one_before():
    shortcut, _ = after_first_event()
    assert [shortcut.take(chunked(EVENT), now, 0) for now in (0, 1, 1, 2)] == [False, True, False, True]


@given(st.lists(st.floats(0, 0.02), min_size=1))
def test_the_record_allows_for_the_delay_of_the_last_event_that_skipped_the_parser(delays_s):
    reader = StreamReader(Record(0, 0, None, 16, None), keep_answer=False)
    reader.feed(EVENT, 0)
    shortcut = alike(chunked(EVENT), EVENT, reader)
    for now, delay_s in enumerate(delays_s, 1):
        assert shortcut.take(chunked(EVENT), now, delay_s)
        assert delay_s <= reader.record.last_delay_s <= 0.02


def test_events_that_are_alike_cannot_go_on_for_ever():
    assert "far past" in received([chunked(wire(chunk(content="a")))] * 11_000, keep_answer=False)[1]


def test_a_stream_cut_before_its_finish_reason_is_never_a_success():
    data = wire(*ANSWER)
    for length in range(data.index(b'"stop"')):
        with pytest.raises(StreamError):
            read(data[:length])


def test_a_finish_reason_is_enough_where_an_engine_sends_no_done():
    assert read(wire(*ANSWER)).finish_reason == "stop"


def test_of_running_totals_the_last_counts():
    record = read(wire(chunk(content="a"), usage(1), chunk("length", content="b"), usage(2)))
    assert record.output_tokens == 2


@pytest.mark.parametrize("count", [{"completion_tokens_details": {"reasoning_tokens": 30}}, {"reasoning_tokens": 30}])
def test_reasoning_is_kept_apart_from_the_answer_with_the_servers_count_of_it(count):
    thoughts = (chunk(role="assistant"), chunk(reasoning="Hm"), chunk(reasoning_content="m"))
    record = read(wire(*thoughts, chunk("stop", content="a"), {"usage": {"completion_tokens": 40, **count}}))
    assert (record.reasoning, record.answer, record.reasoning_tokens, record.events) == ("Hmm", "a", 30, 4)


def test_a_tool_call_is_output():
    call = chunk(tool_calls=[{"function": {"name": "f", "arguments": "{}"}}])
    record = read(wire(chunk(role="assistant")), wire(call), wire(chunk("tool_calls")))
    assert (list(record.chunk_times), record.tool_call) == ([2], "f{}")


@pytest.mark.parametrize("ending", [chunk("abort"), {"object": "error", "message": "no"}, "{oops"])
def test_an_aborted_or_malformed_answer_fails(ending):
    with pytest.raises(StreamError):
        read(wire(chunk(content="a"), ending, usage(1), "[DONE]"))


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 5) | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["choices", "delta", "content", "usage", "tool_calls", "function"]), inner)
    ),
)


@given(st.binary(max_size=40) | json_values.map(lambda value: json.dumps(value).encode()))
def test_nonsense_is_a_failed_request_and_no_crash(payload):
    with pytest.raises(StreamError):
        read(b"data: " + payload + b"\n\n")
