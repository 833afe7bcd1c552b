# The figures are their authors'. `enginebench sources dstack` checks them, and with --write it writes them.
credit:
  name: dstack
  authors: dstack
  licence: Apache-2.0
  url: https://github.com/dstackai/benchmarks/tree/06c957ab51572ca18db9c1f4bb254a9eb86df4d7
comparisons:
- id: dstack-llama-3.1-405b-8xmi300x-sonnets-of-10000-tokens
  varies: engine
  model: llama-3.1-405b
  hardware: 8xmi300x
  workload: Sonnets of 10,000 tokens
  date: '2024-10-10'
  loads:
  - load: 1 prompt at once
    users: 1
    results:
    - engine: tgi
      version: sha-11d7af7
      precision: bf16
      output_tok_s: 12.2
      command: MODEL_ID=meta-llama/Llama-3.1-405B-Instruct ROCM_USE_FLASH_ATTN_V2_TRITON=true TRUST_REMOTE_CODE=true text-generation-launcher
        --port 8000 --num-shard 8 --sharded true --max-concurrent-requests 8192 --max-total-tokens 130000 --max-input-tokens
        125000
      url: https://github.com/dstackai/benchmarks/blob/06c957ab51572ca18db9c1f4bb254a9eb86df4d7/amd/tgi_vs_vllm/raw_data/tgi_raw.txt
      weights: meta-llama/Llama-3.1-405B-Instruct
    - engine: vllm
      version: 0.6.3.dev116+g151ef4ef
      precision: bf16
      output_tok_s: 5.85
      command: vllm serve meta-llama/Llama-3.1-405B-Instruct --tensor-parallel-size=8 --disable-log-requests --disable-frontend-multiprocessing
      url: https://github.com/dstackai/benchmarks/blob/06c957ab51572ca18db9c1f4bb254a9eb86df4d7/amd/tgi_vs_vllm/raw_data/vllm_raw.txt
      weights: meta-llama/Llama-3.1-405B-Instruct
  - load: 8 prompts at once
    users: 8
    results:
    - engine: tgi
      version: sha-11d7af7
      precision: bf16
      output_tok_s: 25.36
      command: MODEL_ID=meta-llama/Llama-3.1-405B-Instruct ROCM_USE_FLASH_ATTN_V2_TRITON=true TRUST_REMOTE_CODE=true text-generation-launcher
        --port 8000 --num-shard 8 --sharded true --max-concurrent-requests 8192 --max-total-tokens 130000 --max-input-tokens
        125000
      url: https://github.com/dstackai/benchmarks/blob/06c957ab51572ca18db9c1f4bb254a9eb86df4d7/amd/tgi_vs_vllm/raw_data/tgi_raw.txt
      weights: meta-llama/Llama-3.1-405B-Instruct
    - engine: vllm
      version: 0.6.3.dev116+g151ef4ef
      precision: bf16
      output_tok_s: 9.2
      command: vllm serve meta-llama/Llama-3.1-405B-Instruct --tensor-parallel-size=8 --disable-log-requests --disable-frontend-multiprocessing
      url: https://github.com/dstackai/benchmarks/blob/06c957ab51572ca18db9c1f4bb254a9eb86df4d7/amd/tgi_vs_vllm/raw_data/vllm_raw.txt
      weights: meta-llama/Llama-3.1-405B-Instruct
  - load: 64 prompts at once
    users: 64
    results:
    - engine: tgi
      version: sha-11d7af7
      precision: bf16
      output_tok_s: 31.26
      command: MODEL_ID=meta-llama/Llama-3.1-405B-Instruct ROCM_USE_FLASH_ATTN_V2_TRITON=true TRUST_REMOTE_CODE=true text-generation-launcher
        --port 8000 --num-shard 8 --sharded true --max-concurrent-requests 8192 --max-total-tokens 130000 --max-input-tokens
        125000
      url: https://github.com/dstackai/benchmarks/blob/06c957ab51572ca18db9c1f4bb254a9eb86df4d7/amd/tgi_vs_vllm/raw_data/tgi_raw.txt
      weights: meta-llama/Llama-3.1-405B-Instruct
    - engine: vllm
      version: 0.6.3.dev116+g151ef4ef
      precision: bf16
      output_tok_s: 9.16
      command: vllm serve meta-llama/Llama-3.1-405B-Instruct --tensor-parallel-size=8 --disable-log-requests --disable-frontend-multiprocessing
      url: https://github.com/dstackai/benchmarks/blob/06c957ab51572ca18db9c1f4bb254a9eb86df4d7/amd/tgi_vs_vllm/raw_data/vllm_raw.txt
      weights: meta-llama/Llama-3.1-405B-Instruct
  caveats:
  - Each figure is one run, of builds from 2024. Answers ended at their own lengths.
