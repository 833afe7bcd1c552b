repository: https://github.com/sch0tten/nvfp4-benchmark
commit: 4ea3103ecb5cdc5988d9825e55d061aebc9b6d75
paths: [/results/tables/throughput.csv, /results/tables/quality.csv, /configs/models.yaml]
licence: MIT
credit: Stefano Schotten
layout: nvfp4_benchmark
labels:
  # From configs/models.yaml, and the limitations in paper/report.md.
  - of_weights: nvidia/Qwen3.6-35B-A3B-NVFP4
    command: make arm12
    caveats:
      - &fp8_cache The NVFP4 weights bring an FP8 KV cache, so the cache differs too.
      - Only the experts are NVFP4, with 16-bit activations, so this does not show native FP4.
      - vLLM could not load the NVFP4 output layer, so it ran in BF16.
  - of_weights: nvidia/Gemma-4-26B-A4B-NVFP4
    caveats:
      - *fp8_cache
      - Do not rank these by quality. Every precision fell into loops on the two coding tasks, which the mean includes.
  - {of_weights: nvidia/Gemma-4-31B-IT-NVFP4, caveats: [*fp8_cache]}
  # From the README. The date is that of the table's commit.
  - engine: vllm
    version: "0.22.1"
    precision: bf16
    card: rtxpro6000-maxq
    date: 2026-06-08
    command: make throughput
    caveats:
      - One stream with no server. The figure is the rate after the first token, as the median of three runs.
      - The quantised weights come from several makers, who leave different layers in BF16.
      - Quality is the mean of five tasks. Compare it only within one model.
