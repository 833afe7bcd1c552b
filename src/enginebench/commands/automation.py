"""`plan`, `collect` and `bump`, on this machine or as a workflow's step, and the steps that only workflows take."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from enginebench.automation.bump.pins import Update, engine_updates
from enginebench.automation.bump.pulls import propose
from enginebench.automation.collect import branches
from enginebench.automation.collect.artifacts import Collected, inspect
from enginebench.automation.collect.verdicts import conclusion, judge_change, report_blocks
from enginebench.automation.git import Git
from enginebench.automation.github import Repository, add_summary, event, set_output
from enginebench.automation.markdown import COMMENT_CHARACTERS, SUMMARY_CHARACTERS, code, document
from enginebench.automation.plan.changes import apply, difference, proposed_by
from enginebench.automation.plan.planner import plan_change, plan_outstanding, plan_working_tree
from enginebench.automation.plan.schema import Plan, digest_of, read_plan
from enginebench.automation.plan.text import plan_blocks
from enginebench.automation.runner.job import mark_sent, run_job
from enginebench.commands.context import Context
from enginebench.errors import BadInput
from enginebench.files import write_atomically
from enginebench.results.batches import Measurement
from enginebench.results.schema import Run
from enginebench.results.store import ResultStore, write_run
from enginebench.text import Say
from enginebench.text.numbers import counted

COMMAND = "/benchmark"
MAX_REFUSALS = 20
_COMMIT = r"[0-9a-f]{40}"  # In full, because a second commit with the same first digits is cheap to make.


class StepReport(NamedTuple):
    text: str  # Markdown.
    fine: bool  # Whether nothing needs attention.


def _stored_runs(context: Context) -> Iterator[Run]:
    """The runs in the repository's own results folder, which is where a workflow gathers them."""
    return ResultStore.open(context.root).with_withdrawn(context.warn)


def gather(context: Context) -> branches.Gathered:
    """Bring in the results that wait on other branches. A workflow of any but the default branch is refused."""
    context.repository.require_default_branch()
    return branches.gather(context.root, context.repository, context.say)


def approve(context: Context) -> None:
    """A maintainer's comment `/benchmark COMMIT` starts the benchmark of that commit."""
    repository, say, found = context.repository, context.say, event()
    comment, issue = found["comment"], found["issue"]
    words = comment["body"].strip().partition("\n")[0].split()
    if found.get("action") != "created" or "pull_request" not in issue or words[:1] != [COMMAND]:
        say("This comment approves nothing.")
    elif not repository.may_write(comment["user"]["login"]):
        say("Only someone who may write to the repository can approve a benchmark.")
    elif len(words) == 2 and re.fullmatch(_COMMIT, commit := words[1].strip("`").lower()):
        _require_part_of(repository, issue["number"], commit)
        repository.start_benchmark(issue["number"], commit)
        say(f"Started the benchmark of {commit}.")
    else:
        repository.call("POST", f"/issues/comments/{comment['id']}/reactions", content="confused")
        raise BadInput(f"Write {COMMAND} and all 40 digits of the commit that you have read.")


def _require_part_of(repository: Repository, number: int, commit: str) -> None:
    """Refuse a commit that is not part of an open pull request for the default branch."""
    git, pull = repository.git, repository.call("GET", f"/pulls/{number}")
    if pull["state"] != "open" or pull["base"]["ref"] != repository.default_branch:
        raise BadInput(f"Pull request {number} is closed, or is not for {repository.default_branch}.")
    newest = git.fetch(f"refs/pull/{number}/head")
    if not newest or git.commit_of(commit) != commit or not git.is_ancestor(commit, newest):
        raise BadInput(f"{commit} is no commit of pull request {number}. Approve one that is.")


def _heading(repository: Repository, number: int, commit: str, outcome: str) -> list[str]:
    blocks = [f"## Benchmark of {commit}", f"**{outcome}.** [The run]({repository.run_url}) has the logs."]
    newest = repository.git.fetch(f"refs/pull/{number}/head")
    if newest and newest != commit:
        blocks.append(f"The newer commit {newest} is no part of this. It runs only after an approval of its own.")
    return blocks


