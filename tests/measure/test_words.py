import hashlib
import struct

from hypothesis import given
from hypothesis import strategies as st

from enginebench.measure.prompts.words import Words


@given(st.lists(st.text(" abZ", min_size=1, max_size=12), min_size=1), st.integers(0, 300), st.integers())
def test_a_seed_gives_the_words_that_stored_runs_were_sent(words, count, seed):
    numbers = struct.unpack(f"<{count}H", hashlib.shake_128(repr(("body", seed)).encode()).digest(2 * count))
    assert Words(words).draw(count, "body", seed) == "".join(words[number % len(words)] for number in numbers)
    assert Words(words)[0] == words[0]
