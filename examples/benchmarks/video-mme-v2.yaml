# Video-MME-v2, without subtitles.
#   reelcheck unpack 'hf://datasets/MME-Benchmarks/Video-MME-v2/videos/*.zip' --to s3://my-bucket/video-mme-v2
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: video-mme-v2
spec:
  dataset:
    format: video-mme-v2
    questions: hf://datasets/MME-Benchmarks/Video-MME-v2/test.parquet
    videos: s3://my-bucket/video-mme-v2
  panel:
    models:
      - {name: qwen, model: Qwen/Qwen3-VL-8B-Instruct}
