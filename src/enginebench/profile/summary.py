"""A log's profile: its lengths, prefix share, turns and load, and the workload that stands for it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from enginebench.errors import Ambiguous, BadInput
from enginebench.profile.requests import CHARACTERS_PER_TOKEN, RequestReader, TokenCounter, Unanswered
from enginebench.profile.sample import representative
from enginebench.profile.traffic import LoggedTraffic, Shape, Tracker
from enginebench.recipe.workload import MAX_CONCURRENCY, Conversation, Workload
from enginebench.request_rows.files import read_entries
from enginebench.request_rows.losses import ROUNDED_TIMES
from enginebench.request_rows.row import RequestRow
from enginebench.text.dates import read_with_calendar
from enginebench.text.decoding import log_chunks

MAX_REQUESTS = 5_000_000
MAX_DAMAGED_SHARE = 0.01  # Beyond one row, such as the last of a log that is still being written.
GIVE_UP_AFTER = 1000  # Damaged rows, where they are most of those read so far.
# A log with arrivals but no durations is taken to be served at this speed.
ASSUMED_TTFT_S, ASSUMED_TPOT_S = 0.5, 0.03
ASSUMED_PEAK = 8
SLOWEST_S_PER_TOKEN = 2  # Durations that are slower than this are not in seconds.
SHORT_PROMPT_TOKENS = 40  # Below this, the chat template and a request's own few words are most of a prompt.
TICKS_S = (86400, 3600, 900, 300, 100, 60, 1)  # What a log's times may be rounded to. A spreadsheet drops the seconds.
DURATION_S = 120
TOLERANCE = 0.05


@dataclass(frozen=True)
class LoggedLoad:
    span_s: float | None = None
    rate: float | None = None
    peak_rate: float | None = None  # In the busiest minute.
    peak_concurrency: int | None = None
    peak_is_estimated: bool = False


@dataclass(frozen=True)
class Profile:
    log: Shape
    load: LoggedLoad
    sample: Shape
    workload: Workload
    notes: list[str]


def peak_in_flight(starts_s: NDArray[np.float64], ends_s: NDArray[np.float64]) -> int:
    """A request that ends as another starts does not overlap it. Microseconds, so that no rounding error says so."""
    starts, ends = (np.sort((times - starts_s.min()).round(6)) for times in (starts_s, ends_s))
    return max(1, int((np.arange(1, len(starts) + 1) - np.searchsorted(ends, starts, side="right")).max()))


def _spread_ties(starts_s: NDArray[np.float64], typical_duration_s: float) -> NDArray[np.float64] | None:
    """Times that are coarser than a request is long make it seem that all of a tick's requests overlap."""
    tick_s = next((tick_s for tick_s in TICKS_S if not (starts_s % tick_s).any()), 0)
    if tick_s <= typical_duration_s:
        return None
    _, place, counts = np.unique(starts_s, return_inverse=True, return_counts=True)
    if counts.max() == 1:
        return None
    order, ranks = place.argsort(kind="stable"), np.empty(len(place))
    ranks[order] = np.arange(len(place)) - (counts.cumsum() - counts)[place[order]]
    return np.asarray(starts_s + tick_s * ranks / counts[place])


def _require_clear_times(starts_s: NDArray[np.float64], seen: set[str], knows_turns: bool) -> None:
    if "dates" in seen and seen & {"seconds", "milliseconds"}:
        raise Ambiguous("has both dates and small numbers as times. Correct them, or name their unit: timestamp_us")
    if "maybe days" in seen and "not days" not in seen:
        raise Ambiguous("its times may be a spreadsheet's days. Name their column timestamp_days, or timestamp_s")
    steps = np.diff(starts_s)
    if knows_turns and len(steps) > 3 and (steps < 0).sum() > 9 * (steps > 0).sum():
        raise Ambiguous("has its newest request first, which hides what builds on what. Sort it by time, or use tac")


