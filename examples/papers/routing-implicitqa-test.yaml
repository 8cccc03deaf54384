# The routing paper on the challenge's 172 questions, with its trimmed clips beside them. The labels
# are hidden, so the result is submissions/routing/routed/submission.json. This spends money.
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: routing-implicitqa-test
spec:
  dataset:
    format: implicitqa
    questions: s3://my-bucket/implicitqa-test/test_qa.json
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
    budgetUSD: 50
