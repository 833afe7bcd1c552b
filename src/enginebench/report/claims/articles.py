"""The files in `analysis/published/`: what an article claims, and the figures that it prints."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from enginebench.compare.metrics import METRICS, Metric
from enginebench.compare.public.comparisons import Address
from enginebench.compare.setup import engine_title
from enginebench.errors import BadInput
from enginebench.recipe.fields import Count, Name, Positive, Quoted, Strict
from enginebench.recipe.root import Root
from enginebench.recipe.workload import CacheState, Target
from enginebench.recipe.yaml_file import read_model
from enginebench.results.entries import Date, Text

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


class Claim(Strict):
    """One statement of an article, and what would test it."""

    id: Name  # Its place on the page is claims.html#claim-ID.
    says: Text  # One sentence.
    engines: Annotated[list[Name], Field(min_length=2, max_length=2)] | None = None  # The first over the second.
    recipes: list[Text] = []  # Those with the article's model and hardware; * stands for any text.
    workload: Name | None = None  # Ours that is most like the article's traffic.
    cache: CacheState | None = None
    users: Count | None = None  # The article's load.
    versions: dict[Name, Annotated[str, Quoted]] = {}  # The article's, by engine.
    metrics: list[str] = []  # Shown for each side, beside the ratio.
    differences: list[Text] = []  # How the recipes differ from the article, other than in versions and load.
    public_workloads: list[Text] = []  # Those of the public sources that bear on it; * stands for any text.
    note: Text | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if unknown := [name for name in self.metrics if name not in METRICS]:
            raise ValueError(f"metrics: {unknown[0]} is no metric. The metrics are {', '.join(METRICS)}.")
        if self.engines and self.engines[0] == self.engines[1]:
            raise ValueError("engines: name two different engines.")
        if self.engines and not self.workload:
            raise ValueError("workload: is missing. A claim about two engines needs the workload that tests it.")
        for key in ("cache", "users", "versions", "metrics", "public_workloads"):
            if getattr(self, key) and not self.engines:
                raise ValueError(f"{key}: has no effect without `engines`. Name the two engines, or remove the key.")
        if strangers := self.versions.keys() - set(self.engines or ()):
            raise ValueError(f"versions: {min(strangers)} is not among the claim's engines.")
        return self


class Article(Strict):
    title: Text
    credit: Text
    by: Text | None = None  # Its author in a few words, as it stands beside each claim.
    url: Address | None = None
    date: Date | None = None
    summary: Text
    claims: list[Claim] = []
    notes: list[Text] = []
    experiments: list[Experiment] = []


def load_articles(root: Root) -> dict[str, Article]:
    articles, file_of_claim = {}, dict[str, str]()
    for path in sorted(root.resource("analysis/published").glob("*.yaml")):
        articles[path.stem] = read_model(path, Article)
        for claim in articles[path.stem].claims:
            if claim.id in file_of_claim:
                raise BadInput(f"{path}: claims: {file_of_claim[claim.id]} already has the id {claim.id}. Rename one.")
            file_of_claim[claim.id] = path.name
    return articles
