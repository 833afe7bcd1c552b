# The figures are their authors'. `enginebench sources gpustack` checks them, and with --write it writes them.
credit:
  name: gpustack
  authors: GPUStack's performance lab
  licence: Apache-2.0
  url: https://github.com/gpustack/gpustack/tree/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d
comparisons:
- id: gpustack-deepseek-r1-0528-8xh200-sharegpt
  varies: engine
  model: deepseek-r1-0528
  hardware: 8xh200
  workload: ShareGPT
  date: '2025-10-31'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: sglang
      version: 0.5.3
      precision: fp8
      output_tok_s: 3172.46
      command: python3 -m sglang.launch_server --model-path deepseek-ai/DeepSeek-R1-0528 --host 0.0.0.0 --port 8000 --tp-size
        8
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/deepseek-r1/h200.md?plain=1#L124
      weights: deepseek-ai/DeepSeek-R1-0528
    - engine: vllm
      version: 0.11.0
      precision: fp8
      output_tok_s: 2621.05
      command: vllm serve deepseek-ai/DeepSeek-R1-0528 -tp 8
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/deepseek-r1/h200.md?plain=1#L91
      weights: deepseek-ai/DeepSeek-R1-0528
    - engine: trtllm
      version: 1.0.0
      precision: fp8
      output_tok_s: 1618.94
      command: trtllm-serve /workspace/DeepSeek-R1-0528 --tp_size 8 --ep_size 8
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/deepseek-r1/h200.md?plain=1#L157
      weights: deepseek-ai/DeepSeek-R1-0528
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Each figure is one run. The date is when it was published.
- id: gpustack-deepseek-v3.2-8xh200-sharegpt
  varies: engine
  model: deepseek-v3.2
  hardware: 8xh200
  workload: ShareGPT
  date: '2025-12-26'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: vllm
      version: 0.13.0
      precision: fp8
      output_tok_s: 2702.26
      command: vllm serve deepseek-ai/DeepSeek-V3.2 -tp 8 --tokenizer-mode deepseek_v32 --reasoning-parser deepseek_v3
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/deepseek-v3.2/h200.md?plain=1#L102
      weights: deepseek-ai/DeepSeek-V3.2
    - engine: sglang
      version: 0.5.6.post2
      precision: fp8
      output_tok_s: 1427.44
      command: |-
        python3 -m sglang.launch_server --model-path deepseek-ai/DeepSeek-V3.2 --host 0.0.0.0 --port 8000 \
        --chat-template ./tool_chat_template_deepseekv32.jinja \
        --tp-size 8
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/deepseek-v3.2/h200.md?plain=1#L137
      weights: deepseek-ai/DeepSeek-V3.2
    - engine: trtllm
      version: 1.2.0rc5
      precision: fp8
      output_tok_s: 823.39
      command: trtllm-serve /workspace/DeepSeek-v3.2 --tp_size 8
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/deepseek-v3.2/h200.md?plain=1#L170
      weights: deepseek-ai/DeepSeek-V3.2
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - 'Their page goes on to tune each engine, and then SGLang leads on ShareGPT: 4,243 tok/s against vLLM''s 3,004.'
  - Each figure is one run. The date is when it was published.
  - 16 of 1,000 requests to TensorRT-LLM failed at 1,000 prompts at once.
