import random
from array import array

import numpy as np
import pytest

from enginebench.measure.client.records import CANCELLED, Record
from enginebench.measure.summary import tpot_ms
from enginebench.measure.tokens import arrived, recount


def answer(times, tokens, **fields):
    fields = {"ended": times[-1], "answer": " word" * len(times)} | fields
    return Record(0, 0, 10, 10, 0, chunk_times=array("d", times), output_tokens=tokens, **fields)


def steps(first, count):
    """The times of tokens that take 20 ms each."""
    return [0.02 * number for number in range(first, first + count)]


def test_tokens_count_where_they_arrive_and_a_cancelled_requests_too():
    records = [answer([1, 2, 3, 4], 8), answer([3, 5], None, error_kind=CANCELLED), answer([2], 9, error_kind="http")]
    assert list(arrived(records, [1, 3, 9])) == [2 + 2 + 2, 2 + 2]
    assert arrived([*records, answer([1], None)], [1, 3]) is None


def test_no_token_is_lost_or_doubled_wherever_the_edges_lie():
    generator = random.Random(0)
    for _ in range(50):
        chunks = [sorted(generator.choices(range(1, 20), k=generator.randint(1, 9))) for _ in range(5)]
        records = [answer(times, len(times) * generator.randint(1, 3)) for times in chunks]
        edges = [0, *sorted(generator.choices(range(20), k=4)), 20]
        assert arrived(records, edges).sum() == pytest.approx(sum(record.output_tokens for record in records))


@pytest.mark.parametrize(
    ("times", "fields"),
    [
        (steps(30, 10), {}),
        ([0.0, 0.3, *steps(30, 10)], {"reasoned": True, "first_answer": steps(30, 1)[0]}),
        (steps(0, 40), {"reasoned": True, "first_answer": steps(30, 1)[0]}),
        (steps(0, 40), {}),
    ],
    ids=["withheld", "summed up", "streamed apart", "streamed in the text"],
)
def test_tpot_is_the_same_however_thirty_tokens_of_reasoning_are_sent(times, fields):
    record = answer(times, 40, reasoning_tokens=30, **fields)
    assert tpot_ms(record) == pytest.approx(20)
    counted = recount([record], lambda text: len(text.split()))
    assert counted.received_tokens == counted.claimed_tokens


@pytest.mark.parametrize(
    ("record", "received"),
    [
        (answer(steps(0, 8), 32), 8),
        (answer(steps(0, 8), 32, answer=" word" * 32), 32),
        (answer(steps(0, 8), 32, empty_events=24), 32),
        (answer(steps(0, 8), 32, finished=0.02 * 31), 32),
        (answer(list(np.zeros(8)), 32), 8),
    ],
    ids=["overcounted", "four in a chunk", "events with no text", "steps with no event", "overcounted in one piece"],
)
def test_a_count_is_borne_out_by_text_by_events_or_by_time(record, received):
    counted = recount([record], lambda text: len(text.split()))
    assert (counted.claimed_tokens, counted.received_tokens) == (32, received)
