"""The engine and the model that a page or a log names above each of its results."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from enginebench.engines import all_engines
from enginebench.importers import names
from enginebench.results.schema import Subject

MAX_COMMAND_CHARACTERS = 4000

# How people start each engine. Their benchmark clients, such as `vllm bench serve`, can measure any other.
_PROGRAMS = {
    "vllm serve": "vllm",
    "vllm.entrypoints.openai.api_server": "vllm",
    "sglang serve": "sglang",
    "sglang.launch_server": "sglang",
    "trtllm-serve serve": "trtllm",
    "trtllm-serve": "trtllm",
    "text-generation-launcher": "tgi",
    "llama-server": "llamacpp",
}
_BEFORE_PROGRAM = r"(?:[$>] )?(?:\w{1,80}=\S{0,200} ){0,20}(?:nohup )?(?:python[0-9.]{0,5} -m |[\w./-]{0,200}/)?"
_LINE = re.compile(
    r"^[ \t]{0,40}+(?:(?P<fence>```|~~~)|(?P<level>#{1,6}) (?P<heading>.{0,200})"
    rf"|{_BEFORE_PROGRAM}(?P<program>{'|'.join(map(re.escape, _PROGRAMS))}|[\w-]{{1,40}} serve)(?= ))",
    re.MULTILINE,
)
_ENGINE_HEADING = re.compile(r"(?:[0-9.]{1,9} )?(?P<name>[\w.-]+)(?: \(?(?P<version>v?[0-9][\w.+-]*)\)?)?:?")
_MODEL_OPTION = re.compile(r" (?:--model|--model-path|--model-id|-m)[ =](\S+)")


@dataclass
class _Section:
    level: int
    subject: Subject  # What its next result gets.
    heading: Subject  # What its own heading or one above it names.
    unused_command: bool = False  # Whether a command has come since its last result.


def _of_heading(heading: str) -> Subject | None:
    """A heading that is an engine's name, perhaps with a number before it and a version after it."""
    engines = {text.lower(): name for name, engine in all_engines().items() for text in (name, engine.title)}
    found = _ENGINE_HEADING.fullmatch(heading.strip(" *`#"))
    if found is None or found["name"].lower() not in engines:
        return None
    return Subject(engine=engines[found["name"].lower()], engine_version=names.version(found["version"]))


def _of_command(line: re.Match[str], heading: Subject) -> Subject:
    engine = _PROGRAMS.get(line["program"])
    if engine is None or heading.engine not in (None, engine):  # Then the command or the heading was pasted wrongly.
        return Subject()
    rest = line.string[line.end() : line.end() + MAX_COMMAND_CHARACTERS]
    arguments = " " + " ".join(re.sub(r"\\ *\n", " ", rest).partition("\n")[0].split())
    option = _MODEL_OPTION.search(arguments) or re.match(r" ([^-\s]\S*)", arguments)
    model = option[1].strip("\"'") if option else ""
    is_name = re.fullmatch(r"[\w./~-]+", model)  # Not a variable or a placeholder.
    return Subject(
        engine=engine, engine_version=heading.engine_version, model=names.model_name(model) if is_name else None
    )


def _in_common(first: Subject, second: Subject) -> Subject:
    if first.engine != second.engine:
        return Subject()
    return first if first.model == second.model else first.model_copy(update={"model": None})


def _telling_lines(text: str) -> Iterator[re.Match[str]]:
    """Commands, headings, and the fences around blocks of code."""
    in_code = False  # There, a line that begins with # is a comment.
    for line in _LINE.finditer(text):
        if line["fence"]:
            in_code = not in_code
        if not (line["level"] and in_code):
            yield line


def _follow(sections: list[_Section], line: re.Match[str]) -> None:
    section = sections[-1]
    if line["fence"]:
        if not section.unused_command:  # The next result may be of an engine whose command is not recognised.
            section.subject = section.heading
        return
    if line["program"]:
        started = _of_command(line, section.heading)
        section.subject = _in_common(section.subject, started) if section.unused_command else started
        section.unused_command = True
        return
    level = len(line["level"])
    while sections[-1].level >= level:
        sections.pop()
    outer, named = sections[-1], _of_heading(line["heading"])
    heading = named or outer.heading
    sections.append(_Section(level, heading, heading))


def subjects_at(text: str, offsets: Sequence[int]) -> Iterator[Subject]:
    """For each result, by its place in the text, what the command or the Markdown heading above it names.

    A command holds until the next command or heading, or until the block of code with its results ends. Of several
    commands in a row, only what they share holds.
    """
    lines = list(_telling_lines(text))
    commands = [line.start() for line in lines if line["program"]]
    if commands and offsets and commands[0] > offsets[0] and commands[-1] > offsets[-1]:
        lines = [line for line in lines if not line["program"]]  # This text puts each command below its result.
    sections = [_Section(0, Subject(), Subject())]
    lines.reverse()
    for offset in offsets:
        while lines and lines[-1].start() < offset:
            _follow(sections, lines.pop())
        sections[-1].unused_command = False
        yield sections[-1].subject