- id: gpustack-glm-4.5-air-4xa100-sharegpt
  varies: engine
  model: glm-4.5-air
  hardware: 4xa100
  workload: ShareGPT
  date: '2025-11-04'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: sglang
      version: 0.5.4.post2
      precision: bf16
      output_tok_s: 2971.88
      command: python3 -m sglang.launch_server --model-path zai-org/GLM-4.5-Air --tp-size 4
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/glm-4.5-air/a100.md?plain=1#L124
      weights: zai-org/GLM-4.5-Air
    - engine: vllm
      version: 0.11.0
      precision: bf16
      output_tok_s: 1883.14
      command: vllm serve zai-org/GLM-4.5-Air -tp 4
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/glm-4.5-air/a100.md?plain=1#L91
      weights: zai-org/GLM-4.5-Air
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Each figure is one run. The date is when it was published.
- id: gpustack-glm-4.5-air-4xh100-sharegpt
  varies: engine
  model: glm-4.5-air
  hardware: 4xh100
  workload: ShareGPT
  date: '2025-11-04'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: sglang
      version: 0.5.4.post2
      precision: bf16
      output_tok_s: 4532.66
      command: python3 -m sglang.launch_server --model-path zai-org/GLM-4.5-Air --tp-size 4
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/glm-4.5-air/h100.md?plain=1#L125
      weights: zai-org/GLM-4.5-Air
    - engine: vllm
      version: 0.11.0
      precision: bf16
      output_tok_s: 3815.71
      command: vllm serve zai-org/GLM-4.5-Air -tp 4
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/glm-4.5-air/h100.md?plain=1#L92
      weights: zai-org/GLM-4.5-Air
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Each figure is one run. The date is when it was published.
- id: gpustack-glm-4.6-8xh100-sharegpt
  varies: engine
  model: glm-4.6
  hardware: 8xh100
  workload: ShareGPT
  date: '2025-10-31'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: sglang
      version: 0.5.3
      precision: fp8
      output_tok_s: 1831.3
      command: python3 -m sglang.launch_server --model-path zai-org/GLM-4.6-FP8 --host 0.0.0.0 --port 8000 --tp-size 8
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/glm-4.x/h100.md?plain=1#L112
      weights: zai-org/GLM-4.6-FP8
    - engine: vllm
      version: 0.11.0
      precision: fp8
      output_tok_s: 1528.16
      command: vllm serve zai-org/GLM-4.6-FP8 -tp 8 --gpu-memory-utilization 0.85
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/glm-4.x/h100.md?plain=1#L79
      weights: zai-org/GLM-4.6-FP8
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Each figure is one run. The date is when it was published.
- id: gpustack-glm-4.6-8xh200-sharegpt
  varies: engine
  model: glm-4.6
  hardware: 8xh200
  workload: ShareGPT
  date: '2025-10-31'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: sglang
      version: 0.5.3
      precision: bf16
      output_tok_s: 3366.9
      command: python3 -m sglang.launch_server --model-path zai-org/GLM-4.6 --host 0.0.0.0 --port 8000 --tp-size 8
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/glm-4.x/h200.md?plain=1#L124
      weights: zai-org/GLM-4.6
    - engine: vllm
      version: 0.11.0
      precision: bf16
      output_tok_s: 2907.97
      command: vllm serve zai-org/GLM-4.6 -tp 8
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/glm-4.x/h200.md?plain=1#L91
      weights: zai-org/GLM-4.6
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Each figure is one run. The date is when it was published.
- id: gpustack-glm-5.2-8xh200-random-8192-tokens-in-1024-out
  varies: engine
  model: glm-5.2
  hardware: 8xh200
  workload: Random, 8,192 tokens in, 1,024 out
  date: '2026-07-13'
  loads:
  - load: 512 users
    users: 512
    results:
    - engine: sglang
      version: 0.5.14
      precision: fp8
      output_tok_s: 719.9
      command: |-
        # The options that GPUStack gave the engine
        --tp-size=8
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/glm-5.2/h200.md?plain=1#L177
      weights: zai-org/GLM-5.2-FP8
    - engine: vllm
      version: 0.24.0
      precision: fp8
      output_tok_s: 608.31
      command: |-
        # The options that GPUStack gave the engine
        --tensor-parallel-size=8
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/glm-5.2/h200.md?plain=1#L133
      weights: zai-org/GLM-5.2-FP8
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - The client's latencies are implausible, so only its throughput is taken.
  - Each figure is one run. The date is when it was published.
