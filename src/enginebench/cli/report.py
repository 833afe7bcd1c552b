"""`report` and `inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from enginebench.cli.analysis import (
    CurrentOption,
    HardwareOption,
    PercentileOption,
    PriceOption,
    RunsArgument,
    TargetOption,
    TpotOption,
    TtftOption,
    number,
)
from enginebench.cli.common import JsonOption, ResultsOption, RootOption, print_json, say
from enginebench.commands.context import Context
from enginebench.errors import BadInput

app = typer.Typer()


@app.command()
def report(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write, such as report.html.")],
    ids: RunsArgument = None,
    model: Annotated[str | None, typer.Option(metavar="BASE", help="The base model. Default: the only one.")] = None,
    workload: Annotated[str | None, typer.Option(metavar="NAME", help="Default: each that was measured.")] = None,
    rate: Annotated[
        float | None,
        typer.Option(
            metavar="REQ/S",
            parser=number("rate"),
            help="Your traffic at its peak. Default: what one replica serves.",
        ),
    ] = None,
    target: TargetOption = None,
    ttft_ms: TtftOption = None,
    tpot_ms: TpotOption = None,
    percentile: PercentileOption = None,
    current: CurrentOption = None,
    hardware: HardwareOption = None,
    price: PriceOption = None,
    results: ResultsOption = None,
    root: RootOption = None,
) -> None:
    """Write the recommendation as one HTML page to hand over."""
    from enginebench.commands.report import ReportQuestion, write_report
    from enginebench.report.page.reproduce import Invocation

    limits = {"percentile": percentile, "ttft_ms": ttft_ms, "tpot_ms": tpot_ms}
    asked = ReportQuestion(model, workload, rate, target, limits, current, hardware)
    context = Context(say, root, results)
    write_report(context, out, asked, Invocation(ids or [], price or [], context.with_folders))


@app.command()
def inspect(
    first: Annotated[
        str, typer.Argument(metavar="RUN", help="A run's id, its folder or run.json, or a recipe for its newest run.")
    ],
    second: Annotated[
        str | None, typer.Argument(metavar="[OTHER]", help="A second run: then show where the two differ.")
    ] = None,
    workload: Annotated[str | None, typer.Option(metavar="NAME", help="Only the points of this workload.")] = None,
    slowest: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=1000, help="Requests to list for each point. Default: 5.")
    ] = None,
    log_lines: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Of the log's troubles, and of its end. Default: 8.")
    ] = None,
    results: ResultsOption = None,
    root: RootOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show one run over time, or where two runs differ."""
    from enginebench.commands.inspect import inspect_one, inspect_two
    from enginebench.report.inspection.pair_text import pair_text
    from enginebench.report.inspection.records import pair_record, run_record
    from enginebench.report.inspection.run_text import run_text

    context = Context(say, root, results)
    if second is None:
        found = inspect_one(
            context, first, workload, 5 if slowest is None else slowest, 8 if log_lines is None else log_lines
        )
        print_json(run_record(found)) if as_json else print(run_text(found))
    elif slowest is not None or log_lines is not None:
        raise BadInput("--slowest and --log-lines are for one run. Inspect each by itself.")
    else:
        both = inspect_two(context, first, second, workload)
        print_json(pair_record(*both)) if as_json else print(pair_text(*both))
