"""The Claims page: each claim with its evidence, then the articles' figures, which never enter a verdict."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from enginebench.recipe.ids import matches
from enginebench.report import points
from enginebench.report.claims.articles import REPORTED_METRICS, Experiment, Figure, load_articles
from enginebench.report.claims.evidence import ClaimEvidence
from enginebench.report.site import Site
from enginebench.results.totals import contradicts


@dataclass(frozen=True)
class Contradiction:
    figures: tuple[Figure, ...]
    message: str


def contradictions(experiment: Experiment) -> list[Contradiction]:
    """The gate `totals_contradict`, on the totals that articles print."""
    found, stated = [], experiment.output_tokens_mean
    lengths = [
        (figure, figure.values["output_tok_s"] / figure.values["request_s"])
        for figure in experiment.figures
        if {"output_tok_s", "request_s"} <= figure.values.keys()
    ]
    if wrong := [(figure, length) for figure, length in lengths if contradicts(length, stated)]:
        implied = ", ".join(f"{length:.0f} for {figure.name}" for figure, length in wrong)
        message = f"The mean answer is given as {stated:g} tokens, but tokens/s over requests/s is {implied}."
        found.append(Contradiction(tuple(figure for figure, _ in wrong), message))
    prompts = [
        (figure, figure.values["ttft_ms"] / 1000 * figure.values["prefill_tok_s"])
        for figure in experiment.figures
        if {"ttft_ms", "prefill_tok_s"} <= figure.values.keys()
    ]
    for (first, a), (second, b) in itertools.combinations(prompts, 2):
        if contradicts(a, b):
            implied = f"{a / 1000:.0f}k tokens for {first.name} and {b / 1000:.0f}k for {second.name}"
            message = f"The engines had one prompt, but TTFT times the prefill rate makes it {implied}."
            found.append(Contradiction((first, second), message))
    return found


def experiment_view(experiment: Experiment, recipe_ids: Iterable[str]) -> dict[str, Any]:
    """The charts of an experiment, its contradictions, and the recipes that would test it."""
    found = contradictions(experiment)
    figures = [
        {"label": figure.name, "engine": figure.engine, "concurrency": figure.concurrency, **figure.values}
        for figure in experiment.figures
        if figure.values
    ]
    swept = len({figure.concurrency for figure in experiment.figures}) > 1
    target, charts = experiment.target, []
    limits = {f"{name}_p{target.percentile:g}_ms": getattr(target, f"{name}_ms") for name in ("ttft", "tpot") if target}
    for name in experiment.charts:
        metric = REPORTED_METRICS[name]
        hint = f"Reported, not measured here. {'Higher' if metric.better == 'higher' else 'Lower'} is better."
        title = f"{metric.label} against load" if swept else metric.label
        chart = {"title": title, "hint": hint, "y": name, "targets": limits}
        charts.append(chart | ({"x": "concurrency"} if swept else {"kind": "bars"}))
    metrics = [REPORTED_METRICS[name] for name in experiment.metrics]
    return {
        "metrics": metrics,
        "contradictions": found,
        "doubted": [figure for contradiction in found for figure in contradiction.figures],
        "charts": charts,
        "chart_data": {"axes": points.axes(metrics), "points": points.packed(figures)},
        "recipes": [name for name in recipe_ids if matches(name, experiment.recipes)],
    }


def claims_view(site: Site) -> dict[str, Any]:
    articles = load_articles(site.root)
    claims = [(key, ClaimEvidence(site, claim)) for key, article in articles.items() for claim in article.claims]
    return {"articles": articles, "claims": claims, "experiment_view": experiment_view}