- id: gpustack-gpt-oss-120b-a100-sharegpt
  varies: engine
  model: gpt-oss-120b
  hardware: a100
  workload: ShareGPT
  date: '2025-10-31'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: vllm
      version: 0.11.0
      precision: mxfp4
      output_tok_s: 2276.4
      command: vllm serve openai/gpt-oss-120b --max-model-len 32768
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/gpt-oss-120b/a100.md?plain=1#L91
      weights: openai/gpt-oss-120b
    - engine: sglang
      version: 0.5.3
      precision: mxfp4
      output_tok_s: 329.69
      command: python3 -m sglang.launch_server --model-path openai/gpt-oss-120b --host 0.0.0.0 --port 8000
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/gpt-oss-120b/a100.md?plain=1#L124
      weights: openai/gpt-oss-120b
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Their page names two GPUs. A command without parallelism uses one, and is counted so.
  - Each figure is one run. The date is when it was published.
- id: gpustack-gpt-oss-120b-h100-sharegpt
  varies: engine
  model: gpt-oss-120b
  hardware: h100
  workload: ShareGPT
  date: '2025-10-31'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: vllm
      version: 0.10.2
      precision: mxfp4
      output_tok_s: 2901.05
      command: vllm serve openai/gpt-oss-120b --max-model-len 32768
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/gpt-oss-120b/h100.md?plain=1#L89
      weights: openai/gpt-oss-120b
    - engine: trtllm
      version: 1.0.0
      precision: mxfp4
      output_tok_s: 1013.72
      command: trtllm-serve openai/gpt-oss-120b --max_seq_len 32768
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/gpt-oss-120b/h100.md?plain=1#L151
      weights: openai/gpt-oss-120b
    - engine: sglang
      version: 0.5.3rc0
      precision: mxfp4
      output_tok_s: 865.81
      command: python3 -m sglang.launch_server --model-path openai/gpt-oss-120b --host 0.0.0.0 --port 8000
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/gpt-oss-120b/h100.md?plain=1#L120
      weights: openai/gpt-oss-120b
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Their page names two GPUs. A command without parallelism uses one, and is counted so.
  - Each figure is one run. The date is when it was published.
