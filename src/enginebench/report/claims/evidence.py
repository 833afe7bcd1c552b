"""What stands beside one claim: others' measurements, ours and the community's, and how to test it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from enginebench.compare.comparisons import Comparison, grouped
from enginebench.compare.public.comparisons import PublicComparison
from enginebench.compare.public.tally import Count
from enginebench.compare.rows import Row
from enginebench.compare.setup import engine_title
from enginebench.compare.verdicts import Verdict, compare_rows
from enginebench.recipe.ids import matches
from enginebench.recipe.schema import Recipe
from enginebench.report.claims.articles import Claim
from enginebench.report.outcome import is_in_place
from enginebench.report.public.pages import Listing
from enginebench.report.site import Site


@dataclass(frozen=True)
class OwnRatio:
    """A verdict between the claim's two engines. It compares our runs with each other, never with the article."""

    claim: Claim
    comparison: Comparison
    verdict: Verdict
    obstacle: str | None = None  # Why the article's own load has no verdict, where it was tried.

    @property
    def sides(self) -> tuple[Row, Row]:
        return self.verdict.first, self.verdict.second

    @property
    def disputed(self) -> bool:
        return any(row.dispute for row in self.sides)

    @property
    def unlike_the_article(self) -> list[str]:
        """How these runs differ from the article in load and versions. The claim lists how its recipes differ."""
        found, users = [], self.claim.users
        if users is None:
            found.append("The article gives no load.")
        elif not _has_users(self.verdict, users):
            found.append(f"The load is {self.verdict.first.load}, and the article's {users}.")
        if self.obstacle:
            found.append(f"At the article's load there is no verdict: {self.obstacle}.")
        if not self.claim.versions:
            found.append("The article gives no versions.")
        for row in self.sides:
            engine, ours = row.run.subject.engine, row.setup.version
            theirs = self.claim.versions.get(engine or "")
            if theirs and ours not in (theirs, f"{theirs}.0"):
                found.append(f"{engine_title(engine)} is {ours}, and the article's {theirs}.")
            if row.setup.variant.overrides:
                found.append(f"{engine_title(engine)} ran with {' '.join(row.setup.variant.overrides)}.")
        traffic = [each for row in self.sides for each in row.run.overrides if self._changes_traffic(each)]
        return found + [f"The traffic was changed with {each}." for each in dict.fromkeys(traffic)]

    def _changes_traffic(self, override: str) -> bool:
        key, own = override.lstrip("+~").partition("=")[0], f"workloads.{self.claim.workload}"
        return (key == own or key.startswith(f"{own}.")) and key != f"{own}.concurrency"


@dataclass(frozen=True)
class ClaimTest:
    """The claim's recipes for one model and hardware, which one command measures."""

    recipes: list[Recipe]
    overrides: list[str]


def _has_users(verdict: Verdict, users: int | None) -> bool:
    return verdict.first.point.concurrency == users and not verdict.first.point.rate


def _nearest(verdicts: Sequence[Verdict], users: int | None) -> Verdict:
    """Of verdicts from the lightest load to the heaviest, that nearest to the article's, or else the last."""
    closed = [verdict for verdict in verdicts if not verdict.first.point.rate and verdict.first.level.value]
    if users is None or not closed:
        return verdicts[-1]
    return min(closed, key=lambda verdict: abs(math.log(verdict.first.level.value / users)))


def _between(comparison: PublicComparison, engines: Sequence[str]) -> PublicComparison | None:
    """With these two engines alone. At a fixed arrival rate, the rate can limit the throughput, so those stay out."""
    loads = []
    for load in comparison.loads:
        results = tuple(result for result in load.results if result.engine in engines)
        if load.users and sorted(result.engine for result in results) == sorted(engines):
            loads.append(replace(load, results=results))
    return replace(comparison, loads=tuple(loads)) if loads else None


