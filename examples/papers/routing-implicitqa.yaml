# The routing paper on ImplicitQA's 1,001 labelled questions. This spends money: `reelcheck plan`
# estimates how much, and the run pauses at the budget.
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: routing-implicitqa
spec:
  dataset:
    format: implicitqa
    questions: hf://datasets/ucf-crcv/ImplicitQA/ImplicitQAv0.1.2.jsonl
    videos: s3://my-bucket/implicitqa
  routing:
    primary:
      provider: gemini
      model: gemini-3.1-pro-preview
      samples: 3
      temperature: 0
      effort: high
      maxOutputTokens: 16384
    resolver:
      provider: anthropic
      model: claude-opus-4-8
      effort: high
      maxOutputTokens: 16000
      frames: 24
      frameSize: 1024
    budgetUSD: 300