def _load(tracker: Tracker, traffic: LoggedTraffic, seen: set[str]) -> LoggedLoad:
    starts, durations = np.frombuffer(tracker.starts_s), np.frombuffer(tracker.durations_s)
    timed = ~np.isnan(starts)
    starts, durations, outputs = starts[timed], durations[timed], traffic.output_tokens[timed]
    if "few digits" in seen and "many digits" not in seen and len(np.unique(starts)) < len(starts):
        seen.add("rounded")
        return LoggedLoad()
    if len(starts) < 2 or starts.max() == starts.min():
        return LoggedLoad()
    _require_clear_times(starts, seen, tracker.knows_turns)
    unknown = np.isnan(durations)
    if "duration without unit" in seen and np.nanmedian(durations / outputs) > SLOWEST_S_PER_TOKEN:
        raise Ambiguous("its durations are too long for seconds. Name their column duration_ms, or duration_s")
    durations = np.where(unknown, ASSUMED_TTFT_S + ASSUMED_TPOT_S * outputs, durations)
    if (spread := _spread_ties(starts, float(np.median(durations)))) is not None:
        starts = spread
        seen.add("coarse")
    if unknown.mean() > MAX_DAMAGED_SHARE:
        seen.add("no durations")
    if 1 - timed.mean() > MAX_DAMAGED_SHARE:
        seen.add("untimed")
    span_s = float(starts.max() - starts.min())
    return LoggedLoad(
        span_s=round(span_s, 3),
        rate=float(f"{(len(starts) - 1) / span_s:.4g}"),
        peak_rate=round(peak_in_flight(starts, starts + 60) / 60, 3) if span_s >= 60 else None,
        peak_concurrency=peak_in_flight(starts, starts + durations),
        peak_is_estimated=bool(seen & {"coarse", "no durations", "untimed"}),
    )


def _track(path: Path, reader: RequestReader) -> tuple[Tracker, RequestReader, list[str]]:
    """The log's requests, the reader with what it saw in them, and notes on the rows that were left out."""
    tracker, rows, damaged, unanswered, first = Tracker(), 0, 0, 0, ""
    for place, entry in read_entries(path, log_chunks(path)):
        rows += 1
        try:
            for request in reader.requests(RequestRow(entry)):
                tracker.add(request)
        except Unanswered:
            unanswered += 1
        except Ambiguous as error:  # The other rows may be misread too, so this one is not just left out.
            raise Ambiguous(f"{place}: {error}") from None
        except (ValueError, RecursionError) as error:
            damaged += 1
            first = first or f"{place}: {error if isinstance(error, ValueError) else 'is nested too deeply'}"
            if damaged > max(GIVE_UP_AFTER, rows / 2):
                break
        if max(rows, len(tracker)) > MAX_REQUESTS:
            raise BadInput(f"{path}: has more than the limit of {MAX_REQUESTS:,} requests. Profile a part of it.")
    return tracker, reader, _left_out(path, rows, unanswered, damaged, first)


def _read(path: Path, counter: TokenCounter, output_tokens: int | None) -> tuple[Tracker, set[str], list[str]]:
    """Reads the log, and once more without its prompts if they turn out not to be whole."""

    def once(trusts_text: bool) -> tuple[Tracker, RequestReader, list[str]]:
        return read_with_calendar(
            lambda calendar: _track(path, RequestReader(calendar, counter, output_tokens, trusts_text))
        )

    tracker, reader, left_out = once(trusts_text=True)
    if reader.abridged.are_many:
        del tracker  # Of a large log, two would not fit in the memory that is promised.
        tracker, reader, left_out = once(trusts_text=False)
        reader.seen.add("abridged")
    return tracker, reader.seen, left_out


def _left_out(path: Path, rows: int, unanswered: int, damaged: int, first: str) -> list[str]:
    """Notes on the rows that gave no request. Too many of them refuse the log."""
    if damaged > 1 + MAX_DAMAGED_SHARE * rows or (damaged and damaged == rows):
        raise BadInput(f"{path}: {first}. {damaged:,} of {rows:,} rows cannot be read. Correct or remove them.")
    if damaged + unanswered == rows:
        remedy = " Log output_tokens, or give a length with --output-tokens." if unanswered else ""
        raise BadInput(f"{path}: has no request with an answer.{remedy}")
    notes = [f"Left out {damaged:,} of {rows:,} rows as damaged. The first is {first}."] if damaged else []
    if unanswered:
        notes.append(f"Left out {unanswered:,} of {rows:,} rows that failed or have no answer.")
    return notes


