"""Jinja2 to Markdown, with every value shown as the text that it is."""

import itertools
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from enginebench.compare.budgets import tuning_budget
from enginebench.compare.metrics import METRICS, significant
from enginebench.compare.quality.words import loss_words, points
from enginebench.compare.setup import engine_title, format_title
from enginebench.report import links
from enginebench.results import effective
from enginebench.results.flags import FLAGS
from enginebench.text.numbers import counted

# A character reference means the same in Markdown, HTML, XML and a quoted YAML title, and is markup in none.
_REFERENCES = {
    **dict.fromkeys((*range(32), *range(127, 160), 65534, 65535), "�"),
    **{ord(character): f"&#{ord(character)};" for character in "\\`*_{}[]#|<>&\"'~\n\t\u2028\u2029"},
}
_SPECIAL = re.compile("[" + re.escape("".join(map(chr, _REFERENCES))) + "]")


def literal(value: Any) -> Markup:
    if isinstance(value, Markup):
        return value
    text = "–" if value is None else str(value)
    return Markup(text.translate(_REFERENCES) if _SPECIAL.search(text) else text)


class Bulk:
    """Long stretches of finished HTML. Markdown would parse each twice and change nothing, so they go around it.

    Without a folder to wait in, they stay in their pages.
    """

    _MARK = re.compile(r'<div data-bulk="(\d+)"></div>')

    def __init__(self, folder: Path | None) -> None:
        self._folder, self._numbers = folder, itertools.count()
        if folder:
            folder.mkdir()

    def set_aside(self, html: str) -> Markup:
        if self._folder is None:
            return Markup(html)
        number = next(self._numbers)
        (self._folder / str(number)).write_text(html, encoding="utf-8")
        return Markup(f'<div data-bulk="{number}"></div>\n')

    def put_back(self, pages: Iterable[Path]) -> None:
        if (folder := self._folder) is None:
            return
        for page in pages:
            text, found = self._MARK.subn(lambda mark: (folder / mark[1]).read_text("utf-8"), page.read_text("utf-8"))
            if found:
                page.write_text(text, encoding="utf-8")


def environment(folders: Sequence[Path], bulk: Bulk) -> Environment:
    found = Environment(
        loader=FileSystemLoader(folders),
        autoescape=True,
        finalize=literal,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    found.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    found.globals.update(METRICS=METRICS, FLAGS=FLAGS, links=links, effective=effective, loss_words=loss_words)
    found.filters.update(quality_points=points, tuning_budget=tuning_budget)
    found.filters.update(
        engine=engine_title,
        weights=format_title,
        significant=significant,
        count=counted,
        sentence_case=lambda text: text[:1].upper() + text[1:],
        dollars=lambda amount: f"${amount:,.3f}".removesuffix("0"),
        bulk=bulk.set_aside,
        shell=shlex.join,
        day=lambda moment: moment.date().isoformat() if moment else "date unknown",
    )
    return found
