# The figures are their authors'. `enginebench sources dgx-spark` checks them, and with --write it writes them.
credit:
  name: dgx-spark
  authors: Django de Vreng (djangodevreng.nl)
  licence: CC BY 4.0
  url: https://github.com/djangodevreng/dgx-spark-benchmarks/tree/5636536703fb6fe6a4992f68162b93fa03e7f15e
comparisons:
- id: dgx-spark-gemma-4-26b-dgx-spark-1024-tokens-in-up-to-1024-out
  varies: precision
  model: gemma-4-26b
  hardware: dgx-spark
  workload: 1,024 tokens in, up to 1,024 out
  date: '2026-08-16'
  loads:
  - load: 1 user
    users: 1
    results:
    - engine: vllm
      version: 0.26.0
      precision: nvfp4
      output_tok_s: 29.45
      command: |-
        # Put together from the settings in meta.json
        VLLM_USE_FLASHINFER_MOE_FP4=0 vllm serve nvidia/Gemma-4-26B-A4B-NVFP4 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --quantization modelopt --moe-backend marlin --max-num-batched-tokens 8192 --linear-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/gemma-4/gemma-4-26b-a4b-it/nvfp4/01-chat.md?plain=1#L24
      weights: nvidia/Gemma-4-26B-A4B-NVFP4
    - engine: vllm
      version: 0.26.0
      precision: bf16
      output_tok_s: 24.12
      command: |-
        # Put together from the settings in meta.json
        vllm serve google/gemma-4-26B-A4B-it --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --max-num-batched-tokens 8192
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/gemma-4/gemma-4-26b-a4b-it/bf16/01-chat.md?plain=1#L24
      weights: google/gemma-4-26B-A4B-it
  - load: 5 users
    users: 5
    results:
    - engine: vllm
      version: 0.26.0
      precision: nvfp4
      output_tok_s: 99.32
      command: |-
        # Put together from the settings in meta.json
        VLLM_USE_FLASHINFER_MOE_FP4=0 vllm serve nvidia/Gemma-4-26B-A4B-NVFP4 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --quantization modelopt --moe-backend marlin --max-num-batched-tokens 8192 --linear-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/gemma-4/gemma-4-26b-a4b-it/nvfp4/01-chat.md?plain=1#L26
      weights: nvidia/Gemma-4-26B-A4B-NVFP4
    - engine: vllm
      version: 0.26.0
      precision: bf16
      output_tok_s: 58.63
      command: |-
        # Put together from the settings in meta.json
        vllm serve google/gemma-4-26B-A4B-it --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --max-num-batched-tokens 8192
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/gemma-4/gemma-4-26b-a4b-it/bf16/01-chat.md?plain=1#L26
      weights: google/gemma-4-26B-A4B-it
  - load: 10 users
    users: 10
    results:
    - engine: vllm
      version: 0.26.0
      precision: nvfp4
      output_tok_s: 135.07
      command: |-
        # Put together from the settings in meta.json
        VLLM_USE_FLASHINFER_MOE_FP4=0 vllm serve nvidia/Gemma-4-26B-A4B-NVFP4 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --quantization modelopt --moe-backend marlin --max-num-batched-tokens 8192 --linear-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/gemma-4/gemma-4-26b-a4b-it/nvfp4/01-chat.md?plain=1#L28
      weights: nvidia/Gemma-4-26B-A4B-NVFP4
    - engine: vllm
      version: 0.26.0
      precision: bf16
      output_tok_s: 84.56
      command: |-
        # Put together from the settings in meta.json
        vllm serve google/gemma-4-26B-A4B-it --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --max-num-batched-tokens 8192
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/gemma-4/gemma-4-26b-a4b-it/bf16/01-chat.md?plain=1#L28
      weights: google/gemma-4-26B-A4B-it
  caveats:
  - NVFP4 ran on Marlin kernels, which compute in 16 bits. So this does not show native FP4.
  - llama-benchy times a batch from its first token to its last, and gives the mean of its runs.
  - Answers could end early. That lowers a batch's throughput by an amount that can differ by precision.
