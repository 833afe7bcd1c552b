"""The shell blocks of a page of the manual. test_guides.py explains the convention."""

import re
import subprocess
import textwrap
from dataclasses import dataclass, field

_BLOCK = re.compile(
    r"(?:^ *<!-- (?P<note>(?:not run|exit status)[^\n]*?) -->\n\s*?)?"
    r"^(?P<indent> *)```(?P<language>\w*)\n(?P<body>.*?)^(?P=indent)```$",
    re.MULTILINE | re.DOTALL,
)
_SHELL_LANGUAGES = ("sh", "bash", "shell", "console")


@dataclass
class Command:
    text: str
    shown: list[str] = field(default_factory=list)  # The lines of output below it.
    statuses: tuple[int, ...] = (0,)
    reason_not_run: str | None = None


def _is_complete(text):
    """Whether a shell would run this, and not wait for another line."""
    if text.endswith("\\"):
        return False
    parsed = subprocess.run(["bash", "-n"], input=text, capture_output=True, text=True)
    return parsed.returncode == 0 and not parsed.stderr


def _split(body, has_prompts):
    commands = []
    unfinished = None
    for line in body.splitlines():
        if unfinished:
            unfinished.text += f"\n{line}"
        elif has_prompts and not line.startswith("$ "):
            assert commands, f"A console block must begin with `$ `, not with: {line}"
            commands[-1].shown.append(line)
            continue
        elif line.strip() and not line.startswith("#"):
            commands.append(Command(line.removeprefix("$ ")))
        else:
            continue
        unfinished = None if _is_complete(commands[-1].text) else commands[-1]
    assert not unfinished, f"The shell cannot parse: {unfinished.text}"
    return commands


def _apply(note, commands):
    kind, _, value = note.partition(": ")
    assert value, f"Write `not run: REASON` or `exit status: N`, not: {note}"
    if kind == "not run":
        for command in commands:
            command.reason_not_run = value
    else:
        commands[-1].statuses = tuple(map(int, value.split(" or ")))


def commands_of(markdown):
    commands = []
    for block in _BLOCK.finditer(markdown):
        assert block["language"], f"Name this block's language:\n{block['body']}"
        if block["language"] in _SHELL_LANGUAGES:
            found = _split(textwrap.dedent(block["body"]), has_prompts=block["language"] == "console")
            if block["note"]:
                _apply(block["note"], found)
            commands += found
    return commands
