"""The rate of random arrivals that one replica sustains within a target, from its measured loads.

site/assets/decide.js does the same in the browser, and a test holds the two together.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from enginebench.compare.choose.headroom import Prefill, usable_share
from enginebench.compare.choose.offers import MeasuredLoad, Tail
from enginebench.recipe.workload import Target
from enginebench.results.targets import Outcome

# Why a set-up has no capacity.
OBSTACLES = {
    "missed": "misses the target",
    "mixed": "met only above a miss",
    "failing": "too many failures",
    "unsustained": "open loop of method 1",
    "few": "too few samples",
}


@dataclass(frozen=True)
class Sizing:
    """What one replica is given, on the evidence of a load that met the target."""

    load: MeasuredLoad
    request_s: float
    request_s_low: float  # With the load's rate at the low end of its interval.
    headroom: float  # The share of a closed loop's rate that is left unused. 0 for an open loop.


@dataclass(frozen=True)
class Capacity:
    sizing: Sizing | None
    most_request_s: float  # Infinite where no miss bounds it.
    obstacle: str | None  # A key of OBSTACLES, where there is no sizing.
    outvoted: tuple[str, ...]  # Lighter loads than that of the sizing, which missed the target.


def _tails(load: MeasuredLoad, target: Target) -> tuple[Tail, Tail]:
    return load.tails[f"{target.percentile:g}"]


def outcome(load: MeasuredLoad, target: Target) -> Outcome:
    tails = zip((target.ttft_ms, target.tpot_ms), _tails(load, target), strict=True)
    limits = [(limit, tail) for limit, tail in tails if limit is not None]
    if any(tail.limit_ms is None or tail.limit_ms > limit for limit, tail in limits):
        return "missed"
    if load.overloaded:
        return "missed" if load.open_loop else "inconclusive"
    return "met" if load.sustained and all(tail.conclusive for _, tail in limits) else "inconclusive"


def _missed_levels(loads: Sequence[MeasuredLoad], target: Target) -> set[float]:
    return {load.level for load in loads if outcome(load, target) == "missed"}


def _trusted(loads: Sequence[MeasuredLoad], target: Target) -> list[MeasuredLoad]:
    """The loads that met, up to the level where those that met most outnumber those that missed.

    So a miss is outvoted by two heavier levels that met, and not by one.
    """
    missed = _missed_levels(loads, target)
    met = [load for load in loads if load.request_s and load.level not in missed and outcome(load, target) == "met"]
    lead, best_lead, top = 0, 0, 0.0
    for level in sorted(missed | {load.level for load in met}):
        lead += -1 if level in missed else 1
        if lead > best_lead:
            best_lead, top = lead, level
    return [load for load in met if load.level <= top]


def _ceiling(loads: Sequence[MeasuredLoad], target: Target) -> float:
    """The most requests a second that could be served below the lightest miss that no heavier level puts in doubt."""
    missed_levels = _missed_levels(loads, target)
    kept = [load.level for load in loads if load.sustained and not load.overloaded and load.level not in missed_levels]
    missed = min((level for level in missed_levels if level > max(kept, default=0)), default=math.inf)
    if missed == math.inf or loads[0].open_loop:
        return missed
    if missed == 1:
        return 0
    sound = [load for load in loads if load.level <= missed and not load.overloaded]
    if any(load.level == missed for load in sound):
        return max(load.request_s_high for load in sound)
    # An overloaded point says nothing of throughput, which at best grows in step with the users.
    return min((load.request_s_high * missed / load.level for load in sound), default=math.inf)


def _prefill(load: MeasuredLoad, met: Sequence[MeasuredLoad], target: Target) -> Prefill | None:
    """A prompt takes no longer than the best mean TTFT, nor than the time between two requests of this load."""
    if target.ttft_ms is None:
        return None
    each_s = min([1 / load.request_s, *(other.ttft_mean_ms / 1000 for other in met if other.ttft_mean_ms)])
    unqueued_ms = min(_tails(other, target)[0].limit_ms or 0 for other in met)
    return Prefill(each_s, (target.ttft_ms - unqueued_ms) / 1000)


def _with_headroom(load: MeasuredLoad, met: Sequence[MeasuredLoad], target: Target) -> Sizing:
    share = usable_share(int(load.level), load.request_s, target.percentile, _prefill(load, met, target))
    return Sizing(load, share * load.request_s, share * load.request_s_low, 1 - share)


def _as_served(load: MeasuredLoad) -> Sizing:
    """By chance, more or fewer requests arrive than the level asks for. The lower of the two rates counts."""
    return Sizing(load, min(load.level, load.request_s), min(load.level, load.request_s_low), 0)


def _obstacle(loads: Sequence[MeasuredLoad], target: Target, most_request_s: float) -> str:
    outcomes = [outcome(load, target) for load in loads]
    lightest = min(loads, key=lambda load: load.level)
    if "met" in outcomes:
        return "mixed"
    if most_request_s < math.inf and lightest.level in _missed_levels(loads, target):
        return "missed"
    if all(load.overloaded for load in loads):
        return "failing"
    return "few" if any(load.sustained for load in loads) else "unsustained"


def adds_to(older: Capacity, newer: Capacity, newer_loads: Sequence[MeasuredLoad], target: Target) -> bool:
    """Whether an earlier method sized a set-up higher, at a load about which the newer method says nothing."""
    if older.sizing is None:
        return False
    newer_request_s = newer.sizing.request_s if newer.sizing else 0
    if not newer_request_s < older.sizing.request_s < newer.most_request_s:
        return False
    sized = older.sizing.load
    alike = [load for load in newer_loads if load.open_loop == sized.open_loop]
    met_as_much = any(load.level >= sized.level and outcome(load, target) == "met" for load in alike)
    missed_already = any(level <= sized.level for level in _missed_levels(alike, target))
    return not met_as_much and not missed_already


def capacity(loads: Sequence[MeasuredLoad], target: Target) -> Capacity:
    """An open loop that has both met and missed the target decides alone. Otherwise a closed loop may add to it."""
    open_loop = [load for load in loads if load.open_loop]
    closed_loop = [load for load in loads if not load.open_loop]
    sizings = [_as_served(load) for load in _trusted(open_loop, target)]
    most = _ceiling(open_loop, target)
    if not (sizings and most < math.inf):
        met = _trusted(closed_loop, target)
        refuted_from = min(_missed_levels(open_loop, target), default=math.inf)
        derived = (_with_headroom(load, met, target) for load in met)
        sizings += [sizing for sizing in derived if sizing.request_s < refuted_from]
        closed_most = _ceiling(closed_loop, target)
        if all(sizing.request_s <= closed_most for sizing in sizings):
            most = min(most, closed_most)
    best = max(sizings, key=lambda sizing: sizing.request_s, default=None)
    if best is None:
        return Capacity(None, most, _obstacle(loads, target, most), ())
    lighter = [load for load in loads if load.open_loop == best.load.open_loop and load.level < best.load.level]
    outvoted = dict.fromkeys(load.text for load in lighter if outcome(load, target) == "missed")
    return Capacity(best, most, None, tuple(outvoted))
