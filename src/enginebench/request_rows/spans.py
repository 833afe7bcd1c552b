"""OpenTelemetry's spans as rows of requests. Its conventions for generative AI name their `gen_ai.*` attributes.

Spans are read as the Collector's file exporter writes them (OTLP JSON), and as the SDKs' console exporters do.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from enginebench.request_rows.names import field_of
from enginebench.text.records import JsonRow

_GENERATING = ("chat", "text_completion", "generate_content")
# These make no text, or their counts repeat those of the calls within them.
_NO_CALLS = ("embeddings", "retrieval", "execute_tool", "create_agent", "invoke_agent", "invoke_workflow")
_FAILED = (2, "2", "STATUS_CODE_ERROR", "ERROR")
_NUMBERS_AND_TEXT = ("intValue", "doubleValue", "stringValue")
_TIMES = {"startTimeUnixNano": "start_ns", "endTimeUnixNano": "end_ns", "start_time": "start", "end_time": "end"}
REMEMBERED_SPANS = 100_000


def _objects(parent: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = parent.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _spans(entry: object) -> list[dict[str, Any]] | None:
    """The spans of an export, or the entry itself if it is a span. None for any other entry."""
    if not isinstance(entry, dict):
        return None
    if "resourceSpans" in entry:
        scopes = (scope for resource in _objects(entry, "resourceSpans") for scope in _objects(resource, "scopeSpans"))
        return [span for scope in scopes for span in _objects(scope, "spans")]
    if "attributes" in entry and ("startTimeUnixNano" in entry or "parent_id" in entry):
        return [entry]
    return None


def _attributes(span: dict[str, Any]) -> dict[str, Any]:
    if isinstance(span.get("attributes"), dict):
        return dict(span["attributes"])
    typed = {str(item.get("key")): item.get("value") for item in _objects(span, "attributes")}
    return {
        key: next((value[kind] for kind in _NUMBERS_AND_TEXT if kind in value), None)
        for key, value in typed.items()
        if isinstance(value, dict)
    }


def _row(span: dict[str, Any]) -> dict[str, Any] | None:
    """None for a span that is no call of a model."""
    attributes = _attributes(span)
    row = {key: value for key, value in attributes.items() if key.startswith("gen_ai.") and field_of(key)[0]}
    operation = str(attributes.get("gen_ai.operation.name")).strip().lower()
    is_counted = any(field_of(key)[0] == "input" for key in row)
    if operation in _NO_CALLS or not (operation in _GENERATING or is_counted):
        return None
    status = span.get("status")
    code = status.get("code", status.get("status_code")) if isinstance(status, dict) else None
    if code in _FAILED or attributes.get("error.type") or not is_counted:
        row["status"] = "failed"
    return row | {name: span[key] for key, name in _TIMES.items() if key in span}


def _ids(span: dict[str, Any]) -> tuple[str, str]:
    """The span's own id and its parent's. Empty where it has none."""
    context = span.get("context")
    own = context.get("span_id") if isinstance(context, dict) else span.get("spanId")
    return str(own or ""), str(span.get("parentSpanId") or span.get("parent_id") or "")


class _Calls:
    """The recent calls. A client and its server both write a span for one request, the one within the other."""

    def __init__(self) -> None:
        self._within: set[str] = set()  # The ids of the calls, and of the spans within them.
        self._around: set[str] = set()  # The ids of the spans that have a call within them.
        self._order: deque[tuple[str, str]] = deque()

    def add(self, own: str, parent: str, is_call: bool) -> bool:
        """Notes a span, and says whether it is a call that no earlier span stood for."""
        is_within, is_around = own in self._within or parent in self._within, own in self._around
        if own and (is_call or is_within):
            self._within.add(own)
        if parent and (is_call or is_around):
            self._around.add(parent)
        self._order.append((own, parent))
        if len(self._order) > REMEMBERED_SPANS:
            oldest, its_parent = self._order.popleft()
            self._within.discard(oldest)
            self._around.discard(its_parent)
        return is_call and not (is_within or is_around)


def with_spans_as_rows(entries: Iterable[JsonRow]) -> Iterator[JsonRow]:
    """Each call of a model becomes one row, and other spans none. Entries that are no spans stay as they are."""
    calls = _Calls()
    for place, entry in entries:
        if (spans := _spans(entry)) is None:
            yield place, entry
            continue
        for number, span in enumerate(spans, 1):
            row = _row(span)
            if calls.add(*_ids(span), is_call=row is not None):
                yield (place if span is entry else f"{place}, span {number}"), row
