"""The command that repeats some runs, or why none can.

A recipe's run is repeated by `verify`, which reads the recipe and the pins from the run itself. So the command stays
right whatever becomes of today's recipes, and nothing has to be composed to print it.
"""

import json
import shlex
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from enginebench.compare.comparisons import grouped
from enginebench.compare.rows import Row
from enginebench.compare.setup import Setup, is_outdated
from enginebench.errors import BadInput
from enginebench.measure import recorded
from enginebench.recipe.compose import load_procedure
from enginebench.recipe.devices import Device
from enginebench.recipe.root import Root
from enginebench.recipe.schema import Procedure, Recipe
from enginebench.recipe.yaml_file import validate
from enginebench.results.batches import from_wheel, power_limits_w, submitter
from enginebench.results.schema import Run

MACHINE = '--machine "$MACHINE"'
ENDPOINT = '--endpoint "$ENDPOINT" --tokenizer "$TOKENIZER"'
ENDPOINT_NOTE = (
    "Set ENDPOINT to the server's address, and TOKENIZER to its model's repository or folder. "
    "Add --key-header or --max-completion-tokens if the server needs them."
)


@dataclass(frozen=True, eq=False)
class Original:
    """Runs that were made alike, so that repeating the newest repeats them all."""

    runs: list[Run]  # Oldest first.
    setup: Setup | None = None
    workloads: tuple[str, ...] = ()  # Those whose numbers are shown. Empty for all that the recipe has.

    @property
    def run(self) -> Run:
        return self.runs[-1]


@dataclass(frozen=True)
class Repetition:
    """One command for one or more originals. Without a command, the notes say why there is none."""

    originals: list[Original]
    command: str | None
    notes: list[str] = field(default_factory=list)

    @property
    def run(self) -> Run:
        return self.originals[0].run

    @property
    def run_ids(self) -> list[str]:
        return [run.run_id for original in self.originals for run in original.runs]

    @property
    def is_by_older_method(self) -> bool:
        return is_outdated(self.run.method_version)


def stored_identity(run: Run) -> Hashable:
    """Equal for runs that hold the same recipe and resolved its pins alike."""
    pins = run.launch and (run.launch.image_digest, run.launch.model_revision)
    return json.dumps(run.recipe), pins


def originals(rows: Iterable[Row]) -> list[Original]:
    """The runs behind the figures and the scores of these rows. Those that the infrastructure lost have neither."""
    found = []
    for setup, own in grouped((row for row in rows if not row.lost), lambda row: row.setup).items():
        timed = grouped(own, lambda row: (stored_identity(row.run), row.run.host and row.run.host.id))
        for alike in timed.values():
            runs = {row.run.run_id: row.run for row in sorted(alike, key=lambda row: row.run.started_at)}
            workloads = dict.fromkeys(recorded.workload_of(row.point) for row in alike)
            found.append(Original(list(runs.values()), setup, tuple(workloads)))
        covered = {stored_identity(row.run) for row in own}
        scored = {row.grade.run.run_id: row.grade.run for row in own if row.grade}
        found += [Original([run], setup) for run in scored.values() if stored_identity(run) not in covered]
    return found


def _own_parts(run: Run) -> dict[str, str]:
    """The hash of each part that the measuring machine supplied in place of the pinned one, by its role."""
    launch = run.launch
    return {role: launch.hashes.get(role, "unknown") for role in launch.local_parts} if launch else {}


def _needed_launcher(run: Run) -> str | None:
    if run.stored_recipe.section("hardware").get("nodes", 1) != 1:
        return "slurm"
    return "native" if from_wheel(run) else None


def machine_notes(run: Run) -> list[str]:
    """What a machine file must say for the run to be started as it was. Empty if it needs none."""
    notes = []
    for role, sha256 in _own_parts(run).items():
        key = f"engines.{run.subject.engine}" if role == "engine" else "weights"
        notes.append(
            f"The measuring machine supplied its own {role} (SHA-256 {sha256[:16]}…), and no command gives these "
            f"numbers without that. Set MACHINE to a machine file that names it under `{key}`."
        )
    if launcher := _needed_launcher(run):
        why = "The engine's wheel stood in for its image" if from_wheel(run) else "It ran on several nodes"
        notes.append(f"{why}. Set MACHINE to a machine file with `launcher: {launcher}`.")
    return notes


def _needs(original: Original) -> dict[Hashable, object]:
    """What a run asks of the command and the machine. Runs can take turns if they disagree in none of it."""
    run = original.run
    own, stored = _own_parts(run), run.stored_recipe
    needs: dict[Hashable, object] = {
        "cards": (run.subject.gpus, power_limits_w(run)),
        "measuring": (run.method_version, submitter(run), original.workloads),
        ("engine", run.subject.engine): own.pop("engine", None),
        ("weights", str(stored.section("model").get("repo"))): own,
    }
    if stored.section("engine").get("image") or _needed_launcher(run):
        needs["launcher"] = _needed_launcher(run)
    return needs


def taking_turns(found: Iterable[Original]) -> list[list[Original]]:
    """The originals in groups, each of which one `verify` can repeat on one host."""
    groups: list[tuple[dict[Hashable, object], list[Original]]] = []
    for original in found:
        needs = _needs(original)
        for agreed, members in groups:
            if all(agreed.get(key, value) == value for key, value in needs.items()):
                agreed.update(needs)
                members.append(original)
                break
        else:
            groups.append((needs, [original]))
    return [members for _, members in groups]


