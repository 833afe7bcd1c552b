"""What makes `mkdocs build` and `mkdocs serve` work: it generates the pages, and points MkDocs to them.

MkDocs loads this file by its path in `mkdocs.yml`, and calls the functions whose names start with `on_`.
"""

import logging
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from mkdocs.exceptions import PluginError

from enginebench.commands.context import Context
from enginebench.compare.dataset import rare_collections
from enginebench.errors import BadInput
from enginebench.report.building.folder import listing_new_files, require_usable
from enginebench.report.building.source import gather, write_source
from enginebench.report.render import Bulk

WATCHED = ("analysis", "recipes", "results", "site")  # MkDocs itself watches docs/ and mkdocs.yml.

_log = logging.getLogger("mkdocs.plugins.enginebench")
_after_build = ExitStack()
_bulk = Bulk(None)


def _generate(config: Any) -> None:
    global _bulk
    # Even a damaged result is only information here: in strict mode, a warning would fail the build.
    context = Context(_log.info, Path(config.config_file_path).parent)
    require_usable(Path(config.site_dir), "site_dir")
    site = gather(context.root, context.results, config, context.say, context.machine.cache)
    work = Path(_after_build.enter_context(tempfile.TemporaryDirectory(prefix="enginebench-site-")))
    _bulk = Bulk(work / "bulk")
    write_source(site, config, work, _bulk)
    _after_build.enter_context(listing_new_files(Path(config.site_dir)))

    # After the first build, `serve` watches the folders that the configuration then names.
    _after_build.callback(config.update, docs_dir=config.docs_dir)
    _after_build.callback(config.theme.dirs.remove, str(work / "theme"))
    config.docs_dir = str(work / "source")
    config.theme.dirs.insert(0, str(work / "theme"))
    config.watch += [str(folder) for name in WATCHED if (folder := context.root.path / name).is_dir()]


@rare_collections()
def on_config(config: Any) -> None:
    try:
        _generate(config)
    except BadInput as error:
        raise PluginError(str(error)) from error


def on_post_build(config: Any) -> None:
    with _after_build:
        _bulk.put_back(Path(config.site_dir).rglob("*.html"))


def on_build_error(error: Exception) -> None:
    _after_build.close()
