"""`site`: building the comparison site, and serving it to this machine."""

import contextlib
import shlex
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from enginebench.commands.context import Context
from enginebench.report.build import build_site, write_markdown

USUAL_PORT = 8000


def make_site(context: Context, out: Path | None, *, serve: bool) -> None:
    folder = out or context.root.workspace / "_site"
    build_site(context.root, context.existing_results(), folder, context.say, context.machine.cache)
    if not serve:
        context.say(f"Open {(folder / 'index.html').resolve().as_uri()}")
        return
    handler = partial(SimpleHTTPRequestHandler, directory=str(folder))
    try:
        server = ThreadingHTTPServer(("127.0.0.1", USUAL_PORT), handler)
    except OSError:
        server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    with server, contextlib.suppress(KeyboardInterrupt):
        context.say(f"Serving at http://127.0.0.1:{server.server_port}/ until Ctrl-C.")
        server.serve_forever()


def make_markdown(context: Context, folder: Path) -> None:
    write_markdown(context.root, context.existing_results(), folder, context.say, context.machine.cache)
    command = shlex.join(["zensical", "build", "--config-file", str(folder / "mkdocs.yml")])
    context.say(f"`{command}` builds these pages into {folder / 'html'}. MkDocs takes the same arguments.")
