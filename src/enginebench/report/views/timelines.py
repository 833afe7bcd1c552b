"""The time lines that a recipe's page draws."""

from collections.abc import Sequence
from typing import Any

from enginebench.compare.metrics import Metric
from enginebench.compare.rows import Row
from enginebench.compare.setup import label_setups
from enginebench.report import points

QUANTITIES = (  # Named as the keys of a stored time line.
    Metric("in_flight", "Requests in flight", "", None, "Sent, and not yet ended."),
    Metric("output_tok_s", "Throughput", "tok/s", None, "Output tokens a second."),
    Metric("queue", "Requests waiting", "", None, "In the engine's queue."),
    Metric("kv_usage", "KV cache in use", "", None, "A share of its capacity.", style="share"),
    Metric("power_w", "Power", "W", None, "Of all the GPUs used."),
)


def chart_data(rows: Sequence[Row]) -> dict[str, Any] | None:
    """None if no row has a time line."""
    setups = label_setups(row.setup for row in rows)
    lines = []
    for row in rows:
        point = row.point
        if point.timeline:
            cache = point.cache_state and f"{point.cache_state} cache"
            role = None if point.role == "level" else point.role
            label = ", ".join(filter(None, (point.workload, cache, row.load, role, setups[row.setup])))
            lines.append({"label": label, **point.timeline.model_dump(exclude_none=True)})
    if not lines:
        return None
    return {"axes": points.axes(QUANTITIES), "quantities": [each.name for each in QUANTITIES], "lines": lines}
