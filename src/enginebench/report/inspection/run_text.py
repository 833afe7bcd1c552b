"""One run for a terminal: each point's time line, slowest requests and errors, and then the engine's log."""

from collections.abc import Sequence

from enginebench.compare.comparisons import grouped
from enginebench.compare.metrics import METRICS, significant
from enginebench.compare.setup import Setup, format_title
from enginebench.compare.text import wrapped
from enginebench.compare.verdicts import why_not_valid
from enginebench.measure.run_folder import LOG_FILE, REQUESTS_FILE
from enginebench.report.inspection.findings import InspectedPoint, InspectedRun
from enginebench.report.inspection.log import LogLine
from enginebench.report.inspection.phases import QueueWait, TimeSpent, measured_steps, step_means
from enginebench.report.views.timelines import QUANTITIES
from enginebench.results.effective import LABELS, in_effect
from enginebench.results.flags import FLAGS
from enginebench.results.schema import Run, Timeline
from enginebench.text.tables import one_line, terminal_table

INDENT = "  "
_BARS = "_▁▂▃▄▅▆▇█"  # The first is for nothing at all.


def milliseconds(value: float | None) -> str:
    if value is None:
        return "–"
    return "0" if abs(value) < 0.05 else f"{value:,.1f}" if abs(value) < 100 else f"{value:,.0f}"


def indented(table: str) -> list[str]:
    return [INDENT + line for line in table.splitlines()]


def identity(run: Run) -> str:
    subject, setup = run.subject, Setup.of(run)
    weights = f" {format_title(subject.weight_format)}" if subject.weight_format else ""
    server = f"{setup.name}{weights} on {subject.hardware or 'unknown hardware'}"
    name = " ".join([subject.recipe or subject.model or run.origin, *setup.variant.overrides])
    return f"{name} ({server}), run {run.run_id}"


def sparkline(values: Sequence[float | None]) -> str:
    """Bars from 0 to the greatest value. A question mark is a step that was not observed."""
    top = max((value for value in values if value), default=1)
    steps = len(_BARS) - 1
    return "".join("?" if v is None else _BARS[max(round(steps * v / top), 1) if v else 0] for v in values)


def _timeline(timeline: Timeline | None) -> list[str]:
    if timeline is None:
        return [f"{INDENT}No time line was stored."]
    quantities = {metric: step_means(getattr(timeline, metric.name)) for metric in QUANTITIES}
    steps = max(map(len, quantities.values()))
    table = [[f"Steps of {significant(timeline.step_s)} s", "", "least", "most"]]
    for metric, values in quantities.items():
        if known := [value for value in values if value is not None]:
            table.append([metric.heading, sparkline(values), metric.format(min(known)), metric.format(max(known))])
    table.append(["Measured", "".join("^" if inside else " " for inside in measured_steps(timeline, steps)), "", ""])
    lines = indented(terminal_table(table, right=(2, 3)))
    if missing := [metric.in_sentence for metric, values in quantities.items() if not values]:
        lines.append(wrapped(f"Not observed: {', '.join(missing)}.", INDENT))
    return lines


def _time_spent(spent: TimeSpent) -> str:
    first, after = milliseconds(spent.first_token_ms), milliseconds(spent.decode_ms)
    text = f"The mean request took {milliseconds(spent.total.value)} ms: {first} to its first token, {after} after."
    if not isinstance(spent.queue, QueueWait):
        text += f" Its wait in the queue is not known: {spent.queue}."
    elif spent.queue.error_ms:
        mean, error = milliseconds(spent.queue.mean_ms), milliseconds(spent.queue.error_ms)
        text += f" Readings of the queue suggest a wait of {mean} ms, with a sampling error of {error}."
    if spent.cache_hit_rate is None:
        return f"{text} No cache hits were reported."
    return f"{text} A cache supplied {spent.cache_hit_rate:.0%} of its prompt."


def _slowest(found: InspectedPoint) -> list[str]:
    if not (found.requests and found.requests.slowest):
        return []
    table = [["Slowest requests", "total ms", "TTFT ms", "longest gap ms", "tokens in", "cached", "out"]]
    for request in found.requests.slowest:
        times = map(milliseconds, (request.total_ms, request.ttft_ms, request.longest_gap_ms))
        counts = (request.input_tokens, request.cached_tokens, request.output_tokens)
        table.append([f"at {request.began_s:,.1f} s", *times, *("–" if n is None else f"{n:,}" for n in counts)])
    return ["", *indented(terminal_table(table, right=range(1, 7)))]


