"""`mkdocs build`, `mkdocs serve` and Zensical give the site that `enginebench site` gives."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request

import pytest

from enginebench.errors import BadInput
from enginebench.recipe.root import PACKAGED
from enginebench.report.building.folder import MANIFEST, listing_new_files
from enginebench.report.building.manual import navigation
from enginebench.report.building.settings import site_address
from tests.support.pages import invoke, small_root
from tests.support.processes import wait_for
from tests.support.synthetic import save, starts

MKDOCS = [sys.executable, "-m", "mkdocs"]


def like_a_clone(folder):
    """With what the top of a clone has for the site."""
    shutil.copyfile(PACKAGED / "mkdocs.yml", folder / "mkdocs.yml")
    for name in ("docs", "site"):
        shutil.copytree(PACKAGED / name, folder / name)
    (folder / "src").symlink_to(PACKAGED / "src")
    return folder


def environment(tmp_path):
    """That in which the fixture `built` was built."""
    (tmp_path / "machine.yaml").write_text(f"cache_dir: {tmp_path / 'cache'}\n")
    own = {"GITHUB_REPOSITORY": "owner/name", "ENGINEBENCH_MACHINE": str(tmp_path / "machine.yaml")}
    return {name: value for name, value in os.environ.items() if name != "GITHUB_SERVER_URL"} | own


def test_mkdocs_build_gives_the_same_files_and_spares_the_templates(built, tmp_path):
    clone = like_a_clone(shutil.copytree(built.root.path, tmp_path / "clone"))
    with (clone / "mkdocs.yml").open("a") as file:
        file.write("repo_url: https://github.com/owner/name\n")
    subprocess.run([*MKDOCS, "build"], cwd=clone, env=environment(tmp_path), check=True)
    names = [MANIFEST, *(built.folder / MANIFEST).read_text().splitlines()]
    assert [n for n in names if (built.folder / n).read_bytes() != (clone / "_site" / n).read_bytes()] == []
    assert (clone / "site/pages/home.md.j2").is_file()


def test_mkdocs_build_does_not_empty_a_folder_of_other_files(tmp_path):
    clone = like_a_clone(small_root(tmp_path / "clone").path)
    done = subprocess.run([*MKDOCS, "build", "-d", "site"], cwd=clone, capture_output=True, text=True)
    assert done.returncode == 1
    assert "holds files that enginebench did not make" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    assert (clone / "site/pages/home.md.j2").is_file()


def test_a_file_that_was_there_before_mkdocs_is_not_listed_as_ours(tmp_path):
    (tmp_path / "CNAME").touch()
    with listing_new_files(tmp_path):
        (tmp_path / "index.html").touch()
    assert (tmp_path / MANIFEST).read_text() == "index.html\n"


@pytest.mark.slow
def test_mkdocs_serve_shows_a_new_result_without_a_restart(tmp_path):
    root = small_root(tmp_path / "clone")
    root.results.mkdir()
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def recipes_page():
        assert server.poll() is None
        try:
            return direct.open(f"http://{address}/recipes/index.html", timeout=120).read().decode()
        except urllib.error.URLError:
            return ""

    command = [*MKDOCS, "serve", "--dev-addr", address]
    with subprocess.Popen(command, cwd=like_a_clone(root.path), env=environment(tmp_path)) as server:
        try:
            wait_for(lambda: "llama-3.1-8b/h100/vllm" in recipes_page(), 240)
            assert "newcomer" not in recipes_page()
            save(root.results, starts("vllm", [500], subject={"base_model": "newcomer"}))
            wait_for(lambda: "newcomer/h100/vllm" in recipes_page(), 240)
            server.send_signal(signal.SIGINT)
            assert server.wait(120) == 0
        finally:
            server.kill()


def article_text(page):
    article = re.search(r"(?s)<article.*</article>", page.read_text())[0]
    return "".join(re.sub(r"<[^>]*>", "", article).split())


@pytest.mark.slow
def test_zensical_builds_the_generated_pages_unchanged(built, tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("GITHUB_SERVER_URL", raising=False)
    for name, value in environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    status, _, errors = invoke(capsys, "site", "--root", built.root.path, "--markdown", tmp_path / "pages")
    assert status == 0
    printed = re.search(r"`zensical (.*?)`", errors)[1].split()
    subprocess.run([sys.executable, "-m", "zensical", *printed], check=True)
    theirs = tmp_path / "pages/html"
    pages = [path.relative_to(built.folder) for path in built.folder.rglob("*.html") if path.name != "404.html"]
    assert len(pages) > 50
    assert [page for page in pages if article_text(theirs / page) != article_text(built.folder / page)] == []
    home = (theirs / "index.html").read_text()
    assert ("search-link.js" in home, 'data-md-component="search"' in home) == (True, False)
    assert (theirs / "data/search-entries.js").is_file()


def test_markdown_takes_no_option_that_it_would_ignore(tmp_path, capsys):
    status, _, errors = invoke(capsys, "site", "--markdown", tmp_path / "pages", "--serve")
    assert (status, "neither --out nor --serve" in errors) == (2, True)


def test_the_contents_page_orders_the_manual_and_no_page_is_left_out():
    contents = "# Manual\n\nSee [b](b.md).\n\n## Start\n\n[c](c.md), [b](b.md)\n\n## Reference\n\n[a](a.md) [c](c.md)\n"
    assert navigation({"index.md": contents, "a.md": "", "b.md": "", "c.md": "", "own.md": ""}) == [
        {"Contents": "manual/index.md"},
        {"Start": ["manual/c.md", "manual/b.md"]},
        {"Reference": ["manual/a.md"]},
        {"More": ["manual/own.md"]},
    ]


def test_our_contents_page_names_every_page():
    pages = {path.name: path.read_text() for path in (PACKAGED / "docs").glob("*.md")}
    assert [title for section in navigation(pages) for title in section] == ["Contents", "Start", "Guides", "Reference"]


@pytest.mark.parametrize(
    ("configured", "repository", "address"),
    [
        ("https://example.org/bench", "https://github.com/Owner/name", "https://example.org/bench/"),
        (None, "https://github.com/Owner/name", "https://owner.github.io/name/"),
        (None, "https://github.com/Owner/owner.github.io", "https://owner.github.io/"),
        (None, "https://git.example.org/owner/name", None),
        (None, None, None),
    ],
)
def test_the_sites_address(configured, repository, address):
    assert site_address(configured, repository) == address


def test_a_wrong_site_url_is_named():
    with pytest.raises(BadInput, match="site_url"):
        site_address("javascript:alert(1)", None)
