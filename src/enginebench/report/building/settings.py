"""`mkdocs.yml`: reading the repository's own, and writing the one that builds the generated pages."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from enginebench.errors import BadInput
from enginebench.files import read_text
from enginebench.recipe.yaml_file import MAX_BYTES, parse_yaml

# Material's extensions name functions with this tag. Our YAML reader allows no tags, so it passes through as text.
_NAME_TAG = re.compile(r"""!!(python/name:[\w.]+)( +(''|""))?""")
_NAME_AS_TEXT = re.compile(r"(?m) (python/name:[\w.]+)$")
_ADDRESS = re.compile(r"https?://[\w.:-]+(/[\w.~%-]+)*/?")
_GITHUB = "https://github.com"
_OWN_HOOK = "mkdocs_hook.py"


def _checked(key: str, address: Any, example: str) -> str:
    if not _ADDRESS.fullmatch(str(address)):
        raise BadInput(f"mkdocs.yml: {key}: {address!r} is not an address such as {example}.")
    return str(address).rstrip("/")


def repository_address(configured: Any) -> str | None:
    name, server = os.environ.get("GITHUB_REPOSITORY"), os.environ.get("GITHUB_SERVER_URL", _GITHUB)
    address = configured or (name and f"{server}/{name}")
    return _checked("repo_url", address, f"{_GITHUB}/OWNER/NAME") if address else None


def site_address(configured: Any, repository: str | None) -> str | None:
    """With a slash at its end. Without `site_url`, it is where GitHub Pages publishes the repository."""
    if configured:
        return _checked("site_url", configured, "https://OWNER.github.io/NAME/") + "/"
    found = re.fullmatch(rf"{re.escape(_GITHUB)}/([^/]+)/([^/]+)", repository or "")
    if not found:
        return None
    host, name = f"{found[1].lower()}.github.io", found[2]
    return f"https://{host}/" if name.lower() == host else f"https://{host}/{name}/"


def adapt(config: Any, manual: list[Any], repository: str | None) -> None:
    """Adds the manual and the link to the repository. `config` is the file's mapping, or MkDocs' own."""
    config["nav"] = [*(config.get("nav") or []), {"Manual": manual}]
    # Given the address, the theme would ask GitHub for the repository's stars from every visitor's browser.
    config.update(repo_url=None, edit_uri=None)
    if repository:
        link = {"icon": "fontawesome/brands/git-alt", "link": repository, "name": "Recipes, results and code"}
        config["extra"] = {"social": [link], **(config.get("extra") or {})}


def read_config(path: Path) -> dict[str, Any]:
    config = parse_yaml(_NAME_TAG.sub(r"\1", read_text(path, MAX_BYTES)), str(path))
    if not isinstance(config.get("theme"), dict):
        raise BadInput(f"{path}: theme: is missing. Start from enginebench's own file.")
    return config


def write_config(config: dict[str, Any], folder: Path) -> Path:
    """For the pages in `folder`. They are generated already, so the hook that would do that is left out."""
    config = config | {"docs_dir": "source", "site_dir": "html", "theme": config["theme"] | {"custom_dir": "theme"}}
    hooks = [hook for hook in config.pop("hooks", None) or [] if Path(str(hook)).name != _OWN_HOOK]
    if hooks:
        config["hooks"] = hooks
    path = folder / "mkdocs.yml"
    path.write_text(_NAME_AS_TEXT.sub(r" !!\1 ''", yaml.safe_dump(config)), encoding="utf-8")
    return path