- id: dstack-llama-3.1-405b-8xmi300x-sonnets-of-80-tokens
  varies: engine
  model: llama-3.1-405b
  hardware: 8xmi300x
  workload: Sonnets of 80 tokens
  date: '2024-10-10'
  loads:
  - load: 1 prompt at once
    users: 1
    results:
    - engine: tgi
      version: sha-11d7af7
      precision: bf16
      output_tok_s: 22.27
      command: MODEL_ID=meta-llama/Llama-3.1-405B-Instruct ROCM_USE_FLASH_ATTN_V2_TRITON=true TRUST_REMOTE_CODE=true text-generation-launcher
        --port 8000 --num-shard 8 --sharded true --max-concurrent-requests 8192 --max-total-tokens 130000 --max-input-tokens
        125000
      url: https://github.com/dstackai/benchmarks/blob/06c957ab51572ca18db9c1f4bb254a9eb86df4d7/amd/tgi_vs_vllm/raw_data/tgi_raw.txt
      weights: meta-llama/Llama-3.1-405B-Instruct
    - engine: vllm
      version: 0.6.3.dev116+g151ef4ef
      precision: bf16
      output_tok_s: 18.75
      command: vllm serve meta-llama/Llama-3.1-405B-Instruct --tensor-parallel-size=8 --disable-log-requests --disable-frontend-multiprocessing
      url: https://github.com/dstackai/benchmarks/blob/06c957ab51572ca18db9c1f4bb254a9eb86df4d7/amd/tgi_vs_vllm/raw_data/vllm_raw.txt
      weights: meta-llama/Llama-3.1-405B-Instruct
  - load: 64 prompts at once
    users: 64
    results:
    - engine: tgi
      version: sha-11d7af7
      precision: bf16
      output_tok_s: 360.44
      command: MODEL_ID=meta-llama/Llama-3.1-405B-Instruct ROCM_USE_FLASH_ATTN_V2_TRITON=true TRUST_REMOTE_CODE=true text-generation-launcher
        --port 8000 --num-shard 8 --sharded true --max-concurrent-requests 8192 --max-total-tokens 130000 --max-input-tokens
        125000
      url: https://github.com/dstackai/benchmarks/blob/06c957ab51572ca18db9c1f4bb254a9eb86df4d7/amd/tgi_vs_vllm/raw_data/tgi_raw.txt
      weights: meta-llama/Llama-3.1-405B-Instruct
    - engine: vllm
      version: 0.6.3.dev116+g151ef4ef
      precision: bf16
      output_tok_s: 195.93
      command: vllm serve meta-llama/Llama-3.1-405B-Instruct --tensor-parallel-size=8 --disable-log-requests --disable-frontend-multiprocessing
      url: https://github.com/dstackai/benchmarks/blob/06c957ab51572ca18db9c1f4bb254a9eb86df4d7/amd/tgi_vs_vllm/raw_data/vllm_raw.txt
      weights: meta-llama/Llama-3.1-405B-Instruct
  - load: 2,048 prompts at once
    users: 2048
    results:
    - engine: tgi
      version: sha-11d7af7
      precision: bf16
      output_tok_s: 852.79
      command: MODEL_ID=meta-llama/Llama-3.1-405B-Instruct ROCM_USE_FLASH_ATTN_V2_TRITON=true TRUST_REMOTE_CODE=true text-generation-launcher
        --port 8000 --num-shard 8 --sharded true --max-concurrent-requests 8192 --max-total-tokens 130000 --max-input-tokens
        125000
      url: https://github.com/dstackai/benchmarks/blob/06c957ab51572ca18db9c1f4bb254a9eb86df4d7/amd/tgi_vs_vllm/raw_data/tgi_raw.txt
      weights: meta-llama/Llama-3.1-405B-Instruct
    - engine: vllm
      version: 0.6.3.dev116+g151ef4ef
      precision: bf16
      output_tok_s: 438.42
      command: vllm serve meta-llama/Llama-3.1-405B-Instruct --tensor-parallel-size=8 --disable-log-requests --disable-frontend-multiprocessing
      url: https://github.com/dstackai/benchmarks/blob/06c957ab51572ca18db9c1f4bb254a9eb86df4d7/amd/tgi_vs_vllm/raw_data/vllm_raw.txt
      weights: meta-llama/Llama-3.1-405B-Instruct
  caveats:
  - Each figure is one run, of builds from 2024. Answers ended at their own lengths.
