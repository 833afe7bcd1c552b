"""The manual in `docs/`, as pages of the site."""

import posixpath
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from enginebench.files import read_text

MAX_BYTES = 4 * 1024 * 1024
CONTENTS = "index.md"
_CODE_OR_OUTWARD_LINK = re.compile(r"(?s:```.*?```)|`[^`\n]*`|(?<!!)\[([^\]]*)\]\((\.\./[^)\s]*)\)")
_SECTION_OR_PAGE = re.compile(r"(?m)^## +(.+)$|\]\(([^)#\s]+\.md)\)")


def _relinked(text: str, name: str, repository: str | None) -> str:
    """The text with each link out of docs/ led into the repository, or made plain text if that has no address."""

    def replace(match: re.Match[str]) -> str:
        path = posixpath.normpath(posixpath.join("docs", posixpath.dirname(name), match[2] or ""))
        if match[2] is None or path.partition("/")[0] == "docs":
            return match[0]
        return f"[{match[1]}]({repository}/blob/HEAD/{path})" if repository else match[1]

    return _CODE_OR_OUTWARD_LINK.sub(replace, text)


def copy_manual(folders: Sequence[Path], into: Path, repository: str | None) -> dict[str, str]:
    """Copies the files and returns each page's text. Of two files of one name, the earlier folder's is taken."""
    files = {
        path.relative_to(folder).as_posix(): path
        for folder in reversed(folders)
        for path in folder.rglob("*")
        if path.is_file() and not path.is_symlink()
    }
    pages = {}
    for name, path in sorted(files.items()):
        (into / name).parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".md":
            pages[name] = _relinked(read_text(path, MAX_BYTES), name, repository)
            (into / name).write_text(pages[name], encoding="utf-8")
        else:
            shutil.copyfile(path, into / name)
    return pages


def navigation(pages: dict[str, str]) -> list[Any]:
    """The pages under the headings and in the order of the contents page. Those that it lacks come last."""
    left = [name for name in pages if name != CONTENTS]
    sections: dict[str, list[str]] = {}
    section = None
    for heading, name in _SECTION_OR_PAGE.findall(pages.get(CONTENTS, "")):
        if heading:
            section = heading.strip()
        elif section and name in left:
            left.remove(name)
            sections.setdefault(section, []).append(f"manual/{name}")
    if left:
        sections.setdefault("More", []).extend(f"manual/{name}" for name in left)
    first = [{"Contents": f"manual/{CONTENTS}"}] if CONTENTS in pages else []
    return [*first, *({title: paths} for title, paths in sections.items())]
