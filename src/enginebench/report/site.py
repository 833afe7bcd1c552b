"""Everything that the pages show, gathered once."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from enginebench.checks.catalogue import Catalogue, load_catalogue
from enginebench.checks.evidence import MEANINGS, evidence, pin_of
from enginebench.compare.analysis import Analysis, load_analysis
from enginebench.compare.community import CommunityComparison, community_comparisons, leads
from enginebench.compare.comparisons import Comparison, comparisons, grouped
from enginebench.compare.dataset import Dataset, load_dataset
from enginebench.compare.history import Series, Step, history, worst_first
from enginebench.compare.public.evidence import not_fetched, public_comparisons, public_rows
from enginebench.compare.public.tally import Tally, tally
from enginebench.compare.rows import Row
from enginebench.compare.verdicts import Verdict
from enginebench.importers.public.source import source_files
from enginebench.recipe.pins import unavailable_images
from enginebench.recipe.root import Root
from enginebench.recipe.schema import Recipe
from enginebench.report import links
from enginebench.report.outcome import RecipeOutcome, is_in_place
from enginebench.report.public.pages import Listing, PublicPage, public_pages
from enginebench.results.batches import can_prove, load_key


@dataclass(frozen=True)
class Release:
    """What one release changed for one recipe."""

    steps: list[Step]  # The worst first.

    @property
    def new(self) -> Row:
        return self.steps[0].new

    @property
    def old(self) -> Row:
        return self.steps[0].old

    @property
    def date(self) -> datetime:
        return max(step.new.run.started_at for step in self.steps)

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(step.change or "" for step in self.steps))


@dataclass(frozen=True)
class Site:
    root: Root
    analysis: Analysis
    catalogue: Catalogue
    dataset: Dataset
    results: Path
    repository: str | None  # Its address on the web.
    public: list[PublicPage]
    public_rows: list[Row]  # The fetched points, which only Explore shows.
    unfetched: list[str]  # The sources of which there are only headline figures.
    public_problems: list[str]  # They name this machine's cache, so no page shows them.
    address: str | None = None  # The site's own address on the web, if it is known.

    @classmethod
    def gather(
        cls, root: Root, results: Path, repository: str | None, cache: Path | None = None, *, address: str | None = None
    ) -> "Site":
        analysis = load_analysis(root)
        dataset = load_dataset(results, analysis.retractions, analysis.hourly, brief=True)
        catalogue, problems = load_catalogue(root), list[str]()
        public = public_pages(root, catalogue, public_comparisons(root, cache, problems.append))
        rows = public_rows(root, cache, analysis.hourly, problems.append)
        unfetched = not_fetched(root, cache) if cache else list(source_files(root))
        return cls(root, analysis, catalogue, dataset, results, repository, public, rows, unfetched, problems, address)

    @cached_property
    def public_engines(self) -> Listing:
        return Listing.of(self.public, "engine")

    @cached_property
    def public_precisions(self) -> Listing:
        return Listing.of(self.public, "precision")

    @cached_property
    def public_tally(self) -> Tally:
        return tally(found for page in self.public for found in page.comparisons)

    @cached_property
    def community(self) -> dict[Comparison, CommunityComparison]:
        return {entry.comparison: entry for entry in community_comparisons(self.dataset)}

    @cached_property
    def community_on_gpus(self) -> list[CommunityComparison]:
        return [self.community[found] for found in self.comparisons if found.submitter and _is_on_gpus(found)]

    @cached_property
    def leaders(self) -> list[Comparison]:
        """What "who leads" shows: our own comparisons on GPUs, and each reproduced finding of the community once."""

        def finding(found: Comparison) -> Hashable:
            verdict = found.headline
            return found.question, verdict and (verdict.call, verdict.first.setup.name, verdict.second.setup.name)

        reproduced = (entry.comparison for entry in self.community_on_gpus if entry.reproduced)
        oldest_first = sorted(reproduced, key=lambda found: found.newest.run.started_at)
        return [*self.on_gpus, *(alike[0] for alike in grouped(oldest_first, finding).values())]

    @cached_property
    def leads(self) -> list[Verdict]:
        own = [found for found in self.on_gpus if not self.is_older(found.method)]
        return leads(own, (entry for entry in self.community_on_gpus if not self.is_older(entry.comparison.method)))

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Each comparison by the newest method that has measured it. Ours are first, and those on GPUs."""
        newest = (found[0] for found in self.by_method.values())
        return sorted(newest, key=lambda c: (bool(c.submitter), not c.rows[0].gpu_count, -(c.method or 0)))

    @cached_property
    def by_method(self) -> dict[Hashable, list[Comparison]]:
        """For each question and submitter, the comparisons from the newest method. One that was lost comes last."""

        def order(found: Comparison) -> tuple[bool, int]:
            return all(row.lost for row in found.rows), -(found.method or 0)

        alike = grouped([*comparisons(self.dataset.latest), *self.community], lambda c: (c.question, c.submitter))
        return {question: sorted(found, key=order) for question, found in alike.items()}

    def every_method(self, found: Comparison) -> list[Comparison]:
        return self.by_method[found.question, found.submitter]

    def other_methods(self, found: Comparison) -> list[Comparison]:
        return [other for other in self.every_method(found) if other is not found]

    @cached_property
    def latest(self) -> list[Row]:
        """Our own latest rows and each submitter's."""
        latest = {*self.dataset.latest, *self.dataset.community}
        return [row for row in self.dataset.current if row in latest]

    @cached_property
    def newest_method(self) -> int:
        return max((row.setup.method or 0 for row in self.dataset.latest if not row.lost), default=0)

    @cached_property
    def leading_rows(self) -> set[Row]:
        """The latest rows that no newer method has replaced for their recipe, host and traffic."""

        def curve(row: Row) -> Hashable:
            return row.setup.variant, row.setup.cpu_host, load_key(row.point).at_any_level()

        kept = set()
        for alike in grouped((row for row in self.latest if not row.lost), curve).values():
            newest = max(row.setup.method or 0 for row in alike)
            kept |= {row for row in alike if (row.setup.method or 0) == newest}
        return kept

    def is_older(self, method: int | None) -> bool:
        """Whether results of this method need a label, because the site also has results of a newer one."""
        return method is not None and method < self.newest_method

    @cached_property
    def on_gpus(self) -> list[Comparison]:
        return [found for found in self.comparisons if not found.submitter and _is_on_gpus(found)]

    @cached_property
    def on_cpus(self) -> list[Comparison]:
        """The comparisons on CPUs, from the one of the newest method with the most to show."""
        own = (found for found in self.comparisons if not found.submitter)
        found = [found for found in own if found.rows[0].gpu_count == 0 and _any_measured(found.rows)]
        return sorted(found, key=lambda c: (-(c.method or 0), c.headline is None, -len(c.labels), -len(c.rows)))

    @cached_property
    def history(self) -> list[Series]:
        """Every series, those of the newest method first."""
        return sorted(history(self.dataset.rows), key=lambda series: -(series.rows[0].setup.method or 0))

    @cached_property
    def steps(self) -> list[Step]:
        """Every step between releases. Where two methods measured a release, that of the newer one counts."""

        def release(step: Step) -> Hashable:
            setup, host = step.new.setup, step.new.run.host
            return setup.variant, setup.version, host and host.id, load_key(step.new.point)

        alike = grouped((step for series in self.history for step in series.steps), release).values()
        return [step for steps in alike for step in steps if step.new.setup.method == steps[0].new.setup.method]

    @cached_property
    def changes(self) -> list[Release]:
        """The changes that are confirmed over several starts, newest first."""
        return _releases(step for step in self.steps if not step.provisional)

    @cached_property
    def suspicions(self) -> list[Release]:
        """Changes seen in single starts, at the newest release only, since older ones are not run again."""
        newest = {series.steps[-1] for series in self.history}
        return _releases(step for step in self.steps if step.provisional and step in newest)

    @cached_property
    def latest_by_recipe(self) -> dict[str, list[Row]]:
        rows = sorted(self.dataset.latest, key=lambda row: -(row.setup.method or 0))
        return grouped(rows, lambda row: links.subject_name(row.run))

    @cached_property
    def community_by_recipe(self) -> dict[str, list[Row]]:
        return grouped(self.dataset.community, lambda row: links.subject_name(row.run))

    @cached_property
    def newest(self) -> datetime | None:
        measured = (row for row in self.dataset.latest if row.run.origin == "measured" and not row.lost)
        return max((row.run.started_at for row in measured), default=None)

    @cached_property
    def _proven_pins(self) -> set[str]:
        valid = {row.run.run_id: row.run for row in self.dataset.rows if row.status == "valid"}.values()
        return {pin_of(run.recipe) for run in valid if can_prove(run)}

    def evidence(self, recipe: Recipe) -> tuple[str, str]:
        """The name of the recipe's level of evidence, and its meaning."""
        found = evidence(self.root, recipe, self._proven_pins)
        return found, MEANINGS[found]

    @cached_property
    def problems(self) -> list[str]:
        """What could not be used. This machine's folders are cut out: they are private, and differ between builds."""
        messages = [message.replace(f"{self.results}/", "results/") for message in self.dataset.damaged]
        return messages + [message.replace(f"{self.root.path}/", "") for message in self.catalogue.broken]

    @cached_property
    def unavailable(self) -> Mapping[str, object]:
        """The images that have left their registry, with the date on which that was seen."""
        return unavailable_images(self.root)

    def link(self, path: str) -> str:
        """A link to a page from outside the site, such as from its feed. Without `address`, it stays relative."""
        return f"{self.address.rstrip('/')}/{path}" if self.address else path

    def outcome(self, recipe_id: str) -> RecipeOutcome:
        """What our own latest runs of the recipe came to: measured, invalid, failed or not run."""
        return RecipeOutcome.of(self.latest_by_recipe.get(recipe_id, ()))

    def tries(self, recipe: Recipe, workload: str | None = None) -> list[RecipeOutcome]:
        """What we and each submitter got of the recipe as it is written, on one workload or on any."""
        rows = [*self.latest_by_recipe.get(recipe.id, ()), *self.community_by_recipe.get(recipe.id, ())]
        rows = [row for row in rows if workload in (None, row.point.workload)]
        as_written = (row for row in rows if is_in_place(row, recipe) and not row.setup.variant.is_reconfigured)
        outcomes = map(RecipeOutcome.of, grouped(as_written, lambda row: row.submitter).values())
        return [outcome for outcome in outcomes if outcome.row]

    def has_run(self, recipe_id: str) -> bool:
        """Whether the recipe was tried, even if it only crashed. `outcome` says whether it has results."""
        return self.outcome(recipe_id).state != "not run"

    @cached_property
    def measured(self) -> list[str]:
        """The recipes that have a valid point. Count these, since those not `waiting` include the failed ones."""
        return [recipe_id for recipe_id in self.catalogue.recipes if self.outcome(recipe_id).measured]

    @cached_property
    def waiting(self) -> list[str]:
        """The recipes that were never tried."""
        return [recipe_id for recipe_id in self.catalogue.recipes if not self.has_run(recipe_id)]


def _any_measured(rows: Iterable[Row]) -> bool:
    return any(row.run.origin == "measured" and row.status == "valid" for row in rows)


def _is_on_gpus(found: Comparison) -> bool:
    return bool(found.rows[0].gpu_count) and _any_measured(found.rows)


def _releases(steps: Iterable[Step]) -> list[Release]:
    def release(step: Step) -> Hashable:
        return step.new.setup.variant, step.new.setup.version, step.new.setup.method

    changed = grouped((step for step in steps if step.change), release)
    releases = [Release(worst_first(own)) for own in changed.values()]
    return sorted(releases, key=lambda release: release.date, reverse=True)
