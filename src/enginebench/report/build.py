"""From results to a folder of HTML: Markdown in a temporary folder first, then MkDocs in strict mode."""

import io
import logging
import tempfile
from pathlib import Path

from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import MkDocsException

from enginebench.compare.dataset import rare_collections
from enginebench.errors import BadInput
from enginebench.files import writing
from enginebench.recipe.root import Root
from enginebench.report.building.folder import replace_contents, require_usable
from enginebench.report.building.settings import read_config, write_config
from enginebench.report.building.source import gather, write_source
from enginebench.report.render import Bulk
from enginebench.text import Say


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
def build_site(root: Root, results: Path, out: Path, say: Say, cache: Path | None = None) -> None:
    require_usable(out)
    config = read_config(root.resource("mkdocs.yml"))
    site = gather(root, results, config, say, cache)
    with tempfile.TemporaryDirectory(prefix="enginebench-site-") as temporary, writing(temporary):
        work = Path(temporary)
        bulk = Bulk(work / "bulk")
        write_source(site, config, work, bulk)
        _run_mkdocs(write_config(config, work))
        bulk.put_back((work / "html").rglob("*.html"))
        replace_contents(out, work / "html")


@rare_collections()
def write_markdown(root: Root, results: Path, out: Path, say: Say, cache: Path | None = None) -> None:
    """The whole pages with their `mkdocs.yml`, which needs no hook or plug-in: for Zensical, say."""
    require_usable(out, "--markdown")
    config = read_config(root.resource("mkdocs.yml"))
    site = gather(root, results, config, say, cache)
    with tempfile.TemporaryDirectory(prefix="enginebench-site-") as temporary, writing(temporary):
        work = Path(temporary)
        write_source(site, config, work, Bulk(None))
        if not config.get("plugins"):  # Zensical would add a second search beside ours.
            config["plugins"] = [{"search": {"enabled": False}}]
        write_config(config, work)
        replace_contents(out, work)