- id: dgx-spark-gemma-4-31b-dgx-spark-1024-tokens-in-up-to-1024-out
  varies: precision
  model: gemma-4-31b
  hardware: dgx-spark
  workload: 1,024 tokens in, up to 1,024 out
  date: '2026-08-16'
  loads:
  - load: 1 user
    users: 1
    results:
    - engine: vllm
      version: 0.26.0
      precision: nvfp4
      output_tok_s: 6.92
      command: |-
        # Put together from the settings in meta.json
        VLLM_USE_FLASHINFER_MOE_FP4=0 vllm serve nvidia/Gemma-4-31B-IT-NVFP4 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --quantization modelopt --max-num-batched-tokens 8192 --moe-backend marlin --linear-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/gemma-4/gemma-4-31b-it/nvfp4/01-chat.md?plain=1#L24
      weights: nvidia/Gemma-4-31B-IT-NVFP4
    - engine: vllm
      version: 0.26.0
      precision: bf16
      output_tok_s: 3.67
      command: |-
        # Put together from the settings in meta.json
        vllm serve google/gemma-4-31B-it --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --max-num-batched-tokens 8192
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/gemma-4/gemma-4-31b-it/bf16/01-chat.md?plain=1#L24
      weights: google/gemma-4-31B-it
  - load: 5 users
    users: 5
    results:
    - engine: vllm
      version: 0.26.0
      precision: nvfp4
      output_tok_s: 23.02
      command: |-
        # Put together from the settings in meta.json
        VLLM_USE_FLASHINFER_MOE_FP4=0 vllm serve nvidia/Gemma-4-31B-IT-NVFP4 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --quantization modelopt --max-num-batched-tokens 8192 --moe-backend marlin --linear-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/gemma-4/gemma-4-31b-it/nvfp4/01-chat.md?plain=1#L26
      weights: nvidia/Gemma-4-31B-IT-NVFP4
    - engine: vllm
      version: 0.26.0
      precision: bf16
      output_tok_s: 10.88
      command: |-
        # Put together from the settings in meta.json
        vllm serve google/gemma-4-31B-it --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --max-num-batched-tokens 8192
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/gemma-4/gemma-4-31b-it/bf16/01-chat.md?plain=1#L26
      weights: google/gemma-4-31B-it
  - load: 10 users
    users: 10
    results:
    - engine: vllm
      version: 0.26.0
      precision: nvfp4
      output_tok_s: 36.95
      command: |-
        # Put together from the settings in meta.json
        VLLM_USE_FLASHINFER_MOE_FP4=0 vllm serve nvidia/Gemma-4-31B-IT-NVFP4 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --quantization modelopt --max-num-batched-tokens 8192 --moe-backend marlin --linear-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/gemma-4/gemma-4-31b-it/nvfp4/01-chat.md?plain=1#L28
      weights: nvidia/Gemma-4-31B-IT-NVFP4
    - engine: vllm
      version: 0.26.0
      precision: bf16
      output_tok_s: 18.31
      command: |-
        # Put together from the settings in meta.json
        vllm serve google/gemma-4-31B-it --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --max-num-batched-tokens 8192
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/gemma-4/gemma-4-31b-it/bf16/01-chat.md?plain=1#L28
      weights: google/gemma-4-31B-it
  caveats:
  - NVFP4 ran on Marlin kernels, which compute in 16 bits. So this does not show native FP4.
  - llama-benchy times a batch from its first token to its last, and gives the mean of its runs.
  - Answers could end early. That lowers a batch's throughput by an amount that can differ by precision.
