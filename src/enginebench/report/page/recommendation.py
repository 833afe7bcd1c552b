"""The question of a report and its answer, in words for someone who will read no further."""

from dataclasses import dataclass, field, replace

from enginebench.compare.choose.decision import Candidate, choose
from enginebench.compare.choose.text import advice, basis, describe_target, quality_warning
from enginebench.compare.metrics import METRICS, significant
from enginebench.compare.quality.words import loss_words
from enginebench.compare.rows import Row
from enginebench.compare.setup import engine_title
from enginebench.recipe.workload import Target
from enginebench.report.page.case import Decision, MeasuredSetup, WorkloadCase
from enginebench.report.page.options import dollars
from enginebench.results.targets import samples_needed


@dataclass(frozen=True)
class Recommendation:
    headline: str
    reasons: list[str]
    setup: MeasuredSetup | None = None  # The one that `figures` are of.
    figures: list[tuple[str, str]] = field(default_factory=list)  # Each with its caption.
    is_settled: bool = False


_NO_EVIDENCE = Recommendation("No measurement can be relied on.", ["The caveats say what went wrong."])


def question(case: WorkloadCase) -> str:
    traffic = f"the {case.scenario} workload"
    if case.target is None:
        if len(case.setups) == 1:
            return f"How fast does {case.setups[0].name} serve {case.model} under {traffic}?"
        return f"Which set-up serves {case.model} fastest under {traffic}?"
    limits = describe_target(**case.target.model_dump())
    if case.decision is None or not (case.decision.rate_is_given or case.decision.answer.options[0].sizing):
        return f"Can {case.model} be served under {traffic} within {limits}?"
    asked = case.decision.question
    amount = f"{asked.request_s:,.10g} requests/s of {traffic}"
    switch = f" Is it worth leaving {engine_title(asked.current)}?" if asked.current else ""
    if len(case.setups) == 1:
        return f"What does it take to serve {case.model} at {amount}, within {limits}?{switch}"
    return f"What is the cheapest way to serve {case.model} at {amount}, within {limits}?{switch}"


def recommend(case: WorkloadCase) -> Recommendation:
    """A set-up that is shown to answer worse is never put forward without saying so."""
    found = _on_speed_and_cost(case)
    named = found.setup
    is_said = case.decision is not None and named is not None and named.candidate is case.decision.answer.best
    if named and not is_said and (loss := loss_words(named.grade)):
        return replace(found, reasons=[f"{named.name} {loss}.", *found.reasons], is_settled=False)
    return found


def _on_speed_and_cost(case: WorkloadCase) -> Recommendation:
    if not case.offers:
        return _NO_EVIDENCE
    if case.decision is None or case.target is None:
        return _by_speed(case)
    answer = case.decision.answer
    if answer.best:
        return _by_cost(case, case.decision, answer.best)
    if answer.advice == "unpriced":
        return _without_price(case, answer.options[0])
    return Recommendation("No set-up is shown to meet the target.", _nearest(case, case.target))


def _fleet(option: Candidate) -> str:
    return f"{option.offer.label} on {option.replicas} × {option.offer.hardware}"


def _figures(option: Candidate) -> list[tuple[str, str]]:
    figures = []
    if option.usd_per_month is not None:
        figures.append((dollars(option.usd_per_month), "a month"))
    if option.usd_per_mtok_out is not None:
        figures.append((METRICS["usd_per_mtok_out"].format(option.usd_per_mtok_out), "a million output tokens"))
    if option.sizing:
        figures.append((f"{option.replicas:,}", "replica" if option.replicas == 1 else "replicas"))
        figures.append((significant(option.sizing.request_s), "requests/s for each"))
    return figures


def _by_cost(case: WorkloadCase, decision: Decision, best: Candidate) -> Recommendation:
    answer, current = decision.answer, engine_title(decision.question.current)
    doubts = ""
    chosen, reasons = best, [quality_warning(answer), advice(decision.question, answer)]
    if answer.advice in ("stay", "unproven"):
        headline = f"Stay with {current}{' for now' if answer.advice == 'unproven' else ''}."
        reasons.insert(0, f"The cheapest as measured is {_fleet(best)}, at {dollars(best.usd_per_month)} a month.")
        if case.current and case.current.candidate and case.current.candidate.sizing:
            chosen = case.current.candidate
    elif best.offer.quality_loss:
        headline = f"The cheapest is {_fleet(best)}, at a loss of quality."
    elif answer.advice == "already":
        headline = f"Stay with {_fleet(best)}."
    elif answer.advice in ("switch", "must_switch"):
        headline = f"Switch to {_fleet(best)}."
    elif answer.advice == "current_unknown":
        headline = f"The cheapest as measured is {_fleet(best)}."
    else:
        headline = f"Use {_fleet(best)}."
        doubts = _rivals_in_doubt(decision, best)
        reasons += [_runner_up(answer.options, best), doubts]
    reasons += [basis(chosen), _confounder(case, case.setup_of(best))]
    settled = answer.advice not in ("unproven", "current_unknown") and not (doubts or chosen.offer.quality_loss)
    return Recommendation(headline, list(filter(None, reasons)), case.setup_of(chosen), _figures(chosen), settled)


