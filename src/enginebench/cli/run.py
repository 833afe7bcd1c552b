"""`run` and `verify`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from enginebench.cli.common import (
    ForceOption,
    JsonOption,
    MachineOption,
    ResultsOption,
    RootOption,
    on_command_line,
    print_json,
    say,
    split_arguments,
    stoppable,
)
from enginebench.cli.printing.measurements import report_measurements
from enginebench.cli.selecting import ids_argument
from enginebench.commands.context import Context
from enginebench.errors import BadInput

if TYPE_CHECKING:
    from enginebench.measure.endpoints.address import Address

app = typer.Typer()


@dataclass(frozen=True)
class _Asked:
    """What `run` is to measure, wherever it does so."""

    ids: list[str]
    variants: list[list[str]]
    endpoint: "Address | None"
    force: bool
    dry_run: bool


def _run_here(context: Context, asked: _Asked) -> None:
    from enginebench.cli.printing.dry_run import dry_run_text
    from enginebench.commands.dry_run import preview
    from enginebench.commands.run import measure_endpoint, measure_recipes

    if asked.dry_run:
        print(dry_run_text(preview(context, asked.ids, asked.variants, force=asked.force)))
        return
    with stoppable():
        if asked.endpoint:
            measured = measure_endpoint(context, asked.endpoint, asked.variants)
        else:
            measured = measure_recipes(context, asked.ids, asked.variants, force=asked.force)
    raise typer.Exit(0 if report_measurements(measured, ranked=len(asked.variants) > 1) else 1)


def _run_on(host: str, its_machine_file: Path | None, context: Context, asked: _Asked) -> None:
    from enginebench.cli.printing.dry_run import dry_run_text
    from enginebench.commands.remote import Remote, measure_on, preview_on, ship_endpoint, ship_recipes

    remote = Remote.named(host, its_machine_file)
    if asked.dry_run:
        print(dry_run_text(preview_on(context, remote, asked.ids, asked.variants, force=asked.force)))
        print(f"{host} was not asked, so this supposes that it has downloaded and measured nothing.")
        print(f"Variables that would go to it: {', '.join(remote.secrets()) or 'none'}")
        return
    shipment = None
    if asked.endpoint:
        shipment = ship_endpoint(context, remote, asked.endpoint, asked.variants)
    elif asked.ids:
        shipment = ship_recipes(context, remote, asked.ids, asked.variants, force=asked.force)
    with stoppable():
        measured = measure_on(context, remote, shipment)
    raise typer.Exit(0 if report_measurements(measured, ranked=len(asked.variants) > 1) else 1)


@app.command()
def run(
    invocation: typer.Context,
    arguments: Annotated[list[str] | None, ids_argument("ID... [OVERRIDE...]")] = None,
    force: ForceOption = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the points, downloads, time and cost, and start nothing.")
    ] = False,
    on: Annotated[
        str | None,
        typer.Option(
            metavar="[USER@]HOST",
            help="Measure on that machine, over ssh. --machine then describes it. With no recipe, attach to its run.",
        ),
    ] = None,
    endpoint: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Measure a server that is already up. Its key is ENGINEBENCH_API_KEY."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The model's name at the endpoint. Default: the one that it lists."),
    ] = None,
    tokenizer: Annotated[
        str | None, typer.Option(metavar="ID", help="Its Hugging Face repository or folder. Default: the model's name.")
    ] = None,
    engine: Annotated[str | None, typer.Option(metavar="NAME", help="The endpoint's engine.")] = None,
    engine_version: Annotated[str | None, typer.Option(metavar="VERSION", help="That engine's version.")] = None,
    hardware: Annotated[str | None, typer.Option(metavar="NAME", help="The endpoint's hardware.")] = None,
    key_header: Annotated[
        str | None, typer.Option(metavar="NAME", help="The header for the endpoint's key. Default: Authorization.")
    ] = None,
    max_completion_tokens: Annotated[
        bool, typer.Option("--max-completion-tokens", help="Send the endpoint that field in place of max_tokens.")
    ] = False,
    root: RootOption = None,
    results: ResultsOption = None,
    machine_file: MachineOption = None,
) -> None:
    """Measure recipes, or a server that is already up. It writes the results."""
    from enginebench.measure.endpoints.address import Address
    from enginebench.recipe.overrides import expand_sweeps

    ids, overrides = split_arguments(arguments)
    address = None
    if endpoint is not None:
        if dry_run:
            raise BadInput("--dry-run takes recipes. Nothing is known of an endpoint until it is asked.")
        if ids:
            raise BadInput("--endpoint takes overrides such as workloads=[chat], but no recipe.")
        length_field = "max_completion_tokens" if max_completion_tokens else "max_tokens"
        address = Address(
            endpoint, model or None, tokenizer, engine, engine_version, hardware, key_header, length_field
        )
    elif key_header or max_completion_tokens:
        raise BadInput("--key-header and --max-completion-tokens go with --endpoint.")
    elif model or tokenizer or engine or engine_version or hardware:
        raise BadInput("--model, --tokenizer, --engine and --hardware go with --endpoint. For a recipe: model=NAME.")
    elif not ids and (on is None or overrides or force or dry_run):  # `--on` by itself attaches.
        raise BadInput("Name a recipe (see `enginebench list`), or a server with --endpoint.")

    asked = _Asked(ids, expand_sweeps(overrides), address, force, dry_run)
    if on is None:
        _run_here(Context(say, root, results, machine_file), asked)
    elif on_command_line(invocation, "machine_file"):
        _run_on(on, machine_file, Context(say, root, results), asked)
    else:  # ENGINEBENCH_MACHINE describes this machine, not the host.
        _run_on(on, None, Context(say, root, results, machine_file), asked)


@app.command()
def verify(
    result: Annotated[
        list[str],
        ids_argument("RESULT...", "A run.json, its folder, a run's id, or a recipe for its newest run."),
    ],
    workload: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this workload. It may be given several times.")
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Also repeat the capacity search, the overload and the scoring.")
    ] = False,
    starts: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=100, help="Engine starts. Default: as many as published.")
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the new runs in this results folder.")] = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Run an image or package that no file of recipes/engine/ names.")
    ] = False,
    as_json: JsonOption = False,
    root: RootOption = None,
    results: ResultsOption = None,
    machine_file: MachineOption = None,
) -> None:
    """Run published results again, and say whether they hold. Each uses its own recipe and pins; several take turns."""
    from enginebench.cli.printing.verify import verification_record, verification_text
    from enginebench.commands.verify import VerifyOptions, verify

    asked = VerifyOptions(result, workload or (), starts, full, trust)
    with stoppable("Stopped."):
        found = verify(Context(say, root, results, machine_file), asked, save)
    say("" if save else "The new runs were not kept. --save DIR keeps them.\n")
    if as_json:
        records = [verification_record(each) for each in found]
        print_json(records if len(result) > 1 else records[0])
    else:
        print("\n\n".join(map(verification_text, found)))
    raise typer.Exit(0 if all(each.passed for each in found) else 1)
