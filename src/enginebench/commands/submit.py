"""`submit`, and the workflow's check of a submission."""

import os
import re
from collections.abc import Callable, Sequence

from pydantic import ValidationError

from enginebench.automation.git import Git
from enginebench.automation.github import add_summary, event
from enginebench.automation.markdown import COMMENT_CHARACTERS, SUMMARY_CHARACTERS, document
from enginebench.automation.submissions import text, upstream
from enginebench.automation.submissions.checks import changed_paths, check_change
from enginebench.automation.submissions.credit import MARK
from enginebench.automation.submissions.selection import Prepared, named_runs, prepare, with_their_starts
from enginebench.automation.submissions.upstream import Account, Base, GitRemote
from enginebench.commands.automation import StepReport
from enginebench.commands.context import Context
from enginebench.errors import BadInput, shown
from enginebench.results.schema import Run, Submission
from enginebench.results.store import iter_runs
from enginebench.text import Say

PLACEHOLDER = "YOUR-NAME"


def _chosen(context: Context, names: Sequence[str]) -> list[list[Run]]:
    """The named runs, or else all that are measured, in groups of starts."""
    folders = [context.existing_results()]
    if not context.named_results:
        folders.append(context.root.workspace / "_demo" / "results")
    stored = [run for folder in folders for run in iter_runs(folder, context.warn)]
    named, known = named_runs(names, stored, context.warn)
    if not names:
        named = [run for run in stored if run.origin == "measured"]
    return with_their_starts(named, context.store.retractions.standing(known))


def _user(context: Context, given: str | None, account: Account | None, dry_run: bool) -> str:
    if account and given and given.lower() != account.user.lower():
        raise BadInput(f"--by {given}: GITHUB_TOKEN is {account.user}'s, and the credit is the pull request's author.")
    user = account.user if account else given or Git(context.root.workspace).setting("github.user")
    if user is None and not dry_run:
        raise BadInput("Name your GitHub user with --by NAME, or set GITHUB_TOKEN.")
    if user is None:
        context.say(f"note: {PLACEHOLDER} stands for your GitHub user, which --by names.")
    try:
        return Submission(by=PLACEHOLDER if user is None else user).by
    except ValidationError as error:
        raise BadInput(f"--by {shown(user)}: is no GitHub user. Give the name in your profile's address.") from error


def _preview(context: Context, groups: Sequence[Sequence[Run]], user: str, commit: str | None) -> Prepared:
    folders = {f"results/{run.subject.recipe}" for group in groups for run in group}
    with upstream.copy_of(context.root, commit, folders) as base:
        return prepare(context.root, base, groups, user)


def _base_for_dry_run(context: Context, git: Git, url: str | None) -> str | None:
    """A preview also works with no network, against the last commit or the files on disk."""
    try:
        if url:
            return upstream.fetch_base(git, url).commit
    except BadInput as error:
        context.warn(str(error))
    context.say("note: the project's repository was not reached, so the runs are checked against your own recipes.")
    return git.commit_of("HEAD") if upstream.is_clone(context.root) else None


def _show(context: Context, prepared: Prepared, user: str, named: bool, show: Say) -> bool:
    """Show what would be published. False if it cannot be."""
    for cause in prepared.left_out:
        context.say(f"{'refused' if named else 'left out'}: {cause}")
    for cause in prepared.checked.refusals:
        context.say(f"refused: {cause}")
    if prepared.checked.refusals or (prepared.left_out and (named or not prepared.files)):
        context.say("Nothing was submitted.")
        return False
    if not prepared.files:
        raise BadInput(
            "There is no run to submit that the repository lacks and that is not withdrawn. "
            "Measure one with `enginebench run`, or name its folder with --results."
        )
    show(text.listing(prepared.files))
    context.say(text.summary(prepared.checked, prepared.files, user))
    return True


def _account(context: Context, remotes: Sequence[GitRemote]) -> Account | None:
    repository = remotes[0].repository if remotes else None
    return Account(context.root, repository) if repository and os.environ.get("GITHUB_TOKEN") else None


def _commit(git: Git, base: Base, prepared: Prepared, user: str) -> str:
    """Git's own identity is not used, because its address may be private or hold the machine's name."""
    author = user, f"{user}@users.noreply.github.com"
    return git.commit(base.commit, prepared.files, text.title(prepared.checked), author)


def submit(
    context: Context, names: Sequence[str], *, by: str | None, dry_run: bool, confirm: Callable[[str], bool], show: Say
) -> bool:
    """Show the files, then open their pull request if there is a token and `confirm` agrees, or else say how to."""
    remotes = upstream.remotes(context.root)
    if not remotes and not dry_run:
        raise BadInput(
            "A submission is a pull request, so it needs a git clone of the project with the remote `origin`. "
            "Run this inside one, or pass --root CLONE. --dry-run works anywhere."
        )
    groups, account = _chosen(context, names), _account(context, remotes)
    user = _user(context, by, account, dry_run)
    git = account.git if account else Git(context.root.path)
    url = account.url if account else next((remote.url for remote in remotes), "")
    if dry_run:
        prepared = _preview(context, groups, user, _base_for_dry_run(context, git, url))
        return _show(context, prepared, user, bool(names), show)

    base = upstream.fetch_base(git, url)
    prepared = _preview(context, groups, user, base.commit)
    if not _show(context, prepared, user, bool(names), show):
        return False
    commit = _commit(git, base, prepared, user)
    if account and confirm(f"Publish these files in a pull request to {account.repository}?"):
        body = document(text.markdown_blocks(prepared.checked), COMMENT_CHARACTERS)
        show(f"Opened {account.open_pull(base, commit, text.title(prepared.checked), body)}")
    else:
        context.say("\nNothing has been sent. Your branch and files are as they were. To publish:")
        show(text.steps(upstream.by_hand(context.root, remotes, user, commit)))
    return True


def check_submission(context: Context) -> StepReport:
    """Check the pull request of the workflow's event, from a checkout of the default branch."""
    pull, repository = event()["pull_request"], context.repository
    git, commit = repository.git, pull["head"]["sha"]
    git.fetch(f"refs/pull/{int(pull['number'])}/head")
    if not re.fullmatch(r"[0-9a-f]{40}", commit) or git.commit_of(commit) is None:
        raise BadInput("The commit is no longer part of the pull request. The check of its newest commit counts.")
    changed = changed_paths(git, commit)
    results = [path for path in changed if path.partition("/")[0].lower() == "results"]
    own_branch = (pull["head"]["repo"] or {}).get("full_name") == repository.name  # Only writers push there.
    if not results:
        blocks, fine = ["This pull request changes no result."], True
    elif own_branch and not any(MARK in path.split("/")[-2] and changed[path] for path in results if "/" in path):
        blocks, fine = ["These are the project's own results, on a branch of this repository."], True
    else:
        checked = check_change(context.root, git, changed, pull["user"]["login"])
        blocks, fine = text.markdown_blocks(checked), not checked.refusals
    add_summary(report := document(["## Submission", *blocks], SUMMARY_CHARACTERS))
    return StepReport(report, fine)
