"""Each comparison on GPUs as one answer, whoever measured it, and the order from the best."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from enum import IntEnum

from enginebench.compare.community import CommunityComparison
from enginebench.compare.comparisons import Comparison
from enginebench.compare.metrics import METRICS, Metric
from enginebench.compare.public import tally
from enginebench.compare.public.comparisons import Credit, LoadResults, PublicComparison
from enginebench.compare.rows import Row
from enginebench.compare.setup import engine_title, format_title
from enginebench.compare.verdicts import Verdict, compare_rows
from enginebench.engines.fp4_matrix import FP4_FORMATS
from enginebench.recipe.schema import WEIGHT_BITS
from enginebench.report import links
from enginebench.report.home.cards import Cards, PickedHardware
from enginebench.report.public.pages import fp4_ratios, setup_name
from enginebench.report.site import Site

MOST_FOR_A_PLACE = 4  # Of one model on one hardware. It bounds the page's size; the Compare list has them all.


class Kind(IntEnum):
    """From the best evidence."""

    OURS = 0
    REPRODUCED = 1
    COMMUNITY = 2
    OTHERS = 3
    OTHERS_FP4 = 4


@dataclass(frozen=True)
class Bar:
    name: str
    engine: str | None  # It gives the colour. None is grey.
    value: float


@dataclass(frozen=True)
class Evidence:
    kind: Kind
    model: str
    hardware: PickedHardware
    workload: str
    sentence: str
    metric: Metric
    bars: list[Bar]  # The fastest first. Empty if the runs rank no engines.
    caveats: list[str]
    day: date | None
    link: str
    weak: bool  # Its ratio says less than others of its kind: it is provisional, say, or limited by an arrival rate.
    leader: str | None  # The engine that was ahead, unless it was close.
    credit: Credit | None = None
    lane: str | None = None
    provisional: bool = False
    standing: str | None = None  # Who submitted it, and who has reproduced it.
    rows: Sequence[Row] = ()  # Those of the bars, if enginebench measured them.

    @property
    def page(self) -> str:
        return self.link.partition("#")[0]

    def rank(self, newest: date) -> tuple[int, ...]:
        """The lowest is the best. Within a kind: untuned, on one card, from the latest year, with more engines."""
        days_old = (newest - (self.day or date.min)).days
        strength = not self.bars, self.kind, self.weak
        usefulness = self.lane == "tuned", self.hardware.count > 1, days_old // 365, -len(self.bars), days_old
        return *strength, *usefulness


def credited(row: Row) -> str:
    """The set-up that a result is credited to: engine and version, and whatever sets it apart from their defaults."""
    variant = row.setup.variant
    recipe = (variant.recipe or "").rpartition("/")[2]
    apart = [f"recipe {recipe}"] if recipe and recipe != variant.engine else []
    apart += [*row.setup.reconfigurations, *(f"local {part}" for part in variant.local_parts)]
    if row.run.subject.lane == "tuned":
        apart.append("tuned settings")
    return f"{row.setup.name} with {', '.join(apart)}" if apart else row.setup.name


def _rivals(found: Comparison, headline: Verdict) -> list[Row]:
    """The headline's two rows, and the fastest of each further engine that can stand beside them."""

    def lane_and_width(row: Row) -> tuple[str | None, int | None]:
        return row.lane, WEIGHT_BITS.get(row.run.subject.weight_format or "")

    first = headline.first
    rivals = {row.run.subject.engine: row for row in (first, headline.second)}
    for row in next(rows for rows in found.levels if first in rows):
        if row.run.subject.engine in rivals or row.dispute or lane_and_width(row) != lane_and_width(first):
            continue
        verdict = compare_rows(first, row, found.metric)
        if verdict.ratio and not verdict.confounder:
            rivals[row.run.subject.engine] = row
    return list(rivals.values())


def _caveats(site: Site, found: Comparison) -> Iterator[str]:
    headline = found.headline
    if headline is None:
        yield found.summary
        return
    if headline.first.outcome == "missed":
        who = "Both miss" if headline.second.outcome == "missed" else f"{headline.first.setup.name} misses"
        yield f"{who} the latency target at this load."
    if site.is_older(found.method):
        yield f"Measured by method {found.method}, which a newer one has replaced."
    if headline.differences:
        yield f"Also different: {'; '.join(headline.differences)}."


