"""InferenceX's aggregates, from its utils/process_result.py: rates per GPU, seconds, and no counts.

The rows of its API are those aggregates as InferenceX-app's etl/benchmark-mapper.ts stores them.
"""

import math
import re

from enginebench.errors import BadInput
from enginebench.importers import names
from enginebench.importers.fields import Fields
from enginebench.importers.formats import ImportFormat, Result
from enginebench.importers.formats.bench_serving import latency
from enginebench.results.schema import Repeat, Stated, Subject

SUM_TOLERANCE = 1e-3

_SETTINGS = ("tp", "pp", "ep", "dp_attention", "spec_decoding", "disagg", "num_prefill_gpu", "num_decode_gpu")


def recognises(record: Fields) -> bool:
    return "conc" in record and ("tput_per_gpu" in record or "tput_per_gpu" in record["metrics"])


def _from_api(row: Fields) -> Fields:
    """A row of the API under the keys of an aggregate."""
    keys = {"hw": row.data.get("hardware"), "spec_decoding": row.data.get("spec_method")}
    record = Fields(row.data | row["metrics"].data | keys)
    if row.count("prefill_num_workers") or row.count("decode_num_workers"):
        return record
    # Without workers, the aggregate had only `tp` and `ep`. The API repeats them for prefill and for decode, and gives
    # TP × EP as the GPUs of each. But experts lie on the GPUs of TP, and the rates were divided by TP.
    for key in ("tp", "pp", "ep", "pcp_size", "dp_attention"):
        record.data.setdefault(key, record.data.get(f"prefill_{key}"))
    record.data |= {"num_prefill_gpu": None, "num_decode_gpu": None}
    return record


def _rates_are_of_all_gpus(record: Fields) -> bool:
    """Then input and output add up to the total. Rates that were divided by the GPUs of a pool add up to more."""
    both, sent, received = (record.number(f"{side}tput_per_gpu") for side in ("", "input_", "output_"))
    if both is None or sent is None or received is None:
        return record.word("disagg") == "false"
    return math.isclose(sent + received, both, rel_tol=SUM_TOLERANCE)


def _gpu_counts(record: Fields) -> tuple[int, int | None]:
    """All GPUs, and those that the output rate was divided by: with pools for prefill and decode, the decoding ones."""
    if prefill := record.count("num_prefill_gpu"):
        decode = record.count("num_decode_gpu") or 0
        total = prefill + decode
        if not _rates_are_of_all_gpus(record):
            return total, decode or prefill
        if record.word("disagg") == "false" and decode == prefill:  # One pool, which is named in both roles.
            return prefill, prefill
        return total, total
    record.require("tp")
    total = math.prod(record.count(key) or 1 for key in ("tp", "pp", "pcp_size"))
    split = record.word("disagg") == "true" or record.word("framework").startswith("dynamo")
    return total, None if split and not _rates_are_of_all_gpus(record) else total


def read(record: Fields) -> Result:
    if "tput_per_gpu" not in record:
        record = _from_api(record)
    if record.word("engine_mode") == "offline":
        raise BadInput("engine_mode: an offline result times decoding steps, not requests. Import a serving result.")
    record.require("tput_per_gpu")
    total, decoding = _gpu_counts(record)
    output, whole = record.number("output_tput_per_gpu"), latency(record, "e2el")
    # `hw` is a runner's label, such as cluster:b200-dgxc.
    card = re.match(r"(?:cluster:)?([a-z]{1,4}[0-9]{2,4}[a-z]{0,4})\b", record.word("hw"))
    mixed = record.word("prefill_hw") != record.word("decode_hw")
    engine = names.settings(record, ["framework"]).get("framework")
    return Result(
        tool="inferencex",
        repeat=Repeat(
            ttft_ms=latency(record, "ttft"),
            tpot_ms=latency(record, "tpot"),
            itl_ms=latency(record, "itl"),
            latency_mean_ms=whole.mean if whole else None,
            stated=Stated(
                output_tok_s=output * decoding if output is not None and decoding else None,
                total_tok_s=(record.number("tput_per_gpu") or 0) * total,
            ),
        ),
        subject=Subject(
            engine="trtllm" if engine == "trt" else engine,
            engine_version=names.version(re.split("[:#]", (record.text("image") or "").partition("@")[0])[-1]),
            model=names.model_name(record.text("model")),
            weight_format=names.settings(record, ["precision"]).get("precision"),
            hardware=f"{total}x{card[1]}" if card and not mixed else None,
        ),
        measured_at=record.date("date"),
        concurrency=record.count("conc") or None,
        nominal_lengths=(record.count("isl"), record.count("osl")),  # Real prompts are drawn from below these.
        settings=names.settings(record, _SETTINGS),
    )


FORMAT = ImportFormat("InferenceX", read, recognises, telling_keys=("tput_per_gpu",))
