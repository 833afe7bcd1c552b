"""Where results wait on their way to the default branch.

A pull request's results are held on a branch of their own until it is merged. Where the default branch is protected,
the others wait on one more, behind a pull request. Planning and the site read both.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from enginebench.automation.collect.artifacts import MAX_RUN_BYTES
from enginebench.automation.git import Git, Protected
from enginebench.automation.github import ApiError, Repository
from enginebench.checks.loading import load_recipe
from enginebench.errors import BadInput
from enginebench.measure.estimate import blank_points
from enginebench.recipe.root import Root, inside
from enginebench.results.schema import Run
from enginebench.results.store import RUN_FILE, dumps, run_folder, write_run
from enginebench.text import Say
from enginebench.text.numbers import counted

WAITING = "enginebench/results"
HELD = "enginebench/pull-"
RUN_PATH = re.compile(rf"results(/\w[\w.+-]*)+/{re.escape(RUN_FILE)}")
_WAITING_BODY = (
    "The default branch is protected, so new results wait here. They are not measured again, "
    "but Pages may not show them until this is merged."
)


def path_of(run: Run) -> str:
    return (run_folder(Path("results"), run) / RUN_FILE).as_posix()


def as_files(runs: Iterable[Run]) -> dict[str, bytes]:
    """The runs' files, written anew from the parsed values, so that no byte of an artifact is committed as it came."""
    return {path_of(run): dumps(run).encode() for run in runs}


def _runs_at(git: Git, commit: str | None, say: Say, unless_in: Path | None = None) -> Iterator[Run]:
    for path, blob in git.blobs(commit, "results").items() if commit else ():
        if not RUN_PATH.fullmatch(path) or (unless_in and (unless_in / path).exists()):
            continue
        try:
            run = Run.model_validate_json(git.read(blob)) if blob.is_file and blob.size <= MAX_RUN_BYTES else None
        except ValidationError:
            run = None
        if run and path_of(run) == path:
            yield run
        else:
            say(f"warning: {path} in commit {commit} is not a result, and is left out.")


def held_runs(git: Git, pull: int, say: Say) -> list[Run]:
    return list(_runs_at(git, git.fetch(f"refs/heads/{HELD}{pull}"), say))


def still_matching(root: Root, runs: Sequence[Run]) -> list[Run]:
    """The runs that today's recipes would make, and the runs of the base that alternated with them."""

    def fingerprints(recipe_id: str | None) -> set[str]:
        try:
            return {point.fingerprint for point in blank_points(load_recipe(root, recipe_id or ""))}
        except BadInput:
            return set()

    current = {name: fingerprints(name) for name in {run.subject.recipe for run in runs}}
    matching = [run for run in runs if any(point.fingerprint in current[run.subject.recipe] for point in run.points)]
    batches = {(run.subject.recipe, run.batch_id) for run in matching}
    kept = [run for run in runs if (run.subject.recipe, run.batch_id) in batches]
    ids = {run.run_id for run in kept} | {name for run in kept for point in run.points for name in point.builds_on}
    return [run for run in runs if run.run_id in ids]


@dataclass
class Gathered:
    waiting: list[Run] = field(default_factory=list)  # Not on the default branch yet.
    merged: dict[str, str] = field(default_factory=dict)  # The branches of merged pull requests, with their commits.


def gather(root: Root, repository: Repository, say: Say) -> Gathered:
    """Put every standing result into the working tree, which is of the commit that started the workflow."""
    git, found = repository.git, Gathered()

    def bring(runs: Iterable[Run]) -> list[Run]:
        new = [run for run in runs if not inside(root.workspace, path_of(run)).exists()]
        for run in new:
            write_run(root.results, run)
        return new

    bring(_runs_at(git, git.fetch(f"refs/heads/{repository.default_branch}"), say, root.workspace))
    found.waiting += bring(_runs_at(git, git.fetch(f"refs/heads/{WAITING}"), say, root.workspace))
    for ref in git.remote_refs(f"refs/heads/{HELD}*"):
        number = ref.removeprefix(f"refs/heads/{HELD}")
        pull = repository.call("GET", f"/pulls/{number}") if number.isdecimal() else {}
        # A merge after this commit is judged by the workflow that it starts, against the recipes that it brings.
        if pull.get("merged") and git.is_ancestor(pull["merge_commit_sha"], "HEAD") and (commit := git.fetch(ref)):
            found.waiting += bring(still_matching(root, list(_runs_at(git, commit, say))))
            found.merged[f"{HELD}{number}"] = commit
    return found


def hold(git: Git, pull: int, runs: Sequence[Run]) -> None:
    if runs:
        git.append(f"{HELD}{pull}", as_files(runs), f"Hold {counted(len(runs), 'run')} of pull request {pull}")


def publish(repository: Repository, runs: Sequence[Run], merged: dict[str, str], say: Say) -> None:
    git, branch, message = repository.git, repository.default_branch, f"Add {counted(len(runs), 'run')}"
    try:
        git.append(branch, as_files(runs), message)
    except Protected:
        git.append(WAITING, as_files(runs), message, start=git.fetch(f"refs/heads/{branch}"))
        say(f"{branch} is protected, so the results wait on {WAITING}.")
        try:
            if not any(pull["state"] == "open" for pull in repository.pulls_from(WAITING)):
                repository.open_pull(WAITING, "Add new results", _WAITING_BODY)
        except ApiError as error:  # Another collector was first, or workflows may not open pull requests.
            say(f"warning: no pull request was opened for {WAITING}. {error}")
    for name, commit in merged.items():
        try:
            git.replace(name, commit, None)
        except BadInput:
            say(f"{name} has changed meanwhile, and is left for the next run.")
