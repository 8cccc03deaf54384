# Gemini and Claude on the demo's clips. This spends money: `make try-keys` asks one question only.
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: demo-vendors
spec:
  dataset:
    questions: data/questions.csv
  routing:
    primary: {provider: gemini, model: gemini-3.1-pro-preview, samples: 3}
    resolver: {provider: anthropic, model: claude-opus-4-8, frames: 24}
    budgetUSD: 1
