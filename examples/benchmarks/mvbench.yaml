# MVBench. The NTU RGB+D clips are not on the Hub; put them under video/nturgbd yourself.
#   reelcheck unpack 'hf://datasets/OpenGVLab/MVBench/video/*.zip' --to s3://my-bucket/mvbench/video
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: mvbench
spec:
  dataset:
    format: mvbench
    questions: hf://datasets/OpenGVLab/MVBench/json
    videos: s3://my-bucket/mvbench
  panel:
    models:
      - {name: qwen, model: Qwen/Qwen3-VL-8B-Instruct}
