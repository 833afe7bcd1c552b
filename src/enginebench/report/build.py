"""From results to a folder of HTML: Markdown in a temporary folder first, then MkDocs in strict mode."""

import io
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import vl_convert
import yaml
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import MkDocsException

from enginebench.compare.dataset import rare_collections
from enginebench.engines import all_engines
from enginebench.errors import BadInput
from enginebench.files import read_text, writing
from enginebench.recipe.root import PACKAGED, Root
from enginebench.recipe.yaml_file import MAX_BYTES, parse_yaml
from enginebench.report.folder import replace_contents, require_usable
from enginebench.report.manual import copy_manual
from enginebench.report.pages import write_pages
from enginebench.report.render import Bulk
from enginebench.report.site import Site

_EXPORT = "window.vegaEmbed = vegaEmbed;"
# Material's extensions name functions with this tag. Our YAML reader allows no tags, so it passes through as text.
_NAME_TAG = re.compile(r"""!!(python/name:[\w.]+)( +(''|""))?""")
_NAME_AS_TEXT = re.compile(r"(?m) (python/name:[\w.]+)$")


def repository_address(configured: Any) -> str | None:
    name, server = os.environ.get("GITHUB_REPOSITORY"), os.environ.get("GITHUB_SERVER_URL", "https://github.com")
    address = configured or (name and f"{server}/{name}")
    if address and not re.fullmatch(r"https?://[\w.:-]+(/[\w.~%-]+)*/?", str(address)):
        raise BadInput(f"mkdocs.yml: repo_url: {address!r} is not an address such as https://github.com/OWNER/NAME.")
    return str(address).rstrip("/") if address else None


def _folders(root: Root, relative: str) -> list[Path]:
    """The repository's own, then the packaged one, which has whatever the first lacks."""
    return list(dict.fromkeys((root.resource(relative), PACKAGED / relative)))


def _copy_over(folders: list[Path], into: Path) -> None:
    for folder in reversed(folders):
        for path in filter(Path.is_file, folder.rglob("*")):
            (copy := into / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)


def _add_engine_colours(styles: Path) -> None:
    """Appends a rule for each engine that has a colour, unless the style sheet has its own for it."""
    css = styles.read_bytes()
    for name, engine in all_engines().items():
        if engine.colour and f'[data-engine="{name}"]'.encode() not in css:
            css += f'\n[data-engine="{name}"] {{ --c: {engine.colour}; }}'.encode()
    styles.write_bytes(css)


def _read_config(path: Path) -> dict[str, Any]:
    config = parse_yaml(_NAME_TAG.sub(r"\1", read_text(path, MAX_BYTES)), str(path))
    if not isinstance(config.get("theme"), dict):
        raise BadInput(f"{path}: theme: is missing. Start from enginebench's own file.")
    return config


def _write_config(config: dict[str, Any], manual: list[str], repository: str | None, path: Path) -> None:
    config["theme"]["custom_dir"] = "theme"
    config["nav"] = [*(config.get("nav") or []), {"Manual": [f"manual/{name}" for name in manual]}]
    if repository:
        link = {"icon": "fontawesome/brands/git-alt", "link": repository, "name": "Recipes, results and code"}
        config["extra"] = {"social": [link], **(config.get("extra") or {})}
    text = yaml.safe_dump(config | {"docs_dir": "source", "site_dir": "html"})
    path.write_text(_NAME_AS_TEXT.sub(r" !!\1 ''", text), encoding="utf-8")


def _run_mkdocs(config_file: Path) -> None:
    logger, warnings = logging.getLogger("mkdocs"), logging.StreamHandler(io.StringIO())
    warnings.setLevel(logging.WARNING)
    logger.addHandler(warnings)
    try:
        build(load_config(str(config_file), strict=True))
    except MkDocsException as error:
        causes = (warnings.stream.getvalue().rstrip() or str(error)).replace("'manual/", "'docs/")
        raise BadInput(f"The site cannot be built. Mend mkdocs.yml, docs/ or site/:\n{causes}") from error
    finally:
        logger.removeHandler(warnings)


@rare_collections()
def build_site(root: Root, results: Path, out: Path, say: Callable[[str], None], cache: Path | None = None) -> None:
    """With a `cache`, the site also shows what `enginebench sources` has fetched into it."""
    require_usable(out)
    config = _read_config(root.resource("mkdocs.yml"))
    # Given the address, the theme would ask GitHub for the repository's stars from every visitor's browser.
    repository = repository_address(config.pop("repo_url", None))
    site = Site.gather(root, results, repository, cache)
    for problem in (*site.dataset.damaged, *site.catalogue.broken, *site.public_problems):
        say(f"warning: {problem}")
    say(f"Building the site from {len(site.dataset.runs):,} runs and {len(site.catalogue.recipes):,} recipes.")
    if site.unfetched:
        say(f"Of {', '.join(site.unfetched)} it has only the headline figures. `enginebench sources` fetches the rest.")
    with tempfile.TemporaryDirectory(prefix="enginebench-site-") as temporary, writing(temporary):
        work = Path(temporary)
        source = work / "source"
        _copy_over(_folders(root, "site/assets"), source / "assets")
        _add_engine_colours(source / "assets/site.css")
        _copy_over(_folders(root, "site/theme"), work / "theme")
        (source / "assets/vega.js").write_text(vl_convert.javascript_bundle(_EXPORT), encoding="utf-8")
        manual = copy_manual(_folders(root, "docs"), source / "manual", repository)
        bulk = Bulk(work / "bulk")
        write_pages(site, _folders(root, "site/pages"), manual, source, bulk)
        _write_config(config, manual, repository, work / "mkdocs.yml")
        _run_mkdocs(work / "mkdocs.yml")
        bulk.put_back((work / "html").rglob("*.html"))
        replace_contents(out, work / "html")
