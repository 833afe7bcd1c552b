title: TGI's maintenance notice
credit: Hugging Face, in the README of Text Generation Inference (TGI).
by: TGI's README
url: https://github.com/huggingface/text-generation-inference
date: 2025-12-11
summary: The notice has no figures.
claims:
  - id: tgi-maintenance
    says: TGI is in maintenance mode, and its makers recommend vLLM, SGLang, or a local engine such as llama.cpp.
    note: This is its makers' own statement, so there is nothing to measure.
