# A first run in a cluster, which needs no GPU. It uses the clips that `make clips` draws: copy
# examples/demo/data to your own bucket, and replace my-bucket with its name.
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: trial
spec:
  dataset:
    questions: s3://my-bucket/demo/questions.csv
  panel:
    models:
      - {name: smol-500m, model: HuggingFaceTB/SmolVLM2-500M-Video-Instruct, frameSize: 256}
    views: {base: 2}
  workers: {gpus: 0}
  cluster:
    head: {cpus: 1, memory: 4Gi}
    cpuWorkers: {cpus: 1, memory: 2Gi}
    gpuWorkers: {cpus: 2, memory: 6Gi}
