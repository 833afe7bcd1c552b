# Where to start while we have no GPU results. These are other people's findings, not this project's measurements.
# `href` leads to the claim on the Claims page, which must show every figure that `why` cites.
guide:
  - situation: Chat or batch work, with little shared between prompts
    start_with: vLLM and SGLang, measured on your model
    why: One test of 2026 found a tie. In GPUStack's older runs, vLLM led on gpt-oss and SGLang on GLM.
    source: Nadhebe, August 2026; GPUStack's performance lab, 2025 and 2026
    href: claims.html#claim-chat-tie
  - situation: Agents and long shared prefixes
    start_with: SGLang, measured against vLLM
    why: SGLang's published wins are here, but the largest were against vLLM without its prefix cache, now a default.
    source: Nodus, November 2026; Nadhebe, August 2026
    href: claims.html#claim-shared-prefix
  - situation: Answers constrained to JSON
    start_with: SGLang or vLLM
    why: One test lost 10% of decoding speed on SGLang and 35% on vLLM with Outlines. Both now offer xgrammar.
    source: Nadhebe, August 2026; WZ-IT, October 2026
    href: claims.html#claim-json
  - situation: One model on a fleet of NVIDIA GPUs
    start_with: TensorRT-LLM, measured against vLLM
    why: On an H100, 1.2.0rc1 gave 1.13× the tokens of vLLM 0.11.0 on Qwen3-32B. On gpt-oss-20b, vLLM led by 2.16×.
    source: GPUStack's performance lab, November 2025
    href: claims.html#claim-tensorrt-llm
  - situation: Long prompts on mixed Blackwell and Ada cards
    start_with: vLLM, with an uneven layer split
    why: It prefilled up to 5.8× as fast as llama.cpp. SGLang crashed then, and has had a fallback since 0.5.13.
    source: r/LocalLLaMA post 1tg4mw0, May 2026; SGLang's source
    href: claims.html#claim-mixed-prefill
  - situation: You run TGI today
    start_with: vLLM, SGLang or llama.cpp
    why: TGI has been in maintenance mode since December 2025, and its own README points to these three.
    source: TGI's README
    href: claims.html#claim-tgi-maintenance
