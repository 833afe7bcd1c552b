"""`doctor`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from enginebench.cli.common import JsonOption, MachineOption, RootOption, print_json, say
from enginebench.commands.context import Context
from enginebench.errors import BadInput

if TYPE_CHECKING:
    from enginebench.commands.doctor import MachineReport

app = typer.Typer()


@app.command()
def doctor(
    write: Annotated[bool, typer.Option("--write", help="Save the detected cards as a hardware file.")] = False,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="That file's name. Default: local.")
    ] = None,
    root: RootOption = None,
    machine: MachineOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what this machine has, and which recipes it can run."""
    from enginebench.commands.doctor import examine, write_hardware

    if name is not None and not write:
        raise BadInput("--name names the file that --write saves. Add --write.")
    context = Context(say, root, machine=machine)
    report = examine(context.root, context.machine)
    if as_json:
        cards = [
            {**asdict(one.card), "device": one.device, "unusable": one.unusable, "busy": one.busy}
            for one in report.gpus
        ]
        host = report.host.model_dump(mode="json", include={"cpu", "cores", "memory_bytes", "system"})
        print_json({**asdict(report), "host": host, "gpus": cards})
    else:
        _print_machine(report)
        _print_recipes(report)
        if any(one.card.vendor == "nvidia" for one in report.gpus):
            say("\n`enginebench demo --gpu` makes a first comparison, also on a card that no recipe names.")
    if write:
        path = write_hardware(context, "local" if name is None else name)
        say(f"Saved {path}. Use it with hardware={path.stem}.")


def _print_machine(report: "MachineReport") -> None:
    host = report.host
    cards = [
        f"{one.card.label} {one.unusable}"
        if one.unusable
        else f"{one.card.label} is {one.device}, and {one.busy or 'is idle'}"
        for one in report.gpus
    ]
    facts: dict[str, list[str]] = {
        "System": [host.system or "unknown"],
        "CPU": [f"{host.cpu}, {host.cores} cores, {(host.memory_bytes or 0) / 2**30:.0f} GiB of memory"],
        "GPUs": cards + report.faults or ["none"],
        "Driver": [f"{vendor} {version or 'of unknown version'}" for vendor, version in report.drivers.items()],
        "Containers": [report.container_client or "none"],
        "Cache": [report.cache],
        "Models": [f"{report.model_cache}, {report.model_cache_free_bytes / 1e9:,.0f} GB free"],
        "Hub token": ["set" if report.hub_token else "not set, which only gated models need"],
    }
    for title, lines in facts.items():
        for place, line in enumerate(lines):
            print(f"{'' if place else title:<11} {line}")


def _print_recipes(report: "MachineReport") -> None:
    ready = [verdict for verdict in report.recipes if verdict.obstacle is None]
    print(f"\nThis machine can run {len(ready)} of {len(report.recipes)} recipes{':' if ready else '.'}")
    for verdict in ready:
        how = f"the wheel {verdict.wheel} in place of its image" if verdict.wheel else verdict.launcher
        print(f"  {verdict.id} ({how})")
    for obstacle in dict.fromkeys(verdict.obstacle for verdict in report.recipes if verdict.obstacle):
        print(f"\n{obstacle}")
        for verdict in report.recipes:
            if verdict.obstacle == obstacle:
                print(f"  {verdict.id}")
