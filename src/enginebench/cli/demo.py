"""`demo`."""

import typer

from enginebench.cli.common import ForceOption, MachineOption, ResultsOption, RootOption, say, stoppable
from enginebench.cli.printing.measurements import report_measurements
from enginebench.commands.context import Context

app = typer.Typer()


@app.command()
def demo(
    force: ForceOption = False,
    root: RootOption = None,
    results: ResultsOption = None,
    machine_file: MachineOption = None,
) -> None:
    """Benchmark two real engines on this CPU and build the site, in _demo/."""
    from enginebench.commands.demo import demo

    with stoppable():
        fine = demo(Context(say, root, results, machine_file), force=force, report=report_measurements)
    raise typer.Exit(0 if fine else 1)
