# Routing from Gemini to Claude on the demo's clips. Running it spends money, up to the budget.
# `make try-keys` asks each model only one question, to check your API keys.
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: demo-vendors
spec:
  dataset:
    questions: data/questions.csv
    limit: 8  # half of the clips
  routing:
    primary: {provider: gemini, model: gemini-3.1-pro-preview, samples: 3}
    resolver: {provider: anthropic, model: claude-opus-4-8, frames: 24}
  budgetUSD: 1