- id: dgx-spark-nemotron-3-nano-30b-dgx-spark-1024-tokens-in-up-to-1024-out
  varies: precision
  model: nemotron-3-nano-30b
  hardware: dgx-spark
  workload: 1,024 tokens in, up to 1,024 out
  date: '2026-08-13'
  loads:
  - load: 1 user
    users: 1
    results:
    - engine: vllm
      version: 0.26.0
      precision: nvfp4
      output_tok_s: 63.14
      command: |-
        # Put together from the settings in meta.json
        VLLM_USE_FLASHINFER_MOE_FP4=0 vllm serve nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-NVFP4 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --trust-remote-code --max-num-batched-tokens 8192 --moe-backend marlin --linear-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/nemotron-3/nemotron-3-nano-30b-a3b/nvfp4/01-chat.md?plain=1#L24
      weights: nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-NVFP4
    - engine: vllm
      version: 0.26.0
      precision: fp8
      output_tok_s: 46.43
      command: |-
        # Put together from the settings in meta.json
        vllm serve nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-FP8 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --trust-remote-code --max-num-batched-tokens 8192
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/nemotron-3/nemotron-3-nano-30b-a3b/fp8/01-chat.md?plain=1#L24
      weights: nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-FP8
    - engine: vllm
      version: 0.26.0
      precision: bf16
      output_tok_s: 29.27
      command: |-
        # Put together from the settings in meta.json
        vllm serve nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --trust-remote-code --max-num-batched-tokens 8192
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/nemotron-3/nemotron-3-nano-30b-a3b/bf16/01-chat.md?plain=1#L24
      weights: nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16
  - load: 5 users
    users: 5
    results:
    - engine: vllm
      version: 0.26.0
      precision: nvfp4
      output_tok_s: 150.46
      command: |-
        # Put together from the settings in meta.json
        VLLM_USE_FLASHINFER_MOE_FP4=0 vllm serve nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-NVFP4 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --trust-remote-code --max-num-batched-tokens 8192 --moe-backend marlin --linear-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/nemotron-3/nemotron-3-nano-30b-a3b/nvfp4/01-chat.md?plain=1#L26
      weights: nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-NVFP4
    - engine: vllm
      version: 0.26.0
      precision: fp8
      output_tok_s: 96.16
      command: |-
        # Put together from the settings in meta.json
        vllm serve nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-FP8 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --trust-remote-code --max-num-batched-tokens 8192
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/nemotron-3/nemotron-3-nano-30b-a3b/fp8/01-chat.md?plain=1#L26
      weights: nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-FP8
    - engine: vllm
      version: 0.26.0
      precision: bf16
      output_tok_s: 54.6
      command: |-
        # Put together from the settings in meta.json
        vllm serve nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --trust-remote-code --max-num-batched-tokens 8192
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/nemotron-3/nemotron-3-nano-30b-a3b/bf16/01-chat.md?plain=1#L26
      weights: nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16
  - load: 10 users
    users: 10
    results:
    - engine: vllm
      version: 0.26.0
      precision: nvfp4
      output_tok_s: 206.05
      command: |-
        # Put together from the settings in meta.json
        VLLM_USE_FLASHINFER_MOE_FP4=0 vllm serve nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-NVFP4 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --trust-remote-code --max-num-batched-tokens 8192 --moe-backend marlin --linear-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/nemotron-3/nemotron-3-nano-30b-a3b/nvfp4/01-chat.md?plain=1#L28
      weights: nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-NVFP4
    - engine: vllm
      version: 0.26.0
      precision: fp8
      output_tok_s: 129.66
      command: |-
        # Put together from the settings in meta.json
        vllm serve nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-FP8 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --trust-remote-code --max-num-batched-tokens 8192
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/nemotron-3/nemotron-3-nano-30b-a3b/fp8/01-chat.md?plain=1#L28
      weights: nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-FP8
    - engine: vllm
      version: 0.26.0
      precision: bf16
      output_tok_s: 72.26
      command: |-
        # Put together from the settings in meta.json
        vllm serve nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --trust-remote-code --max-num-batched-tokens 8192
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/nemotron-3/nemotron-3-nano-30b-a3b/bf16/01-chat.md?plain=1#L28
      weights: nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16
  caveats:
  - NVFP4 ran on Marlin kernels, which compute in 16 bits. So this does not show native FP4.
  - llama-benchy times a batch from its first token to its last, and gives the mean of its runs.
  - Answers could end early. That lowers a batch's throughput by an amount that can differ by precision.
