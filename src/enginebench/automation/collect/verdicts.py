"""What a pull request's results say: each changed point against the base, or against rivals if it has none."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from enginebench.automation.collect.quality import quality_findings, scored_change
from enginebench.automation.github import State
from enginebench.automation.markdown import code
from enginebench.automation.plan.schema import ChangedRecipe, Plan
from enginebench.automation.plan.text import left_blocks
from enginebench.compare.analysis import Analysis, Study
from enginebench.compare.dataset import digest_runs
from enginebench.compare.history import allowing_for_drift, history
from enginebench.compare.metrics import METRICS
from enginebench.compare.noise import Pair
from enginebench.compare.rows import Row
from enginebench.compare.statistics import discovery_threshold
from enginebench.compare.verdicts import Verdict, compare_rows, why_not_valid
from enginebench.results.batches import load_key, power_limits_w
from enginebench.results.flags import FLAGS, HOST_FAULTS
from enginebench.results.schema import Run
from enginebench.text.numbers import counted
from enginebench.text.tables import markdown_table

# These speak of the host or of the client, so they are a reason to run again and not a fault of the change.
_HOST_FLAGS = HOST_FAULTS | {"concurrency_not_reached", "rate_not_reached"}

FindingKind = Literal["regression", "worse", "broken", "incomplete", "fine"]


@dataclass(frozen=True)
class Finding:
    recipe: str
    kind: FindingKind
    row: Row | None = None
    verdict: Verdict | None = None
    against_base: bool = False
    note: str = ""
    cells: tuple[str, ...] = ()  # Of a finding about quality, which has no point.


def _at_fault(row: Row) -> bool:
    if row.failure:
        return row.failure.by_engine and not row.run.expects(row.failure)
    return any(FLAGS[flag].invalidates and flag not in _HOST_FLAGS for flag in row.flags)


def _same_load(row: Row, rows: Iterable[Row], fingerprints: Container[str]) -> list[Row]:
    return [o for o in rows if o.point.fingerprint in fingerprints and load_key(o.point) == load_key(row.point)]


def _counterpart(row: Row, rows: Sequence[Row], recipe_id: str, fingerprints: Container[str]) -> Row | None:
    """That recipe's row to compare with: one of the same batch, else the newest of the same host, else the newest."""
    same = [o for o in _same_load(row, rows, fingerprints) if o.run.subject.recipe == recipe_id and not o.lost]
    return max(
        same,
        key=lambda o: (o.run.batch_id == row.run.batch_id, o.run.host == row.run.host, o.run.started_at),
        default=None,
    )


def _not_valid(change: ChangedRecipe, row: Row, base: Row | None) -> Finding:
    """A point is broken if the change is at fault, unless the base fails as badly."""
    why = code(why_not_valid(row))
    if not _at_fault(row):
        if row.failure and row.failure.by_engine:
            return Finding(change.id, "fine", row, note=f"fails as declared: {why}")
        return Finding(change.id, "incomplete", row, note=f"not measured: {why}")
    if base and _at_fault(base) and (base.failure or not row.failure):
        return Finding(change.id, "fine", row, note=f"fails, as the base does: {why}")
    return Finding(change.id, "broken", row, note=f"**broken**: {why}")


def _against_base(change: ChangedRecipe, row: Row, base: Row, everything: Sequence[Row]) -> Finding:
    """The verdict allows for drift if the two did not alternate. At another power limit there is none."""
    if power_limits_w(row.run) != power_limits_w(base.run):
        limits = " and ".join(side.setup.power_limit or "unknown" for side in (row, base))
        return Finding(change.id, "incomplete", row, note=f"valid, but its GPU power limit and the base's are {limits}")
    verdict = compare_rows(row, base)
    if verdict.ratio:
        verdict = replace(verdict, ratio=allowing_for_drift(Pair(base, row, verdict.ratio), everything))
    return Finding(change.id, "fine", row, verdict, against_base=True)