- id: gpustack-gpt-oss-20b-a100-sharegpt
  varies: engine
  model: gpt-oss-20b
  hardware: a100
  workload: ShareGPT
  date: '2025-11-04'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: vllm
      version: 0.11.0
      precision: mxfp4
      output_tok_s: 4620.12
      command: vllm serve openai/gpt-oss-20b
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/gpt-oss-20b/a100.md?plain=1#L91
      weights: openai/gpt-oss-20b
    - engine: sglang
      version: 0.5.4.post2
      precision: mxfp4
      output_tok_s: 265.99
      command: python3 -m sglang.launch_server --model-path openai/gpt-oss-20b
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/gpt-oss-20b/a100.md?plain=1#L124
      weights: openai/gpt-oss-20b
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Each figure is one run. The date is when it was published.
- id: gpustack-gpt-oss-20b-h100-sharegpt
  varies: engine
  model: gpt-oss-20b
  hardware: h100
  workload: ShareGPT
  date: '2025-11-04'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: vllm
      version: 0.11.0
      precision: mxfp4
      output_tok_s: 7817.03
      command: vllm serve openai/gpt-oss-20b
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/gpt-oss-20b/h100.md?plain=1#L89
      weights: openai/gpt-oss-20b
    - engine: trtllm
      version: 1.2.0rc1
      precision: mxfp4
      output_tok_s: 3615.45
      command: trtllm-serve openai/gpt-oss-20b
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/gpt-oss-20b/h100.md?plain=1#L155
      weights: openai/gpt-oss-20b
    - engine: sglang
      version: 0.5.4.post2
      precision: mxfp4
      output_tok_s: 2679.49
      command: python3 -m sglang.launch_server --model-path openai/gpt-oss-20b
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/gpt-oss-20b/h100.md?plain=1#L122
      weights: openai/gpt-oss-20b
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Each figure is one run. The date is when it was published.
- id: gpustack-qwen3-14b-a100-sharegpt
  varies: engine
  model: qwen3-14b
  hardware: a100
  workload: ShareGPT
  date: '2025-11-13'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: trtllm
      version: 1.2.0rc1
      precision: bf16
      output_tok_s: 2770.99
      command: trtllm-serve Qwen/Qwen3-14B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-14b/a100.md?plain=1#L157
      weights: Qwen/Qwen3-14B
    - engine: sglang
      version: 0.5.5.post1
      precision: bf16
      output_tok_s: 2542.06
      command: python3 -m sglang.launch_server --model-path Qwen/Qwen3-14B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-14b/a100.md?plain=1#L124
      weights: Qwen/Qwen3-14B
    - engine: vllm
      version: 0.11.0
      precision: bf16
      output_tok_s: 1887.31
      command: vllm serve Qwen/Qwen3-14B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-14b/a100.md?plain=1#L91
      weights: Qwen/Qwen3-14B
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Each figure is one run. The date is when it was published.
- id: gpustack-qwen3-14b-h100-sharegpt
  varies: engine
  model: qwen3-14b
  hardware: h100
  workload: ShareGPT
  date: '2025-11-13'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: sglang
      version: 0.5.5.post1
      precision: bf16
      output_tok_s: 4043.89
      command: python3 -m sglang.launch_server --model-path Qwen/Qwen3-14B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-14b/h100.md?plain=1#L123
      weights: Qwen/Qwen3-14B
    - engine: trtllm
      version: 1.2.0rc1
      precision: bf16
      output_tok_s: 4000.99
      command: trtllm-serve Qwen/Qwen3-14B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-14b/h100.md?plain=1#L156
      weights: Qwen/Qwen3-14B
    - engine: vllm
      version: 0.11.0
      precision: bf16
      output_tok_s: 3173.92
      command: vllm serve Qwen/Qwen3-14B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-14b/h100.md?plain=1#L90
      weights: Qwen/Qwen3-14B
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Each figure is one run. The date is when it was published.
- id: gpustack-qwen3-235b-2507-8xa100-sharegpt
  varies: engine
  model: qwen3-235b-2507
  hardware: 8xa100
  workload: ShareGPT
  date: '2025-11-12'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: sglang
      version: 0.5.5.post1
      precision: bf16
      output_tok_s: 2202.21
      command: python3 -m sglang.launch_server --model-path Qwen/Qwen3-235B-A22B-Instruct-2507 --tp-size 8
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-235b-a22b/a100.md?plain=1#L124
      weights: Qwen/Qwen3-235B-A22B-Instruct-2507
    - engine: vllm
      version: 0.11.0
      precision: bf16
      output_tok_s: 1798.14
      command: vllm serve Qwen/Qwen3-235B-A22B-Instruct-2507 -tp 8
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-235b-a22b/a100.md?plain=1#L91
      weights: Qwen/Qwen3-235B-A22B-Instruct-2507
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Each figure is one run. The date is when it was published.
- id: gpustack-qwen3-235b-2507-8xh100-sharegpt
  varies: engine
  model: qwen3-235b-2507
  hardware: 8xh100
  workload: ShareGPT
  date: '2025-11-12'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: vllm
      version: 0.11.0
      precision: bf16
      output_tok_s: 4015.36
      command: vllm serve Qwen/Qwen3-235B-A22B-Instruct-2507 -tp 8
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-235b-a22b/h100.md?plain=1#L89
      weights: Qwen/Qwen3-235B-A22B-Instruct-2507
    - engine: sglang
      version: 0.5.5.post1
      precision: bf16
      output_tok_s: 3644.72
      command: python3 -m sglang.launch_server --model-path Qwen/Qwen3-235B-A22B-Instruct-2507 --tp-size 8
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-235b-a22b/h100.md?plain=1#L122
      weights: Qwen/Qwen3-235B-A22B-Instruct-2507
  caveats:
  - 16 of 1,000 requests to vLLM failed at 1,000 prompts at once.
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Each figure is one run. The date is when it was published.
  - 16 of 1,000 requests to SGLang failed at 1,000 prompts at once.
