# One of the runs on which the reliability paper trains its confidence score.
# examples/benchmarks/mvbench.yaml says how to get the data.
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: dev-mvbench
spec:
  dataset:
    format: mvbench
    questions: hf://datasets/OpenGVLab/MVBench@230a2d4fac8900333c61754641c7a13e069ac9c6/json
    videos: s3://my-bucket/mvbench
  panel:
    models:
      - name: qwen
        model: Qwen/Qwen3-VL-4B-Instruct
        revision: ebb281ec70b05090aa6165b016eac8ec08e71b17
      # A substitute for InternVL3_5-4B-Instruct at a3fd3158be4027880d91ccee80ea8089559e0896.
      - name: internvl
        model: OpenGVLab/InternVL3_5-4B-HF
        frameSize: 448
      - name: llava
        model: lmms-lab-encoder/LLaVA-OneVision-2-8B-Instruct
        revision: 802f16c8346a062fef7ddf92b2bd64a770a50a1a
        trustRemoteCode: true
    views: {base: 8, shifted: 8, dense: 16, reversed: 8}
