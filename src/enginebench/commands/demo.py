"""`demo`: a first comparison of two engines, and its site."""

from collections.abc import Callable

from enginebench.commands.context import Context
from enginebench.commands.run import measure_recipes
from enginebench.report.build import build_site
from enginebench.results.batches import Measurement

DEMO_RECIPES = ("smollm2-135m/cpu/llamacpp", "smollm2-135m/cpu/ollama")


def demo(context: Context, *, force: bool, report: Callable[[list[Measurement]], bool]) -> bool:
    """Measure two engines and build their site. `report` gets the numbers first, and says whether they are fine."""
    folder = context.root.workspace / "_demo"
    folder.mkdir(exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    results = context.named_results or folder / "results"
    fine = report(measure_recipes(context, DEMO_RECIPES, [()], force=force, into=results))
    build_site(context.root, results, folder / "site", context.say)
    context.say(f"\nOpen {(folder / 'site' / 'index.html').as_uri()} in a browser.")
    return fine
