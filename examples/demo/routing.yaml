# Routing with no key: a small open model, and a larger one as its resolver. `make demo-routing`.
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: demo-routing
spec:
  dataset:
    questions: data/questions.csv
  routing:
    primary: {provider: local, model: HuggingFaceTB/SmolVLM2-256M-Video-Instruct, frameSize: 384, frames: 2}
    resolver: {provider: local, model: HuggingFaceTB/SmolVLM2-500M-Video-Instruct, frameSize: 256, frames: 4}