def _conversations(sample: LoggedTraffic) -> list[Conversation]:
    listed = []
    for rows in np.split(np.arange(len(sample.conversation)), np.cumsum(sample.turns)[:-1]):
        inputs, outputs = sample.input_tokens[rows].tolist(), sample.output_tokens[rows].tolist()
        share = round(int(sample.shared_tokens[rows[0]]) / inputs[0], 4)
        listed.append(Conversation(input_tokens=inputs, output_tokens=outputs, prefix_share=share))
    return listed


def _notes(seen: set[str], log: Shape, load: LoggedLoad, *, estimated: bool, peak: int | None) -> list[str]:
    speed = f"{ASSUMED_TTFT_S:g} s to the first token and {1000 * ASSUMED_TPOT_S:g} ms a token"
    notes = {
        f"Token counts are estimated at {CHARACTERS_PER_TOKEN} characters each. --tokenizer counts them.": (
            estimated and "counted" in seen
        ),
        "Where the log has no answer, max_tokens stands for its length. Real answers may be shorter.": "cap" in seen,
        "Times are read as seconds. If they are not, name them timestamp_ms.": "seconds" in seen,
        "Times are read as milliseconds, as in Mooncake's traces. If not, name them timestamp_s.": (
            "milliseconds" in seen
        ),
        "Durations are read as seconds. If they are not, name them duration_ms.": "duration without unit" in seen,
        "The logged prompts are not all that was sent: they are redacted, cut short or have images. So only "
        "cached_tokens and conversation_id can show prefixes and turns.": "abridged" in seen,
        "The log shows neither prompts nor cached_tokens, so the workload shares no prefix.": log.prefix_share is None,
        f"The times show no arrivals: they {ROUNDED_TIMES}.": "rounded" in seen,
        "Most prompts are so short that the workload's may be some tokens longer, and share less.": (
            log.input_tokens.p50 < SHORT_PROMPT_TOKENS
        ),
        f"The log has no durations, so the peak assumes {speed}. --peak sets it.": "no durations" in seen and not peak,
        "The times are too coarse to show which requests overlap, so those of one time are spread evenly up to the "
        "next. The real peak may be higher.": "coarse" in seen,
        "Some requests have no time, as the later turns of a conversation in one row. Rate and peak leave them out.": (
            "untimed" in seen
        ),
        f"The log shows no arrivals, so the levels assume a peak of {ASSUMED_PEAK}. --peak sets it.": not (
            peak or load.peak_concurrency
        ),
    }
    return [note for note, applies in notes.items() if applies]


def profile_log(
    path: Path, *, counter: TokenCounter | None = None, output_tokens: int | None = None, peak: int | None = None
) -> Profile:
    """`counter` and `output_tokens` stand in for token counts that the log lacks, and `peak` replaces its own."""
    try:
        tracker, seen, left_out = _read(path, counter or TokenCounter(), output_tokens)
        traffic = tracker.finish()
        load = _load(tracker, traffic, seen)
    except Ambiguous as error:
        raise BadInput(f"{path}: {error}.") from None
    log, sample = Shape.of(traffic), representative(traffic)
    log = replace(
        log,
        turns=log.turns if tracker.knows_turns else None,
        prefix_share=log.prefix_share if tracker.knows_prefixes else None,
    )
    users = peak or load.peak_concurrency or ASSUMED_PEAK
    levels = sorted({1, min(users, MAX_CONCURRENCY), min(2 * users, MAX_CONCURRENCY)})
    workload = Workload(concurrency=levels, duration_s=DURATION_S, conversations=_conversations(sample))
    notes = left_out + _notes(seen, log, load, estimated=counter is None, peak=peak)
    if (gap := log.gap(sampled := Shape.of(sample))) > TOLERANCE:
        notes.append(f"A few conversations dominate the log, and a figure of the workload is {gap:.0%} off the log's.")
    return Profile(log, load, sampled, workload, notes)
