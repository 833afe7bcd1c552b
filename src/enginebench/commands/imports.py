"""`import`: storing other tools' results."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from enginebench.commands.context import Context
from enginebench.compare.rows import Row, make_rows
from enginebench.engines import all_engines
from enginebench.errors import BadInput, did_you_mean
from enginebench.importers.paths import ImportedFile, import_paths
from enginebench.importers.runs import LABELS, Labels
from enginebench.results.batches import current
from enginebench.results.schema import LatencyTarget, Subject
from enginebench.text import Say

DEFAULT_TARGET = "chat"
NAMES_SHOWN = 5


def _subject(given: Mapping[str, str | None]) -> Subject:
    for name, value in given.items():
        if value is not None and not (value.strip() and value.isprintable() and len(value) <= 120):
            raise BadInput(f"--{name.replace('_', '-')}: give a name of one line, and of at most 120 characters.")
    named = {name: value.strip() for name, value in given.items() if value}
    spellings = {text.lower(): name for name, engine in all_engines().items() for text in (name, engine.title)}
    if "engine" in named:
        named["engine"] = spellings.get(named["engine"].lower(), named["engine"])
    return Subject.model_validate(named)


def _labels(context: Context, subject: Subject, target: str | None) -> Labels:
    targets = {name: LatencyTarget(**found.model_dump()) for name, found in context.analysis.targets.items()}
    if target is not None and target not in targets:
        hint = did_you_mean(target, targets) or f" Use one of {', '.join(targets)}."
        raise BadInput(f"--target {target}: is not in analysis/targets.yaml.{hint}")
    return Labels(subject, targets.get(target or ""), targets.get(DEFAULT_TARGET))


def _report(file: ImportedFile, say: Say) -> None:
    if file.imported:
        changes = Counter(found.change.replace("unchanged", "already imported") for found in file.imported)
        tools = sorted({found.run.source.tool for found in file.imported if found.run.source})
        say(f"{file.path}: {', '.join(tools)}: {', '.join(f'{n} {change}' for change, n in changes.items())}.")
    for name in LABELS:
        if own := [getattr(found.run.subject, name) for found in file.imported if name in found.overruled]:
            values, option = list(dict.fromkeys(own))[:NAMES_SHOWN], name.replace("_", "-")
            results = "it" if len(own) == len(file.imported) else f"{len(own)} of its results"
            say(f"warning: {file.path}: says {', '.join(values)}, so --{option} is not used for {results}.")
    for problem in file.problems:
        say(f"error: {file.path}: {problem}")


def import_files(
    context: Context, paths: Sequence[Path], given: Mapping[str, str | None], target: str | None
) -> tuple[list[Row], bool]:
    """The imported rows, and whether every file was read. `given` has the labels for what a file does not name."""
    files = []
    for file in import_paths(context.root, paths, _labels(context, _subject(given), target), context.results):
        _report(file, context.say)
        files.append(file)
    if others := [file.path.name for file in files if file.passed_over]:
        more = f" and {len(others) - NAMES_SHOWN} more" if len(others) > NAMES_SHOWN else ""
        context.say(f"Passed over, as of another kind: {', '.join(others[:NAMES_SHOWN])}{more}.")
    runs = {found.run.run_id: found.run for file in files for found in file.imported}
    rows = make_rows([measurement for run in runs.values() for measurement in current([run])], {})
    return rows, not any(file.problems for file in files)
