title: SGLang against vLLM
credit: >-
  Nadhebe, "SGLang vs vLLM: Performance Benchmark", which gives no versions. The link leads to the article's source
  file, which holds its date.
by: Nadhebe
url: https://github.com/jaswanthsai7/Nadhebe/blob/0b1c5ab46f6a044de080bf3856a2d76bc42771a9/src/content/comparisons/sglang-vs-vllm-performance.md
date: 2026-08-01
summary: A tie on chat, and SGLang far ahead on a shared prefix and on constrained JSON.
claims:
  - id: chat-tie
    says: With Llama-3-70B on four H100 and 100 chat users, SGLang and vLLM tie, at 4,350 and 4,200 tokens a second.
    engines: [sglang, vllm]
    recipes: [llama-3-70b/4xh100/sglang, llama-3-70b/4xh100/vllm]
    workload: chat
    users: 100
    differences:
      - The article gives no prompt lengths, and its prompts share little. Ours share a system prompt of 400 tokens.
    public_workloads: [ShareGPT]
  - id: shared-prefix
    says: With Mixtral 8x7B on two A100 and a shared prefix of 20,000 tokens, SGLang serves 2.17× the tokens of vLLM.
    engines: [sglang, vllm]
    recipes: [mixtral-8x7b/2xa100/*]
    workload: agent
    cache: warm
    metrics: [ttft_p50_ms]
    differences:
      - The article's vLLM had no prefix cache. Of our recipes, only vllm-no-cache turns it off.
      - The article's weights were FP16, and ours are BF16.
    note: vLLM ran without its prefix cache, which has been on by default since January 2025.
  - id: json
    says: Constraining answers to a JSON schema costs SGLang 10% of its decoding speed, and vLLM 35%.
    engines: [sglang, vllm]
    recipes: [llama-3-70b/4xh100/sglang, llama-3-70b/4xh100/vllm]
    workload: json
    metrics: [json_penalty]
    differences:
      - The article names no model, hardware or schema.
      - The article's vLLM used Outlines. Our recipes leave each engine its default.
    note: vLLM ran with Outlines. Both engines now offer xgrammar.
notes:
  - vLLM ran the shared prefix without prefix caching, which has been its default since January 2025.
  - vLLM constrained its JSON with Outlines. Both engines now offer xgrammar.
experiments:
  - title: Chat at 100 users
    conditions: Llama-3-70B-Instruct in FP8 on 4 H100, with varied prompts. It does not say which tokens its throughput counts.
    charts: [output_tok_s]
    recipes: [llama-3-70b/4xh100/*]
    figures:
      - {engine: vllm, values: {output_tok_s: 4200, ttft_ms: 120, itl_ms: 22}}
      - {engine: sglang, values: {output_tok_s: 4350, ttft_ms: 115, itl_ms: 21}}
  - title: A shared prefix of 20,000 tokens
    conditions: Mixtral 8x7B in FP16 on 2 A100, with a short question after the prefix. The load is not given.
    charts: [output_tok_s]
    recipes: [mixtral-8x7b/2xa100/*]
    figures:
      - {engine: vllm, values: {output_tok_s: 1800, ttft_ms: 1800}}
      - {engine: sglang, values: {output_tok_s: 3900, ttft_ms: 200}}
  - title: The cost of constrained JSON
    conditions: A nested schema. The model, the hardware and the load are not given.
    charts: [json_penalty]
    recipes: [llama-3-70b/4xh100/vllm, llama-3-70b/4xh100/sglang]
    figures:
      - {engine: vllm, values: {json_penalty: 0.35}}
      - {engine: sglang, values: {json_penalty: 0.10}}
