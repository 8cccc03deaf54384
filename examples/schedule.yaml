# Evaluates your newest checkpoint and a fixed model every night, and reports a regression when the
# checkpoint is worse than the best one so far. Replace my-bucket with your own bucket.
apiVersion: reelcheck.dev/v1alpha1
kind: ScheduledEvaluation
metadata:
  name: nightly
spec:
  schedule: "0 2 * * *"
  timeZone: Europe/Berlin
  template:
    spec:
      dataset:
        questions: s3://my-bucket/benchmark/questions.csv
        videos: s3://my-bucket/benchmark/videos/
      panel:
        models:
          - {name: ours, model: s3://my-bucket/training/latest.txt, pointer: true}
          - {name: baseline, model: Qwen/Qwen3-VL-8B-Instruct}
      regression: {baseline: best, models: [ours], minDrop: 2}
      workers: {max: 4}
      activeDeadlineSeconds: 21600
