# EgoSchema's 500 labelled questions. Copy uid_to_ego4d.json from egoschema/EgoSchema to the same prefix.
#   reelcheck unpack 'hf://datasets/lmms-eval/egoschema/videos_chunked_*.zip' --to s3://my-bucket/egoschema
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: egoschema
spec:
  dataset:
    format: egoschema
    questions: hf://datasets/lmms-eval/egoschema/Subset/test-00000-of-00001.parquet
    videos: s3://my-bucket/egoschema
    companions: s3://my-bucket/egoschema
  panel:
    models:
      - {name: qwen, model: Qwen/Qwen3-VL-8B-Instruct}
