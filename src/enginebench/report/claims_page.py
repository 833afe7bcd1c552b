"""The Claims page: articles' figures from `analysis/published/`. They are `reported`, and never enter a verdict."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from enginebench.compare.metrics import METRICS, Metric
from enginebench.compare.setup import engine_title
from enginebench.recipe.fields import Count, Name, Positive, Quoted, Strict
from enginebench.recipe.ids import matches
from enginebench.recipe.root import Root
from enginebench.recipe.workload import Target
from enginebench.recipe.yaml_file import read_model
from enginebench.report import points
from enginebench.report.site import Site
from enginebench.results.entries import Text
from enginebench.results.totals import contradicts

# Articles also print latencies without saying which statistic they are.
REPORTED_METRICS = METRICS | {
    "ttft_ms": Metric("ttft_ms", "TTFT", "ms", "lower", "Time to first token. The article names no statistic."),
    "itl_ms": Metric("itl_ms", "ITL", "ms", "lower", "Inter-token latency. The article names no statistic."),
    "setup_s": Metric("setup_s", "Set-up time", "s", "lower", "From installing the engine to its first token."),
}


class Figure(Strict):
    engine: Name
    version: Annotated[str, Quoted] | None = None
    concurrency: Count | None = None
    values: dict[str, Positive] = {}
    failure: Text | None = None

    @model_validator(mode="after")
    def _known_metrics(self) -> Self:
        if unknown := self.values.keys() - REPORTED_METRICS.keys():
            raise ValueError(f"{min(unknown)} is no metric. The metrics are {', '.join(REPORTED_METRICS)}.")
        return self

    @property
    def name(self) -> str:
        return f"{engine_title(self.engine)} {self.version or ''}".strip()

    def against(self, target: Target) -> Literal["met", "missed"] | None:
        limits = (("ttft", target.ttft_ms), ("tpot", target.tpot_ms))
        pairs = [(self.values.get(f"{name}_p{target.percentile:g}_ms"), limit) for name, limit in limits if limit]
        if any(value and value > limit for value, limit in pairs):
            return "missed"
        return "met" if all(value for value, _ in pairs) else None


class Experiment(Strict):
    title: Text
    conditions: Text
    output_tokens_mean: Positive | None = None
    target: Target | None = None
    charts: list[str] = []
    recipes: list[Text] = []  # Those that would test it; * stands for any text.
    figures: Annotated[list[Figure], Field(min_length=1)]

    @model_validator(mode="after")
    def _charts_have_figures(self) -> Self:
        if empty := [name for name in self.charts if name not in self.metrics]:
            raise ValueError(f"charts: no figure has a value of {empty[0]}.")
        return self

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(name for figure in self.figures for name in figure.values))


class Article(Strict):
    title: Text
    credit: Text
    summary: Text
    notes: list[Text] = []
    experiments: list[Experiment] = []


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


def load_articles(root: Root) -> dict[str, Article]:
    return {path.stem: read_model(path, Article) for path in sorted(root.resource("analysis/published").glob("*.yaml"))}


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
    return {"articles": load_articles(site.root), "experiment_view": experiment_view}
