"""`table`, `compare`, `choose` and `site`."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from enginebench.cli import selecting
from enginebench.cli.common import (
    JsonOption,
    MachineOption,
    ResultsOption,
    RootOption,
    on_command_line,
    print_json,
    say,
    terminal_width,
)
from enginebench.commands.context import Context
from enginebench.errors import BadInput
from enginebench.text.tables import paragraph

app = typer.Typer()


def number(name: str) -> Callable[[str], float]:
    """The parser of an option that has a row in compare/choose/limits.py."""

    def parse(text: str) -> float:
        from enginebench.compare.choose.limits import read_number

        return read_number(name, text)

    return parse


PriceOption = Annotated[
    list[str] | None,
    typer.Option(
        "--price",
        metavar="[GPU=]USD",
        help="Dollars an hour for each GPU, or for a CPU machine: 2.60, or h100=2.60. Default: analysis/prices.yaml.",
    ),
]
# `choose` and `report` share these.
RunsArgument = Annotated[
    list[str] | None,
    selecting.ids_argument("[ID...]", "Consider only these recipes, patterns, runs or batches. Default: all."),
]
TargetOption = Annotated[str | None, typer.Option(metavar="NAME", help="From analysis/targets.yaml.")]
TtftOption = Annotated[
    float | None, typer.Option(metavar="MS", parser=number("ttft_ms"), help="The limit on time to first token.")
]
TpotOption = Annotated[
    float | None,
    typer.Option(metavar="MS", parser=number("tpot_ms"), help="The limit on time per output token."),
]
PercentileOption = Annotated[
    float | None, typer.Option(metavar="P", parser=number("percentile"), help="Of both limits. Default: 99.")
]
CurrentOption = Annotated[str | None, typer.Option(metavar="ENGINE", help="The engine that you run now.")]
HardwareOption = Annotated[str | None, typer.Option(metavar="NAME", help="Consider only this hardware.")]


class Format(StrEnum):
    md = "md"
    csv = "csv"
    json = "json"


@app.command()
def table(
    invocation: typer.Context,
    ids: selecting.PatternsArgument = None,
    model: selecting.ModelFilter = None,
    hardware: selecting.HardwareFilter = None,
    engine: selecting.EngineFilter = None,
    workload: selecting.WorkloadFilter = None,
    lane: selecting.LaneFilter = None,
    status: selecting.StatusFilter = None,
    output: Annotated[
        Format, typer.Option("--format", help="CSV and JSON have every column. Without it, a terminal gets what fits.")
    ] = Format.md,
    price: PriceOption = None,
    sources: Annotated[bool, typer.Option("--sources", help="Add the points of `enginebench sources`.")] = False,
    results: ResultsOption = None,
    root: RootOption = None,
    machine: MachineOption = None,
) -> None:
    """Print one row per point, from its newest batch."""
    from enginebench.cli.printing.points import points_text
    from enginebench.commands.analysis import selected_rows, table_rows
    from enginebench.commands.filters import Filters
    from enginebench.compare.table import frame, record, to_csv, to_json, to_markdown

    context = Context(say, root, results, machine)
    filters = Filters(model=model, hardware=hardware, engine=engine, workload=workload, lane=lane, status=status)
    if not (rows := table_rows(context, price or [], sources=sources)):
        say(f"{context.results} has no results yet. `enginebench run` makes some.")
    elif not (rows := selected_rows(context, rows, ids or [], filters)):
        say("No point matches all of these filters.")
    if (width := terminal_width()) and not on_command_line(invocation, "output"):
        if rows:
            text, left_out = points_text(rows, width)
            print(text)
            missing = f"No room for: {', '.join(left_out)}. " if left_out else ""
            say(paragraph(f"{missing}--format csv has every column, with intervals and flags.", width))
        return
    records = [record(row) for row in rows]
    if output == Format.csv:
        print(to_csv(frame(records)), end="")
    else:
        print(to_json(records) if output == Format.json else to_markdown(records), end="")


@app.command()
def compare(
    first: Annotated[str, selecting.ids_argument("A", "RECIPE, RECIPE@VERSION, a label, or a run's id.")],
    second: Annotated[str, selecting.ids_argument("B", "The same. If equal to A: the batch before its newest.")],
    metric: Annotated[str | None, typer.Option(metavar="COLUMN", help="Default: each workload's own.")] = None,
    fail_if_slower: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="Exit with 1 if A is shown to be that much slower, or cannot be judged."),
    ] = None,
    results: ResultsOption = None,
    root: RootOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say whether A is faster than B. Each point gets a verdict with a 95% interval."""
    from enginebench.commands.analysis import NOTHING_SHARED, find_duel
    from enginebench.compare.gate import Gate
    from enginebench.compare.text import duel_text, verdict_record

    gate = None if fail_if_slower is None else Gate(fail_if_slower)
    duel = find_duel(Context(say, root, results), first, second, metric)
    verdicts = duel.verdicts
    if not verdicts:
        say(NOTHING_SHARED.format(first, second))
    if as_json:
        print_json([verdict_record(*named) | (gate.record(named[0]) if gate else {}) for named in verdicts])
    elif verdicts:
        print(duel_text(verdicts, advise=gate is None))
    if gate:
        (say if as_json else print)("\n" + gate.text(duel))
        raise typer.Exit(1 if gate.objection(duel) else 0)
    raise typer.Exit(0 if any(verdict.ratio for verdict, _, _ in verdicts) else 1)


@app.command()
def choose(
    model: Annotated[str, typer.Option(metavar="BASE", help="The base model, such as llama-3.1-8b.")],
    workload: Annotated[str, typer.Option(metavar="NAME", help="The workload that is most like your traffic.")],
    rate: Annotated[
        float,
        typer.Option(metavar="REQ/S", parser=number("rate"), help="Your traffic at its peak, in requests a second."),
    ],
    ids: RunsArgument = None,
    target: TargetOption = None,
    ttft_ms: TtftOption = None,
    tpot_ms: TpotOption = None,
    percentile: PercentileOption = None,
    current: CurrentOption = None,
    hardware: HardwareOption = None,
    price: PriceOption = None,
    results: ResultsOption = None,
    root: RootOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the cheapest measured set-up for a latency target. It also says whether a switch is worth it."""
    from enginebench.commands.choose import choose_setup
    from enginebench.compare.choose.text import answer_record, answer_text

    context = Context(say, root, results)
    limits = {"percentile": percentile, "ttft_ms": ttft_ms, "tpot_ms": tpot_ms}
    question, answer, runs, open_loop_run = choose_setup(
        context,
        model,
        workload,
        rate,
        target,
        limits,
        current=current,
        hardware=hardware,
        prices=price or [],
        ids=ids or [],
    )
    if as_json:
        print_json(answer_record(question, answer, runs, open_loop_run))
    else:
        print(answer_text(question, answer, runs, open_loop_run))
    raise typer.Exit(0 if answer.best else 1)


@app.command()
def site(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the site goes. Default: _site/.")] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Then serve it, to this machine only.")] = False,
    markdown: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Only write the pages and their mkdocs.yml, as for Zensical.")
    ] = None,
    results: ResultsOption = None,
    root: RootOption = None,
) -> None:
    """Regenerate the comparison site from the results."""
    from enginebench.commands.site import make_markdown, make_site

    if markdown is None:
        make_site(Context(say, root, results), out, serve=serve)
    elif out or serve:
        raise BadInput("--markdown builds no HTML, so it takes neither --out nor --serve.")
    else:
        make_markdown(Context(say, root, results), markdown)