@contextlib.contextmanager
def _errors_reported(repository: Repository, number: int, commit: str) -> Iterator[None]:
    """Put an error into the pull request's comment and the commit's status, which would otherwise stay pending."""
    try:
        yield
    except Exception as error:
        with contextlib.suppress(BadInput):
            cause = error if isinstance(error, BadInput) else type(error).__name__
            blocks = [*_heading(repository, number, commit, "Stopped"), code(cause, 2000)]
            repository.comment(number, document(blocks, COMMENT_CHARACTERS))
            repository.set_status(commit, "error", "Stopped: see the comment")
        raise


def _preview(context: Context) -> Plan:
    """Plan for the `pull_request` event, whose checkout is the merge of the pull request into its base."""
    git, commit = Git(context.root.path), event()["pull_request"]["head"]["sha"]
    back, proposal = difference(git, "HEAD", "HEAD^1"), difference(git, "HEAD^1", "HEAD")
    plan = plan_change(context.root, proposal, _stored_runs(context), to_base=back.files)
    how = f"To run this, a maintainer reads the diff and comments {code(f'{COMMAND} {commit}')}." if plan.jobs else ""
    context.say(how)
    add_summary(document(["## Recipes", how, *plan_blocks(plan)], SUMMARY_CHARACTERS))
    return plan


def _plan_pull(context: Context, number: int, commit: str) -> Plan:
    repository, git = context.repository, context.repository.git
    with _errors_reported(repository, number, commit):
        _require_part_of(repository, number, commit)
        proposal, held = proposed_by(git, "HEAD", commit), branches.held_runs(git, number, context.say)
        plan = plan_change(context.root, proposal, _stored_runs(context), held)
    blocks = [*_heading(repository, number, commit, "Running"), *plan_blocks(plan)]
    repository.comment(number, document(blocks, COMMENT_CHARACTERS))
    repository.set_status(commit, "pending", f"Running {counted(len(plan.jobs), 'job')}")
    return plan.model_copy(update={"pull": number, "commit": commit})


def plan_run(context: Context) -> Plan:
    """Plan the benchmark workflow's jobs, for the pull request or the recipes that its inputs name."""
    gather(context)
    inputs = event().get("inputs") or {}
    number, commit, named = (str(inputs.get(name) or "").strip() for name in ("pull", "commit", "recipes"))
    if (number or commit) and (named or not re.fullmatch(rf"[0-9]{{1,9}} {_COMMIT}", f"{number} {commit}")):
        raise BadInput("Give a pull request's number with all 40 digits of a commit, or else recipes, or nothing.")
    if number:
        plan = _plan_pull(context, int(number), commit)
    else:
        refresh = os.environ.get("GITHUB_EVENT_NAME") == "schedule"
        plan = plan_outstanding(context.root, _stored_runs(context), named=named.split(), refresh=refresh)
    set_output("matrix", plan.matrix())
    set_output("sha256", digest_of(plan.model_dump_json()))
    add_summary(document(["## Plan", *plan_blocks(plan)], SUMMARY_CHARACTERS))
    return plan


def plan(
    context: Context, ids: Sequence[str], *, base: str | None, refresh: bool, github: bool, out: Path | None
) -> StepReport:
    if sum(map(bool, (ids, base, refresh, github))) > 1:
        raise BadInput("Give only one of: recipes, --base, --refresh, --github.")
    root, stored = context.root, context.store.with_withdrawn(context.warn)
    benchmarking = github and os.environ.get("GITHUB_EVENT_NAME") != "pull_request"
    if benchmarking:
        made = plan_run(context)
    elif github:
        made = _preview(context)
    elif base:
        made = plan_working_tree(root, base, stored)
    else:
        made = plan_outstanding(root, stored, named=ids, refresh=refresh)
    if out:
        write_atomically(out, made.model_dump_json())
    # In a benchmark the sound recipes still run, and `collect` reports the others.
    return StepReport(document(plan_blocks(made), SUMMARY_CHARACTERS), fine=benchmarking or not made.broken)


def _collected_blocks(collected: Collected) -> Iterator[str]:
    yield f"Collected {counted(len(collected.runs), 'run')}."
    if collected.lost:
        names = ", ".join(code(run.subject.recipe) for run in collected.lost[:100])
        yield f"Not reported, and recorded as lost: {names}."
    if collected.refused:
        yield f"Refused {counted(len(collected.refused), 'file')}:"
        yield "\n".join(f"- {code(cause)}" for cause in collected.refused[:MAX_REFUSALS])


