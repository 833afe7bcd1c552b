"""The files in `analysis/` that say how results are compared."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from enginebench.compare.cost import Prices
from enginebench.recipe.fields import Name, Positive, Strict, matching
from enginebench.recipe.ids import matches
from enginebench.recipe.root import Root
from enginebench.recipe.workload import Target
from enginebench.results.entries import EMPTY_LIST, Date, Text, read_entries
from enginebench.results.retractions import Retractions

Handle = Annotated[str, matching(r"@[\w-]+(/[\w.-]+)?", 'a GitHub user or team such as "@name", in quotes')]
Page = Annotated[
    str, matching(r"\w[\w./-]*\.html(#[\w.-]+)?", "a page of the site, such as claims.html#claim-chat-tie")
]


class Price(Strict):
    device: Name
    usd_per_hour: Positive
    date: Date
    source: Text


class Study(Strict):
    title: Text
    question: Text
    recipes: Annotated[list[Text], Field(min_length=1)]  # Ids, in which * stands for any text.
    owners: Annotated[list[Handle], EMPTY_LIST] = []
    priority: int = 0  # A pool measures the highest first. Below 0, a study follows the recipes that are in none.

    def includes(self, recipe_id: str) -> bool:
        return matches(recipe_id, self.recipes)


class Advice(Strict):
    situation: Text
    start_with: Text
    why: Text
    source: Text
    href: Page | None = None  # Where the site shows what it rests on, from the top of the site.


@dataclass(frozen=True)
class Analysis:
    prices: dict[str, Price]  # The newest of each device.
    retractions: Retractions
    targets: dict[str, Target]
    studies: dict[str, Study]
    guide: list[Advice]

    @property
    def hourly(self) -> Prices:
        return {device: price.usd_per_hour for device, price in self.prices.items()}


def load_studies(root: Root) -> dict[str, Study]:
    studies: dict[str, Study] = read_entries(root.resource("analysis/studies.yaml"), dict[Name, Study], {})
    return studies


def load_analysis(root: Root) -> Analysis:
    def read(name: str, kind: object, default: object) -> Any:
        return read_entries(root.resource(f"analysis/{name}.yaml"), kind, default)

    prices = read("prices", Annotated[list[Price], EMPTY_LIST], [])
    return Analysis(
        prices={price.device.lower(): price for price in sorted(prices, key=lambda price: price.date)},
        retractions=Retractions.load(root),
        targets=read("targets", dict[Name, Target], {}),
        studies=load_studies(root),
        guide=read("guide", Annotated[list[Advice], EMPTY_LIST], []),
    )
