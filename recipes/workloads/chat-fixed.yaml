# In a short run of chat, two engines' samples can differ so much in mean length that they get no verdict.
chat-fixed:
  description: Every request has the mean lengths of chat, 612 tokens in and 231 out, behind a system prompt of 400.
  input_tokens: 612
  output_tokens: 231
  prefix_tokens: 400
  concurrency: [8, 32]
  duration_s: 15
  target: {percentile: 90, ttft_ms: 500, tpot_ms: 60}
