"""Checking and storing the files that come back. The host chooses no path here, and changes no finished run."""

import re
from pathlib import Path

from pydantic import ValidationError

from enginebench.errors import BadInput, shown
from enginebench.files import write_atomically
from enginebench.recipe.root import inside
from enginebench.recipe.yaml_file import dotted
from enginebench.results.consistency import run_fault
from enginebench.results.schema import Run
from enginebench.results.store import FILES_BESIDE_RUN, MAX_BYTES, RUN_FILE, read_run, run_folder, write_run

_RECIPE_ID = re.compile(r"[^./][^/]{0,199}(/[^./][^/]{0,199}){0,15}")  # No folder of it is hidden, or leads up.


class Refused(Exception):
    """What came back is not stored, for this reason."""


def invalid(what: str, error: ValidationError) -> Refused:
    first = error.errors()[0]
    return Refused(f"{what} is not valid: {dotted(first['loc'])[:200] or 'its text'}: {first['msg']}.")


def _check(run: Run) -> None:
    if run.origin != "measured" or run.source or run.submission:
        raise Refused(f"Run {run.run_id} is not a measurement of the host's own.")
    if fault := run_fault(run):
        raise Refused(f"Run {run.run_id} contradicts itself: {fault}.")


class Returned:
    def __init__(self, results: Path) -> None:
        self._results = results
        self._folders: dict[str, Path] = {}  # Of the runs that were accepted, by their id.

    def _folder(self, run: Run) -> Path:
        recipe = run.subject.recipe
        refusal = Refused(f"Run {run.run_id} names the recipe {shown(recipe)}, which is no folder in {self._results}.")
        if recipe is not None and not _RECIPE_ID.fullmatch(recipe):
            raise refusal
        try:
            return inside(self._results, str(run_folder(Path(), run)))
        except BadInput as error:
            raise refusal from error

    def store_run(self, content: bytes) -> None:
        if len(content) > MAX_BYTES:
            raise Refused(f"A run is larger than the limit of {MAX_BYTES:,} bytes.")
        try:
            run = Run.model_validate_json(content)
        except ValidationError as error:
            raise invalid("A run", error) from error
        _check(run)
        folder = self._folder(run)
        if (folder / RUN_FILE).exists():
            stored = read_run(folder / RUN_FILE)
            if stored != run and (stored.finished_at or stored.batch_id != run.batch_id):
                raise Refused(f"Run {run.run_id} differs from the one in {folder}.")
        write_run(self._results, run)
        self._folders[run.run_id] = folder

    def store_file(self, name: str, content: bytes) -> None:
        """`name` is a run's id and the name of a file beside its run.json."""
        run_id, _, file_name = name.partition("/")
        if run_id not in self._folders or file_name not in FILES_BESIDE_RUN:
            raise Refused(f"The file {shown(name)} belongs to no run that came back.")
        write_atomically(self._folders[run_id] / file_name, content)