def _errors(found: InspectedPoint) -> list[str]:
    """Those of the repeats, and those that only the file of requests has, from before or after the repeats."""
    errors = grouped((error for repeat in found.row.repeats for error in repeat.errors), lambda error: error.kind)
    failed_at_s = found.requests.failed_at_s if found.requests else {}
    lines = []
    for kind in dict.fromkeys([*errors, *failed_at_s]):
        times, counted = failed_at_s.get(kind), sum(error.count for error in errors.get(kind, ()))
        text = f"Error {kind}: {counted:,} of the measured requests"
        if times:
            text += f", {len(times):,} in the whole load, from {min(times):,.1f} to {max(times):,.1f} s"
        lines.append(wrapped(f"{text}. {errors[kind][0].detail if kind in errors else ''}", INDENT))
    return lines


def _point(found: InspectedPoint) -> list[str]:
    row = found.row
    status = row.status if row.status == "valid" else f"{row.status} ({why_not_valid(row).rstrip('.')})"
    lines = [wrapped(f"{found.title}: {status}")]
    if not row.repeats:
        return lines
    counts = [
        f"{n:,} {how}" for n, how in ((row.requests_ok, "served"), (row.requests_failed, "failed")) if n is not None
    ]
    throughput = METRICS["output_tok_s"].with_unit(row.values["output_tok_s"])
    lines.append(wrapped(f"Requests: {', '.join(counts) or 'not counted'}. Throughput: {throughput}.", INDENT))
    if found.spent:
        lines.append(wrapped(_time_spent(found.spent), INDENT))
    lines += [wrapped(f"{code}: {FLAGS[code].meaning} {FLAGS[code].remedy}", INDENT) for code in row.flags]
    return [*lines, *_errors(found), "", *_timeline(row.point.timeline), *_slowest(found)]


def _numbered(lines: Sequence[LogLine]) -> list[str]:
    return [
        f"{line.number:>7}  {one_line(line.text)}" + (f"  ({line.count:,} like it)" if line.count > 1 else "")
        for line in lines
    ]


def _log(found: InspectedRun) -> list[str]:
    run, log = found.run, found.log
    if log is None:
        failures = (failure for failure in (run.failure, *(point.failure for point in run.points)) if failure)
        if tail := next((failure.log_tail for failure in failures if failure.log_tail), None):
            return ["The end of the log, as the run stored it:", *(INDENT + one_line(line) for line in tail)]
        why = "It stays on the machine that measured" if run.subject.recipe else "enginebench did not start this server"
        return [f"There is no {LOG_FILE} to show. {why}."]
    lines = [one_line(f"Log: {found.folder / LOG_FILE}, {log.lines:,} lines")]
    if log.troubles:
        part = f", {len(log.troubles)} of {log.trouble_kinds:,} kinds" if log.trouble_kinds > len(log.troubles) else ""
        lines += [f"{INDENT}Errors and warnings{part}:", *_numbered(log.troubles)]
    return [*lines, f"{INDENT}Its end:", *_numbered(log.tail)] if log.tail else lines


def _head(run: Run) -> list[str]:
    facts = [f"Started {run.started_at:%Y-%m-%d %H:%M %Z}." if run.origin == "measured" else f"It was {run.origin}."]
    if run.launch and run.launch.ready_s is not None:
        facts.append(f"Ready after {significant(run.launch.ready_s)} s.")
    if run.quality:
        facts.append(f"Quality: {run.quality.failure or run.quality.tally}".removesuffix(".") + ".")
    if run.stopped_by:
        facts.append(f"Stopped early: {run.stopped_by.replace('_', ' ')}.")
    if settings := in_effect(run):
        facts.append(f"In effect: {'; '.join(f'{LABELS[key]} {value}' for key, value in settings.items())}.")
    lines = [wrapped(identity(run)), wrapped(" ".join(facts))]
    return [*lines, wrapped(f"The run failed ({run.failure.kind}): {run.failure.cause}")] if run.failure else lines


def run_text(found: InspectedRun) -> str:
    blocks = [_head(found.run), *map(_point, found.points)]
    if any(point.row.repeats and point.requests is None for point in found.points):
        blocks.append([wrapped(f"Single requests are not known without {REQUESTS_FILE}, which is never committed.")])
    return "\n\n".join("\n".join(block) for block in [*blocks, _log(found)])
