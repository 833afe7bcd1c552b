title: Prefill on mixed GPUs
credit: r/LocalLLaMA post 1tg4mw0, May 2026, known from copies of the post and from a summary of it.
by: A post in r/LocalLLaMA
url: https://www.reddit.com/r/LocalLLaMA/comments/1tg4mw0/benchmarking_vllm_vs_sglang_vs_llamacpp_on_a/
date: 2026-05-17
summary: >-
  On an RTX PRO 6000, a PRO 5000, two 5090 and three 4090 with 48 GB, vLLM with an uneven layer split prefilled
  up to six times as fast as llama.cpp, and SGLang crashed once an Ada card took part.
claims:
  - id: mixed-prefill
    says: On mixed GPUs, vLLM reads a long prompt 2.4× to 5.8× as fast as llama.cpp.
    engines: [vllm, llamacpp]
    recipes:
      - qwen3.6-35b/5090-pro6000/vllm
      - qwen3.6-35b/5090-pro6000/llamacpp
      - qwen3.5-122b/4xblackwell/vllm
      - qwen3.5-122b/4xblackwell/llamacpp
      - minimax-m2.7/6xmixed/vllm
      - minimax-m2.7/6xmixed/llamacpp
      - qwen3.5-397b/7xmixed/vllm
      - qwen3.5-397b/7xmixed/llamacpp
    workload: prefill
    users: 1
    metrics: [prefill_tok_s]
    differences:
      - &reconstructed The post gives no checkpoints, flags or splits, so our recipes are reconstructions.
    note: SGLang crashed on the clusters with Ada cards. It has had a fallback for them since 0.5.13.
  - id: blackwell-prefill
    says: On four Blackwell cards, SGLang reads a long prompt almost as fast as vLLM, in 5.3 s against 5.0 s.
    engines: [sglang, vllm]
    recipes: [qwen3.5-122b/4xblackwell/sglang, qwen3.5-122b/4xblackwell/vllm]
    workload: prefill
    users: 1
    metrics: [prefill_tok_s]
    differences: [*reconstructed]
  - id: sglang-ada
    says: With NVFP4 weights, SGLang crashes as soon as an Ada card joins the pipeline.
    recipes: [minimax-m2.7/6xmixed/sglang, minimax-m2.7/6xmixed/sglang-0.5.12]
    differences: [*reconstructed]
    note: By its source code, SGLang refused NVFP4 on Ada up to 0.5.12.post1, and has had a fallback since 0.5.13.
notes:
  - SGLang refused NVFP4 on Ada up to 0.5.12.post1. From 0.5.13 it falls back to Marlin.
  - The post gives no engine versions, checkpoints, flags or splits, so the recipes are reconstructions.
  - vLLM and SGLang ran NVFP4 weights, and llama.cpp ran MXFP4.
experiments:
  - title: Qwen3.6-35B-A3B, 184k tokens
    conditions: The PRO 6000 and one 5090. There is no figure for SGLang.
    charts: [prefill_tok_s]
    recipes: [qwen3.6-35b/5090-pro6000/*]
    figures:
      - {engine: vllm, values: {ttft_ms: 10200, prefill_tok_s: 18060}}
      - {engine: llamacpp, values: {ttft_ms: 24900, prefill_tok_s: 7405}}
  - title: MiniMax-M2.7, 82k tokens
    conditions: >-
      Six mixed cards. vLLM's TTFT is as the summary prints it. The post itself says 13.2 s, which does fit the prompt.
    charts: [prefill_tok_s]
    recipes: [minimax-m2.7/*]
    figures:
      - {engine: vllm, values: {ttft_ms: 18900, prefill_tok_s: 6212}}
      - {engine: sglang, failure: crashed}
      - {engine: llamacpp, values: {ttft_ms: 77000, prefill_tok_s: 1065}}
  - title: Qwen3.5-122B-A10B, 75k tokens
    conditions: The four Blackwell cards.
    charts: [prefill_tok_s]
    recipes: [qwen3.5-122b/*]
    figures:
      - {engine: vllm, values: {ttft_ms: 5000, prefill_tok_s: 15084}}
      - {engine: sglang, values: {ttft_ms: 5300, prefill_tok_s: 14177}}
      - {engine: llamacpp, values: {ttft_ms: 20600, prefill_tok_s: 3662}}
  - title: Qwen3.5-397B-A17B, 75k tokens
    conditions: All seven cards, with an uneven split.
    charts: [prefill_tok_s]
    recipes: [qwen3.5-397b/7xmixed/*]
    figures:
      - {engine: vllm, values: {ttft_ms: 9800, prefill_tok_s: 7683}}
      - {engine: sglang, failure: crashed}
      - {engine: llamacpp, values: {ttft_ms: 57200, prefill_tok_s: 1319}}