def _compared(change: ChangedRecipe, row: Row, rows: Sequence[Row], everything: Sequence[Row]) -> list[Finding]:
    """A valid point against its base, or against each rival if it has no base."""
    base = _counterpart(row, rows, change.id, change.base_fingerprints)
    if base and base.status == "valid":
        return [_against_base(change, row, base, everything)]
    if base:
        kind: FindingKind = "fine" if base.failure or _at_fault(base) else "incomplete"
        return [Finding(change.id, kind, row, note=f"valid, but the base is not: {code(why_not_valid(base))}")]
    if any(other.lost for other in _same_load(row, rows, change.base_fingerprints)):
        return [Finding(change.id, "incomplete", row, note="valid, but the base was not measured")]
    rivals = (_counterpart(row, rows, name, fingerprints) for name, fingerprints in change.rivals.items())
    verdicts = [compare_rows(row, rival) for rival in rivals if rival]
    findings = [Finding(change.id, "fine", row, verdict) for verdict in verdicts if verdict.ratio]
    return findings or [Finding(change.id, "fine", row, note="valid, with nothing to compare it with")]


def _recipe_findings(change: ChangedRecipe, rows: Sequence[Row], own_ids: Container[str]) -> Iterator[Finding]:
    own = [row for row in rows if row.run.subject.recipe == change.id and row.run.run_id in own_ids]
    # A base that was to alternate with the change and got lost must not be replaced by an old stored run.
    tried = {(change.id, row.point.fingerprint) for row in own}
    fresh = [r for r in rows if r.run.run_id in own_ids or (r.run.subject.recipe, r.point.fingerprint) not in tried]
    for fingerprint in change.fingerprints:
        attempts = [row for row in own if row.point.fingerprint == fingerprint]
        newest = max(attempts, key=lambda row: (not row.lost, row.run.started_at), default=None)
        if newest is None:
            yield Finding(change.id, "incomplete", note="a point was not measured")
        elif newest.status == "valid":
            yield from _compared(change, newest, fresh, rows)
        elif change.only_quality:
            stored = [row for row in rows if row.run.run_id not in own_ids]
            yield _not_valid(change, newest, _counterpart(newest, stored, change.id, [fingerprint]))
        else:
            yield _not_valid(change, newest, _counterpart(newest, rows, change.id, change.base_fingerprints))


def _unless_cut_short(found: Finding) -> Finding:
    """Mark a point with one start of several as incomplete, so that it does not pass for free of regressions."""
    rows = [found.row, found.verdict.second if found.verdict and found.against_base else None]
    cut_short = found.kind == "fine" and any(row and row.status == "valid" and row.provisional for row in rows)
    return replace(found, kind="incomplete") if cut_short else found


def _confirm(findings: list[Finding]) -> list[Finding]:
    """Mark as regressions the slow-downs that hold over several starts, allowing for the number of points compared."""
    p_values = {
        index: found.verdict.ratio.p_value
        for index, found in enumerate(findings)
        if found.against_base and found.verdict and found.verdict.ratio and not found.verdict.provisional
    }
    threshold = discovery_threshold(list(p_values.values()))
    for index, p_value in p_values.items():
        found = findings[index]
        if found.verdict and found.verdict.call == "slower" and p_value <= threshold:
            findings[index] = replace(found, kind="regression")
    return findings


def _with_slow_decays(findings: list[Finding], rows: Sequence[Row]) -> list[Finding]:
    """Mark as regressions the points at which the history finds that several small steps add up to one."""
    changed = {found.recipe for found in findings}
    steps = (step for series in history(r for r in rows if r.run.subject.recipe in changed) for step in series.steps)
    decays = {step.new: step for step in steps if step.releases > 1 and step.change == "regression"}

    def marked(found: Finding) -> Finding:
        step = decays.get(found.row) if found.row and found.kind == "fine" and found.against_base else None
        if step is None:
            return found
        verdict = Verdict(step.new, step.old, step.new.point.metric, step.ratio, None)
        return replace(found, kind="regression", verdict=verdict, note=f" over {step.releases} releases")

    return list(map(marked, findings))


def _not_run(plan: Plan) -> Iterator[Finding]:
    yield from (Finding(left.id, "broken") for left in plan.broken)
    yield from (Finding(left.id, "incomplete") for left in plan.left if left.kind in ("later", "too long"))


