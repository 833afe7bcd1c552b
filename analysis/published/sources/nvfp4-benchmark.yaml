# The figures are their authors'. `enginebench sources nvfp4-benchmark` checks them, and with --write it writes them.
credit:
  name: nvfp4-benchmark
  authors: Stefano Schotten
  licence: MIT
  url: https://github.com/sch0tten/nvfp4-benchmark/tree/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75
comparisons:
- id: nvfp4-benchmark-gemma-4-26b-rtxpro6000-maxq-128-tokens-in-256-out
  varies: precision
  model: gemma-4-26b
  hardware: rtxpro6000-maxq
  workload: 128 tokens in, 256 out
  date: '2026-06-08'
  loads:
  - load: 1 user
    users: 1
    results:
    - engine: vllm
      version: 0.22.1
      precision: awq
      output_tok_s: 222.0
      command: make throughput
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: cyankiwi/gemma-4-26B-A4B-it-AWQ-4bit
      quality: 0.5873
    - engine: vllm
      version: 0.22.1
      precision: fp8
      output_tok_s: 200.1
      command: make throughput
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: RedHatAI/gemma-4-26B-A4B-it-FP8-Dynamic
      quality: 0.603
    - engine: vllm
      version: 0.22.1
      precision: nvfp4
      output_tok_s: 179.84
      command: make throughput
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: nvidia/Gemma-4-26B-A4B-NVFP4
      quality: 0.6193
    - engine: vllm
      version: 0.22.1
      precision: bf16
      output_tok_s: 151.71
      command: make throughput
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: google/gemma-4-26B-A4B-it
      quality: 0.6062
  caveats:
  - TTFT barely grew with the prompt, which looks like cache hits. So TTFT is left out.
  - One stream with no server. The figure is the rate after the first token, as the median of three runs.
  - The quantised weights come from several makers, who leave different layers in BF16.
  - Quality is the mean of five tasks. Compare it only within one model.
  - The NVFP4 weights bring an FP8 KV cache, so the cache differs too.
  - Do not rank these by quality. Every precision fell into loops on the two coding tasks, which the mean includes.
- id: nvfp4-benchmark-gemma-4-31b-rtxpro6000-maxq-128-tokens-in-256-out
  varies: precision
  model: gemma-4-31b
  hardware: rtxpro6000-maxq
  workload: 128 tokens in, 256 out
  date: '2026-06-08'
  loads:
  - load: 1 user
    users: 1
    results:
    - engine: vllm
      version: 0.22.1
      precision: awq
      output_tok_s: 63.85
      command: make throughput
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: QuantTrio/gemma-4-31B-it-AWQ
      quality: 0.8668
    - engine: vllm
      version: 0.22.1
      precision: fp8
      output_tok_s: 42.03
      command: make throughput
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: RedHatAI/gemma-4-31B-it-FP8-block
      quality: 0.8707
    - engine: vllm
      version: 0.22.1
      precision: nvfp4
      output_tok_s: 40.81
      command: make throughput
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: nvidia/Gemma-4-31B-IT-NVFP4
      quality: 0.8692
    - engine: vllm
      version: 0.22.1
      precision: bf16
      output_tok_s: 22.27
      command: make throughput
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: google/gemma-4-31B-it
      quality: 0.8753
  caveats:
  - TTFT barely grew with the prompt, which looks like cache hits. So TTFT is left out.
  - One stream with no server. The figure is the rate after the first token, as the median of three runs.
  - The quantised weights come from several makers, who leave different layers in BF16.
  - Quality is the mean of five tasks. Compare it only within one model.
  - The NVFP4 weights bring an FP8 KV cache, so the cache differs too.
- id: nvfp4-benchmark-qwen3.6-27b-rtxpro6000-maxq-128-tokens-in-256-out
  varies: precision
  model: qwen3.6-27b
  hardware: rtxpro6000-maxq
  workload: 128 tokens in, 256 out
  date: '2026-06-08'
  loads:
  - load: 1 user
    users: 1
    results:
    - engine: vllm
      version: 0.22.1
      precision: awq
      output_tok_s: 69.02
      command: make throughput
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: QuantTrio/Qwen3.6-27B-AWQ
      quality: 0.7797
    - engine: vllm
      version: 0.22.1
      precision: nvfp4
      output_tok_s: 55.55
      command: make throughput
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: unsloth/Qwen3.6-27B-NVFP4
      quality: 0.7781
    - engine: vllm
      version: 0.22.1
      precision: fp8
      output_tok_s: 48.77
      command: make throughput
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: Qwen/Qwen3.6-27B-FP8
      quality: 0.7881
    - engine: vllm
      version: 0.22.1
      precision: bf16
      output_tok_s: 26.67
      command: make throughput
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: Qwen/Qwen3.6-27B
      quality: 0.7837
  caveats:
  - One stream with no server. The figure is the rate after the first token, as the median of three runs.
  - The quantised weights come from several makers, who leave different layers in BF16.
  - Quality is the mean of five tasks. Compare it only within one model.
- id: nvfp4-benchmark-qwen3.6-35b-rtxpro6000-maxq-128-tokens-in-256-out
  varies: precision
  model: qwen3.6-35b
  hardware: rtxpro6000-maxq
  workload: 128 tokens in, 256 out
  date: '2026-06-08'
  loads:
  - load: 1 user
    users: 1
    results:
    - engine: vllm
      version: 0.22.1
      precision: nvfp4
      output_tok_s: 226.31
      command: make arm12
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: nvidia/Qwen3.6-35B-A3B-NVFP4
      quality: 0.7661
    - engine: vllm
      version: 0.22.1
      precision: fp8
      output_tok_s: 221.38
      command: make throughput
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: Qwen/Qwen3.6-35B-A3B-FP8
      quality: 0.7704
    - engine: vllm
      version: 0.22.1
      precision: awq
      output_tok_s: 194.18
      command: make throughput
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: QuantTrio/Qwen3.6-35B-A3B-AWQ
      quality: 0.7731
    - engine: vllm
      version: 0.22.1
      precision: bf16
      output_tok_s: 168.61
      command: make throughput
      url: https://github.com/sch0tten/nvfp4-benchmark/blob/4ea3103ecb5cdc5988d9825e55d061aebc9b6d75/results/tables/throughput.csv
      weights: Qwen/Qwen3.6-35B-A3B
      quality: 0.7712
  caveats:
  - The NVFP4 weights bring an FP8 KV cache, so the cache differs too.
  - Only the experts are NVFP4, with 16-bit activations, so this does not show native FP4.
  - vLLM could not load the NVFP4 output layer, so it ran in BF16.
  - One stream with no server. The figure is the rate after the first token, as the median of three runs.
  - The quantised weights come from several makers, who leave different layers in BF16.
  - Quality is the mean of five tasks. Compare it only within one model.
