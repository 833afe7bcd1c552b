"""What logs call the things that make up a request. Letter case, spaces and punctuation make no difference."""

import re
from functools import lru_cache

# Where a row has several names for one field, the earliest here is taken. Those of the Azure and BurstGPT traces,
# of Mooncake, of OpenAI's and LiteLLM's logs, and of OpenTelemetry's spans are among them.
FIELDS = {
    field: names.split()
    for field, names in {
        # Beside a start, `timestamp` is when the line was written.
        "start": "start_time started_at start arrival_time arrived_at arrived arrival timestamp request_time "
        "created_at datetime time ts created",
        "date": "date",
        "end": "end_time ended_at finished_at completed_at end",
        "duration": "duration latency e2e_latency request_duration response_time elapsed_time elapsed",
        "input": "input_tokens prompt_tokens input_length context_tokens request_tokens prompt_len input_len "
        "prompt_length num_prefill_tokens tokens_in gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens",
        "output": "output_tokens output_tokens_count completion_tokens output_length generated_tokens "
        "response_tokens output_len completion_length num_decode_tokens tokens_out gen_ai.usage.output_tokens "
        "gen_ai.usage.completion_tokens",
        "cap": "max_completion_tokens max_tokens max_output_tokens gen_ai.request.max_tokens",
        "cached": "cached_tokens cache_read_input_tokens gen_ai.usage.cache_read.input_tokens "
        "gen_ai.usage.cache_read_input_tokens",
        "cache_written": "cache_creation_input_tokens cache_write_input_tokens",
        "messages": "messages conversations conversation",
        "prompt": "prompt input",
        "system": "system instructions",
        "tools": "tools functions",
        "answer": "choices completion response output",
        "blocks": "hash_ids",
        "bailian": "parent_chat_id",  # Traces like Mooncake's, but in seconds.
        "session": "conversation_id session_id gen_ai.conversation.id",
        "status": "status_code status",
        "error": "error",
        "rows": "data rows requests logs",
        # Objects whose keys count as the row's own.
        "wrapper": "usage request body request_body response_body prompt_tokens_details input_tokens_details "
        "attributes",
    }.items()
}
UNITS_S = {"s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 1e-3, "millis": 1e-3, "us": 1e-6, "ns": 1e-9, "days": 86400}
# These hold text. Where one holds a number, it is that text's count of tokens.
COUNTS = {"prompt": "input", "input": "input", "completion": "output", "output": "output"}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


_KNOWN: dict[str, tuple[str, int, float | None]] = {
    _plain(name + suffix): (field, rank, unit_s)
    for field, names in FIELDS.items()
    for rank, name in enumerate(names)
    for suffix, unit_s in {
        "": None,
        **({"utc": None, **UNITS_S} if field in ("start", "end", "duration") else {}),
    }.items()
}


@lru_cache(maxsize=4096)
def field_of(name: str) -> tuple[str, int, float | None]:
    """The field, or "" for none; the name's rank; and the unit of time that it ends in, in seconds."""
    return _KNOWN.get(_plain(name), ("", 0, None))
