# The figures are their authors'. `enginebench sources deplodock` checks them, and with --write it writes them.
credit:
  name: deplodock
  authors: CloudRift's deplodock
  licence: Apache-2.0
  url: https://github.com/cloudrift-ai/deplodock/tree/9da9d0401774bd6bb9be08e7131a8ace252bf885
comparisons:
- id: deplodock-kimi-k2.5-4xb200-random-8000-tokens-in-8000-out
  varies: engine
  model: kimi-k2.5
  hardware: 4xb200
  workload: Random, 8,000 tokens in, 8,000 out
  date: '2026-03-09'
  loads:
  - load: 8 users, 40 prompts
    users: 8
    results:
    - engine: vllm
      version: 0.17.0
      precision: nvfp4
      output_tok_s: 743.16
      command: |-
        # In the container of vllm/vllm-openai:v0.17.0
        --trust-remote-code --gpu-memory-utilization=0.9 --host 0.0.0.0 --port 8000 --tensor-parallel-size 4 --pipeline-parallel-size 1 --data-parallel-size 1 --model nvidia/Kimi-K2.5-NVFP4 --served-model-name nvidia/Kimi-K2.5-NVFP4 --max-model-len 262144 --max-num-seqs 8 --tool-call-parser kimi_k2 --reasoning-parser kimi_k2
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Kimi-K2.5-NVFP4/optimal_mcr_b200/2026-03-09_05-32-26_00b58a0d/b200x4_mc8_np40_mcr8_vllm_benchmark.txt
      weights: nvidia/Kimi-K2.5-NVFP4
    - engine: sglang
      version: 0.5.9
      precision: nvfp4
      output_tok_s: 416.15
      command: |-
        # In the container of lmsysorg/sglang:v0.5.9
        python3 -m sglang.launch_server --trust-remote-code --mem-fraction-static 0.9 --host 0.0.0.0 --port 8000 --tp 4 --pp-size 1 --dp 1 --model-path nvidia/Kimi-K2.5-NVFP4 --served-model-name nvidia/Kimi-K2.5-NVFP4 --context-length 262144 --max-running-requests 8 --quantization modelopt --tool-call-parser kimi_k2 --reasoning-parser kimi_k2
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Kimi-K2.5-NVFP4/optimal_mcr_b200_sglang/2026-03-09_07-23-36_e571e532/b200x4_mc8_np40_mcr8_sglang_benchmark.txt
      weights: nvidia/Kimi-K2.5-NVFP4
  - load: 24 users, 40 prompts
    users: 24
    results:
    - engine: vllm
      version: 0.17.0
      precision: nvfp4
      output_tok_s: 1267.9
      command: |-
        # In the container of vllm/vllm-openai:v0.17.0
        --trust-remote-code --gpu-memory-utilization=0.9 --host 0.0.0.0 --port 8000 --tensor-parallel-size 4 --pipeline-parallel-size 1 --data-parallel-size 1 --model nvidia/Kimi-K2.5-NVFP4 --served-model-name nvidia/Kimi-K2.5-NVFP4 --max-model-len 262144 --max-num-seqs 24 --tool-call-parser kimi_k2 --reasoning-parser kimi_k2
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Kimi-K2.5-NVFP4/optimal_mcr_b200/2026-03-09_05-32-26_00b58a0d/b200x4_mc24_np40_mcr24_vllm_benchmark.txt
      weights: nvidia/Kimi-K2.5-NVFP4
    - engine: sglang
      version: 0.5.9
      precision: nvfp4
      output_tok_s: 677.45
      command: |-
        # In the container of lmsysorg/sglang:v0.5.9
        python3 -m sglang.launch_server --trust-remote-code --mem-fraction-static 0.9 --host 0.0.0.0 --port 8000 --tp 4 --pp-size 1 --dp 1 --model-path nvidia/Kimi-K2.5-NVFP4 --served-model-name nvidia/Kimi-K2.5-NVFP4 --context-length 262144 --max-running-requests 24 --quantization modelopt --tool-call-parser kimi_k2 --reasoning-parser kimi_k2
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Kimi-K2.5-NVFP4/optimal_mcr_b200_sglang/2026-03-09_07-23-36_e571e532/b200x4_mc24_np40_mcr24_sglang_benchmark.txt
      weights: nvidia/Kimi-K2.5-NVFP4
  - load: 40 users, 40 prompts
    users: 40
    results:
    - engine: vllm
      version: 0.17.0
      precision: nvfp4
      output_tok_s: 1499.59
      command: |-
        # In the container of vllm/vllm-openai:v0.17.0
        --trust-remote-code --gpu-memory-utilization=0.9 --host 0.0.0.0 --port 8000 --tensor-parallel-size 4 --pipeline-parallel-size 1 --data-parallel-size 1 --model nvidia/Kimi-K2.5-NVFP4 --served-model-name nvidia/Kimi-K2.5-NVFP4 --max-model-len 262144 --max-num-seqs 40 --tool-call-parser kimi_k2 --reasoning-parser kimi_k2
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Kimi-K2.5-NVFP4/optimal_mcr_b200/2026-03-09_15-30-58_00b58a0d/b200x4_mc40_np40_mcr40_vllm_benchmark.txt
      weights: nvidia/Kimi-K2.5-NVFP4
    - engine: sglang
      version: 0.5.9
      precision: nvfp4
      output_tok_s: 676.05
      command: |-
        # In the container of lmsysorg/sglang:v0.5.9
        python3 -m sglang.launch_server --trust-remote-code --mem-fraction-static 0.9 --host 0.0.0.0 --port 8000 --tp 4 --pp-size 1 --dp 1 --model-path nvidia/Kimi-K2.5-NVFP4 --served-model-name nvidia/Kimi-K2.5-NVFP4 --context-length 262144 --max-running-requests 40 --quantization modelopt --tool-call-parser kimi_k2 --reasoning-parser kimi_k2
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Kimi-K2.5-NVFP4/optimal_mcr_b200_sglang/2026-03-09_07-23-36_e571e532/b200x4_mc40_np40_mcr40_sglang_benchmark.txt
      weights: nvidia/Kimi-K2.5-NVFP4
  caveats:
  - Rivals often ran on different machines of one type, and at different context limits.
  - Where the source has several runs at one load, the figure is their median, or the faster middle one.
