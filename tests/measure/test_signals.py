import signal

import pytest

from enginebench.measure.batch import Stopped, stopped_by_signals
from tests.support.processes import wait_for


class SignalledAsItIsFreed:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)


@pytest.mark.parametrize("work", [lambda: wait_for(lambda: False, 30), lambda: None], ids=["goes on", "ends"])
def test_a_signal_that_comes_during_a_finaliser_still_stops_the_run(work):
    with pytest.raises(Stopped) as stopped, stopped_by_signals():
        SignalledAsItIsFreed()
        work()
    assert stopped.value.number == signal.SIGTERM
