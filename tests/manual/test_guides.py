"""Runs the commands of the README and of each page under Start and Guides in docs/index.md, as printed and in order.

Each page gets a fresh clone and a terminal of 100 columns. To write a page:

- An `sh` block holds commands. A `console` block holds commands after `$ `, each followed by its output.
- Every command must exit with 0. `<!-- exit status: 1 -->` or `<!-- exit status: 0 or 1 -->` on the line above a block
  sets another status for its last command.
- Each shown line must be in the real output, in order. Lines may be left out, and `...` stands for any text.
  Numbers, ids, hashes and the direction of a verdict on speed are not compared: see wording.py.
- `<!-- not run: needs a GPU -->` above a block gives the reason why it cannot run here. Its `enginebench` commands must
  still pass the real option parser, and name recipes that exist. `run` and `tune` are run with `--dry-run`, and `new`
  against a stand-in for the Hub. A script or a target of `make` must exist. Output that it shows is not checked.

`pytest tests/manual -k PAGE -s` prints what each command really says.

The engine is the real llama.cpp. To save time, the clone gives it one thread and shortens the CPU's workloads (see
reader.py). `make demo` is not run here, because `.ci/run` runs the demo.
"""

import contextlib
import fnmatch
import re
import shlex
import shutil

import pytest
import typer

from enginebench.cli import build_app
from enginebench.recipe.root import Root
from tests.manual import reader
from tests.manual.blocks import commands_of
from tests.manual.terminal import Terminal
from tests.manual.wording import first_missing
from tests.support.processes import REPOSITORY

CONTENTS = (REPOSITORY / "docs/index.md").read_text(encoding="utf-8")
GUIDES = re.findall(r"\]\(([\w-]+\.md)\)", CONTENTS.partition("## Reference")[0])
PAGES = ["README.md", *(f"docs/{name}" for name in GUIDES)]
# One level is enough, unless a page shows two. `plan` would take shortened recipes for unmeasured ones.
LEVELS = {"docs/tutorial.md": [1, 2], "docs/own-model.md": [1, 2], "docs/operating.md": None}

PRINTED_ADDRESS = "http://127.0.0.1:8000"  # A page's server gets a free port in its place.
# Any other program might change this machine, or reach another.
HARMLESS = ("enginebench", "for", "export", "cd", "echo", "cat", "ls", "rm", "sed", "grep", "git", "mkdir", "cp")
RECIPE_ID = re.compile(r"[\w.*-]+/[\w.*+-]+/[\w.*-]+")


def words_of(command):
    """Without comments, and without the variables that are set for this command alone."""
    words = shlex.split(command.text.replace("\\\n", " "), comments=True)
    while len(words) > 1 and re.match(r"[A-Z_]+=", words[0]):
        words.pop(0)
    return words


def read_commands(page):
    commands = commands_of((REPOSITORY / page).read_text(encoding="utf-8"))
    assert commands
    for command in commands:
        words = words_of(command)
        goes_elsewhere = "--on" in words and "--dry-run" not in words
        if goes_elsewhere or words[0] not in HARMLESS:
            assert command.reason_not_run, f"This needs `<!-- not run: REASON -->` above its block: {command.text}"
    return commands


def run(terminal, text, statuses=(0,), shown=()):
    status, output = terminal.run(text)
    print(f"$ {text}\n{output}")
    assert status in statuses, text
    assert first_missing("\n".join(shown), output) is None, text


def check_enginebench(arguments, terminal, folder):
    name, *rest = arguments
    parser = typer.main.get_command(build_app()).commands[name]
    parser.make_context(name, list(rest))
    if name == "new":
        with reader.hub_machine_file(folder.parent / "hub.yaml") as machine:
            run(terminal, shlex.join(["enginebench", *arguments, "--machine", str(machine)]))
        return
    patterns = [word for word in rest if RECIPE_ID.fullmatch(word)]
    for pattern in patterns:
        assert fnmatch.filter(Root(folder, folder).recipe_ids(), pattern), f"There is no recipe {pattern}."
    if name in ("run", "tune") and (patterns or "--endpoint" in rest):
        run(terminal, shlex.join(["enginebench", *arguments, "--dry-run"]))
    if name == "tune" and "--save" in rest:  # Later commands name the recipes that it would have written.
        variant = rest[rest.index("--save") + 1]
        for recipe_id in patterns:
            runs = folder / "recipes/runs"
            shutil.copy(runs / f"{recipe_id}.yaml", runs / f"{recipe_id}-{variant}.yaml")


def check_without_running(command, terminal, folder):
    program, *arguments = words_of(command)
    if program == "enginebench":
        check_enginebench(arguments, terminal, folder)
    elif program == "make":
        run(terminal, shlex.join(["make", "--dry-run", *arguments]))
    elif "/" in program:
        assert (REPOSITORY / program).is_file()
    else:
        assert "enginebench" not in arguments, f"Put this on a line of its own, so that it is checked: {command.text}"


@pytest.mark.real
@pytest.mark.slow
@pytest.mark.sends_load
@pytest.mark.timeout(1800)  # A page may start an engine ten times.
@pytest.mark.parametrize("page", PAGES)
def test_a_pages_commands_work_as_printed(page, tmp_path):
    commands = read_commands(page)
    folder = reader.clone(tmp_path / "clone", LEVELS.get(page, [1]))
    terminal = Terminal(folder, tmp_path)
    if page == "docs/gating.md":
        reader.add_builds(folder, ("main", "pr"))
    with contextlib.ExitStack() as stack:
        if any(PRINTED_ADDRESS in command.text for command in commands):
            address = stack.enter_context(reader.running_server())
            for command in commands:
                command.text = command.text.replace(PRINTED_ADDRESS, address)
        for command in commands:
            if command.reason_not_run:
                check_without_running(command, terminal, folder)
            else:
                run(terminal, command.text, command.statuses, command.shown)
