"""The structure of a page of GPUStack's performance lab: its set-up, and what stands above each result block."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace

from enginebench.errors import BadInput
from enginebench.importers.fields import Fields
from enginebench.importers.records import yaml_document

_RESULTS_HEADING = re.compile(r"^## Experiment(?:al)? Results", re.MULTILINE)
_FENCE = re.compile(r"^ *```\w*\n(?P<code>.*?)^ *```", re.MULTILINE | re.DOTALL)
_PART = re.compile(rf"{_FENCE.pattern}|^(?P<line>\S[^\n]*)", re.MULTILINE | re.DOTALL)
_BLOCK = re.compile(
    r"(?:^ *(?P<note>[\w#][^\n]*)\n\s*?)?"
    r"(?:^ *=+ Serving Benchmark[^\n]*\n)?"  # Some were pasted without their banner.
    r"(?P<figures>^ *Successful requests:.*?={40,})",
    re.MULTILINE | re.DOTALL,
)
_SCRIPT_TITLE = re.compile(r"(?P<role>baseline|optimized)? ?(?:serving script|backend parameters)", re.IGNORECASE)


@dataclass(frozen=True)
class Block:
    section: str = ""
    subsection: str = ""
    role: str = ""  # baseline or optimized, where a section has both.
    profile: str = ""
    script: str = ""  # The last command above it. On newer pages, only the engine's options.
    note: str = ""  # A comment right above it, where several blocks share a script.
    figures: str = ""
    line: int = 0

    @property
    def is_head_to_head(self) -> bool:
        return self.section.startswith(("Choosing the Inference Engine", "Baseline of the Inference Engine"))

    @property
    def title(self) -> str:
        """Names the set-up. With a role, the subsection and the note name the load."""
        if self.role:
            return self.role.capitalize()
        return ": ".join(filter(None, (self.section, self.subsection, self.note)))


def _after_line(context: Block, line: str) -> Block:
    if line.startswith("### "):
        return Block(section=re.sub(r"^[0-9]+\. *", "", line[4:]))
    if line.startswith("#### "):
        return Block(section=context.section, subsection=line[5:])
    if line.startswith("- Profile:"):
        return replace(context, profile=line.partition(":")[2].strip(" `"))
    if line.startswith(("???", "- ")) and (title := _SCRIPT_TITLE.search(line)):
        return replace(context, role=(title["role"] or "").lower(), script="")
    return context


def _script(code: str) -> str:
    lines = textwrap.dedent(code).strip().splitlines()
    return "\n".join(line.rstrip() for line in lines if not line.startswith("#"))


class Page:
    def __init__(self, text: str) -> None:
        if not (heading := _RESULTS_HEADING.search(text)):
            raise BadInput("has no heading `## Experiment Results`. Leave it out of the source's `paths`.")
        self._text, self._setup = text, text[: heading.start()]

    def _setup_section(self, title: str) -> str:
        found = re.search(rf"^### {title}\n(.*?)^#", self._setup + "#", re.MULTILINE | re.DOTALL)
        return found[1] if found else ""

    @property
    def model(self) -> str:
        return self._setup_section("Model").strip("- \n")

    @property
    def versions(self) -> dict[str, str]:
        """By the page's names of the engines, in lower case."""
        listed = re.findall(r"^- ([\w-]+):? v?([0-9]\S*)", self._setup_section("Engine Version"), re.MULTILINE)
        return {name.lower(): version for name, version in listed}

    @property
    def recommended(self) -> str:
        """The command of the page's conclusion."""
        first = _FENCE.search(self._setup)
        return _script(first["code"]) if first else ""

    @property
    def prompt_counts(self) -> list[int]:
        return sorted(int(count) for count in re.findall(r"--num-prompts ([0-9]{1,9})", self._setup))

    @property
    def profiles(self) -> dict[str, Fields]:
        """The loads that a page measured by GPUStack's own client defines."""
        found = re.findall(r"^##### ([^\n]+)\n+```yaml\n(.*?)^```", self._setup, re.MULTILINE | re.DOTALL)
        return {name.strip(): Fields(yaml_document(settings)) for name, settings in found}

    def blocks(self) -> Iterator[Block]:
        context, expects_script = Block(), False
        for part in _PART.finditer(self._text, len(self._setup)):
            if part["line"]:
                context = _after_line(context, part["line"].strip())
                expects_script = bool(_SCRIPT_TITLE.search(part["line"]))
            elif expects_script:
                context, expects_script = replace(context, script=_script(part["code"])), False
            else:
                for found in _BLOCK.finditer(part["code"]):
                    line = self._text.count("\n", 0, part.start("code") + found.start("figures")) + 1
                    note = (found["note"] or "").lstrip("# ").strip()
                    yield replace(context, note=note, figures=found["figures"], line=line)
