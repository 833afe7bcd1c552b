"""The cheapest measured set-up that meets a latency target.

site/assets/decide.js makes the same decision in the browser, and a test holds the two together.
"""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context

from enginebench.compare.choose.gaps import Unusable, describe_gap
from enginebench.compare.choose.offers import Offer, Runnable, same_setup
from enginebench.compare.choose.sizing import Capacity, Sizing, adds_to, capacity, outcome
from enginebench.compare.comparisons import grouped
from enginebench.compare.cost import HOURS_PER_MONTH, Prices, hourly_price, usd_per_mtok
from enginebench.recipe.workload import Target

# Moving has its own cost, and gaps between engines close within weeks. The figure is Nodus's (November 2026).
WORTH_SWITCHING = 0.1
# Where nothing suggests a rate, a search begins here. It reaches 300 times more, or 100 times less.
FIRST_REQUEST_S = 1
LEAST_REQUEST_S = 0.01

ADVICE = {
    "unmeasured": "{gap}",
    "unmet": "No measured point meets this target conclusively.",
    "unpriced": "Give a price for {hardware} to see what is cheapest.",
    "cheapest": "",
    "already": "Stay: {current} is the cheapest already.",
    "current_unknown": "Whether to switch is open: {current} has no comparable measurement with a price here.",
    "must_switch": "Switch: {current} misses the target even with one user.",
    "switch": "Switch: it saves at least {least}, even if {current} is at the top of its capacity bracket.",
    "unproven": "Do not switch yet: {measured}, but {doubt}. A switch must be sure to save over 10%.",
    "stay": "Stay: a switch from {current} saves {most} at best, and it must exceed 10%.",
}

# The parts of the advice `unproven`: what was measured, and why that does not settle it.
DOUBTS = {
    "saving": "as measured a switch saves {saving}",
    "unsized": "{current} is not shown to meet the target",
    "small": "only closer measurements could show that it saves more",
    "noisy": "at the low end of its interval the cheapest needs more replicas, and then a switch saves {worst}",
    "unbounded": "the limit of {rival} has not been found, so it may serve far more than was measured",
    "bracket": "a replica of {rival} may serve up to {top} requests/s, and then a switch may save {worst}",
}

# The advice that a further measurement could change.
OPEN_ADVICE = ("unmeasured", "unmet", "current_unknown", "unproven")

# How the cheapest set-up was sized.
BASES = {
    "open_loop": "Sized from an open loop: one replica kept the target under random arrivals at {load}.",
    "closed_loop": (
        "Sized with {headroom} headroom: a closed loop of {load} kept the target at {measured} requests/s, but random "
        "arrivals come in bursts, so a replica is given at most {sized}."
    ),
    "outvoted": "It missed the target at {outvoted}, which the heavier loads outvote.",
    "provisional": "Provisional: this rests on a single start of {labels}, which misses the noise of restarting.",
    "measure": "An open loop would measure what one replica sustains:",
    "no_recipe": "No recipe can measure what is lacking on this workload. `enginebench new` writes one.",
    "machine_file": "To measure your own build or weights again, add their --machine file.",
    "measure_by_hand": "To measure an open loop, add this to the command that measured the set-up:",
}

# What is added when the cheapest set-up is shown to answer worse than another.
QUALITY_WARNINGS = {
    "worse": "But it {loss}.",
    "instead": "The cheapest that is not shown to be worse is {label} on {replicas} × {hardware}, {cost} a month.",
    "unscored": "That one has not been scored.",
}


@dataclass(frozen=True)
class Question:
    model: str
    scenario: str
    target: Target
    request_s: float
    prices: Prices
    current: str | None = None
    hardware: str | None = None


@dataclass(frozen=True)
class Candidate:
    offer: Offer
    capacity: Capacity  # Of one replica.
    usd_per_hour: float | None  # For one replica.
    replicas: int | None
    usd_per_month: float | None
    usd_per_mtok_out: float | None  # At the rate that a replica is sized for.

    @property
    def sizing(self) -> Sizing | None:
        return self.capacity.sizing

    @property
    def provisional(self) -> bool:
        """Whether the load that sized it had a single start. If none did, whether any load had."""
        if self.sizing:
            return self.sizing.load.provisional
        return any(load.provisional for load in self.offer.loads)


@dataclass(frozen=True)
class Answer:
    options: list[Candidate]  # The cheapest first.
    best: Candidate | None
    advice: str  # A key of ADVICE.
    least_saving: float | None = None
    most_saving: float | None = None
    measured_saving: float | None = None  # Between the monthly costs. None if the current engine has no cost.
    rival: Candidate | None = None  # The current engine's set-up that could be the cheapest.
    doubt: str | None = None  # A key of DOUBTS, where the advice is `unproven`.
    gap: str = ""  # In words, where the advice is `unmeasured`.


