"""When a submitter's comparison counts: who has reproduced it, and the leads that "who leads" adds up."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from enginebench.compare.comparisons import Comparison, comparisons, grouped
from enginebench.compare.dataset import Dataset
from enginebench.compare.rows import Row
from enginebench.compare.verdicts import Verdict, compare_rows
from enginebench.results.batches import load_key

POOL = "the project's own runs"  # Stands among the submitters' names. No user's name has a space.


@dataclass(frozen=True)
class CommunityComparison:
    """One submitter's comparison, and who else has measured the two set-ups of its headline."""

    comparison: Comparison
    reproduced_by: tuple[str, ...]
    contradicted_by: tuple[str, ...]

    @property
    def by(self) -> str:
        """The GitHub user to credit."""
        submission = self.comparison.newest.run.submission
        assert submission is not None
        return submission.by

    @property
    def reproduced(self) -> bool:
        """Whether someone else came to the same verdict, and the project's own runs to no other."""
        return bool(self.reproduced_by) and POOL not in self.contradicted_by

    @property
    def sentence(self) -> str:
        parts = [f"Submitted by {self.by}."]
        if self.reproduced_by:
            parts.append(f"Reproduced by {', '.join(self.reproduced_by)}.")
        elif self.comparison.headline and self.comparison.headline.provisional:
            parts.append("It needs two engine starts a side before it can count as reproduced.")
        else:
            parts.append("Nobody has reproduced it yet.")
        if self.contradicted_by:
            parts.append(f"Contradicted by {', '.join(self.contradicted_by)}.")
        return " ".join(parts)


def _is_firm(verdict: Verdict) -> bool:
    disputed = verdict.first.dispute or verdict.second.dispute
    decided = verdict.call in ("faster", "slower", "tie")
    return decided and not verdict.provisional and not verdict.confounder and not disputed


def _measured(row: Row) -> Hashable:
    """The set-up and the load, whoever measured them. A power limit is the machine's, and may differ."""
    variant = replace(row.setup.variant, submitter=None)
    return replace(row.setup, variant=variant, power_limits_w=()), load_key(row.point), row.point.role


def _others_calls(verdict: Verdict, alike: dict[Hashable, list[Row]]) -> dict[str, str]:
    """What everyone else found between the same two set-ups at the same load. Each one's newest firm verdict counts."""
    calls = {}
    for first in alike.get(_measured(verdict.first), ()):
        if first.submitter == verdict.first.submitter:
            continue
        for second in alike.get(_measured(verdict.second), ()):
            if _is_firm(again := compare_rows(first, second, verdict.metric)):
                calls[first.submitter or POOL] = again.call
    return calls


def community_comparisons(dataset: Dataset) -> list[CommunityComparison]:
    """Each submitter's comparisons. One is reproduced by whoever gets its headline's verdict from runs of their own."""
    if not dataset.community:
        return []
    alike = grouped(sorted(dataset.current, key=lambda row: row.run.started_at), _measured)
    found = []
    for comparison in comparisons(dataset.community):
        agreeing, differing = [], []
        if (headline := comparison.headline) and _is_firm(headline):
            calls = _others_calls(headline, alike)
            agreeing = sorted(name for name, call in calls.items() if call == headline.call)
            differing = sorted(calls.keys() - agreeing)
        found.append(CommunityComparison(comparison, tuple(agreeing), tuple(differing)))
    return found


def _lead(comparison: Comparison) -> Verdict | None:
    verdict = comparison.headline
    if verdict and verdict.call == "faster" and not verdict.provisional and verdict.first.outcome != "missed":
        return verdict
    return None


def leads(own: Sequence[Comparison], community: Iterable[CommunityComparison]) -> list[Verdict]:
    """The verdicts that count toward "who leads": at most one for each model, hardware and workload.

    Where the project has a firm headline of its own, that decides. Otherwise the reproduced community comparisons do,
    if they agree on the leader.
    """
    found = [lead for comparison in own if (lead := _lead(comparison))]
    settled = {comparison.question for comparison in own if comparison.headline and _is_firm(comparison.headline)}
    reproduced = (entry.comparison for entry in community if entry.reproduced)
    for question, alike in grouped(reproduced, lambda comparison: comparison.question).items():
        verdicts = [_lead(comparison) for comparison in sorted(alike, key=lambda one: one.newest.run.started_at)]
        leaders = {verdict and verdict.first.run.subject.engine for verdict in verdicts}
        if question not in settled and len(leaders) == 1 and verdicts[-1]:
            found.append(verdicts[-1])
    return found
