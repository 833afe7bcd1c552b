title: A measurement plan
credit: WZ-IT, on SGLang and vLLM, as of 28 October 2026. It has no figures of its own.
by: WZ-IT
date: 2026-10-28
summary: >-
  Published tests reach opposite results, and the share of common prefixes tips the balance. It advises one client,
  pinned versions, several levels of load, cold and warm cache apart, the hit rate, a check of quality, and start-up
  time, memory and overload. The comparisons on this site report each of those.
claims:
  - id: prefix-share
    says: What tips the balance between SGLang and vLLM is how much of their beginning the prompts share.
    engines: [sglang, vllm]
    workload: agent
    cache: warm
    note: The article ran no benchmark. To test this, hold a comparison on a shared prefix against the same one on chat.
