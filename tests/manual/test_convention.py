"""The parts of test_guides.py, which would pass anything if they overlooked a command or a word."""

import re

import pytest

from tests.manual.blocks import Command, commands_of
from tests.manual.terminal import Terminal
from tests.manual.wording import first_missing
from tests.support.processes import REPOSITORY

PAGE = """
```yaml
not: a command
```

<!-- exit status: 0 or 1 -->
```console
$ echo a \\
  b
a b
$ for n in 1 2; do
    echo $n
  done
```

1. In a list:

    <!-- not run: needs a GPU -->

    ```sh
    # A comment
    nvidia-smi
    ```
"""
REAL = "Starting 9222\nA is faster than B in throughput at 1\n  user (1.61×, 95% interval 1.57 to 1.66).\nSaved q4_0"


def test_every_command_is_found_with_its_output_status_and_reason():
    assert commands_of(PAGE) == [
        Command("echo a \\\n  b", shown=["a b"]),
        Command("for n in 1 2; do\n    echo $n\n  done", statuses=(0, 1)),
        Command("nvidia-smi", reason_not_run="needs a GPU"),
    ]


@pytest.mark.parametrize(
    ("shown", "missing"),
    [
        ("A and B are too close to\n  call in throughput at 2 users (0.9×, ... to 1,000).\n...\nSaved q4_0", None),
        ("A is faster than B in latency", "A and B in latency"),
        ("Saved q8_0", "Saved q8_0"),
        ("Saved q4_0\nStarting 1", "Starting N"),
    ],
)
def test_figures_may_differ_but_words_and_their_order_may_not(shown, missing):
    assert first_missing(shown, REAL) == missing


def test_the_terminal_keeps_variables_and_reports_a_failure_inside_a_loop(tmp_path):
    terminal = Terminal(tmp_path, tmp_path)
    assert terminal.run("export WORD=kept  # A comment") == (0, "")
    assert terminal.run("for status in 3 0; do echo $WORD >&2; (exit $status); done") == (3, "kept\n")


def test_the_contents_link_every_page_once():
    linked = re.findall(r"\]\(([^)]+)\)", (REPOSITORY / "docs/index.md").read_text(encoding="utf-8"))
    assert sorted([*linked, "index.md"]) == sorted(path.name for path in (REPOSITORY / "docs").glob("*.md"))
