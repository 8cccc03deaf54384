# Compares two small open models on the clips that draw_clips.py draws. Run it with `make demo`.
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: demo
spec:
  dataset:
    questions: data/questions.csv
  # The models to evaluate. `frameSize` is the side of each frame, in pixels.
  panel:
    models:
      - {name: smol-256m, model: HuggingFaceTB/SmolVLM2-256M-Video-Instruct, frameSize: 256}
      - {name: smol-500m, model: HuggingFaceTB/SmolVLM2-500M-Video-Instruct, frameSize: 256}
    # A model sees two frames of each clip, the first and the last, to keep the demo quick on a CPU.
    # Without this line, each question is asked four times, with 8 to 24 frames.
    views: {base: 2}
