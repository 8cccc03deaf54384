# TempCompass, multiple choice.
#   reelcheck unpack 'hf://datasets/lmms-eval/TempCompass/tempcompass_videos.zip' --to s3://my-bucket/tempcompass
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: tempcompass
spec:
  dataset:
    format: tempcompass
    questions: hf://datasets/lmms-eval/TempCompass/multi-choice/test-00000-of-00001.parquet
    videos: s3://my-bucket/tempcompass
  panel:
    models:
      - {name: qwen, model: Qwen/Qwen3-VL-8B-Instruct}
