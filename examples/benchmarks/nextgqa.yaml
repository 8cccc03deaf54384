# NExT-GQA. Copy val.csv and map_vid_vidorID.json from doc-doc/NExT-GQA to your bucket, and the videos:
#   reelcheck unpack 'NExTVideo.zip' --to s3://my-bucket/next
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: nextgqa
spec:
  dataset:
    format: nextgqa
    questions: s3://my-bucket/nextgqa/val.csv
    videos: s3://my-bucket/next
  panel:
    models:
      - {name: qwen, model: Qwen/Qwen3-VL-8B-Instruct}
