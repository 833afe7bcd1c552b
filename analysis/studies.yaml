# Rival recipes that answer one question. `*` in an id stands for any text.
# A pool measures the studies of the highest priority first, among those that its hardware holds.
# Owners are GitHub users or teams, such as "@name", who look after the recipes and answer disputes.
studies:
  one-node:
    title: gpt-oss-120b on eight GPUs
    question: With the flags of their own cookbooks, does vLLM or SGLang serve more tokens from one node?
    priority: 5
    recipes: [gpt-oss-120b/*]
    owners: []
  mid-size:
    title: A 27B model on one card
    question: Which serves more conversations, and what rate of requests does each sustain within the target?
    priority: 4
    recipes: [qwen3.8-27b/*/vllm, qwen3.8-27b/*/sglang]
    owners: []
  large-model:
    title: GLM-5.3 on eight GPUs
    question: Which answers faster from a model of 743 billion weights, as the cookbooks serve it?
    priority: 3
    recipes: [glm-5.3/*]
    owners: []
  one-h100:
    title: Five engines on one H100
    question: Which serves the most chat users of an 8B model within a p99 target?
    priority: 3
    recipes: [llama-3.1-8b/h100/*]
    owners: []
  fp4:
    title: FP4 from Ada to Blackwell
    question: Is 4-bit floating point worth it beside FP8 and BF16, in speed and in right answers?
    priority: 2
    recipes: [gpt-oss-20b/*, qwen3-14b/*]
    owners: []
  speculation:
    title: Speculative decoding
    question: What does a model's own draft head gain in each engine, and up to how many users?
    priority: 1
    recipes: [qwen3.8-27b/h200/*]
    owners: []
  routing:
    title: Replicas behind a router
    question: What does routing by the cache gain over taking the replicas in turn?
    priority: 1
    recipes: [qwen3-8b/4xh100/*-routed, qwen3-8b/4xh100/*-round-robin]
    owners: []
  pools:
    title: Prefill and decode pools
    question: Do separate pools serve long prompts more cheaply than the same GPUs as replicas?
    priority: 1
    recipes: [qwen3-8b/4xh100/*-pools, qwen3-8b/4xh100/*-routed]
    owners: []
  sglang-vllm:
    title: SGLang against vLLM
    question: Does SGLang still lead on shared prefixes and JSON, with vLLM's prefix cache on?
    recipes: [llama-3-70b/*, mixtral-8x7b/*]
    owners: []
  two-nodes:
    title: One model on two nodes
    question: Which serves a model faster that is too large for one node?
    recipes: [qwen3.5-397b/2x8xh100/*]
    owners: []
  amd:
    title: vLLM and SGLang on an MI300X
    question: Is the order the same on AMD?
    recipes: ["*/mi300x/*"]
    owners: []
  cpu:
    title: Engines, weights and routing on a CPU
    question: Does the whole pipeline work, on a machine that anybody has?
    recipes: [smollm2-135m/cpu/*]
    owners: []
  mixed-gpus:
    title: Long prompts on mixed GPUs
    question: Who prefills fastest across Blackwell and Ada cards, and what does an uneven split gain?
    priority: -1
    recipes: [qwen3.6-35b/5090-pro6000/*, minimax-m2.7/*, qwen3.5-122b/*, qwen3.5-397b/7xmixed/*]
    owners: []
