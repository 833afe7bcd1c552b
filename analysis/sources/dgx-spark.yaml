repository: https://github.com/djangodevreng/dgx-spark-benchmarks
commit: 5636536703fb6fe6a4992f68162b93fa03e7f15e
# 11-rate-sweep.json only sums up the files of the sweep's steps.
paths: ["/results/*/*/*/meta.json", "/results/*/*/*/[01]*.json", "!/**/11-rate-sweep.json", "/results/*/*/*/01-chat.md"]
licence: CC BY 4.0
credit: Django de Vreng (djangodevreng.nl)
layout: dgx_spark
labels:
  # The source files these under bf16, but vLLM's recipe for them says that their weights are FP8.
  - {of_weights: mistralai/Ministral-3-3B-Instruct-2512, precision: fp8}
  - {of_weights: mistralai/Ministral-3-8B-Instruct-2512, precision: fp8}
  - {engine: vllm, card: dgx-spark}
