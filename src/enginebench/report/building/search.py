"""The index that the Search page loads: the site's own pages, recipes, comparisons and each section of the manual."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from markdown.extensions.toc import slugify, unique

from enginebench.compare.comparisons import grouped
from enginebench.compare.setup import engine_title, format_title
from enginebench.report import links
from enginebench.report.claims.articles import load_articles
from enginebench.report.data_files import write_script
from enginebench.report.site import Site
from enginebench.results.schema import Run

_PAGES = (
    ("Compare", "compare/index.html", "Every comparison: ours, the community's and others'."),
    ("Explore", "explore.html", "Any points on any axes, across hardware, releases and sources."),
    ("Choose", "choose.html", "The cheapest set-up for your traffic and latency target, with its cost a month."),
    ("History", "history.html", "Regressions and gains between releases, and their Atom feed."),
    ("FP4", "fp4.html", "NVFP4 and MXFP4 beside FP8 and BF16, and which GPUs run them natively."),
    ("Claims", "claims.html", "What articles claim, beside what has been measured."),
    ("Recipes", "recipes/index.html", "Every recipe, and what your GPU could settle."),
    ("Data", "data/index.html", "Downloads as CSV and JSON, credit, metrics, prices and retractions."),
)
_CODE_OR_HEADING = re.compile(r"(?ms)^```.*?^```|^(#{1,6}) +([^\n]+)$")
_OWN_ANCHOR = re.compile(r" *\{:? *#([\w-]+) *\}$")
_LINK = re.compile(r"!?\[([^\]]*)\]\([^)]*\)")
_MARKUP = re.compile(r"(?s:<!--.*?-->)|```\w*|`|\*\*|(?m:^[-|: ]+$)")


class SearchEntry(NamedTuple):
    kind: str
    title: str
    href: str
    text: str  # Shown below the title.
    names: str = ""  # Other names by which it is found. They rank as its title does.


def _joined(words: Iterable[str | None]) -> str:
    return " ".join(dict.fromkeys(filter(None, words)))


def _names_in(runs: Iterable[Run]) -> str:
    names: list[str | None] = []
    for subject in (run.subject for run in runs):
        names += [subject.model, subject.engine and engine_title(subject.engine), *(subject.gpus or ())]
    return _joined(names)


def _recipes(site: Site) -> Iterator[SearchEntry]:
    for name, recipe in sorted(site.catalogue.recipes.items()):
        model, engine = recipe.model, f"{engine_title(recipe.engine.name)} {recipe.engine.version}"
        weights = _joined([format_title(model.weight_format), "GGUF" if model.is_gguf else None])
        hardware = recipe.hardware.description or recipe.hardware.name
        text = f"{model.repo} as {weights}, with {engine}, on {hardware}"
        yield SearchEntry("Recipes", name, links.recipe(name), text, _joined([model.repo, model.base, model.file]))
    for name, runs in sorted(grouped(site.dataset.runs, links.subject_name).items()):
        if name not in site.catalogue.recipes:
            yield SearchEntry("Recipes", name, links.recipe(name), "Results without a recipe file", _names_in(runs))


def _hub_names(site: Site) -> dict[str | None, str]:
    """The repositories of each model, in all its weight formats."""
    rivals = grouped(site.catalogue.recipes.values(), lambda recipe: recipe.model.base)
    return {base: _joined(recipe.model.repo for recipe in recipes) for base, recipes in rivals.items()}


def _comparisons(site: Site) -> Iterator[SearchEntry]:
    hub_names = _hub_names(site)
    for found in site.comparisons:
        row = found.rows[0]
        place = f"{row.base_model or 'Unknown model'} on {row.run.subject.hardware or 'unknown hardware'}"
        cache = f", {row.point.cache_state} cache" if row.point.cache_state else ""
        credit = f"Community, by {found.submitter}. " if found.submitter else ""
        names = _joined([_names_in(each.run for each in found.rows), hub_names.get(row.base_model)])
        title = f"{place}: {row.point.workload}{cache}"
        yield SearchEntry("Comparisons", title, links.comparison(found), credit + found.summary, names)
    for page in site.public:
        results = [result for found in page.comparisons for load in found.loads for result in load.results]
        engines = ", ".join(dict.fromkeys(engine_title(result.engine) for result in results))
        weights = ", ".join(dict.fromkeys(format_title(result.precision) for result in results if result.precision))
        title = f"{page.first.model} on {page.first.hardware}: {engines if page.first.varies == 'engine' else weights}"
        names = _joined([*(result.weights for result in results), engines, weights, hub_names.get(page.first.model)])
        yield SearchEntry("Comparisons", title, page.path, f"Measured by others: {page.credit.authors}.", names)


def _models(site: Site) -> Iterator[SearchEntry]:
    """Each model of which Explore has points, also where no recipe or comparison has it."""
    hub_names = _hub_names(site)
    drawn = (row for row in (*site.latest, *site.public_rows) if row.base_model and row.status != "failed")
    for model, rows in sorted(grouped(drawn, lambda row: row.base_model or "").items()):
        hardware = ", ".join(sorted({row.run.subject.hardware or "unknown hardware" for row in rows}))
        names = _joined([_names_in(row.run for row in rows), hub_names.get(model)])
        href = f"explore.html?{urlencode({'model': model})}"
        yield SearchEntry("Models", model, href, f"Explore its points, on {hardware}.", names)


def _claims(site: Site) -> Iterator[SearchEntry]:
    for article in load_articles(site.root).values():
        for claim in article.claims:
            text = _joined([f"{article.by or article.title}.", claim.note])
            yield SearchEntry("Claims", claim.says, f"claims.html#claim-{claim.id}", text)


def _plain(markdown: str) -> str:
    return " ".join(_MARKUP.sub("", _LINK.sub(r"\1", markdown)).replace("|", " ").split())


def manual_sections(name: str, text: str) -> Iterator[SearchEntry]:
    """One entry for each heading, with the anchor that Markdown gives it."""
    href, page_title = f"manual/{name.removesuffix('.md')}.html", None
    headings = [found for found in _CODE_OR_HEADING.finditer(text) if found[1]]
    if not headings:
        yield SearchEntry("Manual", name, href, _plain(text))
    anchors: set[str] = set()
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        own = _OWN_ANCHOR.search(heading[2])
        title = _plain(_OWN_ANCHOR.sub("", heading[2]))
        anchor = own[1] if own else unique(slugify(title, "-"), anchors)
        body = _plain(text[heading.end() : following.start() if following else None])
        if page_title is None:
            page_title = title
            yield SearchEntry("Manual", title, href, body)
        else:
            yield SearchEntry("Manual", f"{page_title}: {title}", f"{href}#{anchor}", body)


def write_search_index(site: Site, manual: dict[str, str], folder: Path) -> None:
    entries = [
        *(SearchEntry("Pages", *page) for page in _PAGES),
        *_comparisons(site),
        *_recipes(site),
        *_models(site),
        *_claims(site),
        *(entry for name, text in manual.items() for entry in manual_sections(name, text)),
    ]
    write_script(folder, "search", "entries", entries)
