"""Options and output that the commands share. Data goes to stdout, everything else to stderr."""

import contextlib
import json
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from enginebench.commands.context import MACHINE_VARIABLE
from enginebench.text.tables import printable

RootOption = Annotated[
    Path | None,
    typer.Option("--root", metavar="DIR", help="The repository. Default: the current one, else the packaged copy."),
]
ResultsOption = Annotated[
    Path | None, typer.Option("--results", metavar="DIR", help="The results folder. Default: results/.")
]
MachineOption = Annotated[
    Path | None,
    typer.Option(
        "--machine",
        metavar="FILE",
        envvar=MACHINE_VARIABLE,
        help="This machine's settings. Default: enginebench.local.yaml.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Measure again what this host has already measured.")]


def say(message: str) -> None:
    print(printable(message.expandtabs()), file=sys.stderr, flush=True)


@contextlib.contextmanager
def stoppable(message: str = "Stopped. The finished points are kept.") -> Iterator[None]:
    """End with the shell's status for a signal, if one stops the measuring."""
    from enginebench.measure.batch import Stopped

    try:
        yield
    except Stopped as stopped:
        say(message)
        raise typer.Exit(128 + stopped.number) from None


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2, allow_nan=False))


def terminal_width() -> int | None:
    """None if standard output is a pipe or a file."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def on_command_line(invocation: typer.Context, parameter: str) -> bool:
    """Whether the user wrote the option, so that it has neither its default nor a variable's value."""
    return getattr(invocation.get_parameter_source(parameter), "name", None) == "COMMANDLINE"


def split_arguments(arguments: Sequence[str] | None) -> tuple[list[str], list[str]]:
    """Recipe ids and overrides, which may come in any order."""
    overrides = [argument for argument in arguments or [] if "=" in argument or argument.startswith("~")]
    return [argument for argument in arguments or [] if argument not in overrides], overrides
