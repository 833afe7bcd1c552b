"""Fetching some files of one commit, and neither its other files nor its history."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from enginebench.automation.git import Git
from enginebench.errors import BadInput

_SETTINGS = {
    "core.symlinks": "false",  # A link becomes a plain file, so none leads out of the folder.
    "core.autocrlf": "false",
    "http.lowSpeedLimit": "1000",  # In bytes a second. With the next, it ends a transfer that has stalled.
    "http.lowSpeedTime": "30",
}


def _check_out(git: Git, repository: str, commit: str, patterns: Sequence[str]) -> list[str]:
    git.text("init", "--quiet")
    for key, value in (_SETTINGS | {"remote.origin.url": repository}).items():
        git.text("config", key, value)
    git.text("sparse-checkout", "set", "--no-cone", "--stdin", stdin="\n".join(patterns).encode())
    if git.commit_of("HEAD") != commit:
        git.text("fetch", "--quiet", "--depth=1", "--filter=blob:none", "--no-tags", "origin", commit)
    git.text("checkout", "--quiet", "--force", "--detach", commit)
    entries = git.text("ls-files", "-tz").split("\0")
    return [entry.removeprefix("H ") for entry in entries if entry.startswith("H ")]  # S marks those left out.


def fetch_paths(repository: str, commit: str, patterns: Sequence[str], folder: Path) -> list[str]:
    """Puts the files that match the patterns into the folder, and lists them. What is there is not fetched again."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return _check_out(Git(folder), repository, commit, patterns)
    except BadInput as error:
        shutil.rmtree(folder)  # The next attempt must not meet half a checkout, or git's lock files.
        raise BadInput(str(error).replace(f" in {folder}", "")) from error
