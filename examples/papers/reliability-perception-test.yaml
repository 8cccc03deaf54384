# Repeats the reliability paper on 500 videos of Perception Test.
# Run the specs in development/ first.
# The split is input/perception_test/frozen/perception_test_valid500_inference.jsonl
# in sydney-machine-learning/video-hallucination-diagnosis.
apiVersion: reelcheck.dev/v1alpha1
kind: Evaluation
metadata:
  name: reliability-perception-test
spec:
  dataset:
    format: perception-test
    questions: s3://my-bucket/perception-test/mc_question_valid.json
    splitFile: s3://my-bucket/perception-test/perception_test_valid500_inference.jsonl
  panel:
    models:
      - name: qwen
        model: Qwen/Qwen3-VL-8B-Instruct
        revision: 0c351dd01ed87e9c1b53cbc748cba10e6187ff3b
      # A substitute for InternVL3_5-14B-Instruct at 72c82460a2c05a3bc2b47be230c44edc88e86ed4.
      - name: internvl
        model: OpenGVLab/InternVL3_5-14B-HF
        frameSize: 448
      - name: llava
        model: lmms-lab-encoder/LLaVA-OneVision-2-8B-Instruct
        revision: 802f16c8346a062fef7ddf92b2bd64a770a50a1a
        trustRemoteCode: true
    views: {base: 16, shifted: 8, dense: 24, reversed: 8}
  targetCheck:
    policy: paper
    development: [dev-nextgqa, dev-star, dev-mvbench, dev-tempcompass, dev-vhd]
