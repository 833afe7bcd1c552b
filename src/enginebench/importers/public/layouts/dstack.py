"""dstack's benchmarks: logs of batches that were sent at once, and plain result files."""

import re
from collections.abc import Iterator
from dataclasses import replace

from enginebench.errors import BadInput
from enginebench.importers.public.labels import ResultLabels
from enginebench.importers.public.layouts import PublicFile, SourceResult, plain, results_in
from enginebench.text.numbers import counted

# Each series of a log begins with the sizes of its batches, and the length of its prompts if they have one.
_SERIES = re.compile(
    r"^num_prompts?:(?P<sizes> *[0-9][0-9, ]{0,200})\n(?:seq_length: *(?P<length>[0-9]{1,9}) *\n)?", re.MULTILINE
)


def _sweep(text: str, sizes: list[int], length: int) -> Iterator[SourceResult]:
    results = results_in(text)
    if len(results) != len(sizes):
        raise BadInput(f"lists {len(sizes)} batch sizes above {len(results)} results, so their loads are unknown.")
    for size, result in zip(sizes, results, strict=True):
        if (failed := size - (result.repeat.requests_ok or 0)) < 0:
            raise BadInput(f"lists a batch of {size} above a result of more requests, so the loads are unknown.")
        repeat = result.repeat.model_copy(update={"requests_failed": failed})
        yield SourceResult(
            replace(result, concurrency=size, repeat=repeat),
            ResultLabels(workload=f"sonnet-{length}", compare="engine"),
            traffic=f"Sonnets of {length:,} tokens",
            load=f"{counted(size, 'prompt')} at once",
        )


def read(file: PublicFile) -> Iterator[SourceResult]:
    if not file.name.endswith(".txt"):
        yield from plain.read(file)
        return
    series = list(_SERIES.finditer(file.text))
    ends = [found.start() for found in series[1:]] + [len(file.text)]
    if not series:
        raise BadInput("has no line that begins with num_prompts. Check the source's `paths`.")
    for found, end in zip(series, ends, strict=True):
        text, sizes = file.text[found.end() : end], [int(size) for size in re.findall("[0-9]+", found["sizes"])]
        if found["length"]:
            yield from _sweep(text, sizes, int(found["length"]))
        else:  # One batch size at several lengths. As comparisons, they would count this machine many times.
            yield from (
                SourceResult(replace(result, concurrency=sizes[0]), ResultLabels()) for result in results_in(text)
            )
