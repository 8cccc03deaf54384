# STAR. Copy STAR_val.json from csbobby/STAR_Benchmark to your bucket, and Charades at 480p:
#   reelcheck unpack 'Charades_v1_480.zip' --to s3://my-bucket/star
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: star
spec:
  dataset:
    format: star
    questions: s3://my-bucket/star/STAR_val.json
  panel:
    models:
      - {name: qwen, model: Qwen/Qwen3-VL-8B-Instruct}
