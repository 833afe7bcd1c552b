# Shape: the copy of config.json in NVIDIA's aisimulate package. The size is worked out from it.
name: qwen3-8b
base: qwen3-8b
weight_format: bf16
repo: Qwen/Qwen3-8B
weights_bytes: 16_381_470_720
architecture:
  layers: 36
  hidden_size: 4096
  vocabulary: 151936
  attention_heads: 32
  kv_heads: 8
  head_size: 128
  max_context_tokens: 40960
  active_parameters_b: 8.19
