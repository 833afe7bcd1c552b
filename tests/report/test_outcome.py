import pytest

from enginebench.report.outcome import RecipeOutcome
from enginebench.results.flags import FLAGS
from enginebench.results.schema import Failure, Pilot
from tests.support.synthetic import point, repeat, rows_of, run

CRASH = Failure(kind="crash", cause="out of memory")
VALID = point([repeat()], 8)
INVALID = point([repeat(requests_failed=50)], 16)
CRASHED = point([], 32, failure=CRASH)
LOST = point([], 64, failure=Failure(kind="disk", cause="full"))
STOPPED = point([], 4, pilot=Pilot(flags=["wrong_output_length"], cause="too short"))


@pytest.mark.parametrize(
    ("points", "state", "cause"),
    [
        ([VALID, INVALID, CRASHED], "measured", None),
        ([INVALID], "invalid", FLAGS["failed_requests"].meaning),
        ([STOPPED], "invalid", "stopped by its pilot: too short"),
        ([CRASHED], "failed", "crash: out of memory"),
        ([INVALID, CRASHED], "failed", "crash: out of memory"),
        ([LOST], "not run", None),
        ([point([])], "not run", None),
        ([], "not run", None),
    ],
)
def test_only_a_valid_point_makes_a_recipe_measured(points, state, cause):
    outcome = RecipeOutcome.of(rows_of([run("vllm", points)]))
    assert (outcome.state, outcome.cause, outcome.measured) == (state, cause, state == "measured")
