"""The findings of `inspect` as JSON. What was not observed is null."""

from collections.abc import Sequence
from dataclasses import asdict

from enginebench.report.inspection.findings import InspectedPoint, InspectedRun, PointPair
from enginebench.report.inspection.phases import QueueWait, TimeSpent, step_means
from enginebench.report.inspection.requests import LoggedRequest
from enginebench.report.views.timelines import QUANTITIES
from enginebench.results.schema import Run, Timeline

Record = dict[str, object]


def _place(found: InspectedPoint) -> Record:
    return found.row.point.model_dump(include={"workload", "cache_state", "concurrency", "rate", "role"})


def _spent(spent: TimeSpent) -> Record:
    queue = spent.queue if isinstance(spent.queue, QueueWait) else None
    return {
        "total_ms": spent.total.value,
        "first_token_ms": spent.first_token_ms,
        "decode_ms": spent.decode_ms,
        "queue_ms": queue and queue.mean_ms,
        "queue_error_ms": queue and queue.error_ms,
        "cache_hit_rate": spent.cache_hit_rate,
    }


def _timeline(timeline: Timeline) -> Record:
    quantities = {metric.name: step_means(getattr(timeline, metric.name)) or None for metric in QUANTITIES}
    return {"step_s": timeline.step_s, "windows_s": timeline.windows_s, **quantities}


def _request(request: LoggedRequest) -> Record:
    times = {name: getattr(request, name) for name in ("began_s", "total_ms", "ttft_ms", "longest_gap_ms")}
    names = {"repeat", "conversation", "turn", "input_tokens", "cached_tokens", "output_tokens"}
    return times | request.model_dump(include=names)


def _point(found: InspectedPoint) -> Record:
    row = found.row
    return _place(found) | {
        "status": row.status,
        "flags": row.flags,
        "failure": row.failure and row.failure.model_dump(),
        "requests_ok": row.requests_ok,
        "requests_failed": row.requests_failed,
        "errors": [error.model_dump() for repeat in row.repeats for error in repeat.errors],
        "mean_request": found.spent and _spent(found.spent),
        "timeline": row.point.timeline and _timeline(row.point.timeline),
        "slowest": found.requests and list(map(_request, found.requests.slowest)),
    }


def run_record(found: InspectedRun) -> Record:
    return {
        "run_id": found.run.run_id,
        "recipe": found.run.subject.recipe,
        "folder": str(found.folder),
        "failure": found.run.failure and found.run.failure.model_dump(),
        "points": list(map(_point, found.points)),
        "log": found.log and asdict(found.log),
    }


def _pair(pair: PointPair) -> Record:
    found = pair.attribution
    return _place(pair.a) | {
        "a": pair.a.spent and _spent(pair.a.spent),
        "b": pair.b.spent and _spent(pair.b.spent),
        "difference_ms": found and found.difference_ms,
        "verdict": found and found.ratio.call,
        "parts": list(map(asdict, found.parts)) if found else [],
        "main": found and found.main and found.main.causes,
        "unknown": found.unknown if found else [],
        "not_like_for_like": pair.obstacle,
        "differences": pair.differences,
    }


def pair_record(a: Run, b: Run, pairs: Sequence[PointPair]) -> Record:
    return {"a_run_id": a.run_id, "b_run_id": b.run_id, "points": list(map(_pair, pairs))}
