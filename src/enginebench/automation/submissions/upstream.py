"""The repository that takes a submission, and the way there. The user's branches, index and files are never changed."""

import contextlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from enginebench.automation.git import Git
from enginebench.automation.github import GitHubApi, server_url
from enginebench.errors import BadInput
from enginebench.recipe.root import Root

FORK_WAIT_S = 300  # GitHub makes a fork in the background, and says that it can take five minutes.


@dataclass(frozen=True)
class GitRemote:
    name: str
    url: str

    @property
    def repository(self) -> str | None:
        """OWNER/NAME, if it is on GitHub."""
        server = urlsplit(server_url())
        start = rf"{re.escape(server_url())}/|(\w+://)?([^/@]+@)?{re.escape(server.netloc)}[:/]"
        found = re.fullmatch(rf"(?:{start})(?P<name>[\w-]+/[\w.-]+?)(\.git)?/?", self.url)
        return found["name"] if found else None

    def belongs_to(self, user: str) -> bool:
        return (self.repository or "").lower().startswith(f"{user.lower()}/")


@dataclass(frozen=True)
class Base:
    """The tip of the default branch."""

    branch: str
    commit: str


def is_clone(root: Root) -> bool:
    return root.path == root.workspace and (root.path / ".git").exists()


def remotes(root: Root) -> list[GitRemote]:
    """Of `upstream` and `origin`, those that the clone has. The first one takes the pull request."""
    if not is_clone(root):
        return []
    urls = {name: Git(root.path).setting(f"remote.{name}.url") for name in ("upstream", "origin")}
    return [GitRemote(name, url) for name, url in urls.items() if url]


def fetch_base(git: Git, url: str) -> Base:
    listed = git.text("ls-remote", "--symref", "--", url, "HEAD")
    found = re.search(r"^ref: refs/heads/(\S+)\tHEAD\n([0-9a-f]+)\tHEAD$", listed, re.MULTILINE)
    if found is None:
        raise BadInput("The remote has no default branch. Let `upstream` or `origin` name the project's repository.")
    git.text("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--", url, "HEAD")
    return Base(found[1], found[2])


@contextlib.contextmanager
def copy_of(root: Root, commit: str | None, result_folders: Iterable[str]) -> Iterator[Root]:
    """The recipes and these folders of results as the commit has them. Without one, the recipes on disk."""
    with tempfile.TemporaryDirectory(prefix="enginebench-base-") as temporary:
        folder = Path(temporary).resolve()
        if commit:
            Git(root.path).export(commit, ["recipes", *result_folders], folder)
        else:
            shutil.copytree(root.recipes, folder / "recipes")
        yield Root(folder, folder)


class Account:
    """The user of GITHUB_TOKEN, and the repository to which they submit."""

    def __init__(self, root: Root, repository: str) -> None:
        self.api = GitHubApi()
        self.git = Git(root.path, server_url(), os.environ["GITHUB_TOKEN"])
        self.user: str = self.api.call("GET", "/user")["login"]
        found = self.api.call("GET", f"/repos/{repository}")
        if found.get("parent") and found["owner"]["login"] == self.user:  # They cloned their own fork.
            found = self.api.call("GET", f"/repos/{found['parent']['full_name']}")
        self.repository: str = found["full_name"]
        self.may_push: bool = found["permissions"]["push"]

    @property
    def url(self) -> str:
        return f"{server_url()}/{self.repository}"

    def _fork(self) -> str:
        """The user's fork, once git can reach it. GitHub answers with the existing one, if there is one."""
        fork: str = self.api.call("POST", f"/repos/{self.repository}/forks")["full_name"]
        deadline = time.monotonic() + FORK_WAIT_S
        while self.git.call("ls-remote", "--exit-code", "--", f"{server_url()}/{fork}", "HEAD").returncode:
            if time.monotonic() > deadline:
                raise BadInput(f"The fork {fork} is not ready after {FORK_WAIT_S} s. Run the command again later.")
            time.sleep(2)
        return fork

    def open_pull(self, base: Base, commit: str, title: str, body: str) -> str:
        """Push the commit to a new branch, and give the address of its pull request."""
        target, branch = self.repository if self.may_push else self._fork(), branch_for(commit)
        self.git.text("push", "--quiet", "--", f"{server_url()}/{target}", f"{commit}:refs/heads/{branch}")
        fields = {"head": f"{target.partition('/')[0]}:{branch}", "base": base.branch, "title": title, "body": body}
        return str(self.api.call("POST", f"/repos/{self.repository}/pulls", **fields)["html_url"])


def branch_for(commit: str) -> str:
    return f"submit-{commit[:8]}"


@dataclass(frozen=True)
class ByHand:
    """The steps that open the pull request without a token."""

    fork_page: str | None
    push: list[str]
    pull_page: str | None


def by_hand(root: Root, known: list[GitRemote], user: str, commit: str) -> ByHand:
    """Push to the remote that is the user's own, or else to their fork of the project."""
    project, branch = known[0], branch_for(commit)
    own = next((remote for remote in known if remote.belongs_to(user)), None)
    if own or project.repository is None:
        remote = own or known[-1]
        target, repository, fork_page = remote.name, remote.repository, None
    else:
        repository = f"{user}/{project.repository.partition('/')[2]}"
        fork_page = f"{server_url()}/{project.repository}/fork"
        over_ssh = project.url.startswith(("git@", "ssh://"))
        target = f"git@{urlsplit(server_url()).netloc}:{repository}" if over_ssh else f"{server_url()}/{repository}"
    push = ["git", "-C", str(root.path), "push", target, f"{commit}:refs/heads/{branch}"]
    return ByHand(fork_page, push, repository and f"{server_url()}/{repository}/pull/new/{branch}")
