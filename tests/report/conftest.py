import shutil
import threading
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from enginebench.recipe.root import Root
from enginebench.report.build import build_site
from tests.support.pages import varied_root

expect.set_options(timeout=30_000)


@dataclass
class Built:
    root: Root
    folder: Path
    said: list

    def page(self, pattern):
        """Its path from the top of the site."""
        (found,) = self.folder.glob(pattern)
        return found.relative_to(self.folder).as_posix()


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    top = tmp_path_factory.mktemp("site")
    site = Built(varied_root(top / "repository"), top / "served/under/a-path", [])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GITHUB_REPOSITORY", "owner/name")
        patch.delenv("GITHUB_SERVER_URL", raising=False)
        build_site(site.root, site.root.results, site.folder, site.said.append)
    return site


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_arguments):
        pass


@pytest.fixture(scope="module")
def address(built):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=built.folder.parents[1])) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/under/a-path/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "Install Chromium."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def visit(browser, built, address):
    """Opens a page of `built`, or from disk one of another `site`.

    A console message, a dialog or a request that fails or leaves the site fails the test.
    """
    faults, contexts = [], []

    def open_page(pattern, query="", top=address, site=None, **options):
        if site:
            top = f"{site.folder.as_uri()}/"
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.route(lambda url: not url.startswith(top), lambda route: (faults.append(route.request.url), route.abort()))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(top + (site or built).page(pattern) + query)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
