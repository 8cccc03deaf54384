# Routing between two open models, so no API key is needed. Run it with `make demo-routing`.
# The small model answers each question several times. Where its answers differ, the larger decides.
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: demo-routing
spec:
  dataset:
    questions: data/questions.csv
    limit: 8  # half of the clips
  routing:
    primary: {provider: local, model: HuggingFaceTB/SmolVLM2-256M-Video-Instruct, frameSize: 384, frames: 2}
    resolver: {provider: local, model: HuggingFaceTB/SmolVLM2-500M-Video-Instruct, frameSize: 256, frames: 4}
