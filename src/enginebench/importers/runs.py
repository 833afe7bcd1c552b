"""From a result to a stored run. Its identity comes from its figures, and its labels can be mended later."""

import math
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from enginebench.importers.formats import Result
from enginebench.recipe.devices import gpus_of_hardware, load_devices
from enginebench.recipe.root import Root
from enginebench.results.histogram import Pooled
from enginebench.results.identity import digest
from enginebench.results.schema import FORMAT_VERSION, LatencyTarget, Point, Publication, Run, Source, Subject
from enginebench.results.store import RUN_FILE, read_run, subject_folder, write_run

MAX_GPUS = 1024
LABELS = ("engine", "engine_version", "model", "hardware")


@dataclass(frozen=True)
class Labels:
    """What the user says of the files."""

    subject: Subject = field(default_factory=Subject)
    target: LatencyTarget | None = None
    default_target: LatencyTarget | None = None


@dataclass(frozen=True)
class Imported:
    run: Run
    change: Literal["new", "relabelled", "unchanged"]
    overruled: tuple[str, ...]  # The labels that the file itself gives otherwise.


def _plain(card: str) -> str:
    return re.sub(r"nvidia|geforce|amd|instinct|(?<=sxm)[0-9]|[ _-]", "", card.lower())


class HardwareNames:
    """Finds the GPUs that cost needs behind a label: a file in recipes/hardware, a card, or a count of one (8xh200)."""

    def __init__(self, root: Root) -> None:
        # Whole names only: a driver's pattern such as *MI300X* would take "MI300X x8" or a list for one card.
        cards = load_devices(root).values()
        self._cards = {_plain(text.replace("*", "")): card.name for card in cards for text in card.reported}
        self._cards |= {_plain(text): card.name for card in cards for text in (card.title, card.name)}
        self._root = root

    def resolve(self, label: str | None) -> tuple[str | None, list[str] | None]:
        name = (label or "").lower().replace(" ", "")
        if (gpus := gpus_of_hardware(self._root, name)) is not None:
            return name, gpus
        counted = re.fullmatch(r"((?:[1-9][0-9]{0,3} ?[x×] ?){0,2})(.+)", (label or "").lower())
        if counted is None:
            return label, None
        counts, card = re.findall("[0-9]+", counted[1]), counted[2]  # Nodes and their cards: 2x8xh200.
        if (count := math.prod(map(int, counts))) > MAX_GPUS:
            return label, None
        if (known := self._cards.get(_plain(card))) and known != "cpu":
            return f"{count}x{known}" if count > 1 else known, [known] * count
        # A card that the catalogue lacks can still be priced by `--price`. Only its count marks it as one.
        if counts and re.fullmatch(r"[a-z]*[0-9]+[a-z]*", card):
            return f"{count}x{card}", [card] * count
        return label, None


def result_id(result: Result) -> str:
    """A hash of the main figures alone, so that it outlasts a re-saved file and a reader that learns new keys."""
    repeat, stated = result.repeat, result.repeat.stated
    figures = [repeat.window_s, repeat.requests_ok, repeat.requests_failed, repeat.input_tokens, repeat.output_tokens]
    figures += [stated.output_tok_s, stated.total_tok_s, stated.prefill_tok_s] if stated else []
    for latency in (repeat.ttft_ms, repeat.tpot_ms, repeat.itl_ms):
        figures += [Pooled([latency]).percentile(50) or None, Pooled([latency]).percentile(99)]
    return digest(
        [
            [result.tool, result.measured_at and f"{result.measured_at:%Y-%m-%d %H:%M}"],
            [getattr(result.identifying_subject or result.subject, name) for name in LABELS],
            [result.concurrency, result.rate, result.test, result.nominal_lengths],
            [None if figure is None else round(figure, 3) for figure in figures],
        ]
    )


