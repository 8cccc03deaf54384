# Two small open models on clips that draw_clips.py makes. `make demo` runs it.
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: demo
spec:
  dataset:
    questions: data/questions.csv
  panel:
    models:
      - {name: smol-500m, model: HuggingFaceTB/SmolVLM2-500M-Video-Instruct, frameSize: 256}
      - {name: smol-256m, model: HuggingFaceTB/SmolVLM2-256M-Video-Instruct, frameSize: 384}
    # Few frames, to suit a laptop. Leave this line out for the four full views.
    views: {base: 2, reversed: 2}
