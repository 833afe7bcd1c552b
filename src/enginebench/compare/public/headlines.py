"""`analysis/published/sources/`: the few figures of each source that a fresh clone shows with no network."""

from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path

import yaml

from enginebench.compare.public.comparison_file import ComparisonFile
from enginebench.compare.public.comparisons import LoadResults, PublicComparison
from enginebench.files import write_atomically
from enginebench.recipe.root import Root
from enginebench.recipe.yaml_file import read_model

HEADLINES_FOLDER = "analysis/published/sources"
_HEADING = "# The figures are their authors'. `enginebench sources {0}` checks them, and with --write it writes them.\n"


class _BlockDumper(yaml.SafeDumper):
    """Writes a command of several lines as a block."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def headline_file(root: Root, name: str) -> Path:
    return root.resource(HEADLINES_FOLDER) / f"{name}.yaml"


def headline_comparisons(root: Root) -> list[PublicComparison]:
    paths = sorted(root.resource(HEADLINES_FOLDER).glob("*.yaml"))
    return [comparison for path in paths for comparison in read_model(path, ComparisonFile).comparisons]


def _headline(comparison: PublicComparison) -> PublicComparison:
    """The lightest, the middle and the heaviest load."""
    count = len(comparison.loads)
    return replace(comparison, loads=tuple(comparison.loads[index] for index in sorted({0, count // 2, count - 1})))


def write_headlines(path: Path, fetched: ComparisonFile) -> None:
    headlines = ComparisonFile(credit=fetched.credit, comparisons=list(map(_headline, fetched.comparisons)))
    text = yaml.dump(headlines.as_data(), Dumper=_BlockDumper, sort_keys=False, allow_unicode=True, width=120)
    write_atomically(path, _HEADING.format(path.stem) + text)


def _unequal(place: str, stated: object, fetched: object, *skipped: str) -> Iterator[str]:
    for name in (field.name for field in fields(stated) if field.name not in skipped):  # type: ignore[arg-type]
        ours, theirs = getattr(stated, name), getattr(fetched, name)
        if ours != theirs:
            yield f"{place}: {name} is {ours}, but the source gives {theirs}."


def _load_differences(place: str, stated: LoadResults, fetched: LoadResults) -> Iterator[str]:
    yield from _unequal(place, stated, fetched, "results")
    ours, theirs = ({(one.engine, one.precision): one for one in load.results} for load in (stated, fetched))
    if len(stated.results) != len(fetched.results) or ours.keys() != theirs.keys():
        names = ", ".join(" ".join(filter(None, key)) for key in theirs)
        yield f"{place}: the source has one result for each of {names}."
        return
    for key, result in ours.items():
        yield from _unequal(f"{place}, {' '.join(filter(None, key))}", result, theirs[key])


def differences(stated: ComparisonFile, fetched: ComparisonFile) -> Iterator[str]:
    """Each way in which the headline figures are not the source's. They may leave out comparisons and loads."""
    yield from _unequal("credit", stated.credit, fetched.credit)
    by_id = {comparison.id: comparison for comparison in fetched.comparisons}
    for comparison in stated.comparisons:
        if (real := by_id.get(comparison.id)) is None:
            yield f"{comparison.id}: the source has no such comparison."
            continue
        yield from _unequal(comparison.id, comparison, real, "credit", "loads")
        real_loads = {load.load: load for load in real.loads}
        for load in comparison.loads:
            place = f"{comparison.id} at {load.load}"
            if load.load in real_loads:
                yield from _load_differences(place, load, real_loads[load.load])
            else:
                yield f"{place}: the source has no such load."
