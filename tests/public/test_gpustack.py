import datetime

import pytest

from enginebench.importers.public.layouts.gpustack import FIXED_RATE, MISPASTED, UNTUNED
from tests.support.public_sources import block, figures, folded

LAB = "docs/performance-lab"
VLLM, SGLANG = "vllm serve Qwen/Qwen3-14B", "python3 -m sglang.launch_server --model-path Qwen/Qwen3-14B"


def trial(command, *blocks):
    return folded("Serving script", command) + folded("Benchmark result", "\n".join(blocks))


def older_page(*sections):
    return (
        "# A page\n\n## Experimental Setup\n\n### Model\n\nacme/Another-Model\n\n### Hardware\n\nTwo cards.\n\n"
        "### Engine Version\n\n- vLLM: v1.1.0\n- SGLang: v2.2.post2\n- TensorRT-LLM: 3.3rc1\n\n"
        "### Benchmark Script\n\n```bash\nvllm bench serve --num-prompts 1000\n```\n\n## Experiment Results\n\n"
    ) + "".join(sections)


def head_to_head(vllm=1000, sglang=1250, heading="Choosing the Inference Engine"):
    return f"### 1. {heading}\n\n" + trial(VLLM, block(vllm)) + trial(SGLANG, block(sglang))


@pytest.mark.parametrize("heading", ["Choosing the Inference Engine", "Baseline of the Inference Engine"])
def test_only_the_first_section_is_the_head_to_head(sources, heading):
    page = older_page(
        head_to_head(heading=heading),
        trial("trtllm-serve /workspace/Qwen3-14B", block(800, ok=984)),
        "### 2. Async scheduling in vLLM\n\n" + trial(f"{VLLM} --async-scheduling", block(5000)),
    )
    sources.read("gpustack", {f"{LAB}/qwen3-14b/h100.md": page, f"{LAB}/references/note.md": block(1)})

    [found] = sources.comparisons()
    [load] = found.loads
    assert (found.model, found.hardware, found.workload) == ("qwen3-14b", "h100", "ShareGPT")
    assert (found.date, load.load, load.ratio) == (datetime.date(2025, 11, 13), "1,000 prompts at once", 1.25)
    assert figures(load) == [
        ("sglang", "2.2.post2", "bf16", 1250),
        ("vllm", "1.1.0", "bf16", 1000),
        ("trtllm", "3.3rc1", "bf16", 800),
    ]
    assert load.results[0].command == SGLANG
    assert "16 of 1,000 requests to TensorRT-LLM failed at 1,000 prompts at once." in found.caveats
    line = int(load.results[0].url.rpartition("#L")[2])
    assert page.splitlines()[line + 3].endswith(" 1250.00")
    assert UNTUNED in found.caveats
    untuned = {tok_s: UNTUNED in row.run.source.publication.caveats for tok_s, row in sources.rows().items()}
    assert untuned == {800: True, 1000: True, 1250: True, 5000: False}


def test_a_stated_throughput_that_its_tokens_and_duration_contradict_is_shown_with_theirs(sources):
    page = older_page(head_to_head(vllm=1000).replace(" 1000.00", " 1060.00"))
    sources.read("gpustack", {f"{LAB}/qwen3-14b/h100.md": page})
    [found] = sources.comparisons()
    assert found.loads[0].results[1].output_tok_s == 1060
    assert [caveat for caveat in found.caveats if "duration" in caveat] == [
        "vLLM's figure at 1,000 prompts at once is the stated one. Its tokens and duration give 1,000 tok/s."
    ]


def test_a_failed_engine_lends_its_command_to_no_result(sources):
    failed = trial("trtllm-serve Qwen/Qwen3-14B", "RuntimeError: no such kernel")
    bare = block(700).partition("\n")[2]
    page = older_page("### 1. Choosing the Inference Engine\n\n", failed, trial(VLLM, bare))
    assert sources.read("gpustack", {f"{LAB}/qwen3-14b/h100.md": page}).head_to_heads == 0
    assert sources.rows()[700].run.subject.engine == "vllm"


def test_engines_on_different_numbers_of_gpus_are_not_compared(sources):
    section = (
        "### 1. Choosing the Inference Engine\n\n" + trial(f"{VLLM} -tp 2", block(900)) + trial(SGLANG, block(500))
    )
    assert sources.read("gpustack", {f"{LAB}/qwen3-14b/a100.md": older_page(section)}).head_to_heads == 0
    assert {tok_s: row.run.subject.hardware for tok_s, row in sources.rows().items()} == {900: "2xa100", 500: "a100"}


def test_a_mispasted_command_is_dropped_and_does_not_label_its_result(sources):
    page = older_page(
        head_to_head(),
        "### 2. Batches in vLLM\n\n" + trial("vllm serve acme/Walrus-70B", block(2000)),
        "### 3. Quantization in TensorRT-LLM\n\n" + trial(f"{SGLANG}-FP8", block(3000)),
        "### 4. Parallelism in SGLang\n\n" + trial(f"{SGLANG} --tp-size 2", block(4000)),
        "### 5. Quantization in SGLang\n\n" + trial(f"{SGLANG}-FP8", block(5000)),
    )
    sources.read("gpustack", {f"{LAB}/glm-4.5-air/h100.md": page})  # The source's file lists its section 4.

    rows = sources.rows()
    for tok_s, engine in {2000: "vllm", 3000: "trtllm", 4000: "sglang"}.items():
        subject, publication = rows[tok_s].run.subject, rows[tok_s].run.source.publication
        assert (subject.engine, subject.model, subject.weight_format) == (engine, "qwen3-14b", None)
        assert publication.command is None and MISPASTED in publication.caveats
    assert (rows[5000].run.subject.model, rows[5000].run.subject.weight_format) == ("Qwen/Qwen3-14B-FP8", "fp8")