def _replicas(request_s: float, each_request_s: float) -> int:
    """Poisson traffic that is split at random stays Poisson, so each replica needs the same headroom as one alone."""
    return max(math.ceil(request_s / each_request_s - 1e-9), 1)


def _option(offer: Offer, question: Question) -> Candidate:
    found, price = capacity(offer.loads, question.target), hourly_price(offer.devices, question.prices)
    if (sizing := found.sizing) is None:
        return Candidate(offer, found, price, None, None, None)
    replicas = _replicas(question.request_s, sizing.request_s)
    output_tok_s = sizing.load.output_tok_s * sizing.request_s / sizing.load.request_s
    monthly = replicas * price * HOURS_PER_MONTH if price else None
    per_mtok = usd_per_mtok(price, output_tok_s) if price and output_tok_s else None
    return Candidate(offer, found, price, replicas, monthly, per_mtok)


def _by_one_method(options: Sequence[Candidate], target: Target) -> list[Candidate]:
    """Each set-up once: as the newest method measured it, unless an earlier one `adds_to` that."""
    kept: list[Candidate] = []
    for same_server in grouped(options, lambda option: option.offer.server).values():
        by_method = grouped(same_server, lambda option: option.offer.method or 0)
        standing, *earlier = (by_method[method] for method in sorted(by_method, reverse=True))
        for older in earlier:
            adding = [
                option
                for option in older
                if all(adds_to(option.capacity, newer.capacity, newer.offer.loads, target) for newer in standing)
            ]
            standing = adding or standing
        kept += standing
    return kept


def _rank(option: Candidate) -> tuple[float, ...]:
    """Of equally cheap set-ups, the one with the most room to spare comes first."""
    spare = option.sizing.request_s * (option.replicas or 0) if option.sizing else 0
    return option.usd_per_month or math.inf, option.replicas or math.inf, -spare, option.capacity.obstacle == "missed"


def _hourly(option: Candidate, request_s: float, each_request_s: float) -> float:
    return _replicas(request_s, each_request_s) * (option.usd_per_hour or 0) if each_request_s else math.inf


def _switch(options: list[Candidate], best: Sizing, question: Question) -> Answer:
    """Whether to leave the current engine for the first of the options, which is sized as `best`."""
    cheapest, traffic = options[0], question.request_s
    held = [o for o in options if o.offer.engine == question.current and o.offer.cpu_host == cheapest.offer.cpu_host]
    if tied := [option for option in held if option.usd_per_month == cheapest.usd_per_month]:
        return Answer(options, tied[0], "already")
    held = [option for option in held if option.usd_per_hour and option.offer.method == cheapest.offer.method]
    if not held:
        return Answer(options, cheapest, "current_unknown")
    rival = min(held, key=lambda option: _hourly(option, traffic, option.capacity.most_request_s))
    at_best = _hourly(rival, traffic, rival.capacity.most_request_s)
    if at_best == math.inf:
        return Answer(options, cheapest, "must_switch", rival=rival)
    at_worst = min(_hourly(option, traffic, option.sizing.request_s_low if option.sizing else 0) for option in held)
    least = 1 - _hourly(cheapest, traffic, best.request_s_low) / at_best
    most = 1 - _hourly(cheapest, traffic, cheapest.capacity.most_request_s) / at_worst

    as_sized = _hourly(cheapest, traffic, best.request_s)
    held_as_sized = [_hourly(option, traffic, option.sizing.request_s) for option in held if option.sizing]
    measured = 1 - as_sized / min(held_as_sized) if held_as_sized else None
    advice = _advice(least, most)
    doubt = _doubt(measured, 1 - as_sized / at_best, rival) if advice == "unproven" else None
    return Answer(options, cheapest, advice, least, most, measured, rival, doubt)


def _is_worth_it(saving: float) -> bool:
    return saving > WORTH_SWITCHING + 1e-9


def _advice(least_saving: float, most_saving: float) -> str:
    if _is_worth_it(least_saving):
        return "switch"
    return "unproven" if _is_worth_it(most_saving) else "stay"


def _doubt(measured_saving: float | None, saving_with_rival_at_top: float, rival: Candidate) -> str:
    if measured_saving is not None and not _is_worth_it(measured_saving):
        return "small"
    if _is_worth_it(saving_with_rival_at_top):
        return "noisy"
    return "unbounded" if rival.capacity.most_request_s == math.inf else "bracket"


def choose(offers: Sequence[Offer], question: Question, unusable: Sequence[Unusable] = ()) -> Answer:
    asked = [
        offer
        for offer in offers
        if (offer.model, offer.scenario) == (question.model, question.scenario)
        if question.hardware in (None, offer.hardware)
    ]
    options = sorted(_by_one_method([_option(offer, question) for offer in asked], question.target), key=_rank)
    if not options:
        gap = describe_gap(question.model, question.scenario, question.hardware, offers, unusable)
        return Answer([], None, "unmeasured", gap=gap)
    best = options[0]
    if best.sizing is None or best.usd_per_month is None:
        return Answer(options, None, "unpriced" if best.sizing else "unmet")
    if question.current is None:
        return Answer(options, best, "cheapest")
    return _switch(options, best.sizing, question)


