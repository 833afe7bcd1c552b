"""Counts of who led in others' head-to-heads. They have no intervals, so the counts describe and give no verdict."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from enginebench.compare.comparisons import grouped
from enginebench.compare.public.comparisons import LoadResults, PublicComparison

CLOSE = 0.05  # A single run has no interval, so a smaller lead than this is counted for nobody.
LOAD_BANDS = ((8, "Up to 8 at once"), (64, "9 to 64 at once"), (None, "Over 64 at once"))


def leader(load: LoadResults) -> str | None:
    """The fastest engine, or None if the next one is close."""
    return load.results[0].engine if load.ratio >= 1 + CLOSE else None


def leaders(comparison: PublicComparison) -> Counter[str]:
    """At how many of its loads each engine led."""
    return Counter(filter(None, map(leader, comparison.loads)))


@dataclass(frozen=True)
class Count:
    """The outcomes of some head-to-heads."""

    leads: dict[str, int]  # By engine, the most first.
    close: int

    @classmethod
    def of(cls, loads: Iterable[LoadResults]) -> "Count":
        outcomes = Counter(map(leader, loads))
        leads = sorted((engine, number) for engine, number in outcomes.items() if engine)
        return cls(dict(sorted(leads, key=lambda lead: -lead[1])), outcomes[None])

    @property
    def total(self) -> int:
        return sum(self.leads.values()) + self.close


@dataclass(frozen=True)
class EngineRecord:
    entered: int
    led: list[PublicComparison]


@dataclass(frozen=True)
class Tally:
    """A head-to-head counts once, at its heaviest load, so that a long sweep weighs no more than a single figure."""

    by_engine: dict[str, EngineRecord]  # The most leads first.
    close: list[PublicComparison]
    by_pair: dict[tuple[str, str], Count]  # Two engines, wherever both ran, whatever a third one did.
    by_load: dict[str, Count]  # Here a head-to-head counts once in each band, at its heaviest load in that band.
    by_authors: dict[str, int]  # How many of the head-to-heads each source gave, the most first.
    sweeps: int  # The head-to-heads with several loads.
    overtaken: int  # Of those, the ones where the leader changes with the load.
    left_out: int  # Those with no number of users. There an arrival rate can limit the throughput, and not the engine.


def _band(load: LoadResults) -> str:
    return next(name for most, name in LOAD_BANDS if most is None or (load.users or 0) <= most)


def _by_load(comparisons: Sequence[PublicComparison]) -> dict[str, Count]:
    heaviest = [loads[-1] for comparison in comparisons for loads in grouped(comparison.loads, _band).values()]
    bands = grouped(heaviest, _band)
    return {name: Count.of(bands[name]) for _, name in LOAD_BANDS if name in bands}


def _engines(load: LoadResults) -> list[str]:
    return sorted({result.engine for result in load.results})


def _by_pair(comparisons: Sequence[PublicComparison]) -> dict[tuple[str, str], Count]:
    duels: dict[tuple[str, str], list[LoadResults]] = {}
    for load in (comparison.loads[-1] for comparison in comparisons):
        for pair in itertools.combinations(_engines(load), 2):
            theirs = tuple(result for result in load.results if result.engine in pair)
            duels.setdefault(pair, []).append(replace(load, results=theirs))
    return {pair: Count.of(duels[pair]) for pair in sorted(duels, key=lambda pair: (-len(duels[pair]), pair))}


def tally(comparisons: Iterable[PublicComparison]) -> Tally:
    """The tally of those comparisons in which the engine differs."""
    every = [comparison for comparison in comparisons if comparison.varies == "engine"]
    rivals = [comparison for comparison in every if all(load.users for load in comparison.loads)]
    entered = Counter(engine for comparison in rivals for engine in _engines(comparison.loads[-1]))
    led = grouped(rivals, lambda comparison: leader(comparison.loads[-1]))
    order = sorted(entered, key=lambda engine: (-len(led.get(engine, [])), -entered[engine], engine))
    return Tally(
        by_engine={engine: EngineRecord(entered[engine], led.get(engine, [])) for engine in order},
        close=led.get(None, []),
        by_pair=_by_pair(rivals),
        by_load=_by_load(rivals),
        by_authors=dict(Counter(comparison.credit.authors for comparison in rivals).most_common()),
        sweeps=sum(len(comparison.loads) > 1 for comparison in rivals),
        overtaken=sum(len(leaders(comparison)) > 1 for comparison in rivals),
        left_out=len(every) - len(rivals),
    )
