"""Which pages there are, and what each template is given."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from enginebench.compare.choose.text import describe_target
from enginebench.compare.comparisons import Comparison, grouped
from enginebench.compare.public import tally
from enginebench.compare.setup import is_outdated, label_setups
from enginebench.compare.verdicts import build_difference, why_not_valid
from enginebench.engines.deployment import shown_processes
from enginebench.engines.fp4_matrix import FP4_FORMATS
from enginebench.report import data_files, links
from enginebench.report.claims.page import claims_view
from enginebench.report.home.page import home_view
from enginebench.report.public import pages as public
from enginebench.report.render import Bulk, environment
from enginebench.report.repeat import Repeater
from enginebench.report.site import Site
from enginebench.report.views import recipe_page, timelines
from enginebench.report.views.choose_page import write_choose
from enginebench.report.views.comparison_page import ComparisonPage, sibling_names
from enginebench.report.views.coverage_page import open_comparisons
from enginebench.report.views.explore_page import write_explore
from enginebench.report.views.fp4_page import fp4_view
from enginebench.report.views.history_page import history_view
from enginebench.results.identity import digest
from enginebench.text.numbers import duration
from enginebench.text.shell import command_block

Page = tuple[str, str, dict[str, Any]]  # Its path, its template and that template's values.


def _place(found: Comparison) -> tuple[str | None, str | None]:
    return found.rows[0].base_model, found.rows[0].run.subject.hardware


def _overviews(site: Site, data: Path) -> Iterator[Page]:
    data_files.write_price_list(site, data)
    yield "compare/index.md", "comparisons.md", {}
    yield "explore.md", "explore.md", {"explore": write_explore(site, data)}
    yield "choose.md", "choose.md", {"choose": write_choose(site, data)}
    yield "data/index.md", "data.md", {"sizes": data_files.write_downloads(site, data)}
    yield "fp4.md", "fp4.md", fp4_view(site)
    yield "claims.md", "claims.md", claims_view(site)
    yield "history.md", "history.md", history_view(site)
    yield "feed.xml", "feed.xml", {"digest": digest}
    yield "assets/terms.js", "terms.js", {}
    for page in site.public:
        yield page.path, "public.md", {"page": page}


def _comparison_pages(site: Site, repeater: Repeater) -> Iterator[Page]:
    recipes = grouped(site.catalogue.recipes.values(), lambda recipe: (recipe.model.base, recipe.hardware.name))
    for (model, hardware), siblings in grouped(site.comparisons, _place).items():
        for found in (each for newest in siblings for each in site.every_method(newest)):
            workload, present = found.rows[0].point.workload, {row.run.subject.recipe for row in found.rows}
            rivals = recipes.get((model or "", hardware or ""), [])
            values = {
                "page": ComparisonPage(found),
                "siblings": sibling_names(siblings, site.is_older),
                "repetitions": repeater.of_rows(found.rows),
                "absent": [recipe for recipe in rivals if recipe.id not in present and workload in recipe.workloads],
                "studies": [s for s in site.analysis.studies.values() if any(s.includes(r or "") for r in present)],
            }
            yield links.comparison(found), "comparison.md", values


def _recipe_pages(site: Site, repeater: Repeater) -> Iterator[Page]:
    runs = grouped(site.dataset.runs, links.subject_name)
    series = grouped(site.history, lambda found: links.subject_name(found.rows[0].run))
    compared = {row: found for alike in site.by_method.values() for found in alike for row in found.rows}
    with_numbers = {run.run_id for row in site.dataset.rows if not row.lost for run in row.runs}
    names = sorted(runs.keys() | site.catalogue.recipes.keys())
    unsettled = open_comparisons(site)
    usual = max(unsettled, key=lambda hardware: len(unsettled[hardware]), default=None)
    yield "recipes/index.md", "coverage.md", {"names": names, "runs": runs, "open": unsettled, "usual": usual}
    yield "index.md", "home.md", home_view(site, unsettled, repeater)  # Here, to find `unsettled` only once.
    for name in names:
        recipe = site.catalogue.recipes.get(name)
        rows = [*site.latest_by_recipe.get(name, []), *site.community_by_recipe.get(name, [])]
        repetitions = repeater.of_rows(rows, together=False)
        values = {
            "name": name,
            "recipe": recipe,
            "planned": recipe and recipe_page.planned_command(site.root, recipe),
            "processes_of": shown_processes,
            "rows": rows,
            "labels": label_setups(row.setup for row in rows),
            "compared": compared,
            "timelines": timelines.chart_data(rows),
            "tracks": recipe_page.tracks(series.get(name, [])),
            "launches": recipe_page.launches(runs.get(name, [])),
            "repetitions": repetitions,
            "moved_on": recipe_page.moved_on(recipe, repetitions) if recipe else [],
            "repeat_launch": partial(recipe_page.repeat_launch, repeater, with_numbers),
        }
        yield links.recipe(name), "recipe.md", values


def write_pages(site: Site, templates: Sequence[Path], manual: Sequence[str], into: Path, bulk: Bulk) -> None:
    jinja = environment(templates, bulk)
    jinja.globals.update(
        site=site,
        manual=manual,
        why_not_valid=why_not_valid,
        is_outdated=is_outdated,
        build_difference=build_difference,
        describe_target=describe_target,
        command_text=command_block,
        retraction_of=site.analysis.retractions.of,
        public=public,
        tallies=tally,
        FP4_FORMATS=FP4_FORMATS,
        duration=duration,
    )
    for folder in ("compare", "public", "recipes", "data"):
        (into / folder).mkdir()
    repeater = Repeater(site.root, site.unavailable)
    for pages in (_overviews(site, into / "data"), _comparison_pages(site, repeater), _recipe_pages(site, repeater)):
        for path, template, values in pages:
            text = jinja.get_template(f"{template}.j2").render(values, base="../" * path.count("/"))
            (into / path).with_suffix(Path(template).suffix).write_text(text, encoding="utf-8")
