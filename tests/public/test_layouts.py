"""The other four sources, each under the paths and labels of its file in analysis/sources/."""

import datetime
import json

import pytest
import yaml

from enginebench.compare.public.matching import MEDIAN_RUN
from enginebench.importers.public.layouts.deplodock import FLOATING_TAG
from tests.support.public_sources import block, figures, saved_result


def deplodock_result(engine, tag, tok_s, card="NVIDIA B200", replicas=1, prompts=40):
    service = {
        "image": f"acme/{engine}:{tag}",
        "environment": ["HUGGING_FACE_HUB_TOKEN=hf_secret", "FAST=1"],
        "command": "--tp 2 --served-model-name acme/Otter-30B-A3B-NVFP4",
    }
    services = {f"{engine}_{number}": service for number in range(replicas)} | {"benchmark": {"image": "client:v9.9"}}

    def section(title, data):
        return f"{'=' * 12} {title} {'=' * 12}\n{yaml.safe_dump(data)}{'=' * 50}\n\n"

    task = section("Benchmark Task", {"gpu_name": card}) if card else ""
    result = block(tok_s, ok=prompts, users=8, failed=0, tokens_in=3999, tokens_out=4000)
    return task + result + section("Docker Compose Configuration", {"services": services})


def test_deplodock_matches_loads_across_folders_and_takes_the_median_run(sources):
    results = {
        "a/2026-01-02_x/1": deplodock_result("vllm", "v1.2.3", 700),
        "a/2026-01-02_x/2": deplodock_result("vllm", "v1.2.3", 800),
        "a/2026-01-02_x/3": deplodock_result("vllm", "v1.2.3", 2000),
        "b/2026-01-05_x/1": deplodock_result("sglang", "latest", 400),
        "b/2026-01-05_x/2": deplodock_result("sglang", "latest", 3000, prompts=80),
        "b/2026-01-05_x/3": deplodock_result("sglang", "latest", 4000, "NVIDIA RTX PRO 6000 Blackwell Server Edition"),
    }
    files = {f"experiments/{name}_benchmark.txt": text for name, text in results.items()}
    sources.read("deplodock", files | {"experiments/a/2026-01-02_x/1_benchmark.json": "{}"})

    [found] = sources.comparisons()
    [load] = found.loads
    assert (found.model, found.hardware, found.date) == ("otter-30b", "2xb200", datetime.date(2026, 1, 5))
    assert (found.workload, load.load) == ("Random, 4,000 tokens in, 4,000 out", "8 users, 40 prompts")
    assert figures(load) == [("vllm", "1.2.3", "nvfp4", 800), ("sglang", None, "nvfp4", 400)]
    assert {FLOATING_TAG, MEDIAN_RUN} < set(found.caveats)
    assert load.results[0].command.splitlines()[1] == "FAST=1 --tp 2 --served-model-name acme/Otter-30B-A3B-NVFP4"
    assert sources.rows()[4000].run.subject.hardware == "2xrtxpro6000-server"


def test_deplodock_counts_the_gpus_of_all_replicas_and_a_copy_once(sources):
    text = deplodock_result("vllm", "latest", 900, card=None, replicas=4)
    files = {f"results/study/{folder}/h200_x_8_otter_vllm_benchmark.txt": text for folder in ("h200", "summary")}
    report = sources.read("deplodock", files)
    assert (report.points, report.copies) == (1, 1)
    assert sources.rows()[900].run.subject.gpus == ["h200"] * 8


def test_deplodock_counts_the_failures_that_an_older_client_does_not_print(sources):
    text = deplodock_result("vllm", "latest", 900, prompts=30).replace(f"{'Failed requests:':<41}0\n", "")
    text += f"{'=' * 12} Benchmark Command {'=' * 12}\nvllm bench serve --num-prompts 40 --ignore-eos\n{'=' * 50}\n"
    sources.read("deplodock", {"results/study/otter_vllm_benchmark.txt": text})
    assert (sources.rows()[900].requests_failed, sources.rows()[900].status) == (10, "invalid")


def suite(profile, tok_s, kv_type="fp8", options=""):
    config = {"kv_cache_dtype": kv_type, "enable_prefix_caching": False, "extra_vllm_args": options}
    meta = {"profile": profile, "model": "acme/Otter-7B", "vllm_version_reported": "0.26.0", "server_config": config}
    table = "| model | test | t/s (total) | t/s (req) | e2e_ttft (ms) |\n|:--|--:|--:|--:|--:|\n"
    for users in (1, 10):
        table += f"| otter | pp512 (c{users}) | 9000.00 ± 9.00 | 900.00 ± 1.00 | 250.00 ± 2.00 |\n"
        table += f"| otter | tg64 (c{users}) | {tok_s * users:.2f} ± 0.50 | 3.00 ± 0.10 | |\n"
    files = {
        "meta.json": json.dumps(meta | {"generated_at": "2026-08-14T06:58:43+02:00"}),
        "01-chat.md": f"# Chat\n\n{table}",
        "11-rate-sweep-0.5.json": saved_result(tok_s + 0.5, request_rate=0.5),
        "11-rate-sweep.json": '{"steps": []}',
    }
    return {f"results/otter/otter-7b/{profile}/{name}": text for name, text in files.items()}


