"""One command line for each model and hardware, which compares today's recipes on the visitor's own cards."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from enginebench.engines.fp4_matrix import FP4_FORMATS
from enginebench.recipe.schema import WEIGHT_BITS, Recipe
from enginebench.report.home.cards import Cards, PickedHardware
from enginebench.report.public.pages import PublicPage
from enginebench.report.public.remeasure import Way
from enginebench.report.site import Site
from enginebench.report.views.coverage_page import STARTS, OpenComparison


@dataclass(frozen=True)
class RunLine:
    model: str
    hardware: PickedHardware
    command: str
    weight_formats: list[str]  # They can differ from those of the answer beside it.
    writes_recipes: bool = False
    gated: bool = False  # Known only of the catalogue's recipes.


def _run(ids: Iterable[str], overrides: Sequence[str] = ()) -> str:
    return shlex.join(["enginebench", "run", *ids, *overrides, STARTS])


def _of_recipes(cards: Cards, recipes: Sequence[Recipe], overrides: Sequence[str] = ()) -> RunLine:
    first = recipes[0]
    return RunLine(
        model=first.model.base,
        hardware=cards.hardware(first.hardware.name, first.hardware.gpus),
        command=_run((recipe.id for recipe in recipes), overrides),
        weight_formats=list(dict.fromkeys(recipe.model.weight_format for recipe in recipes)),
        gated=any(recipe.model.gated for recipe in recipes),
    )


def _measured(site: Site, cards: Cards) -> Iterator[RunLine]:
    """The two recipes of each headline, where the catalogue still has them."""
    for found in (*site.on_gpus, *(entry.comparison for entry in site.community_on_gpus)):
        if headline := found.headline:
            ids = [row.run.subject.recipe or "" for row in (headline.first, headline.second)]
            recipes = [site.catalogue.recipes[name] for name in ids if name in site.catalogue.recipes]
            if len({recipe.engine.name for recipe in recipes}) == 2:
                yield _of_recipes(cards, recipes)


def _fp4_and_widest(ways: Sequence[Way]) -> list[Way]:
    """Two precisions are enough for a ratio, and each further one is another download."""
    fp4 = [way for way in ways if way.result.precision in FP4_FORMATS]
    others = [way for way in ways if way not in fp4]
    others.sort(key=lambda way: -WEIGHT_BITS.get(way.result.precision or "", 0))
    return fp4[:1] + others[:1]


def _of_public(cards: Cards, page: PublicPage) -> RunLine | None:
    """None unless two of the source's set-ups can be measured."""
    ways = [way for way in page.remeasure.ways if way.recipe]
    remeasure = replace(page.remeasure, ways=ways if page.first.varies == "engine" else _fp4_and_widest(ways))
    if len(remeasure.recipes) < 2:
        return None
    command = " && ".join([*remeasure.script.splitlines(), _run(remeasure.recipes)])
    formats = list(dict.fromkeys(way.result.precision for way in remeasure.ways if way.result.precision))
    return RunLine(page.first.model, cards.hardware(remeasure.hardware), command, formats, bool(remeasure.script))


def offers(site: Site, cards: Cards, unsettled: Iterable[OpenComparison]) -> list[RunLine]:
    """The catalogue's rivals come before recipes that `new` must write. Those for the fewest GPUs are first."""
    published = sorted(site.public, key=lambda page: page.first.varies != "engine")
    every = [
        *(_of_recipes(cards, each.recipes, each.overrides) for each in unsettled if not each.submitted),
        *_measured(site, cards),
        *filter(None, (_of_public(cards, page) for page in published)),
    ]
    by_place: dict[tuple[str, PickedHardware], RunLine] = {}
    for offer in every:
        by_place.setdefault((offer.model, offer.hardware), offer)
    return sorted(by_place.values(), key=lambda offer: (offer.hardware.count, offer.writes_recipes, offer.gated))
