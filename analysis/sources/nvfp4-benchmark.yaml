repository: https://github.com/sch0tten/nvfp4-benchmark
commit: 4ea3103ecb5cdc5988d9825e55d061aebc9b6d75
paths: [/results/tables/throughput.csv, /results/tables/quality.csv, /configs/models.yaml]
licence: MIT
credit: Stefano Schotten
layout: nvfp4_benchmark
labels:
  - of_weights: nvidia/Qwen3.6-35B-A3B-NVFP4
    caveats: ["vLLM could not load the NVFP4 output layer, so scripts/throughput_arm12.py ran that layer in BF16."]
  # From the README. The date is that of the table's commit.
  - engine: vllm
    version: "0.22.1"
    precision: bf16
    card: rtxpro6000-maxq
    date: 2026-06-08
    caveats:
      - One stream with no server. The figure is the rate after the first token, as the median of three runs.
      - Each quantisation is another maker's, and keeps other layers in BF16.
      - Quality is the mean of five tasks. Compare it only within one model.