def test_dgx_spark_compares_like_servers_at_fixed_users_and_says_that_fp4_ran_on_marlin(sources):
    files = suite("bf16", 21) | suite("nvfp4", 42, options="--moe-backend marlin")
    files |= suite("fp8", 33, kv_type="auto") | suite("bf16-spec", 64)
    assert sources.read("dgx-spark", files).points == 12

    [found] = sources.comparisons()
    assert (found.varies, found.hardware, found.workload) == ("precision", "dgx-spark", "512 tokens in, up to 64 out")
    assert [(load.load, figures(load)) for load in found.loads] == [
        ("1 user", [("vllm", "0.26.0", "nvfp4", 42), ("vllm", "0.26.0", "bf16", 21)]),
        ("10 users", [("vllm", "0.26.0", "nvfp4", 420), ("vllm", "0.26.0", "bf16", 210)]),
    ]
    assert found.caveats[0].endswith("does not show native FP4.")
    command = "vllm serve acme/Otter-7B --kv-cache-dtype fp8 --no-enable-prefix-caching --moe-backend marlin"
    assert found.loads[0].results[0].command.endswith(f"\n{command}")
    assert (sources.rows()[42.5].point.workload, sources.rows()[42.5].point.rate) == ("rate-sweep", 0.5)


def test_precisions_without_fp4_are_no_comparison(sources):
    assert sources.read("dgx-spark", suite("bf16", 21) | suite("fp8", 33)).fp4_comparisons == 0


def test_the_nvfp4_study_gives_quality_and_drops_a_ttft_that_a_cache_supplied(sources):
    arms = {"bf16": {"repo": "acme/Otter-7B"}, "nvfp4": {"repo": "other/Otter-7B-NVFP4"}}
    files = {
        "configs/models.yaml": yaml.safe_dump({"models": {"otter": {"arms": arms}}}),
        "results/tables/throughput.csv": "arm,decode_tok_s@128,ttft_s@128,ttft_s@16384\n"
        "otter__bf16,25.5,0.06,4.096\notter__nvfp4,51.0,0.05,0.08\n",
        "results/tables/quality.csv": "arm,gsm8k,avg\notter__nvfp4,90,78.25\notter__bf16,91,80.5\n",
    }
    sources.read("nvfp4-benchmark", files)

    [load] = sources.comparisons()[0].loads
    assert figures(load) == [("vllm", "0.22.1", "nvfp4", 51), ("vllm", "0.22.1", "bf16", 25.5)]
    assert [result.quality for result in load.results] == [0.7825, 0.805]
    rows = sources.rows()
    assert {tok_s: row.values["ttft_p50_ms"] for tok_s, row in rows.items()} == {25.5: 60, 51: None, None: 4096}
    assert rows[None].values["prefill_tok_s"] == pytest.approx(4000)
    assert all("not_serving" in row.flags for row in rows.values())


def test_dstack_takes_each_batch_size_from_the_list_above_its_series(sources):
    def log(first, second, long, served=4):
        sweep = f"num_prompts: 1, 4\nseq_length: 80\n{block(first, ok=1)}{block(second, ok=served)}"
        return f"{sweep}\nnum_prompt:1\n{block(long, ok=1, tokens_in=64000)}"

    files = {
        "amd/tgi_vs_vllm/raw_data/tgi_raw.txt": log(20, 50, 4),
        "amd/tgi_vs_vllm/raw_data/vllm_raw.txt": log(25, 40, 2, served=3),
        "comparison/pd_ratio/raw_data/1p3d_conc32_in128_out2048_1.json": saved_result(800, max_concurrency=32),
    }
    assert sources.read("dstack", files).points == 7

    [found] = sources.comparisons()
    assert (found.model, found.hardware) == ("llama-3.1-405b", "8xmi300x")
    leaders = [(load.load, load.results[0].engine, load.ratio) for load in found.loads]
    assert leaders == [("1 prompt at once", "vllm", 1.25), ("4 prompts at once", "tgi", 1.25)]
    assert "1 of 4 requests to vLLM failed at 4 prompts at once." in found.caveats
    pools = sources.rows()[800].run
    assert (pools.subject.engine, pools.subject.hardware) == ("sglang", "8xh200")
    assert pools.source.settings == {"variant": "1 prefill and 3 decode servers"}
