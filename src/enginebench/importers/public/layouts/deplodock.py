"""CloudRift's deplodock: a text file for each result, with the Compose file that started the engine."""

import re
from collections.abc import Iterator

from enginebench.errors import BadInput
from enginebench.importers.fields import Fields
from enginebench.importers.public.commands import gpus_used, option
from enginebench.importers.public.labels import ResultLabels
from enginebench.importers.public.layouts import (
    PublicFile,
    SourceResult,
    in_and_out,
    only_result,
    with_failures,
)
from enginebench.importers.records import yaml_document
from enginebench.text.numbers import counted

FLOATING_TAG = "An image had a floating tag, so its engine's version is unknown."

_SECTION = re.compile(r"^={12} (?P<title>[A-Za-z ]+) ={12}$(?P<body>.*?)(?=^={12}|\Z)", re.MULTILINE | re.DOTALL)
_REPLICA = re.compile(r"(?P<engine>[a-z]+)_[0-9]+")  # The other services are a load balancer and the client.
_RELEASE_TAG = re.compile(r":v([0-9]+\.[0-9][\w.]*)$")
_PROMPT_COUNT = re.compile(r"--num-prompts[ =]+([0-9]{1,9})\b")
_DATED_FOLDER = re.compile(r"/([0-9]{4}-[0-9]{2}-[0-9]{2})_[^/]*/")


def _command(service: Fields, replicas: int) -> str:
    """The container's own settings. Those of Hugging Face hold a path or stand for a token."""
    variables = [str(text) for text in service.array("environment") if not str(text).startswith(("HF_", "HUGGING_"))]
    words = " ".join([*variables, service.text("entrypoint") or "", service.text("command") or ""]).split()
    containers = "the container" if replicas == 1 else f"each of {replicas} containers"
    return f"# In {containers} of {service.text('image')}\n{' '.join(words)}"


def _server(compose: str) -> ResultLabels:
    services = Fields(yaml_document(compose))["services"]
    replicas = [found for name in services.data if (found := _REPLICA.fullmatch(name))]
    if not replicas:
        raise BadInput("has a Compose file with no service such as vllm_0, so its engine is unknown.")
    service = services[replicas[0][0]]
    arguments, release = service.text("command") or "", _RELEASE_TAG.search(service.text("image") or "")
    return ResultLabels(
        engine=replicas[0]["engine"],
        version=release[1] if release else None,
        weights=option(arguments, "--served-model-name"),
        gpu_count=len(replicas) * gpus_used(arguments),
        command=_command(service, len(replicas)),
        caveats=[] if release else [FLOATING_TAG],
    )


def read(file: PublicFile) -> Iterator[SourceResult]:
    sections = {found["title"]: found["body"] for found in _SECTION.finditer(file.text)}
    compose, dated = sections.get("Docker Compose Configuration"), _DATED_FOLDER.search(file.path)
    sent = _PROMPT_COUNT.search(sections.get("Benchmark Command", ""))
    result = with_failures(only_result(file.text), int(sent[1]) if sent else None)
    server = _server(compose) if compose else ResultLabels()
    labels = server.having(
        card=Fields(yaml_document(sections.get("Benchmark Task", ""))).text("gpu_name"),
        date=dated[1] if dated else None,
        variant="/".join(file.path.split("/")[-3:-1]) or None,
    )
    repeat = result.repeat
    if not (repeat.requests_ok and repeat.input_tokens and repeat.output_tokens and result.concurrency):
        yield SourceResult(result, labels)
        return
    lengths = (round(tokens / repeat.requests_ok, -1) for tokens in (repeat.input_tokens, repeat.output_tokens))
    prompts = repeat.requests_ok + (repeat.requests_failed or 0)
    load = f"{counted(result.concurrency, 'user')}, {counted(prompts, 'prompt')}"
    yield SourceResult(result, labels, traffic=f"Random, {in_and_out(*map(int, lengths))}", load=load)
