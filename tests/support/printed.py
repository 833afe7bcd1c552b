"""The commands on a built site, and what the real command line makes of each, up to the start of an engine."""

import os
import re
import shlex
from dataclasses import dataclass, field
from functools import cache
from html.parser import HTMLParser
from unittest import mock

import typer.main

from enginebench.cli import build_app
from enginebench.measure.servers.endpoint import Endpoint
from enginebench.measure.servers.launched import Launched
from enginebench.results.store import read_run

PLACEHOLDER = re.compile(r"(\S*=)?[A-Z][A-Z_,./]+")
_CLAIMS = ("data-runs", "data-confirms")
_SHELL_OPERATORS = {"|", ">", ">>", "||", ";", "&", "2>", "2>&1", "<"}


@dataclass
class Beside:
    """An element that says which runs its commands repeat, or confirm. It has no command if none can."""

    attribute: str
    run_ids: list
    text: str = ""
    commands: list = field(default_factory=list)


@dataclass(frozen=True)
class Printed:
    line: str
    is_mention: bool  # Within a sentence, where a command may go without its arguments.

    def words(self, **variables):
        """What a shell would pass, without the program's name and whatever follows the command."""
        line = re.sub(r'"\$(\w+)"', lambda name: shlex.quote(str(variables.get(name[1], name[1]))), self.line)
        words = shlex.split(line, comments=True)[1:]
        return words[: next((place for place, word in enumerate(words) if word in _SHELL_OPERATORS), None)]


class CommandsPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.commands, self.besides, self.linked_runs, self.text = [], [], set(), ""
        self._open, self._code = [], None
        self.name = path.name
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        claim = next((name for name in _CLAIMS if name in found), None)
        if claim:
            self.besides.append(Beside(claim, found[claim].split()))
        self._open.append((tag, self.besides[-1] if claim else None))
        if tag == "code":
            self._code = ""
        if "#run-" in found.get("href", "") and any(name == "table" for name, _ in self._open):
            self.linked_runs.add(found["href"].partition("#run-")[2])

    def handle_data(self, data):
        self.text += data
        if self._code is not None:
            self._code += data
        for _, beside in self._open:
            if beside:
                beside.text += data

    def handle_endtag(self, tag):
        if tag == "code" and self._code is not None:
            self._take(self._code.replace("\\\n", " ").splitlines())
            self._code = None
        while any(name == tag for name, _ in self._open) and self._open.pop()[0] != tag:
            pass

    def _take(self, lines):
        if any(line.startswith("$ ") for line in lines):  # The other lines of a transcript are output.
            lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
        is_mention = not any(name == "pre" for name, _ in self._open)
        steps = (step.strip() for line in lines for step in line.split(" && "))
        found = [Printed(step, is_mention) for step in steps if step.startswith("enginebench ")]
        self.commands += found
        for _, beside in self._open:
            if beside:
                beside.commands += found


class _WouldStart(BaseException):
    def __init__(self, servers):
        self.servers = servers


@cache
def _program():
    return typer.main.get_command(build_app())


def parse(printed):
    """Raises whatever the command line says to an unknown command, option or value."""
    command, words = _program(), printed.words()
    if words[0] in {name for option in command.params for name in option.opts} - {"--root"}:
        return  # Such as --version, which acts as soon as it is parsed.
    if {"--help", "-h"} & set(words):
        words = [word for word in words if not word.startswith("-")]
        printed = Printed(printed.line, is_mention=True)
    while words and hasattr(command, "commands"):
        name, *words = words
        if PLACEHOLDER.fullmatch(name):
            return
        assert name in command.commands, f"there is no command {name}"
        command = command.commands[name]
    try:
        if words or not printed.is_mention:
            command.make_context("enginebench", words)
    except typer.BadParameter as error:
        is_shortened = printed.is_mention and type(error).__name__ == "MissingParameter"
        if not is_shortened and not any(PLACEHOLDER.fullmatch(word) and word in str(error) for word in words):
            raise


_read_once = cache(read_run)


def servers_of(root, words):
    """The servers that `run` or `verify` would measure. They have passed `check`."""

    def launch(root, recipes, batch):
        raise _WouldStart([Launched(root, recipe, overrides, batch.machine) for recipe, overrides in recipes])

    def connect(root, address, variants, machine, _say):
        raise _WouldStart([Endpoint(root, address, variant, machine) for variant in variants])

    with (
        mock.patch.dict(os.environ, ENGINEBENCH_MACHINE=""),
        mock.patch("enginebench.commands.verify.read_run", _read_once),
        mock.patch("enginebench.commands.verify.run_recipes", launch),
        mock.patch("enginebench.commands.run.run_recipes", launch),
        mock.patch("enginebench.commands.run.open_endpoints", connect),
    ):
        try:
            _program().main([*words, "--root", str(root.path)], standalone_mode=False)
        except _WouldStart as stopped:
            return stopped.servers
    raise AssertionError("it would measure nothing")