def _about(length: float) -> int:
    """The nearest of 512, 640, 768, 1024, 1280 and so on, which keeps 1,000 and 1,024 together."""
    octave: int = 2 ** math.floor(math.log2(max(length, 1)))
    steps = (octave * factor for factor in (1, 1.25, 1.5, 2))
    return round(min(steps, key=lambda step: abs(math.log(step / max(length, 1)))))


def workload_name(result: Result) -> str:
    """A name made of the rounded lengths. Files do not name their traffic, so like lengths stand side by side."""
    repeat, names = result.repeat, []
    for side, nominal in zip(("in", "out"), result.nominal_lengths, strict=True):
        tokens = getattr(repeat, f"{side}put_tokens")
        stated = getattr(repeat.stated, f"{side}put_tokens_mean", None)
        length = tokens / repeat.requests_ok if tokens and repeat.requests_ok else stated or nominal
        names += [f"{_about(length)}-{side}"] if length else []
    return result.test or ("-".join(["about", *names]) if names else "unknown")


def _earlier(results: Path, fingerprint: str) -> tuple[Run | None, str]:
    """The latest import of this result, and the id of the next."""
    folder, latest, run_id, revision = subject_folder(results, Subject(), "imported"), None, fingerprint, 1
    while (folder / run_id / RUN_FILE).exists():
        latest, revision = folder / run_id / RUN_FILE, revision + 1
        run_id = f"{fingerprint}-{revision}"
    return read_run(latest) if latest else None, run_id


def as_run(
    result: Result,
    sha256: str,
    subject: Subject,
    run_id: str,
    fingerprint: str,
    now: datetime,
    *,
    workload: str | None = None,
    target: LatencyTarget | None = None,
    publication: Publication | None = None,
) -> Run:
    """A run with the result as its only point. Without a name for the workload, its lengths give one."""
    workload = workload or workload_name(result)
    point = Point(
        fingerprint=fingerprint,
        series=fingerprint,
        traffic=digest(["imported", workload]),
        workload=workload,
        concurrency=result.concurrency,
        rate=result.rate,
        target=target,
        metric=result.metric,
        repeats=[result.repeat],
    )
    return Run(
        format_version=FORMAT_VERSION,
        run_id=run_id,
        batch_id=run_id,
        origin="imported",
        started_at=now,
        finished_at=now,
        subject=subject,
        points=[point],
        source=Source(
            tool=result.tool,
            version=result.tool_version,
            sha256=sha256,
            measured_at=result.measured_at,
            serving=result.test is None,
            settings=result.settings,
            publication=publication,
        ),
    )


def store(result: Result, sha256: str, labels: Labels, hardware: HardwareNames, results: Path) -> Imported:
    """Saves a result as a run. A stored run never changes, so other labels make a newer one that takes its place."""
    fingerprint = result_id(result)
    earlier, run_id = _earlier(results, fingerprint)
    sources = (result.subject, labels.subject, earlier.subject if earlier else Subject())
    named = {name: next(filter(None, (getattr(source, name) for source in sources)), None) for name in LABELS}
    named["hardware"], gpus = hardware.resolve(named["hardware"])
    subject = Subject(**named, base_model=named["model"], weight_format=result.subject.weight_format, gpus=gpus)
    given = labels.subject.model_dump() | {"hardware": hardware.resolve(labels.subject.hardware)[0]}
    overruled = tuple(name for name in LABELS if given[name] not in (None, named[name]))
    kept_target = earlier.points[0].target if earlier and earlier.points else None
    target = None if result.test else labels.target or kept_target or labels.default_target
    if earlier and earlier.points and (earlier.subject, kept_target) == (subject, target):
        return Imported(earlier, "unchanged", overruled)

    now = datetime.now(UTC)
    if earlier:  # It may come from a machine whose clock is ahead.
        now = max(now, earlier.started_at + timedelta(microseconds=1))
    run = as_run(result, sha256, subject, run_id, fingerprint, now, target=target)
    write_run(results, run)
    return Imported(run, "relabelled" if earlier else "new", overruled)
