"""The engine and the model of each result, where a file holds several or a router stands between."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from enginebench.importers.detect import find_results
from tests.importers.importing import part
from tests.importers.layouts import CONSOLE, lines, sglang

VLLM, SGLANG = "vllm serve org/a --port 1\n", "python3 -m sglang.launch_server \\\n  --model-path org/b\n"


def code(*texts):
    return "".join(f"    ```bash\n{text}    ```\n" for text in texts)


def labels(text):
    return [(result.subject.engine, result.subject.model) for result in find_results(text).results]


def test_each_result_of_a_page_has_its_own_engine_and_an_option_fills_the_rest(desk):
    blocks = [CONSOLE.replace("200.00", f"20{number}.00") for number in range(4)]
    page = f"# Lab\n## Rivals\n{code(VLLM, blocks[0], SGLANG, blocks[1])}### TensorRT-LLM v1.2.0\n{code(blocks[2])}"
    done = desk.add(f"{page}## Tuning\n{code(blocks[3])}", "--engine", "tgi")
    assert sorted(part(row, "ttft_p50_ms", "engine", "engine_version", "model") for row in desk.rows()) == [
        (200, "vllm", None, "org/a"),
        (201, "sglang", None, "org/b"),
        (202, "trtllm", "v1.2.0", None),
        (203, "tgi", None, None),
    ]
    assert "says vllm, sglang, trtllm, so --engine is not used for 3 of its results." in done.stderr


@pytest.mark.parametrize(
    ("above", "found"),
    [
        ("$ CUDA_VISIBLE_DEVICES=0 trtllm-serve serve /home/alice/m --tp_size 2\n", ("trtllm", "m")),
        ("./build/bin/llama-server -m 'models/x/m.gguf'\n", ("llamacpp", "m")),
        ("text-generation-launcher --model-id=org/m\n", ("tgi", "org/m")),
        ("vllm serve $MODEL\n", ("vllm", None)),
        ("vllm serve --port 8000\n", ("vllm", None)),
        (f"{VLLM}Namespace(model='org/served')\n", ("vllm", "org/served")),
        ("vllm bench serve --backend vllm --model org/m\n", (None, None)),
        ("Unlike vllm serve org/m, it is slow.\n", (None, None)),
        ("## vLLM against SGLang\n", (None, None)),
        (code("# vLLM\n"), (None, None)),
        (VLLM + SGLANG, (None, None)),
        (VLLM + VLLM.replace("org/a", "org/c"), ("vllm", None)),
        (f"## SGLang\n{VLLM}", (None, None)),
        ("## SGLang\n### Long prompts\n", ("sglang", None)),
        (f"## Conclusion\n{VLLM}## Results\n", (None, None)),
    ],
)
def test_only_a_servers_command_or_a_heading_of_its_name_gives_labels(above, found):
    assert labels(above + CONSOLE) == [found]


@pytest.mark.parametrize(
    ("text", "second"),
    [
        (VLLM + CONSOLE + CONSOLE, ("vllm", "org/a")),
        (code(VLLM, CONSOLE + CONSOLE), ("vllm", "org/a")),
        (code(VLLM, CONSOLE, "./start-another.sh\n", CONSOLE), (None, None)),
        (VLLM + CONSOLE + "mindie serve org/a\n" + CONSOLE, (None, None)),
        (CONSOLE + VLLM + CONSOLE + SGLANG, (None, None)),
    ],
)
def test_a_command_does_not_label_another_engines_result(text, second):
    assert labels(text)[1] == second


@given(st.lists(st.tuples(st.sampled_from([VLLM, SGLANG]), st.integers(1, 3), st.booleans()), min_size=1, max_size=6))
def test_any_order_of_engines_is_followed(sections):
    page = "".join("## Next\n" * heading + code(command, CONSOLE * count) for command, count, heading in sections)
    expected = [{VLLM: "vllm", SGLANG: "sglang"}[command] for command, count, _ in sections for _ in range(count)]
    assert [engine for engine, _ in labels(page)] == expected


def routed(prefill, decode):
    server = {"model_path": "org/model", "version": "0.5.9", "tp_size": 2}
    pools = {"prefill": [server | changes for changes in prefill], "decode": [server | changes for changes in decode]}
    return lines(sglang(server_info={"internal_states": [{}], **pools}))


def test_sglangs_router_names_the_servers_behind_it(desk):
    text = routed([{}, {}], [{"tp_size": 4}])
    assert part(desk.row(text), "engine", "engine_version", "model") == ("sglang", "0.5.9", "org/model")
    pools = {"prefill_servers": "2", "prefill_tp_size": "2", "decode_servers": "1", "decode_tp_size": "4"}
    assert find_results(text).results[0].settings == pools


def test_what_the_servers_of_a_router_do_not_share_is_unknown(desk):
    row = desk.row(routed([{}], [{"version": "0.5.10"}]))
    assert part(row, "engine", "engine_version", "model") == ("sglang", None, "org/model")


@pytest.mark.parametrize(("plain", "labelled"), [(CONSOLE, VLLM + CONSOLE), (lines(sglang()), routed([{}], [{}]))])
def test_a_result_that_was_imported_without_these_labels_gets_them_and_stays_one(desk, plain, labelled):
    desk.add(plain)
    assert "1 relabelled" in desk.add(labelled).stderr
    assert [bool(row["engine"]) for row in desk.rows()] == [True]