def verify_words(together: Sequence[Original]) -> list[str]:
    """The arguments that repeat one group of `taking_turns`."""
    words = ["verify", *(original.run.run_id for original in together)]
    shown = together[0].workloads
    if any(original.run.stored_recipe.section("workloads").keys() - shown for original in together):
        words += [word for name in shown for word in ("--workload", name)]
    return [*words, "--full"]


def endpoint_words(run: Run) -> list[str]:
    """The arguments that send an endpoint's traffic again, without its address and tokenizer, which are not stored."""
    subject = run.subject
    labels = {
        "--model": subject.model,
        "--engine": subject.engine,
        "--engine-version": subject.engine_version,
        "--hardware": subject.hardware,
    }
    return ["run", *run.overrides, *(word for option, value in labels.items() if value for word in (option, value))]


def _verifying(together: list[Original], notes: list[str]) -> Repetition:
    command = shlex.join(["enginebench", *verify_words(together)])
    if any(machine_notes(original.run) for original in together):
        command += f" {MACHINE}"
    return Repetition(together, command, list(dict.fromkeys(notes)))


def _sent(procedure: Procedure) -> object:
    return procedure.model_dump(exclude={"workloads": {"__all__": {"description"}}})


class Repeater:
    """Gives a command only where it would be accepted. What it reads of the repository, it reads once."""

    def __init__(self, root: Root, unavailable: Mapping[str, object]) -> None:
        self._root, self._unavailable = root, unavailable
        self._file_faults: dict[str, str | None] = {}
        self._procedures: dict[tuple[str, ...], object] = {}

    def of_rows(self, rows: Iterable[Row], *, together: bool = True) -> list[Repetition]:
        """The commands come first. With `together`, rivals share one wherever they can."""
        alone = [self._of(original) for original in originals(rows)]
        alone.sort(key=lambda each: each.command is None)
        if not together:
            return alone
        notes = {each.originals[0]: each.notes for each in alone if each.command and each.run.subject.recipe}
        shared = [
            _verifying(group, [note for original in group for note in notes[original]]) for group in taking_turns(notes)
        ]
        return shared + [each for each in alone if each.originals[0] not in notes]

    def of_runs(self, runs: Sequence[Run]) -> Repetition:
        """For runs with one `stored_identity`, oldest first."""
        return self._of(Original(list(runs)))

    def _of(self, original: Original) -> Repetition:
        run = original.run
        if run.origin != "measured":
            tool = run.source.tool if run.source else "another tool"
            why = f"They come from a file of {tool}, which holds no recipe."
            return Repetition([original], None, [why])
        try:
            if run.subject.recipe is None:
                self._require_same_traffic(run)
                command = f"{shlex.join(['enginebench', *endpoint_words(run)])} {ENDPOINT}"
                unrecorded = "This sends the same load. The server was already up, so its set-up is not recorded."
                return Repetition([original], command, [unrecorded, ENDPOINT_NOTE])
            recipe = self._runnable(original)
        except BadInput as error:
            cause = str(error).splitlines()[0].replace(f"{self._root.path}/", "")
            return Repetition([original], None, [f"The cause: {cause}"])
        return _verifying([original], self._notes(run, recipe))

    def _notes(self, run: Run, recipe: Recipe) -> list[str]:
        notes = machine_notes(run)
        if recipe.engine.image in self._unavailable:
            notes.append(f"{recipe.engine.image} has left its registry, so this works only where it is already pulled.")
        if recipe.model.gated:
            notes.append("The weights are gated, so it needs HF_TOKEN.")
        if programs := recorded.unfamiliar_programs(recipe.engine, self._familiar):
            names = " and the ".join(programs)
            notes.append(f"It stops unless you add --trust: it runs the {names}, which recipes/engine/ does not name.")
        return notes

    @cached_property
    def _familiar(self) -> set[str]:
        return recorded.familiar_programs(self._root)

    @cached_property
    def _devices(self) -> dict[str, Device]:
        return recorded.known_devices(self._root)

    def _runnable(self, original: Original) -> Recipe:
        """The recorded recipe, unless `verify` would refuse it."""
        recipe = recorded.recorded_recipe(original.run)
        shown = {name: load for name, load in recipe.workloads.items() if name in (original.workloads or [name])}
        recipe = recipe.model_copy(update={"workloads": shown})
        recorded.cards_of(recipe, self._devices, "the run")
        if recipe.quality or any(load.file or load.text for load in shown.values()):
            self._require_same_files(recipe)
        return recipe

    def _require_same_files(self, recipe: Recipe) -> None:
        key = recipe.model_dump_json(include={"workloads", "quality"})
        if key not in self._file_faults:
            self._file_faults[key] = None
            try:
                recorded.require_same_files(self._root, recipe, "the run")
            except BadInput as error:
                self._file_faults[key] = str(error)
        if fault := self._file_faults[key]:
            raise BadInput(fault)

    def _require_same_traffic(self, run: Run) -> None:
        """An endpoint's command names workloads, whose files may have changed since."""
        stored = validate(Procedure, run.recipe, lambda _key: "the run's workloads")
        overrides = tuple(run.overrides)
        if overrides not in self._procedures:
            self._procedures[overrides] = _sent(load_procedure(self._root, overrides))
        if self._procedures[overrides] != _sent(stored):
            raise BadInput("the workloads that the endpoint was sent have changed since. Its run.json has them.")
