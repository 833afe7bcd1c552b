title: Cost per token
credit: Nodus, on vLLM and SGLang, 7 November 2026. It ran no benchmark of its own.
by: Nodus
date: 2026-11-07
summary: >-
  Neither engine is reliably faster, and gaps close within weeks. So price both on your own traffic, and switch only
  for a saving of 10% at your latency target. Choose applies that rule, and the listed prices are from this article.
claims:
  - id: no-steady-winner
    says: Neither SGLang nor vLLM is reliably faster, since the lead depends on the releases, the model and the traffic.
    engines: [sglang, vllm]
    workload: chat
    public_workloads: ["*"]
    note: The article ran no benchmark, and no single comparison can test this.
experiments:
  - title: DeepSeek-V3 decoding on one node
    conditions: >-
      SGLang's own figure of May 2025 for a decode node of 8 H100, in a cluster of 96 with prefill on other nodes,
      whose cost is left out. Inputs of 2,000 tokens; $2.60 an hour for each GPU.
    figures:
      - {engine: sglang, values: {output_tok_s: 22282, usd_per_mtok_out: 0.259}}
