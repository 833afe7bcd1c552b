"""The commands that give a report's numbers again."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from enginebench.compare.setup import Setup
from enginebench.report import repeat
from enginebench.report.page.case import Decision, WorkloadCase
from enginebench.results.schema import Run


@dataclass(frozen=True)
class Invocation:
    """What the user gave to `report`, which the printed commands must be given too."""

    ids: Sequence[str]
    prices: Sequence[str]
    with_folders: Callable[[str], str]  # Adds --results and --root to a command.

    def command(self, *words: str, priced: bool = False) -> str:
        prices = [word for price in self.prices for word in ("--price", price)] if priced else []
        return self.with_folders(shlex.join(["enginebench", *words, *prices]))


def _options(**values: str | float | None) -> list[str]:
    words = []
    for name, value in values.items():
        if value is not None:
            words += [f"--{name.replace('_', '-')}", value if isinstance(value, str) else f"{value:.15g}"]
    return words


def _choose(decision: Decision, given: Invocation) -> str:
    asked = decision.question
    traffic = _options(model=asked.model, workload=asked.scenario, rate=asked.request_s)
    limits = _options(**asked.target.model_dump(), current=asked.current, hardware=asked.hardware)
    return given.command("choose", *given.ids, *traffic, *limits, priced=True)


def _side(run: Run, setup: Setup, *, of_one_batch: bool = True) -> str:
    """The name by which `compare` finds this run and its other starts, and not those of a later batch."""
    if run.subject.recipe is None:
        return run.run_id
    batch = run.batch_id if of_one_batch else f"method={run.method_version}"
    overrides = [text for text in run.overrides if text in setup.variant.overrides and "@" not in text]
    return "@".join(filter(None, [run.subject.recipe, run.subject.engine_version, batch, *overrides]))


def _compared(case: WorkloadCase) -> list[tuple[str, ...]]:
    """The two sides of each verdict on speed or on quality."""
    pairs = [
        tuple(_side(row.run, row.setup, of_one_batch=len(row.batch_ids) == 1) for row in (one.first, one.second))
        for one in case.verdicts
    ]
    for found in case.shown:
        if found.grade and (one := found.grade.loss or found.grade.reference):
            pair = tuple(_side(grade.run, grade.setup) for grade in (one.first, one.second))
            if pair[::-1] not in pairs:  # One command gives both verdicts.
                pairs.append(pair)
    return list(dict.fromkeys(pairs))


def _measure_again(case: WorkloadCase, given: Invocation) -> list[str]:
    found = repeat.originals(row for setup in case.shown for row in setup.rows)
    lines = []
    for together in repeat.taking_turns(original for original in found if original.run.subject.recipe):
        needs_file = any(repeat.machine_notes(original.run) for original in together)
        command = given.command(*repeat.verify_words(together))
        lines.append(f"{command} {repeat.MACHINE}" if needs_file else command)
    for original in found:
        if not original.run.subject.recipe:
            lines.append(f"{given.command(*repeat.endpoint_words(original.run))} {repeat.ENDPOINT}")
    return list(dict.fromkeys(lines))


def _measure_again_heading(case: WorkloadCase) -> str:
    runs = [row.run for setup in case.shown for row in setup.rows]
    sentences = ["Measure each set-up again, on the same hardware."]
    if not all(run.subject.recipe for run in runs):
        sentences.append(repeat.ENDPOINT_NOTE)
    sentences += dict.fromkeys(note for run in runs for note in repeat.machine_notes(run))
    if any(row.setup.variant.local_parts for setup in case.shown for row in setup.rows):
        sentences.append("Your own build or weights need their --machine file in the commands below too.")
    return " ".join(sentences).removesuffix(".") + ":"


def commands(case: WorkloadCase, given: Invocation) -> list[tuple[str, list[str]]]:
    """Groups of commands, each below the sentence that says what they do."""
    decision = case.decision
    own = _options(model=case.model, workload=case.rows[0].point.workload)
    groups = {
        "The recommendation and its costs, from the stored results:": [_choose(decision, given)] if decision else [],
        "The verdicts, at every load:": [given.command("compare", *pair) for pair in _compared(case)],
        "Every measurement:": [given.command("table", *own, "--format", "csv", priced=True)],
        _measure_again_heading(case): _measure_again(case, given),
    }
    if decision:
        groups["Settle what is still open:"] = list(decision.settling_runs)
        if run := decision.open_loop_run:
            how = "" if run.startswith("enginebench ") else ", by adding this to the command that measured the set-up"
            groups[f"Find the rate of random arrivals that one replica sustains{how}:"] = [run]
    return [(heading, lines) for heading, lines in groups.items() if lines]
