# Perception Test's validation split. Get its files through google-deepmind/perception_test,
# copy cut_frame_mapping_valid.json to your bucket, and unpack the two archives beside it:
#   reelcheck unpack mc_question_valid_annotations.zip valid_videos.zip --to s3://my-bucket/perception-test
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: perception-test
spec:
  dataset:
    format: perception-test
    questions: s3://my-bucket/perception-test/mc_question_valid.json
  panel:
    models:
      - {name: qwen, model: Qwen/Qwen3-VL-8B-Instruct}
