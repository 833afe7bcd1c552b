# Shape and size: config.json and model.safetensors on the Hub, at this revision.
name: smollm2-1.7b
base: smollm2-1.7b
weight_format: bf16
repo: HuggingFaceTB/SmolLM2-1.7B-Instruct
revision: 31b70e2e869a7173562077fd711b654946d38674
weights_bytes: 3_422_777_952
architecture:
  layers: 24
  hidden_size: 2048
  vocabulary: 49152
  attention_heads: 32
  kv_heads: 32
  head_size: 64
  max_context_tokens: 8192
  active_parameters_b: 1.71
  tied_embeddings: true
