# NExT-QA. Copy val.csv and map_vid_vidorID.json from doc-doc/NExT-QA to your bucket, and the videos:
#   reelcheck unpack 'NExTVideo.zip' --to s3://my-bucket/next
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: nextqa
spec:
  dataset:
    format: nextqa
    questions: s3://my-bucket/nextqa/val.csv
    videos: s3://my-bucket/next
  panel:
    models:
      - {name: qwen, model: Qwen/Qwen3-VL-8B-Instruct}
