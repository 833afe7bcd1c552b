"""A file of `analysis/sources/`, and that source's place in the cache."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

from pydantic import Field

from enginebench.errors import BadInput
from enginebench.importers.public.labels import LabelRule
from enginebench.recipe.fields import Name, Quoted, Strict, matching
from enginebench.recipe.root import Root
from enginebench.recipe.yaml_file import read_model, read_yaml
from enginebench.results.entries import Text
from enginebench.results.identity import digest
from enginebench.results.schema import COMMUNITY

SOURCES_FOLDER = "analysis/sources"
MAX_NAME_CHARACTERS = 24

Repository = Annotated[
    str,
    matching(r"https://[\w.-]+(/[\w.-]+)+(?<!\.git)", "an address like https://github.com/OWNER/NAME, without .git"),
]
Pattern = Annotated[str, matching(r"!?/[^\n]+", "a pattern that begins with / or !/, such as /results/**/*.json")]


class PublicSource(Strict):
    repository: Repository
    commit: Annotated[str, Quoted, matching(r"[0-9a-f]{40}", "a full commit hash")]
    paths: Annotated[list[Pattern], Field(min_length=1)]  # As in .gitignore, from the top of the repository.
    licence: Text
    credit: Text
    layout: Literal["plain", "gpustack", "deplodock", "dgx_spark", "nvfp4_benchmark", "dstack"] = "plain"
    cards: dict[str, Name] = {}  # The source's name for a card, and ours.
    mispasted: dict[str, list[Text]] = {}  # A page, and those of its sections whose commands are wrong.
    labels: list[LabelRule] = []

    @property
    def url(self) -> str:
        return f"{self.repository}/tree/{self.commit}"

    def url_of(self, path: str, line: int | None = None) -> str:
        """Markdown is asked for as text, since a rendered page has no line numbers."""
        return f"{self.repository}/blob/{self.commit}/{quote(path)}" + (f"?plain=1#L{line}" if line else "")


def source_files(root: Root) -> dict[str, Path]:
    """The files by the names of their sources."""
    return {path.stem: path for path in sorted(root.resource(SOURCES_FOLDER).glob("*.yaml"))}


def load_source(path: Path) -> PublicSource:
    name = path.stem
    is_plain = name.isascii() and name.replace("-", "").isalnum() and not name.startswith("-")
    if not is_plain or len(name) > MAX_NAME_CHARACTERS or name == COMMUNITY:
        raise BadInput(
            f"{path}: cannot name a source. Use up to {MAX_NAME_CHARACTERS} letters, digits and dashes, "
            f"and not {COMMUNITY}, which marks submitted runs."
        )
    return read_model(path, PublicSource)


@dataclass(frozen=True)
class Cached:
    """The folders of one source in the cache."""

    checkout: Path
    imported: Path  # Named after the content of the source's file, so what an older pin gave is never shown.

    @classmethod
    def of(cls, cache: Path, source_file: Path) -> "Cached":
        folder = cache / "sources" / source_file.stem
        return cls(folder / "checkout", folder / f"imported-{digest(read_yaml(source_file))}")

    @property
    def runs(self) -> Path:
        return self.imported / "runs"

    @property
    def comparisons(self) -> Path:
        return self.imported / "comparisons.json"
