"""The submitter's name in a run: in its credit, and at the end of its ids.

The ids keep a submitted run from taking the folder, or the retraction, of anyone else's. They also let its author pull
it from the repository while the original still lies in `results/`.
"""

import re
from datetime import UTC, datetime

from enginebench.automation.collect.artifacts import CLOCK_SKEW
from enginebench.errors import BadInput
from enginebench.results.batches import submitter
from enginebench.results.schema import Run, Submission

MARK = "-by-"
_NEW_ID = r"\d{8}T\d{6}Z-[0-9a-f]{8}"


def credited_id(own_id: str, user: str) -> str:
    return f"{own_id}{MARK}{user.lower()}"


def credited(run: Run, user: str) -> Run:
    points = [
        point.model_copy(update={"builds_on": [credited_id(earlier, user) for earlier in point.builds_on]})
        for point in run.points
    ]
    ids = {"run_id": credited_id(run.run_id, user), "batch_id": credited_id(run.batch_id, user)}
    return run.model_copy(update=ids | {"points": points, "submission": Submission(by=user)})


def require_credit(run: Run, author: str) -> None:
    """Refuse a run that would pass for the project's or for another person's, or that misstates its date."""
    if run.submission is None:
        raise BadInput("has no `submission`, so it would pass for the project's own run. Use `enginebench submit`.")
    if submitter(run) != author.lower():
        raise BadInput(
            f"credits {run.submission.by}, but the pull request is by {author}. "
            f"Submit your own runs, with `enginebench submit --by {author}`."
        )
    for key, value in (("run_id", run.run_id), ("batch_id", run.batch_id)):
        if not re.fullmatch(credited_id(_NEW_ID, re.escape(author)), value):
            raise BadInput(f"{key}: is not an id of `enginebench run` followed by {MARK}{author.lower()}.")
    earliest, latest = run.started_at - CLOCK_SKEW, run.started_at + CLOCK_SKEW
    if not f"{earliest.astimezone(UTC):%Y%m%dT%H%M%S}" <= run.run_id <= f"{latest.astimezone(UTC):%Y%m%dT%H%M%S}":
        raise BadInput(f"started_at: {run.started_at:%Y-%m-%d %H:%M} is not the time in the run's id.")
    if earliest > datetime.now(UTC):
        raise BadInput(f"started_at: {run.started_at:%Y-%m-%d %H:%M} is in the future. Check the machine's clock.")
