"""From results to what a site generator reads: Markdown and assets in `source/`, and `theme/`."""

import shutil
from pathlib import Path
from typing import Any

import vl_convert

from enginebench.engines import all_engines
from enginebench.recipe.root import PACKAGED, Root
from enginebench.report.building.manual import copy_manual, navigation
from enginebench.report.building.search import write_search_index
from enginebench.report.building.settings import adapt, repository_address, site_address
from enginebench.report.pages import write_pages
from enginebench.report.render import Bulk
from enginebench.report.site import Site
from enginebench.text import Say

_EXPORT = "window.vegaEmbed = vegaEmbed;"


def _folders(root: Root, relative: str) -> list[Path]:
    """The repository's own, then the packaged one, which has whatever the first lacks."""
    return list(dict.fromkeys((root.resource(relative), PACKAGED / relative)))


def _copy_over(folders: list[Path], into: Path, pattern: str = "*") -> None:
    for folder in reversed(folders):
        for path in filter(Path.is_file, folder.rglob(pattern)):
            (copy := into / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)


def _add_engine_colours(styles: Path) -> None:
    """Appends a rule for each engine that has a colour, unless the style sheet has its own for it."""
    css = styles.read_bytes()
    for name, engine in all_engines().items():
        if engine.colour and f'[data-engine="{name}"]'.encode() not in css:
            css += f'\n[data-engine="{name}"] {{ --c: {engine.colour}; }}'.encode()
    styles.write_bytes(css)


def gather(root: Root, results: Path, config: Any, say: Say, cache: Path | None) -> Site:
    """With a `cache`, the site also shows what `enginebench sources` has fetched into it."""
    repository = repository_address(config.get("repo_url"))
    site = Site.gather(root, results, repository, cache, address=site_address(config.get("site_url"), repository))
    for problem in (*site.dataset.damaged, *site.catalogue.broken, *site.public_problems):
        say(f"warning: {problem}")
    say(f"Building the site from {len(site.dataset.runs):,} runs and {len(site.catalogue.recipes):,} recipes.")
    if site.unfetched:
        say(f"Of {', '.join(site.unfetched)} it has only the headline figures. `enginebench sources` fetches the rest.")
    return site


def write_source(site: Site, config: Any, work: Path, bulk: Bulk) -> None:
    """Fills `work`, and adapts `config` to the pages."""
    root, source = site.root, work / "source"
    _copy_over(_folders(root, "site/assets"), source / "assets")
    _add_engine_colours(source / "assets/site.css")
    _copy_over(_folders(root, "site/theme"), work / "theme")
    (source / "assets/vega.js").write_text(vl_convert.javascript_bundle(_EXPORT), encoding="utf-8")
    manual = copy_manual(_folders(root, "docs"), source / "manual", site.repository)
    _copy_over(_folders(root, "site/pages"), source, "*.md")
    write_pages(site, _folders(root, "site/pages"), list(manual), source, bulk)
    write_search_index(site, manual, source / "data")
    adapt(config, navigation(manual), site.repository)
