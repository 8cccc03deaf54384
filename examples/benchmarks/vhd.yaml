# VHD. Copy releases/v1.1.2-metadata-code from transitional-ai/hallucinationdataset to your bucket.
# That repository has no videos: get them from the authors, and put them in videos/ there.
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: vhd
spec:
  dataset:
    format: vhd
    questions: s3://my-bucket/vhd
  panel:
    models:
      - {name: qwen, model: Qwen/Qwen3-VL-8B-Instruct}