- id: gpustack-qwen3-32b-a100-sharegpt
  varies: engine
  model: qwen3-32b
  hardware: a100
  workload: ShareGPT
  date: '2025-11-13'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: trtllm
      version: 1.2.0rc1
      precision: bf16
      output_tok_s: 987.91
      command: trtllm-serve Qwen/Qwen3-32B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-32b/a100.md?plain=1#L157
      weights: Qwen/Qwen3-32B
    - engine: vllm
      version: 0.11.0
      precision: bf16
      output_tok_s: 832.43
      command: vllm serve Qwen/Qwen3-32B --max-model-len 32768
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-32b/a100.md?plain=1#L91
      weights: Qwen/Qwen3-32B
    - engine: sglang
      version: 0.5.5.post1
      precision: bf16
      output_tok_s: 672.56
      command: python3 -m sglang.launch_server --model-path Qwen/Qwen3-32B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-32b/a100.md?plain=1#L124
      weights: Qwen/Qwen3-32B
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Each figure is one run. The date is when it was published.
- id: gpustack-qwen3-32b-h100-sharegpt
  varies: engine
  model: qwen3-32b
  hardware: h100
  workload: ShareGPT
  date: '2025-11-13'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: trtllm
      version: 1.2.0rc1
      precision: bf16
      output_tok_s: 1280.04
      command: trtllm-serve Qwen/Qwen3-32B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-32b/h100.md?plain=1#L156
      weights: Qwen/Qwen3-32B
    - engine: vllm
      version: 0.11.0
      precision: bf16
      output_tok_s: 1131.55
      command: vllm serve Qwen/Qwen3-32B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-32b/h100.md?plain=1#L90
      weights: Qwen/Qwen3-32B
    - engine: sglang
      version: 0.5.5.post1
      precision: bf16
      output_tok_s: 814.03
      command: python3 -m sglang.launch_server --model-path Qwen/Qwen3-32B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-32b/h100.md?plain=1#L123
      weights: Qwen/Qwen3-32B
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Each figure is one run. The date is when it was published.
- id: gpustack-qwen3-8b-ascend-910b-sharegpt
  varies: engine
  model: qwen3-8b
  hardware: ascend-910b
  workload: ShareGPT
  date: '2025-11-04'
  loads:
  - load: 1,000 prompts at once
    users: 1000
    results:
    - engine: mindie
      version: 2.1RC1
      precision: bf16
      output_tok_s: 2711.1
      command: mindie serve Qwen/Qwen3-8B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-8b/910b.md?plain=1#L125
      weights: Qwen/Qwen3-8B
    - engine: vllm-ascend
      version: 0.9.1
      precision: bf16
      output_tok_s: 1512.21
      command: vllm serve Qwen/Qwen3-8B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-8b/910b.md?plain=1#L90
      weights: Qwen/Qwen3-8B
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - MindIE's command is their page's shorthand. GPUStack turns it into MindIE's own configuration.
  - Each figure is one run. The date is when it was published.
- id: gpustack-qwen3-8b-h100-sharegpt
  varies: engine
  model: qwen3-8b
  hardware: h100
  workload: ShareGPT
  date: '2025-10-31'
  loads:
  - load: 4 users
    users: 4
    results:
    - engine: sglang
      version: 0.5.3.post3
      precision: bf16
      output_tok_s: 525.59
      command: python3 -m sglang.launch_server --model-path Qwen/Qwen3-8B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-8b/h100-latency.md?plain=1#L120
      weights: Qwen/Qwen3-8B
    - engine: vllm
      version: 0.11.0
      precision: bf16
      output_tok_s: 496.88
      command: vllm serve Qwen/Qwen3-8B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-8b/h100-latency.md?plain=1#L86
      weights: Qwen/Qwen3-8B
    - engine: trtllm
      version: 1.2.0rc1
      precision: bf16
      output_tok_s: 487.38
      command: trtllm-serve Qwen/Qwen3-8B
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3-8b/h100-latency.md?plain=1#L154
      weights: Qwen/Qwen3-8B
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - Each figure is one run. The date is when it was published.
- id: gpustack-qwen3.5-35b-h200-sharegpt
  varies: engine
  model: qwen3.5-35b
  hardware: h200
  workload: ShareGPT
  date: '2026-03-20'
  loads:
  - load: 512 users
    users: 512
    results:
    - engine: vllm
      version: 0.17.1
      precision: bf16
      output_tok_s: 4347.55
      command: |-
        # The options that GPUStack gave the engine
        --reasoning-parser=qwen3
        --max-model-len=32768
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3.5-35b-a3b/h200.md?plain=1#L149
      weights: Qwen/Qwen3.5-35B-A3B
    - engine: sglang
      version: 0.5.9
      precision: bf16
      output_tok_s: 2254.86
      command: |-
        # The options that GPUStack gave the engine
        --reasoning-parser=qwen3
        --context-length=32768
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3.5-35b-a3b/h200.md?plain=1#L194
      weights: Qwen/Qwen3.5-35B-A3B
  caveats:
  - vLLM's figure at 512 users is the stated one. Its tokens and duration give 3,979 tok/s.
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - The client's latencies are implausible, so only its throughput is taken.
  - Each figure is one run. The date is when it was published.
