"""Rows as the charts read them: a list of columns and a list of short rows, each text stored once."""

from collections.abc import Iterable, Mapping
from typing import Any

from enginebench.compare.cost import paid_devices
from enginebench.compare.metrics import METRICS, Metric
from enginebench.compare.rows import Row
from enginebench.compare.setup import format_title
from enginebench.report import links


def short(value: float | None) -> float | None:
    if value is None:
        return None
    rounded = float(f"{value:.5g}")
    return int(rounded) if rounded.is_integer() else rounded


def figures(row: Row, names: Iterable[str]) -> dict[str, Any]:
    """The row's known values. An interval is one factor either way, and stands under `<metric>_by`."""
    found = {}
    for name in names:
        if (value := row.values.get(name)) is not None:
            found[name] = short(value)
            if value and (interval := row.interval(name)):
                found[f"{name}_by"] = round(min(interval[1] / value, 1000), 4)
    return found


def _status(row: Row) -> str:
    if "not_serving" in row.flags:
        return "no server"
    return "disputed" if row.dispute and row.status == "valid" else row.status


def point(row: Row, label: str) -> dict[str, Any]:
    subject, submission = row.run.subject, row.run.submission
    publication = row.run.source.publication if row.run.source else None
    cache = f" ({row.point.cache_state})" if row.point.cache_state else ""
    return {
        "label": label,
        "engine": subject.engine or "unknown",
        "model": row.base_model or "unknown",
        "hardware": subject.hardware or "unknown",
        "precision": format_title(subject.weight_format),
        "workload": row.point.workload + cache,
        "traffic": row.point.traffic[:6],
        "origin": row.run.origin,
        "source": row.run.contributor,
        "credit": submission.by if submission else row.run.contributor,
        "caveats": "\n".join(publication.caveats) if publication else None,
        "status": _status(row),
        "devices": "\n".join(paid_devices(row.run)),
        "load": row.load,
        "href": links.origin(row.run),
        "concurrency": row.point.concurrency,
        "rate": row.point.rate,
        **figures(row, METRICS),
    }


def packed(points: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    points = list(points)
    columns = list(dict.fromkeys(name for found in points for name in found))
    texts: dict[str, int] = {}
    textual = [name for name in columns if any(isinstance(found.get(name), str) for found in points)]
    numeric = [name for name in columns if name not in textual]
    rows = [
        [texts.setdefault(found.get(name) or "", len(texts)) for name in textual] + list(map(found.get, numeric))
        for found in points
    ]
    return {"textual": textual, "numeric": numeric, "texts": list(texts), "rows": rows}


LOAD_AXES = (
    Metric("concurrency", "Concurrent users", "", None, "Requests in flight."),
    Metric("rate", "Arrival rate", "req/s", None, "Requests sent a second."),
)


def axes(metrics: Iterable[Metric]) -> dict[str, dict[str, str | None]]:
    keys = "label", "unit", "better", "style"
    return {metric.name: {key: getattr(metric, key) for key in keys} for metric in (*LOAD_AXES, *metrics)}
