"""`run` and `verify`."""

from pathlib import Path
from typing import Annotated

import typer

from enginebench.cli.common import (
    ForceOption,
    JsonOption,
    MachineOption,
    ResultsOption,
    RootOption,
    print_json,
    say,
    split_arguments,
    stoppable,
)
from enginebench.cli.printing.measurements import report_measurements
from enginebench.commands.context import Context
from enginebench.errors import BadInput

app = typer.Typer()


@app.command()
def run(
    arguments: Annotated[list[str] | None, typer.Argument(metavar="ID... [OVERRIDE...]")] = None,
    force: ForceOption = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the points, downloads, time and cost, and start nothing.")
    ] = False,
    endpoint: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Measure a server that is already up. Its key is ENGINEBENCH_API_KEY."),
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model's name at the endpoint.")] = None,
    tokenizer: Annotated[
        str | None, typer.Option(metavar="ID", help="Its Hugging Face repository or folder. Default: the model's name.")
    ] = None,
    engine: Annotated[str | None, typer.Option(metavar="NAME", help="The endpoint's engine.")] = None,
    engine_version: Annotated[str | None, typer.Option(metavar="VERSION", help="That engine's version.")] = None,
    hardware: Annotated[str | None, typer.Option(metavar="NAME", help="The endpoint's hardware.")] = None,
    root: RootOption = None,
    results: ResultsOption = None,
    machine_file: MachineOption = None,
) -> None:
    """Measure recipes, or a server that is already up, and write the results."""
    from enginebench.cli.printing.dry_run import dry_run_text
    from enginebench.commands.dry_run import preview
    from enginebench.commands.run import measure_endpoint, measure_recipes
    from enginebench.recipe.overrides import expand_sweeps

    context = Context(say, root, results, machine_file)
    ids, overrides = split_arguments(arguments)
    labels = {"engine": engine, "engine_version": engine_version, "hardware": hardware}
    with stoppable():
        if endpoint is not None:
            if dry_run:
                raise BadInput("--dry-run takes recipes. Nothing is known of an endpoint until it is asked.")
            if ids or not model:
                raise BadInput("--endpoint takes --model NAME and overrides such as workloads=[chat], but no recipe.")
            measured = measure_endpoint(context, expand_sweeps(overrides), endpoint, model, tokenizer, **labels)
        elif model or tokenizer or any(labels.values()):
            raise BadInput(
                "--model, --tokenizer, --engine and --hardware go with --endpoint. For a recipe: model=NAME."
            )
        elif ids and dry_run:
            print(dry_run_text(preview(context, ids, expand_sweeps(overrides), force=force)))
            return
        elif ids:
            measured = measure_recipes(context, ids, expand_sweeps(overrides), force=force)
        else:
            raise BadInput("Name a recipe (see `enginebench list`), or a server with --endpoint.")
    raise typer.Exit(0 if report_measurements(measured) else 1)


@app.command()
def verify(
    result: Annotated[
        str,
        typer.Argument(metavar="RESULT", help="A run.json, its folder, a run's id, or a recipe for its newest run."),
    ],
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
    """Run a published result again from its own recipe and pins, and say for each point whether it holds."""
    from enginebench.cli.printing.verify import verification_record, verification_text
    from enginebench.commands.verify import verify

    with stoppable("Stopped."):
        found = verify(Context(say, root, results, machine_file), result, starts=starts, save=save, trust=trust)
    say("" if save else "The new runs were not kept. --save DIR keeps them.\n")
    if as_json:
        print_json(verification_record(found))
    else:
        print(verification_text(found))
    raise typer.Exit(0 if found.passed else 1)
