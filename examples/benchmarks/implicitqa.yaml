# ImplicitQA. Its videos are on YouTube; save each as YOUTUBE_ID.mp4 in your bucket.
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: implicitqa
spec:
  dataset:
    format: implicitqa
    questions: hf://datasets/ucf-crcv/ImplicitQA/ImplicitQAv0.1.2.jsonl
    videos: s3://my-bucket/implicitqa
  panel:
    models:
      - {name: qwen, model: Qwen/Qwen3-VL-8B-Instruct}
