repository: https://github.com/gpustack/gpustack
commit: 47277d79f4a5bae12a2d25e9ecbed2a2177a5f2d
paths: ["/docs/performance-lab/*/*.md", "!/docs/performance-lab/references/*.md"]
licence: Apache-2.0
credit: GPUStack's performance lab
layout: gpustack
# These commands name the BF16 weights, which two H100 cannot hold. The page's summary counts them as FP8.
mispasted:
  docs/performance-lab/glm-4.5-air/h100.md: [Parallelism in SGLang]
labels:
  - {files: "*/a100*.md", card: a100}
  - {files: "*/h100*.md", card: h100}
  - {files: "*/h200*.md", card: h200}
  - {files: "*/910b*.md", card: ascend-910b}
  # The pages have no dates. These are the days on which each head-to-head was first committed whole.
  - {files: "*/deepseek-r1/*", date: 2025-10-31, precision: fp8}
  - {files: "*/deepseek-v3.2/*", date: 2025-12-26, precision: fp8}
  - {files: "*/glm-4.5-air/*", date: 2025-11-04}
  - {files: "*/glm-4.x/*", date: 2025-10-31}
  - {files: "*/glm-5.2/*", date: 2026-07-13}
  - {files: "*/gpt-oss-120b/*", date: 2025-10-31, precision: mxfp4}
  - {files: "*/gpt-oss-20b/*", date: 2025-11-04, precision: mxfp4}
  - {files: "*/910b.md", date: 2025-11-04}
  - {files: "*/qwen3-8b/*", date: 2025-10-31}
  - {files: "*/qwen3-235b-a22b/*", date: 2025-11-12}
  - {files: "*/qwen3-*", date: 2025-11-13}
  - {files: "*/qwen3.5-*", date: 2026-03-20}
  - files: "*/gpt-oss-120b/*"
    caveats: ["Their page names two GPUs. A command without parallelism uses one, and is counted so."]
  - files: "*/deepseek-v3.2/*"
    caveats: ["Their page goes on to tune each engine, and then SGLang leads on ShareGPT: 4,243 tok/s against vLLM's 3,004."]
  - files: "*/910b.md"
    caveats: ["MindIE's command is their page's shorthand. GPUStack turns it into MindIE's own configuration."]
  - precision: bf16
    caveats: ["Each figure is one run. The date is when it was published."]
