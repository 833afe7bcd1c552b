"""`demo`: a first comparison of two engines, and its site."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from enginebench.commands.context import Context
from enginebench.commands.demo_recipes import choose_card, write_recipes
from enginebench.commands.dry_run import preview
from enginebench.commands.new import own_repository
from enginebench.commands.run import measure_recipes
from enginebench.engines import get_engine
from enginebench.errors import RunFailure
from enginebench.launch.select import select_launcher
from enginebench.recipe.root import Root
from enginebench.report.build import build_site
from enginebench.results.batches import Measurement
from enginebench.text.numbers import duration

DEMO_RECIPES = ("smollm2-135m/cpu/llamacpp", "smollm2-135m/cpu/ollama")

Report = Callable[[list[Measurement]], bool]  # Prints the numbers, and says whether they are fine.


def _folder(context: Context) -> Path:
    return context.root.workspace / "_demo"


def _results(context: Context) -> Path:
    return context.named_results or _folder(context) / "results"


def demo(context: Context, ids: Sequence[str] = DEMO_RECIPES, *, force: bool, report: Report) -> bool:
    """Measure two engines and build their site."""
    folder, results = _folder(context), _results(context)
    folder.mkdir(exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    fine = report(measure_recipes(context, ids, [()], force=force, into=results))
    build_site(context.root, results, folder / "site", context.say)
    context.say(f"\nOpen {(folder / 'site' / 'index.html').as_uri()} in a browser.")
    return fine


def demo_on_gpu(context: Context, *, force: bool, report: Report) -> bool:
    """Compare vLLM with SGLang on the best card that is free."""
    card = choose_card()
    context.say(f"Using {card.label}.")
    context.root = own_repository(context)
    ids = write_recipes(context.root, card, context.say)
    _announce(context, ids, force=force)
    fine = demo(context, ids, force=force, report=report)
    if fine:
        where = ["--results", str(_results(context))]
        if context.root != Root.find():
            where += ["--root", str(context.root.path)]
        machine = ["--machine", str(context.machine_file)] if context.machine_file else []
        context.say(
            "\nWith one start of each engine, the verdicts are provisional. To add two more:\n"
            f"  {shlex.join(['enginebench', 'run', *ids, 'starts=3', *where, *machine])}\n"
            "To offer the runs to the public site, after seeing what would be published:\n"
            f"  {shlex.join(['enginebench', 'submit', *where])}"
        )
    return fine


def _announce(context: Context, ids: Sequence[str], *, force: bool) -> None:
    """Say how long it will take. If one engine cannot run here, stop before the other is downloaded."""
    previews = preview(context, ids, [()], force=force, into=_results(context))
    for one in previews:
        if one.obstacle:
            raise RunFailure("preflight", f"{one.label}: {one.obstacle}")
        if one.measuring_s:
            select_launcher(one.recipe, get_engine(one.recipe.engine.name), context.machine).require_fit()
    if total_s := sum(one.measuring_s for one in previews):
        model = previews[0].recipe.model.repo
        context.say(f"Comparing vLLM with SGLang on {model}: an estimated {duration(total_s)} after the downloads.")
