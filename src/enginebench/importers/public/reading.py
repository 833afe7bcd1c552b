"""From a source's fetched files to labelled runs."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from enginebench.errors import BadInput
from enginebench.importers.public.labels import ResultLabels, completed
from enginebench.importers.public.layouts import PublicFile, SourceResult, reader_of
from enginebench.importers.public.source import PublicSource
from enginebench.importers.runs import MAX_GPUS, HardwareNames, as_run, result_id
from enginebench.recipe.yaml_file import dotted
from enginebench.results.identity import digest
from enginebench.results.schema import Publication, Run, Subject

REQUIRED_LABELS = ("engine", "model", "card")


@dataclass(frozen=True)
class PublicRun:
    run: Run
    original: SourceResult  # With all its labels.
    path: str
    url: str


@dataclass
class SourceContents:
    runs: list[PublicRun] = field(default_factory=list)
    copies: int = 0  # Further copies of those.
    # The file of each result that is left out, since the same figures stand under different models, GPUs or engines.
    ambiguous: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # One for each file that was refused.


def _subject(labels: ResultLabels, source: PublicSource, hardware: HardwareNames) -> Subject:
    if missing := [name for name in REQUIRED_LABELS if getattr(labels, name) is None]:
        raise BadInput(f"does not say its {' or '.join(missing)}. Add a rule for it to the source's `labels`.")
    card, gpus = hardware.resolve(source.cards.get(labels.card or "", labels.card))
    if gpus is None or labels.gpu_count:
        count = labels.gpu_count or 1
        if count > MAX_GPUS:
            raise BadInput(f"would have used {count:,} GPUs, and the limit is {MAX_GPUS:,}.")
        gpu = gpus[0] if gpus else str(card)
        card, gpus = gpu if count == 1 else f"{count}x{gpu}", [gpu] * count
    return Subject(
        engine=labels.engine,
        engine_version=labels.version,
        model=labels.weights or labels.model,
        base_model=labels.model,
        weight_format=labels.precision,
        hardware=card,
        gpus=gpus,
    )


def _public_run(name: str, file: PublicFile, found: SourceResult, hardware: HardwareNames) -> PublicRun:
    """Its id comes from its figures and not from its labels, so a copy in another folder has the same."""
    labels, result = completed(found.labels, file.path, file.source.labels), found.result
    fingerprint, url = digest([name, result_id(result)]), file.source.url_of(file.path, found.line)
    if labels.date and not result.measured_at:
        result = replace(result, measured_at=datetime.fromisoformat(labels.date))
    if labels.variant:
        result = replace(result, settings=result.settings | {"variant": labels.variant})
    run = as_run(
        result,
        hashlib.sha256(file.text.encode()).hexdigest(),
        _subject(labels, file.source, hardware),
        f"{name}-{fingerprint}",
        fingerprint,
        datetime.now(UTC),
        workload=labels.workload,
        publication=Publication(source=name, path=file.path, url=url, command=labels.command, caveats=labels.caveats),
    )
    return PublicRun(run, replace(found, result=result, labels=labels), file.path, url)


def read_source(
    name: str, source: PublicSource, checkout: Path, paths: Iterable[str], hardware: HardwareNames
) -> SourceContents:
    """A file gives all its results or none, since half a head-to-head could name the wrong leader."""
    contents, read = SourceContents(), reader_of(source)
    by_id: dict[str, list[PublicRun]] = defaultdict(list)
    for path in sorted(paths):
        file = PublicFile(source, checkout, path)
        try:
            runs = [_public_run(name, file, found, hardware) for found in read(file)]
        except BadInput as error:
            contents.problems.append(f"{path}: {str(error).removeprefix(f'{checkout / path}').lstrip(': ')}")
            continue
        except ValidationError as error:
            detail = error.errors()[0]
            cause = detail["msg"].removeprefix("Value error, ").rstrip(".")
            contents.problems.append(f"{path}: gives an unusable {dotted(detail['loc'])}: {cause}.")
            continue
        for found in runs:
            by_id[found.run.run_id].append(found)
    for first, *copies in by_id.values():
        if all(copy.run.subject == first.run.subject for copy in copies):
            contents.runs.append(first)
            contents.copies += len(copies)
        else:
            contents.ambiguous += [found.path for found in (first, *copies)]
    return contents
