repository: https://github.com/dstackai/benchmarks
commit: 06c957ab51572ca18db9c1f4bb254a9eb86df4d7
paths: ["/amd/tgi_vs_vllm/raw_data/*.txt", "/comparison/pd_ratio/raw_data/*.json"]
licence: Apache-2.0
credit: dstack
layout: dstack
# From the README and the task files of each benchmark.
labels:
  - files: "*/tgi_raw.txt"
    engine: tgi
    version: sha-11d7af7
    command: >-
      MODEL_ID=meta-llama/Llama-3.1-405B-Instruct ROCM_USE_FLASH_ATTN_V2_TRITON=true TRUST_REMOTE_CODE=true
      text-generation-launcher --port 8000 --num-shard 8 --sharded true --max-concurrent-requests 8192
      --max-total-tokens 130000 --max-input-tokens 125000
  - files: "*/vllm_raw.txt"
    engine: vllm
    version: 0.6.3.dev116+g151ef4ef
    command: >-
      vllm serve meta-llama/Llama-3.1-405B-Instruct --tensor-parallel-size=8 --disable-log-requests
      --disable-frontend-multiprocessing
  - files: amd/*
    weights: meta-llama/Llama-3.1-405B-Instruct
    precision: bf16
    card: mi300x
    gpu_count: 8
    date: 2024-10-10 # Of the files' commit.
    caveats: ["Each figure is one run, of builds from 2024. Answers ended at their own lengths."]
  - {files: "*/1p3d_*", variant: 1 prefill and 3 decode servers}
  - {files: "*/2p2d_*", variant: 2 prefill and 2 decode servers}
  - {files: "*/3p1d_*", variant: 3 prefill servers and 1 decode server}
  - {files: "*_in128_out2048_*", workload: 128-in-up-to-2048-out}
  - {files: "*_in2048_out128_*", workload: 2048-in-up-to-128-out}
  - {files: "*_in2048_out2048_*", workload: 2048-in-up-to-2048-out}
  - files: comparison/pd_ratio/*
    engine: sglang
    precision: mxfp4
    card: h200
    gpu_count: 8
    command: |-
      # Four servers behind sglang_router, each with the mode prefill or decode and its own ports
      python -m sglang.launch_server --model-path openai/gpt-oss-120b --disaggregation-mode MODE --disaggregation-transfer-backend nixl --tp-size 2
    caveats: ["An image had a floating tag, so its engine's version is unknown."]
