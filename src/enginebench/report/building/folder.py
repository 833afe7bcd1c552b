"""The output folder. It lists the files that a build put there, and no other file is ever removed."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from enginebench.errors import BadInput
from enginebench.files import read_text, write_atomically, writing

MANIFEST = ".enginebench-site"
MAX_BYTES = 16 * 1024 * 1024


def require_usable(out: Path, option: str = "--out") -> None:
    if out.exists() and not out.is_dir():
        raise BadInput(f"{option} {out}: is a file. Name a folder.")
    if out.exists() and not (out / MANIFEST).is_file() and any(not path.name.startswith(".") for path in out.iterdir()):
        raise BadInput(f"{option} {out}: holds files that enginebench did not make. Name a new or an empty folder.")


def _files(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def _write_manifest(out: Path, names: set[str]) -> None:
    write_atomically(out / MANIFEST, "\n".join(sorted(names)) + "\n")


def _listed(out: Path) -> set[str]:
    manifest = out / MANIFEST
    return set(read_text(manifest, MAX_BYTES).splitlines()) if manifest.is_file() else set()


@contextlib.contextmanager
def listing_new_files(out: Path) -> Iterator[None]:
    """For a build that MkDocs itself writes to `out`, so that `enginebench site` may later replace it."""
    foreign = _files(out) - _listed(out)
    try:
        yield
    finally:
        _write_manifest(out, _files(out) - foreign - {MANIFEST})


def replace_contents(out: Path, built: Path) -> None:
    require_usable(out)
    old, new = _listed(out), _files(built)
    # Listed before they exist, so that a build that is cut short leaves nothing unaccounted for.
    _write_manifest(out, old | new)
    # Every file is copied before one is replaced, so that a full disk leaves the old site whole.
    with writing(out), tempfile.TemporaryDirectory(prefix=MANIFEST, dir=out) as copies:
        for number, name in enumerate(sorted(new)):
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(built / name, Path(copies, str(number)))
        for number, name in enumerate(sorted(new)):
            Path(copies, str(number)).replace(out / name)
    for path in (out / name for name in old - new):
        if path.is_file() and path.parent.resolve().is_relative_to(out.resolve()):
            path.unlink()
            with contextlib.suppress(OSError):  # It still holds other files.
                path.parent.rmdir()
    _write_manifest(out, new)