def single_starts(question: Question, answer: Answer) -> list[Candidate]:
    """The set-ups that make the answer provisional: the best, and the one of the current engine that it was held to.

    The best counts by the load that sized it. Its rival also counts by its misses, which bound its capacity.
    """
    found = [answer.best] if answer.best and answer.best.provisional else []
    if rival := answer.rival:
        misses = [load for load in rival.offer.loads if outcome(load, question.target) == "missed"]
        if rival.provisional or any(load.provisional for load in misses):
            found.append(rival)
    return found


def without_loss(answer: Answer) -> Candidate | None:
    """If the best set-up is shown to answer worse than another, the cheapest one that is not."""
    if not (answer.best and answer.best.offer.quality_loss):
        return None
    return next((option for option in answer.options if option.usd_per_month and not option.offer.quality_loss), None)


def _preferring(workload: str, recipes: list[Runnable]) -> list[Runnable]:
    return [recipe for recipe in recipes if workload in recipe.workloads] or recipes


def _contest(found: list[Runnable], best: Offer, answer: Answer, current: str | None, workload: str) -> list[Runnable]:
    """The recipe of the best offer and those of the current engine. Nothing if that engine has none."""
    if not (held := [r for r in found if r.engine == current]):
        return []
    # The current engine is given its best chance on any priced hardware, so each of those brackets must close.
    priced = {o.offer.hardware for o in answer.options if o.offer.engine == current and o.usd_per_hour}
    held = _preferring(workload, [r for r in held if r.hardware in (best.hardware, *priced)] or held)
    return [r for r in found if r in held or r.recipe == best.recipe]


def _open_loop_search(question: Question, answer: Answer) -> list[str]:
    """The overrides of a search for the rate that keeps the target, from the rate that the answer relies on."""
    workload = question.scenario.partition(":")[0]
    first = answer.best.sizing.request_s if answer.best and answer.best.sizing else FIRST_REQUEST_S
    rate = float(Context(2, ROUND_HALF_UP).create_decimal_from_float(max(first, LEAST_REQUEST_S)))
    key = f"workloads.{workload}"
    overrides = [f"{key}.rate={rate:g}", f"{key}.search=true"]
    for name, limit in question.target.model_dump().items():
        overrides.append(f"{key}.target.{name}={'null' if limit is None else f'{limit:.10g}'}")
    return overrides


def open_loop_run(runnables: Sequence[Runnable], question: Question, answer: Answer) -> str | None:
    """The command that would replace the headroom by a measurement.

    For a set-up with no recipe, such as an endpoint, it is only the overrides. Those are also given where such a set-up
    leaves the answer open, since a search sends as many requests as its target needs.
    """
    workload, search = question.scenario.partition(":")[0], _open_loop_search(question, answer)
    selection, recipes = [f"workloads=[{workload}]"], {runnable.recipe: runnable for runnable in runnables}
    if answer.best and answer.best.sizing and answer.best.sizing.headroom:
        offer = answer.best.offer
        if runnable := recipes.get(offer.recipe or ""):
            if workload in runnable.unselectable:
                selection = []
            same = [*same_setup(offer, runnable), *selection, *offer.traffic_overrides]
            return shlex.join(["enginebench", "run", runnable.recipe, *same, *search, "starts=3"])
    elif answer.advice not in OPEN_ADVICE or all(option.offer.recipe in recipes for option in answer.options):
        return None
    return shlex.join([*selection, *search])


def settling_runs(runnables: Sequence[Runnable], question: Question, answer: Answer) -> list[str]:
    """The commands that would close what the answer leaves open: one for each hardware, so rivals share a host.

    Overrides reach every recipe of a command, so a compared set-up that needs its own gets a command of its own.
    """
    if answer.advice not in OPEN_ADVICE:
        return []
    scenario, workload = question.scenario, question.scenario.partition(":")[0]
    found = [r for r in runnables if r.model == question.model and question.hardware in (None, r.hardware)]
    found = [r for r in found if scenario in r.selections]
    if answer.best:
        found = _contest(found, answer.best.offer, answer, question.current, workload)
    else:
        found = _preferring(workload, found)
    search = _open_loop_search(question, answer)
    compared = {option.offer.recipe: option.offer for option in (answer.rival, answer.best) if option}

    def overrides(runnable: Runnable) -> tuple[str, ...]:
        offer = compared.get(runnable.recipe)
        return (*(same_setup(offer, runnable) if offer else ()), *runnable.selections[scenario])

    return [
        shlex.join(["enginebench", "run", *(r.recipe for r in rivals), *own, *search, "starts=3"])
        for (_, own), rivals in grouped(found, lambda r: (r.hardware, overrides(r))).items()
    ]