@dataclass(frozen=True)
class ClaimEvidence:
    site: Site
    claim: Claim

    @cached_property
    def others(self) -> Listing:
        """The public head-to-heads of the claim's two engines, on traffic that bears on it."""
        lines = []
        for page, found in self.site.public_engines.lines:
            if matches(found.workload, self.claim.public_workloads):
                lines.append((page, _between(found, self.claim.engines or ())))
        return Listing([(page, duel) for page, duel in lines if duel])

    @property
    def others_count(self) -> Count:
        return Count.of(found.loads[-1] for _, found in self.others.lines)

    @property
    def others_ratios(self) -> list[float]:
        """The first engine's throughput over the second's, at each head-to-head's heaviest load. The lowest first."""
        ratios = []
        for load in (found.loads[-1] for _, found in self.others.lines):
            first_leads = self.claim.engines is not None and load.results[0].engine == self.claim.engines[0]
            ratios.append(load.ratio if first_leads else 1 / load.ratio)
        return sorted(ratios)

    @cached_property
    def recipes(self) -> dict[str, Recipe]:
        """Those that test the claim. A recipe for a CPU tests none."""
        on_gpus = (recipe for recipe in self.site.catalogue.recipes.values() if recipe.hardware.gpus)
        return {recipe.id: recipe for recipe in on_gpus if matches(recipe.id, self.claim.recipes)}

    @cached_property
    def trials(self) -> list[ClaimTest]:
        places = grouped(self.recipes.values(), lambda recipe: (recipe.model.base, recipe.hardware.name))
        return [ClaimTest(recipes, self._overrides(recipes)) for recipes in places.values()]

    @cached_property
    def findings(self) -> list[OwnRatio]:
        """What the claim's own recipes gave, on their own model and hardware. Ours are first."""
        return [finding for comparison in self._comparisons for finding in self._own_findings(comparison)]

    @cached_property
    def elsewhere(self) -> list[OwnRatio]:
        """The two engines on this workload with other recipes, where they shared a lane and a weight width."""
        shown, found = {finding.comparison for finding in self.findings}, []
        for comparison in self._comparisons:
            rivals = tuple(row for row in comparison.rows if self._side(row) is not None)
            if rivals and comparison not in shown and (headline := Comparison(rivals).headline):
                first, second = sorted((headline.first, headline.second), key=lambda row: self._side(row) or 0)
                found.append(OwnRatio(self.claim, comparison, compare_rows(first, second, headline.metric)))
        return found

    @property
    def tested_by(self) -> list[str | None]:
        """Who has tested the claim: None stands for the project, and any other name for a submitter."""
        if self.claim.engines:
            rows = [finding.verdict.first for finding in self.findings if not finding.disputed]
        else:  # The claim is about whether an engine runs, so its failure is a result too.
            tries = (each for recipe in self.recipes.values() for each in self.site.tries(recipe, self.claim.workload))
            rows = [each.row for each in tries if each.row and each.state != "invalid" and not each.row.dispute]
        return list(dict.fromkeys(row.submitter for row in rows))

    @cached_property
    def _comparisons(self) -> list[Comparison]:
        """Ours and the community's on the claim's workload. Only those on GPUs count."""

        def bears(row: Row) -> bool:
            cache_fits = self.claim.cache in (None, row.point.cache_state)
            return bool(row.gpu_count) and row.point.workload == self.claim.workload and cache_fits

        return [found for found in self.site.comparisons if self.claim.engines and bears(found.rows[0])]

    def _side(self, row: Row) -> int | None:
        """0 for the claim's first engine, 1 for its second, None for any other."""
        engines, engine = self.claim.engines or [], row.run.subject.engine
        return engines.index(engine) if engine in engines else None

    def _is_own(self, row: Row) -> bool:
        recipe = self.recipes.get(row.run.subject.recipe or "")
        return recipe is not None and is_in_place(row, recipe)

    def _own_findings(self, comparison: Comparison) -> Iterator[OwnRatio]:
        """One for each pair of set-ups that has a ratio at any load."""
        verdicts = []
        for level in comparison.levels:
            sides = grouped(filter(self._is_own, level), self._side)
            for first in sides.get(0, ()):
                verdicts += [compare_rows(first, second, comparison.metric) for second in sides.get(1, ())]
        for pair in grouped(verdicts, lambda verdict: (verdict.first.setup, verdict.second.setup)).values():
            if with_ratio := [verdict for verdict in pair if verdict.ratio]:
                obstacle = next((each.obstacle for each in pair if _has_users(each, self.claim.users)), None)
                yield OwnRatio(self.claim, comparison, _nearest(with_ratio, self.claim.users), obstacle)

    def _overrides(self, recipes: Sequence[Recipe]) -> list[str]:
        """What makes the recipes measure the claim's workload alone, and reach the article's load."""
        name, users, overrides = self.claim.workload, self.claim.users, []
        if name is None:
            return []
        if any(list(recipe.workloads) != [name] for recipe in recipes):
            overrides.append(f"workloads=[{name}]")
        workloads = [recipe.workloads.get(name) for recipe in recipes]
        if users and not all(workload and users in (workload.concurrency or ()) for workload in workloads):
            overrides.append(f"workloads.{name}.concurrency=[{users}]")
        return overrides
