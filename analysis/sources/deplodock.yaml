repository: https://github.com/cloudrift-ai/deplodock
commit: 9da9d0401774bd6bb9be08e7131a8ace252bf885
# Each JSON result has a text twin that holds the same.
paths: ["/experiments/**/*_benchmark.txt", "/results/**/*_benchmark.txt"]
licence: Apache-2.0
credit: CloudRift's deplodock
layout: deplodock
cards:
  AMD Instinct MI350X: mi350x
  NVIDIA RTX PRO 6000 Workstation Edition: rtxpro6000
  NVIDIA RTX PRO 6000 Blackwell Server Edition: rtxpro6000-server
  NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition: rtxpro6000-maxq
labels:
  # The older files name their card only in the file's name. Google Cloud rents out the Server Edition.
  - {files: "*/b200_x_*", card: b200}
  - {files: "*/h100_x_*", card: h100}
  - {files: "*/h200_x_*", card: h200}
  - {files: "*/l40s_x_*", card: l40s}
  - {files: "*/gcloud_RTXPro6000_*", card: rtxpro6000-server}
  - {files: "*/summary/pro6000_x_*", card: rtxpro6000-server} # Copies of those.
  - {files: "*/pro6000_x_*", card: rtxpro6000}
  - {files: "*/rtx4090_x_*", card: rtx4090}
  - {files: "*/rtx5090_x_*", card: rtx5090}
  # Two files hold only their figures. The rest is from the recipe and the manifest beside them.
  - {files: "*/RTX5090_sglang_*", engine: sglang}
  - files: results/qwen3_coder_awq_sglang_vs_vllm/*
    engine: vllm
    weights: QuantTrio/Qwen3-Coder-30B-A3B-Instruct-AWQ
    card: rtx5090
    date: 2026-02-24
    caveats: ["An image had a floating tag, so its engine's version is unknown."]
  - files: "*/Qwen3-Coder-30B-A3B-Instruct-AWQ/*_sglang_benchmark.txt"
    caveats: ["SGLang was set to its moe_wna16 kernel, while vLLM chose its own."]
  - files: "*/Qwen3-Coder-Next-FP8/*_sglang_benchmark.txt"
    caveats: ["SGLang was set to Triton kernels, without its prefix cache. vLLM chose its own kernels."]
  - {of_weights: zai-org/GLM-4.6, precision: bf16}
  - compare: engine
    caveats: ["Rivals often ran on different machines of one type, and at different context limits."]
