apiVersion: v2
name: reelcheck
description: Runs Evaluations and ScheduledEvaluations of video-language models as Ray jobs.
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"