def _collect_pull(context: Context, plan: Plan, folder: Path) -> StepReport:
    assert plan.pull is not None and plan.commit is not None
    repository, analysis = context.repository, context.analysis
    branches.gather(context.root, repository, context.say)
    held = branches.held_runs(repository.git, plan.pull, context.say)
    involved = {name for change in plan.changes for name in (change.id, *change.rivals)}
    stored = []
    for run in _stored_runs(context):  # Of the others, the id is enough.
        stored.append(run if run.subject.recipe in involved else run.model_copy(update={"points": [], "recipe": {}}))
    collected = inspect(folder, plan, [*stored, *held])
    branches.hold(repository.git, plan.pull, collected.to_store)
    findings = judge_change(plan, held + collected.to_store, stored, analysis)
    state, outcome = conclusion(plan, findings)
    if collected.refused and state == "success":
        state, outcome = "error", "A job uploaded files that were refused"
    blocks = [
        *_heading(repository, plan.pull, plan.commit, outcome),
        *report_blocks(plan, findings, analysis.studies),
        *_collected_blocks(collected),
    ]
    repository.comment(plan.pull, document(blocks, COMMENT_CHARACTERS), notify=state == "failure")
    repository.set_status(plan.commit, state, outcome)
    add_summary(text := document(blocks, SUMMARY_CHARACTERS))
    return StepReport(text, fine=state == "success")


def collect_run(context: Context, plan: Plan, folder: Path) -> StepReport:
    """Store what the jobs uploaded, also where something needs attention."""
    repository = context.repository
    repository.require_default_branch()
    if plan.pull and plan.commit:
        with _errors_reported(repository, plan.pull, plan.commit):
            return _collect_pull(context, plan, folder)
    gathered = gather(context)
    collected = inspect(folder, plan, _stored_runs(context))
    branches.publish(repository, gathered.waiting + collected.to_store, gathered.merged, context.say)
    if gathered.waiting or collected.to_store:
        repository.start_site()
    blocks = list(_collected_blocks(collected))
    if gathered.waiting:
        blocks.append(f"Took over {counted(len(gathered.waiting), 'run')} from other branches.")
    add_summary(text := document(blocks, SUMMARY_CHARACTERS))
    return StepReport(text, fine=collected.complete)


def collect(context: Context, folder: Path, plan_file: Path, *, github: bool) -> StepReport:
    made = read_plan(plan_file, in_workflow=github)
    if github:
        return collect_run(context, made, folder)
    if not folder.is_dir():
        raise BadInput(f"{folder}: is not a folder. Unpack the jobs' artifacts into one.")
    collected = inspect(folder, made, context.store.with_withdrawn(context.warn))
    for run in collected.to_store:
        write_run(context.results, run)
    return StepReport(document(_collected_blocks(collected), SUMMARY_CHARACTERS), collected.complete)


def _deliver(context: Context, update: Update, repository: Repository | None, show: Say) -> None:
    """Put an update into its pull request, or without a repository into the working tree."""
    try:
        if repository is None:
            apply(context.root.path, update.files)
            show("\n".join(update.lines))
        elif not update.errors:  # Half an update would replace a whole one.
            show(f"{update.title}: {propose(repository, update)}.")
    except BadInput as error:
        update.errors.append(str(error))


def bump(context: Context, engines: Sequence[str], *, github: bool, options: Path | None, show: Say) -> bool:
    """`show` gets each update as it is made. False if a feed or a registry failed."""
    context.require_repository("bump rewrites recipes/engine/")
    repository = context.repository if github else None
    if repository:
        repository.require_default_branch()
    updates = []
    for update in engine_updates(context.root, engines, context.machine, options):
        if update.files:
            _deliver(context, update, repository, show)
        for note in update.notes:
            context.say(f"note: {note}")
        for error in update.errors:
            context.say(f"error: {error}")
        updates.append(update)
    if not any(update.files or update.errors for update in updates):
        context.say("No pin has a newer release that can be run.")
    return not any(update.errors for update in updates)


def measure_job(context: Context, plan_file: Path, number: int) -> list[Measurement]:
    return run_job(context.root, read_plan(plan_file, in_workflow=True), number, context.say)


def empty_outbox(context: Context, plan_file: Path, number: int) -> None:
    mark_sent(context.root, read_plan(plan_file, in_workflow=True), number)