- id: deplodock-qwen3-coder-30b-rtx5090-random-4000-tokens-in-4000-out
  varies: engine
  model: qwen3-coder-30b
  hardware: rtx5090
  workload: Random, 4,000 tokens in, 4,000 out
  date: '2026-03-03'
  loads:
  - load: 4 users, 8 prompts
    users: 4
    results:
    - engine: vllm
      version: null
      precision: awq
      output_tok_s: 555.13
      command: |-
        # In the container of vllm/vllm-openai:latest
        --trust-remote-code --gpu-memory-utilization=0.9 --host 0.0.0.0 --port 8000 --tensor-parallel-size 1 --pipeline-parallel-size 1 --model QuantTrio/Qwen3-Coder-30B-A3B-Instruct-AWQ --served-model-name QuantTrio/Qwen3-Coder-30B-A3B-Instruct-AWQ --max-model-len 24576 --max-num-seqs 4
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Qwen3-Coder-30B-A3B-Instruct-AWQ/optimal_ctx_rtx5090/2026-03-03_00-02-21_417ad7f8/rtx5090x1_cl24576_vllm_benchmark.txt
      weights: QuantTrio/Qwen3-Coder-30B-A3B-Instruct-AWQ
    - engine: sglang
      version: null
      precision: awq
      output_tok_s: 207.93
      command: |-
        # In the container of lmsysorg/sglang:latest
        python3 -m sglang.launch_server --trust-remote-code --mem-fraction-static 0.9 --host 0.0.0.0 --port 8000 --tp 1 --dp 1 --model-path QuantTrio/Qwen3-Coder-30B-A3B-Instruct-AWQ --served-model-name QuantTrio/Qwen3-Coder-30B-A3B-Instruct-AWQ --context-length 8192 --max-running-requests 4 --quantization moe_wna16
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Qwen3-Coder-30B-A3B-Instruct-AWQ/vllm_vs_sglang_rtx5090/2026-03-03_01-29-37_417ad7f8/rtx5090x1_eaquant-moe-wna16_ilms-sglang-latest_sglang_benchmark.txt
      weights: QuantTrio/Qwen3-Coder-30B-A3B-Instruct-AWQ
  - load: 16 users, 32 prompts
    users: 16
    results:
    - engine: vllm
      version: null
      precision: awq
      output_tok_s: 1209.17
      command: |-
        # In the container of vllm/vllm-openai:latest
        --trust-remote-code --gpu-memory-utilization=0.9 --host 0.0.0.0 --port 8000 --tensor-parallel-size 1 --pipeline-parallel-size 1 --model QuantTrio/Qwen3-Coder-30B-A3B-Instruct-AWQ --served-model-name QuantTrio/Qwen3-Coder-30B-A3B-Instruct-AWQ --max-model-len 8192 --max-num-seqs 16
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Qwen3-Coder-30B-A3B-Instruct-AWQ/vllm_vs_sglang_rtx5090/2026-02-25_13-49-50_6299d5b9/rtx5090_vllm_benchmark.txt
      weights: QuantTrio/Qwen3-Coder-30B-A3B-Instruct-AWQ
    - engine: sglang
      version: null
      precision: awq
      output_tok_s: 405.16
      command: |-
        # In the container of lmsysorg/sglang:latest
        python3 -m sglang.launch_server --trust-remote-code --mem-fraction-static 0.9 --host 0.0.0.0 --port 8000 --tp 1 --dp 1 --model-path QuantTrio/Qwen3-Coder-30B-A3B-Instruct-AWQ --served-model-name QuantTrio/Qwen3-Coder-30B-A3B-Instruct-AWQ --context-length 8192 --max-running-requests 16 --quantization moe_wna16
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Qwen3-Coder-30B-A3B-Instruct-AWQ/vllm_vs_sglang_rtx5090/2026-02-25_13-49-50_6299d5b9/rtx5090_sglang_benchmark.txt
      weights: QuantTrio/Qwen3-Coder-30B-A3B-Instruct-AWQ
  - load: 128 users, 256 prompts
    users: 128
    results:
    - engine: vllm
      version: null
      precision: awq
      output_tok_s: 1080.9
      command: null
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/results/qwen3_coder_awq_sglang_vs_vllm/Qwen3-Coder-30B-A3B-Instruct-AWQ/RTX5090_vllm_benchmark.txt
      weights: QuantTrio/Qwen3-Coder-30B-A3B-Instruct-AWQ
    - engine: sglang
      version: null
      precision: awq
      output_tok_s: 400.1
      command: null
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/results/qwen3_coder_awq_sglang_vs_vllm/Qwen3-Coder-30B-A3B-Instruct-AWQ/RTX5090_sglang_sglang_benchmark.txt
      weights: QuantTrio/Qwen3-Coder-30B-A3B-Instruct-AWQ
  caveats:
  - An image had a floating tag, so its engine's version is unknown.
  - Rivals often ran on different machines of one type, and at different context limits.
  - SGLang was set to its moe_wna16 kernel, while vLLM chose its own.
  - Where the source has several runs at one load, the figure is their median, or the faster middle one.
