"""The command lines that measure an answer of Home, or else a model and hardware, on the visitor's own cards."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from enginebench.compare.comparisons import grouped
from enginebench.compare.rows import Row
from enginebench.engines.fp4_matrix import FP4_FORMATS
from enginebench.recipe.schema import WEIGHT_BITS, Recipe
from enginebench.report.home.cards import Cards, PickedHardware
from enginebench.report.home.evidence import Evidence
from enginebench.report.public.pages import PublicPage
from enginebench.report.public.remeasure import Way
from enginebench.report.repeat import Repeater, Repetition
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
    page: str | None = None  # That of the evidence which it measures, if any.
    repeats: Repetition | None = None  # Where it repeats stored runs, and not today's recipes.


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
    hardware = cards.hardware(remeasure.hardware)
    return RunLine(page.first.model, hardware, command, formats, bool(remeasure.script), page=page.path)


def _in_one_command(rows: Sequence[Row], repeater: Repeater) -> Repetition | None:
    """Of the speeds alone, since Home shows no scores."""
    found = repeater.of_rows(replace(row, grade=None) for row in rows)
    return found[0] if len(found) == 1 and found[0].command and not found[0].is_by_older_method else None


def repeating(evidence: Iterable[Evidence], repeater: Repeater) -> Iterator[RunLine]:
    """Each answer's runs again, with their versions, overrides and pins: all its bars, or else its sentence's two."""
    for answer in evidence:
        found = _in_one_command(answer.rows, repeater) or _in_one_command(answer.rows[:2], repeater)
        if found and found.command:
            yield RunLine(answer.model, answer.hardware, found.command, [], page=answer.page, repeats=found)


def offers(site: Site, cards: Cards, unsettled: Iterable[OpenComparison]) -> list[RunLine]:
    """The catalogue's rivals come before recipes that `new` must write. Those for the fewest GPUs are first."""
    catalogued = [
        *(_of_recipes(cards, each.recipes, each.overrides) for each in unsettled if not each.submitted),
        *_measured(site, cards),
    ]
    by_place = grouped(catalogued, lambda offer: (offer.model, offer.hardware))
    published = sorted(site.public, key=lambda page: page.first.varies != "engine")
    every = [*(alike[0] for alike in by_place.values()), *filter(None, (_of_public(cards, page) for page in published))]
    return sorted(every, key=lambda offer: (offer.hardware.count, offer.writes_recipes, offer.gated))