def judge_change(plan: Plan, held: Sequence[Run], stored: Sequence[Run], analysis: Analysis) -> list[Finding]:
    """Judge each changed point by the pull request's own runs. Its base and rivals may be stored ones."""
    own_ids = {run.run_id for run in held}
    runs = list({run.run_id: run for run in (*stored, *held) if not run.submission}.values())
    rows = [row for row in digest_runs(runs, analysis.retractions, {}).rows if row.point.role == "level"]
    findings = list(_not_run(plan))
    changes = [change for change in plan.changes if all(left.id != change.id for left in plan.left)]
    for change in changes:
        findings += _recipe_findings(change, rows, own_ids)
    scored = list(filter(None, (scored_change(change, rows, own_ids) for change in changes)))
    findings += [Finding(found.recipe, found.kind, cells=found.cells) for found in quality_findings(scored)]
    restarted = {entry.id for job in plan.jobs for entry in job.entries if entry.starts > 1}
    findings = _confirm([_unless_cut_short(found) if found.recipe in restarted else found for found in findings])
    return _with_slow_decays(findings, rows)


def conclusion(plan: Plan, findings: Sequence[Finding]) -> tuple[State, str]:
    def recipes(kind: FindingKind | None) -> int:
        return len({found.recipe for found in findings if kind in (found.kind, None)})

    if recipes("regression") or recipes("worse") or recipes("broken"):
        worse = f", {recipes('worse')} with worse answers" if recipes("worse") else ""
        return "failure", f"{counted(recipes('regression'), 'recipe')} slower{worse}, {recipes('broken')} newly broken"
    if recipes("incomplete"):
        return "error", f"{counted(recipes('incomplete'), 'recipe')} not measured in full"
    unrun = f", {len(plan.left)} not run" if plan.left else ""
    if not findings:
        return "success", f"Nothing was measured{unrun}"
    return "success", f"No confirmed regression: {counted(recipes(None), 'recipe')} measured{unrun}"


def _verdict_cell(found: Finding, verdict: Verdict) -> str:
    if verdict.ratio is None:
        return f"no verdict: {code(verdict.obstacle)}"
    if verdict.provisional:
        return f"{verdict.call} ({verdict.figure}; provisional)"
    if found.kind == "regression":
        return f"**regression**{found.note} ({verdict.figure})"
    if found.against_base and verdict.call == "slower":
        return f"slower, not confirmed ({verdict.figure})"
    return f"{verdict.call} ({verdict.figure})"


def _cells(found: Finding) -> tuple[str, ...]:
    row, verdict = found.row, found.verdict
    if found.cells:
        return code(found.recipe), *found.cells
    if row is None:
        return code(found.recipe), "", "", "", found.note

    def value(side: Row) -> str:
        metric = METRICS[row.point.metric]
        return metric.with_unit(side.values.get(metric.name)) if side.status == "valid" else "–"

    point = f"{code(row.point.workload)}, {row.point.cache_state}, {row.load}: {METRICS[row.point.metric].label}"
    ours = f"{value(row)} at {code(row.setup.version)}"
    if verdict is None:
        return code(found.recipe), point, ours, "", found.note
    other = verdict.second
    who = code(other.run.subject.recipe)
    if found.against_base:
        who = f"{'release' if found.note else 'base'} {code(other.setup.version)}"
    if confounder := verdict.confounder:
        ours, who = f"{ours}, {code(confounder.first)}", f"{who}, {code(confounder.second)}"
    return code(found.recipe), point, ours, f"{value(other)}, {who}", _verdict_cell(found, verdict)


def report_blocks(plan: Plan, findings: Sequence[Finding], studies: Mapping[str, Study]) -> Iterator[str]:
    faulty = {found.recipe for found in findings if found.kind in ("regression", "worse", "broken")}
    for study in studies.values():
        if study.owners and any(map(study.includes, faulty)):
            yield f"{' '.join(study.owners)}: this affects your study {code(study.title)}."
    order = get_args(FindingKind)
    shown = sorted((f for f in findings if f.row or f.note or f.cells), key=lambda found: order.index(found.kind))
    if plan.broken:  # The gravest comes first, since the end of a long comment is left out.
        yield from left_blocks(plan)
    if shown:
        yield markdown_table(("Recipe", "Point", "This commit", "Against", "Verdict"), map(_cells, shown))
    if not plan.broken:
        yield from left_blocks(plan)