- id: deplodock-qwen3-coder-next-rtxpro6000-server-random-4000-tokens-in-4000-out
  varies: engine
  model: qwen3-coder-next
  hardware: rtxpro6000-server
  workload: Random, 4,000 tokens in, 4,000 out
  date: '2026-03-05'
  loads:
  - load: 4 users, 8 prompts
    users: 4
    results:
    - engine: sglang
      version: null
      precision: fp8
      output_tok_s: 335.97
      command: |-
        # In the container of lmsysorg/sglang:dev-cu13
        SGLANG_ENABLE_JIT_DEEPGEMM=0 python3 -m sglang.launch_server --trust-remote-code --mem-fraction-static 0.9 --host 0.0.0.0 --port 8000 --tp 1 --dp 1 --model-path Qwen/Qwen3-Coder-Next-FP8 --served-model-name Qwen/Qwen3-Coder-Next-FP8 --context-length 262144 --max-running-requests 4 --fp8-gemm-backend triton --attention-backend triton --disable-radix-cache --kv-cache-dtype bf16
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Qwen3-Coder-Next-FP8/optimal_ctx_pro6000/2026-03-04_21-46-13_a64f1bc9/pro6000x1_cl262144_sglang_benchmark.txt
      weights: Qwen/Qwen3-Coder-Next-FP8
    - engine: vllm
      version: null
      precision: fp8
      output_tok_s: 276.5
      command: |-
        # In the container of vllm/vllm-openai:latest
        --trust-remote-code --gpu-memory-utilization=0.9 --host 0.0.0.0 --port 8000 --tensor-parallel-size 1 --pipeline-parallel-size 1 --model Qwen/Qwen3-Coder-Next-FP8 --served-model-name Qwen/Qwen3-Coder-Next-FP8 --max-model-len 8192 --max-num-seqs 4
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Qwen3-Coder-Next-FP8/vllm_vs_sglang_pro6000/2026-03-04_04-31-54_a64f1bc9/pro6000x1_ivllm-vllm-oai-latest_vllm_benchmark.txt
      weights: Qwen/Qwen3-Coder-Next-FP8
  - load: 36 users, 80 prompts
    users: 36
    results:
    - engine: vllm
      version: null
      precision: fp8
      output_tok_s: 958.36
      command: |-
        # In the container of vllm/vllm-openai:latest
        --trust-remote-code --gpu-memory-utilization=0.9 --host 0.0.0.0 --port 8000 --tensor-parallel-size 1 --pipeline-parallel-size 1 --model Qwen/Qwen3-Coder-Next-FP8 --served-model-name Qwen/Qwen3-Coder-Next-FP8 --max-model-len 131072 --max-num-seqs 36
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Qwen3-Coder-Next-FP8/optimal_mcr_pro6000_vllm/2026-03-04_17-31-44_a64f1bc9/pro6000x1_mc36_np80_mcr36_vllm_benchmark.txt
      weights: Qwen/Qwen3-Coder-Next-FP8
    - engine: sglang
      version: null
      precision: fp8
      output_tok_s: 920.03
      command: |-
        # In the container of lmsysorg/sglang:dev-cu13
        SGLANG_ENABLE_JIT_DEEPGEMM=0 python3 -m sglang.launch_server --trust-remote-code --mem-fraction-static 0.9 --host 0.0.0.0 --port 8000 --tp 1 --dp 1 --model-path Qwen/Qwen3-Coder-Next-FP8 --served-model-name Qwen/Qwen3-Coder-Next-FP8 --context-length 131072 --max-running-requests 36 --fp8-gemm-backend triton --attention-backend triton --disable-radix-cache --kv-cache-dtype bf16
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Qwen3-Coder-Next-FP8/optimal_mcr_pro6000/2026-03-04_14-36-33_a64f1bc9/pro6000x1_mc36_np80_mcr36_sglang_benchmark.txt
      weights: Qwen/Qwen3-Coder-Next-FP8
  - load: 64 users, 80 prompts
    users: 64
    results:
    - engine: vllm
      version: null
      precision: fp8
      output_tok_s: 1096.95
      command: |-
        # In the container of vllm/vllm-openai:latest
        --trust-remote-code --gpu-memory-utilization=0.9 --host 0.0.0.0 --port 8000 --tensor-parallel-size 1 --pipeline-parallel-size 1 --model Qwen/Qwen3-Coder-Next-FP8 --served-model-name Qwen/Qwen3-Coder-Next-FP8 --max-model-len 262144 --max-num-seqs 64
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Qwen3-Coder-Next-FP8/optimal_mcr_pro6000_vllm/2026-03-05_02-22-23_a64f1bc9/pro6000x1_mc64_np80_mcr64_vllm_benchmark.txt
      weights: Qwen/Qwen3-Coder-Next-FP8
    - engine: sglang
      version: null
      precision: fp8
      output_tok_s: 885.24
      command: |-
        # In the container of lmsysorg/sglang:dev-cu13
        SGLANG_ENABLE_JIT_DEEPGEMM=0 python3 -m sglang.launch_server --trust-remote-code --mem-fraction-static 0.9 --host 0.0.0.0 --port 8000 --tp 1 --dp 1 --model-path Qwen/Qwen3-Coder-Next-FP8 --served-model-name Qwen/Qwen3-Coder-Next-FP8 --context-length 131072 --max-running-requests 64 --fp8-gemm-backend triton --attention-backend triton --disable-radix-cache --kv-cache-dtype bf16
      url: https://github.com/cloudrift-ai/deplodock/blob/9da9d0401774bd6bb9be08e7131a8ace252bf885/experiments/Qwen3-Coder-Next-FP8/optimal_mcr_pro6000/2026-03-04_14-36-33_a64f1bc9/pro6000x1_mc64_np80_mcr64_sglang_benchmark.txt
      weights: Qwen/Qwen3-Coder-Next-FP8
  caveats:
  - An image had a floating tag, so its engine's version is unknown.
  - SGLang was set to Triton kernels, without its prefix cache. vLLM chose its own kernels.
  - Rivals often ran on different machines of one type, and at different context limits.
  - Where the source has several runs at one load, the figure is their median, or the faster middle one.