def _confounder(case: WorkloadCase, cheapest: MeasuredSetup) -> str:
    """What may explain the cheapest set-up's lead, other than its engine."""
    for verdict in case.verdicts:
        is_about_it = cheapest.newest.setup in (verdict.first.setup, verdict.second.setup)
        if is_about_it and verdict.ratio and verdict.confounder and verdict.between_engines:
            return f"This ranks the set-ups as they were measured, and not the engines: {verdict.confounder.cause}."
    return ""


def _rivals_in_doubt(decision: Decision, best: Candidate) -> str:
    """The engines from which, by the rule of `choose --current`, a switch to the best might save nothing."""
    offers = [option.offer for option in decision.answer.options]
    engines = dict.fromkeys(offer.engine for offer in offers if offer.engine not in (None, best.offer.engine))
    savings = {name: choose(offers, replace(decision.question, current=name)).least_saving for name in engines}
    close = [engine_title(name) for name, saving in savings.items() if saving is not None and saving <= 0]
    return f"The measurements do not rule out that {' or '.join(close)} could be as cheap." if close else ""


def _runner_up(options: list[Candidate], best: Candidate) -> str:
    rival = next((option for option in options if option is not best and option.usd_per_month), None)
    if rival is None:
        return "It is the only set-up here with a price that is shown to meet the target." if len(options) > 1 else ""
    if rival.usd_per_month == best.usd_per_month:
        return f"{_fleet(rival)} costs the same."
    return f"The next cheapest is {_fleet(rival)}, at {dollars(rival.usd_per_month)} a month."


def _without_price(case: WorkloadCase, first: Candidate) -> Recommendation:
    reasons = [f"Its cost is unknown, since {first.offer.hardware} has no price. --price gives one.", basis(first)]
    return Recommendation(f"{_fleet(first)} meets the target.", reasons, case.setup_of(first), _figures(first))


def _nearest(case: WorkloadCase, target: Target) -> list[str]:
    """The point that came nearest to the limits, and why it does not count."""
    limits: dict[str, float] = {name: limit for name in ("ttft", "tpot") if (limit := getattr(target, f"{name}_ms"))}

    def excess(row: Row) -> float:
        return max((case.latency_ms(row, name) or float("inf")) / limit for name, limit in limits.items())

    points = [(found, row) for found in case.setups for row in found.sound if excess(row) < float("inf")]
    if not points:
        return []
    found, row = min(points, key=lambda point: excess(point[1]))
    seen = " and ".join(f"{name.upper()} {significant(case.latency_ms(row, name) or 0)} ms" for name in limits)
    reasons = [f"The nearest was {found.name} at {row.load}, with p{target.percentile:g} {seen}."]
    needed = samples_needed(target.percentile)
    if excess(row) <= 1 and (row.ttft_samples or 0) < needed:
        reasons.append(
            f"That is within the limits, but it rests on {row.ttft_samples:,} requests, "
            f"and p{target.percentile:g} needs {needed:,}."
        )
    return reasons


def _by_speed(case: WorkloadCase) -> Recommendation:
    """With no target, nothing can be sized. What is left is the highest throughput, and the verdict on it."""
    unsized = "There is no latency target, so nothing is sized. --ttft-ms or --tpot-ms gives one."
    found = case.setups[0]
    if not found.sound:
        return _NO_EVIDENCE
    row = max(found.sound, key=lambda row: row.values["output_tok_s"] or 0)
    names = "output_tok_s", "ttft_p50_ms", "tpot_p50_ms", "usd_per_mtok_out"
    known = [METRICS[name] for name in names if row.values[name] is not None]
    figures = [(metric.format(row.values[metric.name]), f"{metric.label}, {metric.unit}") for metric in known]
    throughput = f"{METRICS['output_tok_s'].with_unit(row.values['output_tok_s'])} at {row.load}"
    most = "the most throughput, " if len(case.setups) > 1 else ""
    own = [comparison for comparison in case.comparisons if row in comparison.rows and len(comparison.labels) > 1]
    verdicts = [comparison.summary for comparison in own]
    return Recommendation(f"{found.name} gave {most}{throughput}.", [*verdicts, unsized], found, figures)
