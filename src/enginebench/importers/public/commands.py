"""What the command that started an engine says of its weights and its GPUs."""

import math
import re

_TENSOR = ("-tp", "--tp", "--tp-size", "--tp_size", "--tensor-parallel-size")
_PIPELINE = ("-pp", "--pp", "--pp-size", "--pp_size", "--pipeline-parallel-size")
_DATA = ("-dp", "--dp", "--dp-size", "--data-parallel-size")


def option(command: str, *names: str) -> str | None:
    """The value after the first of these words that the command has, as in `--tp 4` or `--tp=4`."""
    for name in names:
        if found := re.search(rf"(?<!\S){re.escape(name)}(?:=|[ \t]+)([^\s\\-]\S*)", command):
            return found[1]
    return None


def gpus_used(command: str) -> int:
    """A machine may have more. With SGLang's DP attention, the replicas share the tensor-parallel GPUs."""
    kinds = (_TENSOR, _PIPELINE) if "--enable-dp-attention" in command else (_TENSOR, _PIPELINE, _DATA)
    sizes = (option(command, *names) or "" for names in kinds)
    return math.prod(int(size) for size in sizes if re.fullmatch("[0-9]{1,4}", size))


def weights_named(command: str) -> str | None:
    return option(command, "--model-path", "--model", "serve", "trtllm-serve")
