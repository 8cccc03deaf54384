# HERBench Lite-v2, whose videos are in the first four parts:
#   reelcheck unpack 'hf://datasets/DanBenAmi/HERBench/videos/videos.tar.part.0[0-3]' --to s3://my-bucket/herbench
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: herbench
spec:
  dataset:
    format: herbench
    questions: hf://datasets/DanBenAmi/HERBench/data/herbench_lite_v2.parquet
    videos: s3://my-bucket/herbench
  panel:
    models:
      - {name: qwen, model: Qwen/Qwen3-VL-8B-Instruct}
