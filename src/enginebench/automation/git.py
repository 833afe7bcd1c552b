"""Git, through its plumbing: nothing is checked out, so no file of a pull request reaches the disk unread."""

import base64
import os
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from enginebench.errors import BadInput

LIMIT_S = 600
PUSH_ATTEMPTS = 60  # Each round has a winner, so this many writers all get through.
BOT = "github-actions[bot]"
BOT_EMAIL = "41898282+github-actions[bot]@users.noreply.github.com"
_PROTECTED = re.compile(r"hook declined|protected branch|GH006|GH013")

Files = Mapping[str, bytes | None]  # By path from the top of the repository. None removes one.


class Protected(BadInput):
    """The remote's rules refuse the push, so another try would not help."""


@dataclass(frozen=True)
class Blob:
    mode: str
    id: str
    size: int

    @property
    def is_file(self) -> bool:
        """Whether it is a plain file, and not a symbolic link or a submodule."""
        return self.mode in ("100644", "100755")


class Git:
    def __init__(self, folder: Path, server: str | None = None, token: str | None = None) -> None:
        """The token is sent to `server` alone, and reaches no file and no command line."""
        self.folder = folder
        self._env = {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        if server and token:
            login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
            self._env |= {
                "GIT_CONFIG_COUNT": "1",
                "GIT_CONFIG_KEY_0": f"http.{server}/.extraheader",
                "GIT_CONFIG_VALUE_0": f"Authorization: basic {login}",
            }

    def call(self, *arguments: str, stdin: bytes = b"", **env: str) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                ["git", *arguments],
                cwd=self.folder,
                env=os.environ | self._env | env,
                input=stdin,
                capture_output=True,
                timeout=LIMIT_S,
            )
        except subprocess.TimeoutExpired as error:
            raise BadInput(f"git {arguments[0]} did not end within {LIMIT_S} s. Check the network.") from error

    def text(self, *arguments: str, stdin: bytes = b"", **env: str) -> str:
        done = self.call(*arguments, stdin=stdin, **env)
        if done.returncode:
            raise BadInput(f"git {arguments[0]} failed in {self.folder}: {_said(done)}")
        return done.stdout.decode(errors="replace").removesuffix("\n")

    def commit_of(self, revision: str) -> str | None:
        done = self.call("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        return None if done.returncode else done.stdout.decode().strip()

    def setting(self, name: str) -> str | None:
        return self.call("config", "--get", name).stdout.decode(errors="replace").strip() or None

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.call("merge-base", "--is-ancestor", older, newer).returncode == 0

    def remote_refs(self, pattern: str, remote: str = "origin") -> dict[str, str]:
        lines = self.text("ls-remote", "--", remote, pattern).splitlines()
        return {name: commit for commit, name in (line.split("\t") for line in lines)}

    def fetch(self, ref: str) -> str | None:
        """The commit that the remote has under this full name now, if any."""
        done = self.call("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "origin", ref)
        if done.returncode and b"couldn't find remote ref" not in done.stderr:
            raise BadInput(f"git cannot fetch {ref}: {_said(done)}")
        return None if done.returncode else self.commit_of("FETCH_HEAD")

    def blobs(self, tree: str, folder: str) -> dict[str, Blob]:
        found = {}
        for entry in filter(None, self.text("ls-tree", "-rlz", "--full-tree", tree, "--", folder).split("\0")):
            facts, _, path = entry.partition("\t")
            mode, _, name, size = facts.split()
            found[path] = Blob(mode, name, int(size) if size.isdigit() else 0)
        return found

    def read(self, blob: Blob) -> bytes:
        done = self.call("cat-file", "blob", blob.id)
        if done.returncode:
            raise BadInput(f"git cannot read {blob.id}: {_said(done)}")
        return done.stdout

    def export(self, commit: str, folders: Sequence[str], into: Path) -> None:
        """Write these folders of a trusted commit to another place. The clone's own index is left alone."""
        starts = tuple(f"{folder}/" for folder in folders)
        paths = "".join(f"{path}\0" for path in self.blobs(commit, ".") if path.startswith(starts))
        with tempfile.TemporaryDirectory() as folder:
            index = f"{folder}/index"
            self.text("read-tree", commit, GIT_INDEX_FILE=index)
            self.text(
                "checkout-index", f"--prefix={into}/", "-z", "--stdin", stdin=paths.encode(), GIT_INDEX_FILE=index
            )

    def merged(self, base: str, commit: str) -> tuple[str, list[str]]:
        """The tree that a merge would give, and the paths that conflict in it."""
        done = self.call("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base, commit)
        tree, *conflicts = done.stdout.decode(errors="replace").split("\0")
        if done.returncode > 1 or not tree:
            raise BadInput(f"git cannot merge {commit}, which needs git 2.38 and the whole history: {_said(done)}")
        return tree, list(filter(None, conflicts))

    def commit(self, parent: str | None, files: Files, message: str, author: tuple[str, str] = (BOT, BOT_EMAIL)) -> str:
        """A commit of these files on top of `parent`, or `parent` itself if it has them all."""
        name, email = author
        identity = {f"GIT_{role}_NAME": name for role in ("AUTHOR", "COMMITTER")}
        identity |= {f"GIT_{role}_EMAIL": email for role in ("AUTHOR", "COMMITTER")}
        entries = [
            f"0 {'0' * 40}\t{path}\0" if data is None else f"100644 {self._store(data)}\t{path}\0"
            for path, data in files.items()
        ]
        with tempfile.TemporaryDirectory() as folder:
            index = f"{folder}/index"
            self.text("read-tree", parent or "--empty", GIT_INDEX_FILE=index)
            self.text("update-index", "-z", "--index-info", stdin="".join(entries).encode(), GIT_INDEX_FILE=index)
            tree = self.text("write-tree", GIT_INDEX_FILE=index)
        if parent and tree == self.text("rev-parse", f"{parent}^{{tree}}"):
            return parent
        parents = ["-p", parent] if parent else []
        return self.text("commit-tree", tree, *parents, stdin=message.encode(), **identity)

    def _store(self, data: bytes) -> str:
        return self.text("hash-object", "-w", "--stdin", stdin=data)

    def replace(self, branch: str, old: str | None, new: str | None) -> None:
        """Move or delete a branch, unless someone else has moved it from `old`."""
        ref = f"refs/heads/{branch}"
        self.text("push", "--quiet", f"--force-with-lease={ref}:{old or ''}", "origin", f"{new or ''}:{ref}")

    def append(self, branch: str, files: Mapping[str, bytes], message: str, start: str | None = None) -> None:
        """Add the files that the remote's branch lacks, whoever else is pushing. A new branch begins at `start`."""
        ref, tips = f"refs/heads/{branch}", []
        for attempt in range(PUSH_ATTEMPTS):
            tips.append(tip := self.fetch(ref) or start)
            present = self.blobs(tip, "results") if tip else {}
            if not (missing := {path: data for path, data in files.items() if path not in present}):
                return
            done = self.call("push", "--quiet", "origin", f"{self.commit(tip, missing, message)}:{ref}")
            if done.returncode == 0:
                return
            if _PROTECTED.search(done.stderr.decode(errors="replace")):
                raise Protected(f"The remote refuses a push to {branch}: {_said(done)}")
            if tips[-6:] == [tip] * 6:  # Nobody else got through either, so this is no race.
                break
            time.sleep(random.uniform(0, min(0.25 * 2**attempt, 3)))
        raise BadInput(f"The push to {branch} failed {len(tips)} times: {_said(done)}")


def _said(done: subprocess.CompletedProcess[bytes]) -> str:
    return " ".join(done.stderr.decode(errors="replace").split())[-500:]
