apiVersion: v2
name: reelcheck
description: Runs Evaluations and ScheduledEvaluations of video-language models as Ray jobs.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