- id: dgx-spark-nemotron-3-nano-omni-30b-reasoning-dgx-spark-1024-tokens-in-up-to-1024-out
  varies: precision
  model: nemotron-3-nano-omni-30b-reasoning
  hardware: dgx-spark
  workload: 1,024 tokens in, up to 1,024 out
  date: '2026-08-07'
  loads:
  - load: 1 user
    users: 1
    results:
    - engine: vllm
      version: 0.26.0
      precision: nvfp4
      output_tok_s: 64.79
      command: |-
        # Put together from the settings in meta.json
        vllm serve nvidia/Nemotron-3-Nano-Omni-30B-A3B-Reasoning-NVFP4 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype auto --no-enable-prefix-caching --no-async-scheduling --trust-remote-code --max-num-seqs 256 --max-num-batched-tokens 8192 --video-pruning-rate 0.5 --reasoning-parser nemotron_v3 --enable-auto-tool-choice --tool-call-parser qwen3_coder --moe-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/nemotron-3/nemotron-3-nano-omni-30b-a3b-reasoning/nvfp4/01-chat.md?plain=1#L24
      weights: nvidia/Nemotron-3-Nano-Omni-30B-A3B-Reasoning-NVFP4
    - engine: vllm
      version: 0.26.0
      precision: bf16
      output_tok_s: 29.39
      command: |-
        # Put together from the settings in meta.json
        vllm serve nvidia/Nemotron-3-Nano-Omni-30B-A3B-Reasoning-BF16 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype auto --no-enable-prefix-caching --no-async-scheduling --trust-remote-code --max-num-seqs 256 --max-num-batched-tokens 8192 --video-pruning-rate 0.5 --reasoning-parser nemotron_v3 --enable-auto-tool-choice --tool-call-parser qwen3_coder
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/nemotron-3/nemotron-3-nano-omni-30b-a3b-reasoning/bf16/01-chat.md?plain=1#L24
      weights: nvidia/Nemotron-3-Nano-Omni-30B-A3B-Reasoning-BF16
  - load: 5 users
    users: 5
    results:
    - engine: vllm
      version: 0.26.0
      precision: nvfp4
      output_tok_s: 137.26
      command: |-
        # Put together from the settings in meta.json
        vllm serve nvidia/Nemotron-3-Nano-Omni-30B-A3B-Reasoning-NVFP4 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype auto --no-enable-prefix-caching --no-async-scheduling --trust-remote-code --max-num-seqs 256 --max-num-batched-tokens 8192 --video-pruning-rate 0.5 --reasoning-parser nemotron_v3 --enable-auto-tool-choice --tool-call-parser qwen3_coder --moe-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/nemotron-3/nemotron-3-nano-omni-30b-a3b-reasoning/nvfp4/01-chat.md?plain=1#L26
      weights: nvidia/Nemotron-3-Nano-Omni-30B-A3B-Reasoning-NVFP4
    - engine: vllm
      version: 0.26.0
      precision: bf16
      output_tok_s: 58.64
      command: |-
        # Put together from the settings in meta.json
        vllm serve nvidia/Nemotron-3-Nano-Omni-30B-A3B-Reasoning-BF16 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype auto --no-enable-prefix-caching --no-async-scheduling --trust-remote-code --max-num-seqs 256 --max-num-batched-tokens 8192 --video-pruning-rate 0.5 --reasoning-parser nemotron_v3 --enable-auto-tool-choice --tool-call-parser qwen3_coder
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/nemotron-3/nemotron-3-nano-omni-30b-a3b-reasoning/bf16/01-chat.md?plain=1#L26
      weights: nvidia/Nemotron-3-Nano-Omni-30B-A3B-Reasoning-BF16
  - load: 10 users
    users: 10
    results:
    - engine: vllm
      version: 0.26.0
      precision: nvfp4
      output_tok_s: 218.91
      command: |-
        # Put together from the settings in meta.json
        vllm serve nvidia/Nemotron-3-Nano-Omni-30B-A3B-Reasoning-NVFP4 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype auto --no-enable-prefix-caching --no-async-scheduling --trust-remote-code --max-num-seqs 256 --max-num-batched-tokens 8192 --video-pruning-rate 0.5 --reasoning-parser nemotron_v3 --enable-auto-tool-choice --tool-call-parser qwen3_coder --moe-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/nemotron-3/nemotron-3-nano-omni-30b-a3b-reasoning/nvfp4/01-chat.md?plain=1#L28
      weights: nvidia/Nemotron-3-Nano-Omni-30B-A3B-Reasoning-NVFP4
    - engine: vllm
      version: 0.26.0
      precision: bf16
      output_tok_s: 73.44
      command: |-
        # Put together from the settings in meta.json
        vllm serve nvidia/Nemotron-3-Nano-Omni-30B-A3B-Reasoning-BF16 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype auto --no-enable-prefix-caching --no-async-scheduling --trust-remote-code --max-num-seqs 256 --max-num-batched-tokens 8192 --video-pruning-rate 0.5 --reasoning-parser nemotron_v3 --enable-auto-tool-choice --tool-call-parser qwen3_coder
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/nemotron-3/nemotron-3-nano-omni-30b-a3b-reasoning/bf16/01-chat.md?plain=1#L28
      weights: nvidia/Nemotron-3-Nano-Omni-30B-A3B-Reasoning-BF16
  caveats:
  - NVFP4 ran on Marlin kernels, which compute in 16 bits. So this does not show native FP4.
  - llama-benchy times a batch from its first token to its last, and gives the mean of its runs.
  - Answers could end early. That lowers a batch's throughput by an amount that can differ by precision.
