"""A file of `analysis/sources/`, and that source's place in the cache."""

from dataclasses import dataclass
from pathlib import Path

from enginebench.recipe.root import Root
from enginebench.recipe.yaml_file import read_yaml
from enginebench.results.identity import digest

SOURCES_FOLDER = "analysis/sources"


def source_files(root: Root) -> dict[str, Path]:
    return {path.stem: path for path in sorted(root.resource(SOURCES_FOLDER).glob("*.yaml"))}


@dataclass(frozen=True)
class Cached:
    """The folders of one source in the cache."""

    checkout: Path
    imported: Path  # Named after the source's file, so what an older pin or label gave is never shown.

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