- id: gpustack-qwen3.5-35b-h200-sharegpt-rate
  varies: engine
  model: qwen3.5-35b
  hardware: h200
  workload: ShareGPT
  date: '2026-03-20'
  loads:
  - load: 8 req/s
    users: null
    results:
    - engine: vllm
      version: 0.17.1
      precision: bf16
      output_tok_s: 2137.15
      command: |-
        # The options that GPUStack gave the engine
        --reasoning-parser=qwen3
        --max-model-len=32768
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3.5-35b-a3b/h200-latency.md?plain=1#L124
      weights: Qwen/Qwen3.5-35B-A3B
    - engine: sglang
      version: 0.5.9
      precision: bf16
      output_tok_s: 1896.19
      command: |-
        # The options that GPUStack gave the engine
        --reasoning-parser=qwen3
        --context-length=32768
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3.5-35b-a3b/h200-latency.md?plain=1#L169
      weights: Qwen/Qwen3.5-35B-A3B
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - The client's latencies are implausible, so only its throughput is taken.
  - Requests came at a fixed rate, which limits throughput. So the ratio does not show capacity.
  - Each figure is one run. The date is when it was published.
- id: gpustack-qwen3.5-9b-h100-sharegpt
  varies: engine
  model: qwen3.5-9b
  hardware: h100
  workload: ShareGPT
  date: '2026-03-20'
  loads:
  - load: 512 users
    users: 512
    results:
    - engine: vllm
      version: 0.17.1
      precision: bf16
      output_tok_s: 5202.94
      command: |-
        # The options that GPUStack gave the engine
        --reasoning-parser=qwen3
        --max-model-len=32768
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3.5-9b/h100.md?plain=1#L118
      weights: Qwen/Qwen3.5-9B
    - engine: sglang
      version: 0.5.9
      precision: bf16
      output_tok_s: 2933.6
      command: |-
        # The options that GPUStack gave the engine
        --reasoning-parser=qwen3
        --context-length=32768
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3.5-9b/h100.md?plain=1#L162
      weights: Qwen/Qwen3.5-9B
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - The client's latencies are implausible, so only its throughput is taken.
  - Each figure is one run. The date is when it was published.
- id: gpustack-qwen3.5-9b-h100-sharegpt-rate
  varies: engine
  model: qwen3.5-9b
  hardware: h100
  workload: ShareGPT
  date: '2026-03-20'
  loads:
  - load: 8 req/s
    users: null
    results:
    - engine: vllm
      version: 0.17.1
      precision: bf16
      output_tok_s: 2197.17
      command: |-
        # The options that GPUStack gave the engine
        --reasoning-parser=qwen3
        --max-model-len=32768
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3.5-9b/h100-latency.md?plain=1#L126
      weights: Qwen/Qwen3.5-9B
    - engine: sglang
      version: 0.5.9
      precision: bf16
      output_tok_s: 2145.85
      command: |-
        # The options that GPUStack gave the engine
        --reasoning-parser=qwen3
        --context-length=32768
      url: https://github.com/gpustack/gpustack/blob/47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d/docs/performance-lab/qwen3.5-9b/h100-latency.md?plain=1#L171
      weights: Qwen/Qwen3.5-9B
  caveats:
  - The engines ran untuned, with little but their defaults. Tuning can change the order.
  - The client's latencies are implausible, so only its throughput is taken.
  - Requests came at a fixed rate, which limits throughput. So the ratio does not show capacity.
  - Each figure is one run. The date is when it was published.