- id: dgx-spark-qwen3.6-35b-dgx-spark-1024-tokens-in-up-to-1024-out
  varies: precision
  model: qwen3.6-35b
  hardware: dgx-spark
  workload: 1,024 tokens in, up to 1,024 out
  date: '2026-08-14'
  loads:
  - load: 1 user
    users: 1
    results:
    - engine: vllm
      version: 0.26.0
      precision: fp8
      output_tok_s: 51.86
      command: |-
        # Put together from the settings in meta.json
        VLLM_TEST_FORCE_FP8_MARLIN=1 vllm serve Qwen/Qwen3.6-35B-A3B-FP8 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --language-model-only --reasoning-parser qwen3 --trust-remote-code --linear-backend marlin --moe-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/qwen-3.6/qwen-3.6-35b-a3b/fp8/01-chat.md?plain=1#L24
      weights: Qwen/Qwen3.6-35B-A3B-FP8
    - engine: vllm
      version: 0.26.0
      precision: nvfp4
      output_tok_s: 42.62
      command: |-
        # Put together from the settings in meta.json
        VLLM_USE_FLASHINFER_MOE_FP4=0 vllm serve RedHatAI/Qwen3.6-35B-A3B-NVFP4 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --language-model-only --reasoning-parser qwen3 --trust-remote-code --moe-backend marlin --linear-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/qwen-3.6/qwen-3.6-35b-a3b/nvfp4/01-chat.md?plain=1#L24
      weights: RedHatAI/Qwen3.6-35B-A3B-NVFP4
    - engine: vllm
      version: 0.26.0
      precision: bf16
      output_tok_s: 30.49
      command: |-
        # Put together from the settings in meta.json
        vllm serve Qwen/Qwen3.6-35B-A3B --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --language-model-only --reasoning-parser qwen3 --trust-remote-code
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/qwen-3.6/qwen-3.6-35b-a3b/bf16/01-chat.md?plain=1#L24
      weights: Qwen/Qwen3.6-35B-A3B
  - load: 5 users
    users: 5
    results:
    - engine: vllm
      version: 0.26.0
      precision: nvfp4
      output_tok_s: 133.38
      command: |-
        # Put together from the settings in meta.json
        VLLM_USE_FLASHINFER_MOE_FP4=0 vllm serve RedHatAI/Qwen3.6-35B-A3B-NVFP4 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --language-model-only --reasoning-parser qwen3 --trust-remote-code --moe-backend marlin --linear-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/qwen-3.6/qwen-3.6-35b-a3b/nvfp4/01-chat.md?plain=1#L26
      weights: RedHatAI/Qwen3.6-35B-A3B-NVFP4
    - engine: vllm
      version: 0.26.0
      precision: fp8
      output_tok_s: 109.52
      command: |-
        # Put together from the settings in meta.json
        VLLM_TEST_FORCE_FP8_MARLIN=1 vllm serve Qwen/Qwen3.6-35B-A3B-FP8 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --language-model-only --reasoning-parser qwen3 --trust-remote-code --linear-backend marlin --moe-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/qwen-3.6/qwen-3.6-35b-a3b/fp8/01-chat.md?plain=1#L26
      weights: Qwen/Qwen3.6-35B-A3B-FP8
    - engine: vllm
      version: 0.26.0
      precision: bf16
      output_tok_s: 64.61
      command: |-
        # Put together from the settings in meta.json
        vllm serve Qwen/Qwen3.6-35B-A3B --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --language-model-only --reasoning-parser qwen3 --trust-remote-code
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/qwen-3.6/qwen-3.6-35b-a3b/bf16/01-chat.md?plain=1#L26
      weights: Qwen/Qwen3.6-35B-A3B
  - load: 10 users
    users: 10
    results:
    - engine: vllm
      version: 0.26.0
      precision: nvfp4
      output_tok_s: 196.13
      command: |-
        # Put together from the settings in meta.json
        VLLM_USE_FLASHINFER_MOE_FP4=0 vllm serve RedHatAI/Qwen3.6-35B-A3B-NVFP4 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --language-model-only --reasoning-parser qwen3 --trust-remote-code --moe-backend marlin --linear-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/qwen-3.6/qwen-3.6-35b-a3b/nvfp4/01-chat.md?plain=1#L28
      weights: RedHatAI/Qwen3.6-35B-A3B-NVFP4
    - engine: vllm
      version: 0.26.0
      precision: fp8
      output_tok_s: 150.15
      command: |-
        # Put together from the settings in meta.json
        VLLM_TEST_FORCE_FP8_MARLIN=1 vllm serve Qwen/Qwen3.6-35B-A3B-FP8 --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --language-model-only --reasoning-parser qwen3 --trust-remote-code --linear-backend marlin --moe-backend marlin
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/qwen-3.6/qwen-3.6-35b-a3b/fp8/01-chat.md?plain=1#L28
      weights: Qwen/Qwen3.6-35B-A3B-FP8
    - engine: vllm
      version: 0.26.0
      precision: bf16
      output_tok_s: 84.61
      command: |-
        # Put together from the settings in meta.json
        vllm serve Qwen/Qwen3.6-35B-A3B --max-model-len 131072 --gpu-memory-utilization 0.9 --kv-cache-dtype fp8 --async-scheduling --no-enable-prefix-caching --language-model-only --reasoning-parser qwen3 --trust-remote-code
      url: https://github.com/djangodevreng/dgx-spark-benchmarks/blob/5636536703fb6fe6a4992f68162b93fa03e7f15e/results/qwen-3.6/qwen-3.6-35b-a3b/bf16/01-chat.md?plain=1#L28
      weights: Qwen/Qwen3.6-35B-A3B
  caveats:
  - FP8 ran on Marlin kernels, which compute in 16 bits. So this does not show native FP8.
  - llama-benchy times a batch from its first token to its last, and gives the mean of its runs.
  - Answers could end early. That lowers a batch's throughput by an amount that can differ by precision.
  - NVFP4 ran on Marlin kernels, which compute in 16 bits. So this does not show native FP4.
