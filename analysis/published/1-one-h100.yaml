title: Three engines on one H100
credit: Manish Tiwari, "vLLM vs TGI vs TensorRT-LLM", CC BY 4.0. The figures are the author's; the tables and charts are redrawn.
by: Manish Tiwari
url: https://blogs.lamplitlabs.com/posts/vllm-vs-tgi-vs-tensorrt-llm-serving-latency/
date: 2026-11-10
summary: At 128 chat users TensorRT-LLM and vLLM met a p99 target and TGI missed it. TensorRT-LLM took 41 minutes to set up.
claims:
  - id: tensorrt-llm
    says: With Llama-3.1-8B on one H100 and 128 chat users, TensorRT-LLM serves 1.33× the tokens of vLLM.
    engines: [trtllm, vllm]
    recipes:
      - llama-3.1-8b/h100/trtllm
      - llama-3.1-8b/h100/vllm
      - llama-3.1-8b/h100/trtllm-article
      - llama-3.1-8b/h100/vllm-0.6.3
    workload: chat
    users: 128
    versions: {trtllm: "0.14", vllm: "0.6.3"}
    differences:
      - &prompts Our prompts are made up, with the article's mean lengths. The article's came from ShareGPT.
      - The article ran a compiled TensorRT-LLM behind Triton. Our recipes use its own server.
    public_workloads: [ShareGPT]
  - id: tgi-target
    says: >-
      With Llama-3.1-8B on one H100 and 128 chat users, vLLM keeps p99 TTFT under 500 ms and p99 TPOT under 60 ms,
      while TGI misses both limits.
    engines: [vllm, tgi]
    recipes:
      - llama-3.1-8b/h100/vllm
      - llama-3.1-8b/h100/tgi
      - llama-3.1-8b/h100/vllm-0.6.3
      - llama-3.1-8b/h100/tgi-2.4
    workload: chat
    users: 128
    versions: {vllm: "0.6.3", tgi: "2.4"}
    metrics: [ttft_p99_ms, tpot_p99_ms]
    differences: [*prompts]
    public_workloads: ["*"]
  - id: set-up-time
    says: From installing to the first token, TensorRT-LLM takes 41 minutes, and vLLM and TGI about 4.
    note: No recipe tests this. A run records how long the engine took to start, but not how long it took to install.
notes:
  - It says that vLLM 0.6 has chunked prefill on by default. In 0.6.3 that holds only above a context of 32K, and the study ran 8K.
experiments:
  - title: Chat from 8 to 256 users
    conditions: >-
      Llama-3.1-8B-Instruct in BF16 on one H100 SXM, with an 8K context and prefix caching on. ShareGPT prompts with
      means of 612 tokens in and 231 out, behind a system prompt of 400. TensorRT-LLM ran behind Triton 24.10.
      The client was vLLM's benchmark_serving.py, and each figure is the middle of three runs.
    output_tokens_mean: 231
    target: {percentile: 99, ttft_ms: 500, tpot_ms: 60}
    charts: [output_tok_s, ttft_p99_ms]
    recipes: [llama-3.1-8b/h100/*]
    figures:
      - {engine: vllm, version: "0.6.3", concurrency: 8, values: {output_tok_s: 486, ttft_p99_ms: 94}}
      - {engine: tgi, version: "2.4", concurrency: 8, values: {output_tok_s: 452, ttft_p99_ms: 101}}
      - {engine: trtllm, version: "0.14", concurrency: 8, values: {output_tok_s: 571, ttft_p99_ms: 71}}
      - {engine: vllm, version: "0.6.3", concurrency: 32, values: {output_tok_s: 1420, ttft_p99_ms: 168}}
      - {engine: tgi, version: "2.4", concurrency: 32, values: {output_tok_s: 1255, ttft_p99_ms: 214}}
      - {engine: trtllm, version: "0.14", concurrency: 32, values: {output_tok_s: 1790, ttft_p99_ms: 118}}
      - engine: vllm
        version: "0.6.3"
        concurrency: 128
        values: {output_tok_s: 2910, ttft_p99_ms: 412, ttft_p50_ms: 171, tpot_p99_ms: 58.3, tpot_p50_ms: 30.4, itl_p99_ms: 94.7, request_s: 15.53}
      - engine: tgi
        version: "2.4"
        concurrency: 128
        values: {output_tok_s: 2340, ttft_p99_ms: 538, ttft_p50_ms: 219, tpot_p99_ms: 71.2, tpot_p50_ms: 37.9, itl_p99_ms: 118.5, request_s: 12.49}
      - engine: trtllm
        version: "0.14"
        concurrency: 128
        values: {output_tok_s: 3870, ttft_p99_ms: 286, ttft_p50_ms: 122, tpot_p99_ms: 41.9, tpot_p50_ms: 23.1, itl_p99_ms: 66.3, request_s: 20.66}
      - {engine: vllm, version: "0.6.3", concurrency: 256, values: {output_tok_s: 3140, ttft_p99_ms: 1180}}
      - {engine: tgi, version: "2.4", concurrency: 256, values: {output_tok_s: 2410, ttft_p99_ms: 1960}}
      - {engine: trtllm, version: "0.14", concurrency: 256, values: {output_tok_s: 4210, ttft_p99_ms: 690}}
  - title: From installing to the first token
    conditions: On the same machine. TensorRT-LLM's time includes 6 minutes of conversion and 27 of building.
    charts: [setup_s]
    figures:
      - {engine: vllm, version: "0.6.3", values: {setup_s: 260}}
      - {engine: tgi, version: "2.4", values: {setup_s: 235}}
      - {engine: trtllm, version: "0.14", values: {setup_s: 2460}}