def test_blocks_that_share_a_script_keep_their_own_setting_and_load(sources):
    batches = trial(f"{VLLM} --batch 4", "# --batch 4", block(2000), "# --batch 8", block(3000))
    others = folded("Baseline serving script", VLLM) + folded(
        "Baseline benchmark results", "# random 4K input\n" + block(50, ok=100, tokens_in=4000)
    )
    page = older_page(head_to_head(), "### 2. Batches\n\n", batches, "### Other Benchmark Cases\n\n", others)
    sources.read("gpustack", {f"{LAB}/qwen3-14b/h100.md": page})

    rows = sources.rows()
    assert rows[2000].run.source.publication.command == f"{VLLM} --batch 4"
    assert rows[3000].run.source.publication.command == f"{VLLM} --batch 4\n# This run: --batch 8"
    assert rows[2000].setup != rows[3000].setup
    assert (rows[50].point.workload, rows[50].point.concurrency) == ("about-4096-in-96-out", 100)


def test_figures_that_two_pages_claim_for_different_cards_are_left_out(sources):
    shared = "### 2. Other\n\n" + trial(VLLM, block(77))
    again = "### 3. Again\n\n" + trial(VLLM, block(1000))
    pages = {"h100": older_page(head_to_head(), shared, again), "a100": older_page(head_to_head(400, 500), shared)}
    report = sources.read("gpustack", {f"{LAB}/qwen3-14b/{card}.md": page for card, page in pages.items()})
    assert (report.points, report.copies, report.ambiguous, report.head_to_heads) == (4, 1, 2, 2)
    assert 77 not in sources.rows()
    assert sources.said[-1].endswith(f"in {LAB}/qwen3-14b/a100.md, {LAB}/qwen3-14b/h100.md.")


def newer_page(rate):
    def options(title, text, result):
        return f"- {title}:\n  ```bash\n  {text}\n  ```\n\n" + folded("Benchmark result", result)

    def measured(heading, text, tok_s, **keys):
        result = block(tok_s, users=512, peak=20_000_000, **keys)
        return f"{heading}\n\n- Profile: `Chat`\n" + options("Backend Parameters", text, result)

    return "".join(
        [
            "## Conclusion\n\n" + folded("Serving Command", f"{SGLANG}-FP8 \\\n    --tp-size=2"),
            "### Model\n\n- Qwen/Qwen3-14B\n\n### Engine Version\n\n- vLLM v1.1.0\n- SGLang v2.2\n\n",
            f"##### Chat\n\n```yaml\ndataset_name: ShareGPT\nrequest_rate: {rate}\ntotal_requests: 1000\n```\n\n",
            "## Experiment Results\n\n### Choosing the Inference Engine\n\n",
            measured("#### vLLM", "--tensor-parallel-size=2", 1000),
            measured("#### SGLang", "--tp-size=2\n  --dp-size=2\n  --enable-dp-attention", 1500),
            measured("### Quantization", "--tp-size=2", 2000, ok=500),
            "### Other Benchmark Cases\n\n#### Chat Profile\n\n- Baseline Backend Parameters:N/A\n\n",
            folded("Baseline benchmark result", block(300, users=512)),
            options("Optimized Backend Parameters", "--tp-size=2", block(400, users=512)),
        ]
    )


def test_a_newer_page_gives_throughput_and_no_latency(sources):
    sources.read("gpustack", {f"{LAB}/qwen3.5-9b/h200.md": newer_page(rate=1000)})

    [found] = sources.comparisons()
    assert (found.hardware, found.loads[0].load) == ("2xh200", "512 users")
    assert figures(found.loads[0]) == [("sglang", "2.2", "bf16", 1500), ("vllm", "1.1.0", "bf16", 1000)]
    rows = sources.rows()
    assert rows[1000].status == "valid"
    assert {row.values[name] for row in rows.values() for name in ("ttft_p50_ms", "tpot_p50_ms")} == {None}
    assert (rows[2000].requests_failed, rows[2000].status) == (500, "invalid")
    tuned = {
        tok_s: (rows[tok_s].run.subject.engine, rows[tok_s].run.subject.weight_format) for tok_s in (300, 400, 2000)
    }
    assert tuned == {300: ("vllm", "bf16"), 400: ("sglang", "fp8"), 2000: ("sglang", "fp8")}


def test_the_peak_that_was_seen_at_a_fixed_rate_is_not_the_load(sources):
    sources.read("gpustack", {f"{LAB}/qwen3.5-9b/h200.md": newer_page(rate=8)})
    [found] = sources.comparisons()
    assert (found.loads[0].load, found.loads[0].users) == ("8 req/s", None)
    assert FIXED_RATE in found.caveats


def test_a_page_with_a_cut_block_gives_no_half_head_to_head(sources):
    cut = trial("trtllm-serve Qwen/Qwen3-14B", block(9000).rpartition("Median TTFT")[0])
    sources.publish("gpustack", {f"{LAB}/qwen3-14b/h100.md": older_page(head_to_head(), cut)})
    [report] = sources.fetch()
    assert (report.status, report.points) == ("incomplete", 0)
    assert report.problems[0].startswith(f"{LAB}/qwen3-14b/h100.md: has a result block that is cut short")
