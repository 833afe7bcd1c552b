"""`sources`."""

from dataclasses import asdict
from typing import Annotated

import typer

from enginebench.cli.common import JsonOption, MachineOption, RootOption, print_json, say
from enginebench.commands.context import Context
from enginebench.text.tables import terminal_table

app = typer.Typer()

_HEADER = ("source", "status", "points", "head-to-heads", "FP4 comparisons", "figures checked", "licence")


@app.command()
def sources(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Files of analysis/sources/. Default: all.")
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Also write the headline figures anew.")] = False,
    root: RootOption = None,
    machine: MachineOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fetch others' public GPU measurements into the cache."""
    from enginebench.commands.sources import update_sources

    reports = update_sources(Context(say, root, machine=machine), names or [], write=write)
    if as_json:
        print_json([asdict(report) for report in reports])
    else:
        rows = []
        for report in reports:
            counts = (report.points, report.head_to_heads, report.fp4_comparisons, report.headline_figures)
            rows.append((report.name, report.status, *("–" if n is None else n for n in counts), report.licence))
        print(terminal_table([_HEADER, *rows], right=range(2, 6)))
    if any(report.points for report in reports):
        say("`enginebench site` now shows these points, and `enginebench table --sources` prints them.")
    raise typer.Exit(0 if all(report.status == "ok" for report in reports) else 1)
