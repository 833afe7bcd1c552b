"""A submission in words: for a terminal, and as Markdown for GitHub."""

from collections.abc import Iterator, Mapping

from enginebench.automation.markdown import code
from enginebench.automation.submissions.checks import Checked
from enginebench.automation.submissions.privacy import WITHHELD
from enginebench.automation.submissions.upstream import ByHand
from enginebench.compare.comparisons import comparisons, grouped
from enginebench.compare.dataset import digest_runs
from enginebench.compare.text import describe
from enginebench.compare.verdicts import why_not_valid
from enginebench.results.retractions import Retractions
from enginebench.text.decoding import decode
from enginebench.text.numbers import counted
from enginebench.text.shell import command_line
from enginebench.text.tables import printable

MAX_REFUSALS = 50
NO_PROOF = "No check proves that this hardware made these figures."


def title(checked: Checked) -> str:
    places = sorted({f"{run.subject.base_model} on {run.subject.hardware}" for run in checked.runs})
    more = f" and {len(places) - 1} more" if len(places) > 1 else ""
    return f"Submit {counted(len(checked.runs), 'run')} of {places[0]}{more}"


def _facts(checked: Checked) -> Iterator[str]:
    for (recipe, batch), runs in grouped(checked.runs, lambda run: (run.subject.recipe, run.batch_id)).items():
        yield f"{recipe}: {counted(len(runs), 'run')} in batch {batch}"
    for path in checked.recipe_files:
        yield f"New file: {path}"
    rows = digest_runs(checked.runs, Retractions(), {}).community
    for row in rows:
        if row.status != "valid":
            point = f"{row.run.subject.recipe}, {row.point.workload}, {row.load}"
            yield f"Would be shown as {row.status}, with no verdict: {point} ({why_not_valid(row)})"
    for comparison in comparisons(rows):
        yield f"{describe(comparison.rows[0])}: {comparison.summary}"
    for recipe, cause in checked.unchecked.items():
        yield f"Not checked against memory bandwidth: {recipe}, since {cause}."


def listing(files: Mapping[str, bytes]) -> str:
    """Each file in full, below its path."""
    texts = (f"==> {path} <==\n{decode(data)}" for path, data in files.items())
    return printable("\n".join(texts).expandtabs())


def summary(checked: Checked, files: Mapping[str, bytes], user: str) -> str:
    size = sum(map(len, files.values()))
    return "\n".join(
        [
            f"That is all that would be published: {counted(len(files), 'file')}, {size:,} bytes, credited to {user}.",
            *(f"  {fact}" for fact in _facts(checked)),
            f"Logs and single requests stay here, and error messages read {WITHHELD}.",
            "The CPU, the cards, the driver, the versions and the times of the runs are published.",
        ]
    )


def steps(by_hand: ByHand) -> str:
    """Text that a shell can run as it stands."""
    lines = [f"# If you have no fork yet, make one at {by_hand.fork_page}"] if by_hand.fork_page else []
    lines.append(command_line(by_hand.push, {}))
    lines.append(f"# Then open the pull request at {by_hand.pull_page or 'the host of that remote'}")
    return "\n".join(lines)


def markdown_blocks(checked: Checked) -> list[str]:
    if checked.refusals:
        causes = "\n".join(f"- {code(cause, 1000)}" for cause in checked.refusals[:MAX_REFUSALS])
        return [f"**Refused**, for {counted(len(checked.refusals), 'reason')}:", causes]
    return [
        f"Community results: {counted(len(checked.runs), 'run')}. {NO_PROOF}",
        "\n".join(f"- {code(fact, 1000)}" for fact in _facts(checked)),
    ]
