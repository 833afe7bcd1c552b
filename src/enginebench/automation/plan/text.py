"""A plan as Markdown, for the person who approves it."""

from collections import defaultdict
from collections.abc import Iterator

from enginebench.automation.markdown import code, fenced
from enginebench.automation.plan.schema import Plan
from enginebench.text.numbers import counted, duration
from enginebench.text.tables import markdown_table

_LEFT = {
    "broken": "Fails `check`",
    "no pool": "No pool",
    "unavailable": "Unavailable",
    "too long": "Too long for one job",
    "later": "Left for a later run",
}
MAX_OUTSIDE = 10
MAX_COMMAND_CHARACTERS = 8000


def left_blocks(plan: Plan) -> Iterator[str]:
    groups = defaultdict(list)
    for left in sorted(plan.left, key=lambda left: list(_LEFT).index(left.kind)):
        groups[left.kind, left.cause].append(left.id)
    if groups:
        yield "### Not run"
        yield "\n".join(
            f"- {_LEFT[kind]}: {', '.join(map(code, ids))}: {code(cause, 1000)}"
            for (kind, cause), ids in groups.items()
        )


def job_blocks(plan: Plan) -> Iterator[str]:
    if not plan.jobs:
        yield "No job is planned."
        return
    host_s, gpu_s = sum(job.estimate_s for job in plan.jobs), sum(job.gpu_s for job in plan.jobs)
    gpu_time = f"{duration(gpu_s)} of GPU time" if gpu_s else "no GPU time"
    yield f"{counted(len(plan.jobs), 'job')}, with an estimated {duration(host_s)} on runners and {gpu_time}."
    rows = (
        (code(job.name), code(e.id), code(e.subject.engine_version), e.reason, str(e.starts), duration(e.estimate_s))
        for job in plan.jobs
        for e in job.entries
    )
    yield markdown_table(("Job", "Recipe", "Version", "Why", "Starts", "Estimate"), rows)


def plan_blocks(plan: Plan) -> Iterator[str]:
    """What a maintainer must weigh comes first, since the end of a long text is left out."""
    if plan.of_change:
        yield f"Recipes whose fingerprint or `quality` changes: {len(plan.changes)}."
    if plan.outside:
        shown = ", ".join(map(code, plan.outside[:MAX_OUTSIDE])) + (", …" if len(plan.outside) > MAX_OUTSIDE else "")
        yield f"Changed outside `recipes/`, and left out of the benchmark: {shown}."
    risky = defaultdict(list)
    for change in plan.changes:
        for risk in change.risks:
            risky[risk].append(change.id)
    if risky:
        yield "### Look before approving"
        yield "\n".join(f"- {code(risk)}: {', '.join(map(code, ids))}" for risk, ids in risky.items())
    yield from job_blocks(plan)
    yield from left_blocks(plan)
    for change in plan.changes:
        yield f"### {code(change.id)} ({'new' if change.is_new else 'changed'})"
        yield fenced(change.command[:MAX_COMMAND_CHARACTERS])
        if len(change.command) > MAX_COMMAND_CHARACTERS:
            yield "**The command is cut short here.** Read it with `enginebench show`."
        if change.gpu_s and any(left.id == change.id for left in plan.left):
            yield f"With {change.starts} starts, it would take an estimated {duration(change.gpu_s)} of GPU time."
        if change.fp4:
            yield f"Expected FP4 path: {', '.join(map(code, change.fp4))}."
