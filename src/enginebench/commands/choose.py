"""`choose`: the cheapest measured set-up for a model, a workload and a latency target."""

from collections.abc import Iterable, Mapping, Sequence

from enginebench.checks.catalogue import load_catalogue
from enginebench.commands.context import Context
from enginebench.commands.prices import hourly_prices
from enginebench.compare.choose.decision import Answer, Question, choose, open_loop_run, settling_runs
from enginebench.compare.choose.gaps import unusable_points
from enginebench.compare.choose.limits import LIMITS
from enginebench.compare.choose.names import known_names, own_workloads
from enginebench.compare.choose.offers import offers
from enginebench.compare.choose.runnables import runnables
from enginebench.compare.choose.text import find_scenario, find_target, require_known
from enginebench.compare.cost import Prices
from enginebench.compare.dataset import Dataset, load_dataset
from enginebench.compare.selection import named_dataset
from enginebench.errors import BadInput
from enginebench.results.store import ResultStore


def load_evidence(context: Context, ids: Sequence[str], hourly: Prices, model: str | None = None) -> Dataset:
    """What `choose` and `report` decide from: the runs that `ids` name, or else all. `model` spares the rest."""
    results, retractions = context.existing_results(), context.analysis.retractions
    if ids:
        dataset = named_dataset(ResultStore(results, retractions), ids, hourly)
    else:
        dataset = load_dataset(results, retractions, hourly, brief=True, base_model=model)
    context.warn(*dataset.damaged)
    return dataset


def choose_setup(
    context: Context,
    model: str,
    workload: str,
    rate: float,
    target: str | None,
    limits: Mapping[str, float | None],
    *,
    current: str | None,
    hardware: str | None,
    prices: Iterable[str],
    ids: Sequence[str] = (),
    dataset: Dataset | None = None,
) -> tuple[Question, Answer, list[str], str | None]:
    """The question as it was understood, its answer, and the commands of `settling_runs` and `open_loop_run`.

    `dataset` is the result of `load_evidence`, if the caller has it already.
    """
    if not LIMITS["rate"].allows(rate):
        raise BadInput(f"--rate {rate:g}: {LIMITS['rate'].message}")
    hourly = hourly_prices(context, prices)
    latency = find_target(context.analysis, target, workload.partition(":")[0], **limits)
    dataset = dataset or load_evidence(context, ids, hourly, model)
    catalogue = load_catalogue(context.root)
    context.warn(*catalogue.broken)
    measured, recipes = offers(dataset.curves, [latency.percentile]), catalogue.recipes.values()
    unusable, known = unusable_points(dataset), known_names(context.root, dataset.runs, recipes)
    require_known("--model", model, known.models)
    named_models = sorted({row.base_model for row in dataset.rows if row.base_model})
    if ids and named_models and model not in named_models:
        context.warn(f"--model {model}: the named runs are of {', '.join(named_models)}.")
    require_known("--hardware", hardware, known.hardware)
    require_known("--current", current, known.engines)
    scenario = find_scenario(measured, model, workload, known.workloads | own_workloads(model, recipes, unusable))
    question = Question(model, scenario, latency, rate, hourly, current, hardware)
    answer = choose(measured, question, unusable)
    possible = runnables(context.root, recipes, measured, {model: [scenario]})
    runs, search = settling_runs(possible, question, answer), open_loop_run(possible, question, answer)
    return question, answer, list(map(context.with_folders, runs)), search and context.with_folders(search)
