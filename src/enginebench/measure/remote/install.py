"""Installing this very version on the host: the package's files as they are here, and the locked dependencies.

The host needs no pip and no Python of its own, because it is sent uv, which brings both.
"""

import io
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

from enginebench.errors import RunFailure, shown
from enginebench.files import write_atomically
from enginebench.launch.fetch.hashes import text_key
from enginebench.launch.fetch.steps import python_module, run_step
from enginebench.measure.remote.messages import Channel
from enginebench.recipe.root import PACKAGED
from enginebench.text import Say

PROCESSORS = ("x86_64", "aarch64")
DOWNLOAD_LIMIT_S = 1800
LOCK_FILE = "enginebench/_root/requirements.lock"
_PACKAGE = Path(__file__).resolve().parents[2]


def code_files() -> dict[str, bytes]:
    """The package by the paths of its files. They are the same from a clone and from its wheel."""
    files = {LOCK_FILE: (PACKAGED / "requirements.lock").read_bytes()}
    for path in sorted(_PACKAGE.rglob("*")):
        parts = path.relative_to(_PACKAGE.parent).parts
        if path.is_file() and not any(part in ("__pycache__", "_root") or part.startswith(".") for part in parts):
            files["/".join(parts)] = path.read_bytes()
    return files


def _archive(files: Mapping[str, bytes], mode: int) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=6) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), mode
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def _uv_archive(lock: str, processor: str, cache: Path, say: Say) -> bytes:
    """The locked uv for the host's processor, which need not be this machine's."""
    if processor not in PROCESSORS:
        raise RunFailure("install", f"The processor is {shown(processor)}, and must be {' or '.join(PROCESSORS)}.")
    requirement = re.findall(r"(?m)^uv==.*(?:\n .*)*", lock)[0]
    kept = cache / "tools" / f"uv-{processor}-{text_key(requirement)}.tar.gz"
    if not kept.exists():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "uv.txt").write_text(requirement)
            options = ("--no-deps", "--require-hashes", "--only-binary=:all:", f"--platform=manylinux2014_{processor}")
            argv = python_module("pip", "download", *options, "-r", Path(folder, "uv.txt"), "--dest", folder)
            what = "Downloading uv for the host"
            run_step(what, argv, kind="install", limit_s=DOWNLOAD_LIMIT_S, cache=cache, say=say)
            with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                program = wheel.read(next(name for name in wheel.namelist() if name.endswith("/scripts/uv")))
        write_atomically(kept, _archive({"uv": program}, 0o755))
    return kept.read_bytes()


def install(channel: Channel, cache: Path, say: Say) -> None:
    """Take the host's shell through install.sh, until `host` is ready for an order."""
    files = code_files()
    script = Path(__file__).with_name("install.sh").read_text()
    channel.write(f"{script}\nmain {text_key(files)} {text_key(files[LOCK_FILE])}\n".encode())
    while (message := channel.receive()).kind != "ready":
        if message.kind == "say":
            say(message.text)
        elif message.kind == "need":
            part, _, processor = message.text.partition(" ")
            if part == "code":
                say("Sending this version of enginebench")
                archive = _archive(files, 0o644)
            else:
                archive = _uv_archive(files[LOCK_FILE].decode(), processor, cache, say)
            channel.write(f"{len(archive)}\n".encode() + archive)
        else:
            raise RunFailure("install", message.text)