def _measured(site: Site, cards: Cards, found: Comparison, entry: CommunityComparison | None = None) -> Evidence:
    """A comparison by enginebench itself: our own, or with `entry` a submitter's."""
    row, headline = found.rows[0], found.headline
    kind = Kind.OURS
    if entry:
        kind = Kind.REPRODUCED if entry.reproduced else Kind.COMMUNITY
    sentence, rivals, weak = "These runs rank no engines.", [], False
    if headline:
        sentence = headline.sentence(credited(headline.first), credited(headline.second))
        rivals = _rivals(found, headline)
        weak = headline.provisional or headline.first.outcome == "missed" or site.is_older(found.method)
    cache = f", {row.point.cache_state} cache" if row.point.cache_state else ""
    return Evidence(
        kind=kind,
        model=row.base_model or "unknown",
        hardware=cards.hardware(row.run.subject.hardware or "unknown", row.run.subject.gpus),
        workload=row.point.workload + cache,
        sentence=sentence,
        metric=METRICS[found.metric],
        bars=[Bar(credited(each), each.run.subject.engine, each.values[found.metric] or 0) for each in rivals],
        caveats=list(_caveats(site, found)),
        day=found.newest.run.started_at.date(),
        link=links.comparison(found),
        weak=weak or bool(entry and entry.contradicted_by),
        leader=headline.first.run.subject.engine if headline and headline.call == "faster" else None,
        lane=headline.first.lane if headline else None,
        provisional=bool(headline and headline.provisional),
        standing=entry.sentence if entry else None,
        rows=rivals,
    )


def _engines_sentence(found: PublicComparison, load: LoadResults) -> str:
    first, second = (setup_name(found, result) for result in load.results[:2])
    if tally.leader(load):
        return f"{first} gave {load.ratio:.2f}× the output throughput of {second} at {load.load}."
    return f"{first} and {second} were close in output throughput at {load.load} ({load.ratio:.2f}×)."


def _fp4_sentence(load: LoadResults) -> str:
    ratios, result = fp4_ratios(load), load.results[0]
    engine = f"{engine_title(result.engine)} {result.version or '(version unknown)'}"
    if not ratios:  # At this load, only formats of one kind were measured.
        ratios = [(result, load.results[1], load.ratio)]
    own, widest, ratio = ratios[0]
    lead = f"{format_title(own.precision)} gave {ratio:.2f}× the output throughput of {format_title(widest.precision)}"
    more = [f"{each:.2f}× that of {format_title(other.precision)}" for fp4, other, each in ratios[1:] if fp4 is own]
    return f"In {engine} at {load.load}, {lead}{', and ' if more else ''}{' and '.join(more)}."


def _other_loads(found: PublicComparison) -> list[str]:
    """A warning where the heaviest load does not tell the whole sweep."""
    leaders = tally.leaders(found)
    if found.varies != "engine" or not leaders.keys() - {tally.leader(found.loads[-1])}:
        return []
    counts = ", ".join(f"{engine_title(engine)} led in {number}" for engine, number in leaders.most_common())
    return [f"The order changes with the load: {counts} of the {len(found.loads)} loads."]


def _published(cards: Cards, found: PublicComparison) -> Evidence:
    """At its heaviest load, as everywhere on the site."""
    load, of_engines = found.loads[-1], found.varies == "engine"
    bars = []
    for result in load.results:
        coloured = of_engines or result.precision in FP4_FORMATS
        bars.append(Bar(setup_name(found, result), result.engine if coloured else None, result.output_tok_s))
    return Evidence(
        kind=Kind.OTHERS if of_engines else Kind.OTHERS_FP4,
        model=found.model,
        hardware=cards.hardware(found.hardware),
        workload=found.workload,
        sentence=_engines_sentence(found, load) if of_engines else _fp4_sentence(load),
        metric=METRICS["output_tok_s"],
        bars=bars,
        caveats=[*_other_loads(found), *found.caveats],
        day=found.date,
        link=f"{links.public_page(found)}#{links.slug(found.id)}",
        weak=not load.users,
        leader=tally.leader(load) if of_engines else None,
        credit=found.credit,
    )


def answers(site: Site, cards: Cards) -> list[Evidence]:
    """The best first. A finding that several submitters share comes once, and no result from a CPU comes at all."""
    leaders = set(site.leaders)
    submitted = [entry for entry in site.community_on_gpus if entry.comparison in leaders or not entry.reproduced]
    every = [
        *(_measured(site, cards, found) for found in site.on_gpus),
        *(_measured(site, cards, entry.comparison, entry) for entry in submitted),
        *(_published(cards, found) for page in site.public for found in page.comparisons),
    ]
    newest = max((answer.day for answer in every if answer.day), default=date.min)
    return sorted(every, key=lambda answer: answer.rank(newest))


def best_of_each_place(ranked: Iterable[Evidence]) -> list[Evidence]:
    kept, seen = [], Counter[tuple[str, PickedHardware]]()
    for answer in ranked:
        seen[answer.model, answer.hardware] += 1
        if seen[answer.model, answer.hardware] <= MOST_FOR_A_PLACE:
            kept.append(answer)
    return kept
