# Generated from the spec model by `make generated`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: evaluations.reelcheck.dev
spec:
  group: reelcheck.dev
  names:
    kind: Evaluation
    plural: evaluations
    singular: evaluation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.progress.percent
      name: Percent
      type: integer
    - jsonPath: .status.conditions[?(@.type=="TargetCheckPassed")].status
      name: Passed
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One evaluation of video-language models on one dataset.
        properties:
          spec:
            description: What to evaluate.
            properties:
              dataset:
                description: The questions and their videos.
                properties:
                  answerFormat:
                    default: auto
                    description: How gold answers are written. `auto` refuses a column that can be read in two ways.
                    enum:
                    - auto
                    - letter
                    - text
                    - index0
                    - index1
                    type: string
                  format:
                    default: table
                    description: The layout of the questions file.
                    enum:
                    - table
                    type: string
                  questions:
                    description: "The questions file: an s3:// URI, or a path relative to the Evaluation's file."
                    maxLength: 2048
                    minLength: 1
                    type: string
                  videos:
                    description: The folder or S3 prefix that video names are relative to. By default, the questions'.
                    maxLength: 2048
                    minLength: 1
                    type: string
                required:
                - questions
                type: object
                x-kubernetes-validations:
                - message: dataset cannot be changed; apply a new Evaluation, which reuses stored records
                  rule: self == oldSelf
              panel:
                description: The open models, and the frames that they see.
                properties:
                  maxFailedFraction:
                    default: 0.05
                    description: When a larger share of a model's calls fails, the run fails and gives no verdict.
                    exclusiveMaximum: true
                    maximum: 1
                    minimum: 0
                    type: number
                  minLetterMass:
                    default: 0.05
                    description: The run fails when a model's median probability on the option letters is below this.
                    maximum: 1
                    minimum: 0
                    type: number
                  models:
                    description: The open models. Each scores every question under every view.
                    items:
                      properties:
                        frameSize:
                          description: The frame edge in pixels. By default, the model's own.
                          maximum: 4096
                          minimum: 16
                          type: integer
                        model:
                          description: A Hugging Face Hub id, or a folder.
                          maxLength: 2048
                          minLength: 1
                          type: string
                        name:
                          description: The model's name in results. Development runs are matched by it.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                        precision:
                          default: auto
                          description: '`auto` is bfloat16 on GPUs, else float32. `mixed` is bfloat16 for vision alone.'
                          enum:
                          - auto
                          - float32
                          - bfloat16
                          - mixed
                          type: string
                        revision:
                          default: main
                          description: The Hub branch, tag or commit. The plan pins it to a commit.
                          maxLength: 255
                          minLength: 1
                          type: string
                        route:
                          default: shared-prefix
                          description: '`plain` runs one whole forward pass for each question.'
                          enum:
                          - shared-prefix
                          - plain
                          type: string
                        trustRemoteCode:
                          default: false
                          description: Whether to run the Python code that the checkpoint ships.
                          type: boolean
                      required:
                      - name
                      - model
                      type: object
                    maxItems: 32
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  views:
                    default:
                      base: 16
                      dense: 24
                      reversed: 8
                      shifted: 8
                    description: Frames for each view. When this is given, only `base` and the views it lists are run.
                    properties:
                      base:
                        default: 16
                        description: Frames spread evenly from first to last. A model's answer comes from this view.
                        maximum: 1024
                        minimum: 1
                        type: integer
                      dense:
                        default: 0
                        description: Frames spread as in the base view, usually more of them.
                        maximum: 1024
                        minimum: 0
                        type: integer
                      reversed:
                        default: 0
                        description: Frames spread as in the base view, fed last to first.
                        maximum: 1024
                        minimum: 0
                        type: integer
                      shifted:
                        default: 0
                        description: Frames at the centres of equal segments.
                        maximum: 1024
                        minimum: 0
                        type: integer
                    type: object
                required:
                - models
                type: object
                x-kubernetes-validations:
                - message: panel cannot be changed; apply a new Evaluation, which reuses stored records
                  rule: self == oldSelf
              targetCheck:
                default:
                  alpha: 0.05
                  development: []
                  developmentHgb:
                    iterations: 200
                    l2: 2.0
                    learningRate: 0.05
                    maxLeaves: 15
                    minLeafRows: 30
                    minLowerBound: 0.5
                  finalCheck:
                    minMeanGain: 1.0
                    minModelGain: -1.0
                    resamples: 10000
                  minPilotVideos: 10
                  pilotFraction: 0.5
                  pilotLogistic:
                    c: 0.1
                    folds: 5
                    minLowerBound: 0.0
                  policy: paper
                  resamples: 2000
                  salt: reelcheck
                  seed: 0
                description: How it is decided whether a learned score may replace each model's confidence.
                properties:
                  alpha:
                    default: 0.05
                    description: The error rate of the pilot's lower bounds, shared among the candidates.
                    exclusiveMaximum: true
                    exclusiveMinimum: true
                    maximum: 1
                    minimum: 0
                    type: number
                  development:
                    default: []
                    description: Earlier labelled runs of the same models, as NAME or NAME@DIGEST, for `development-hgb`.
                    items:
                      maxLength: 270
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*(@[0-9a-f]{16})?$
                      type: string
                    maxItems: 32
                    type: array
                  developmentHgb:
                    default:
                      iterations: 200
                      l2: 2.0
                      learningRate: 0.05
                      maxLeaves: 15
                      minLeafRows: 30
                      minLowerBound: 0.5
                    description: The candidate that is fitted on the development runs.
                    properties:
                      iterations:
                        default: 200
                        description: The number of trees.
                        maximum: 10000
                        minimum: 1
                        type: integer
                      l2:
                        default: 2.0
                        description: The penalty on leaf values.
                        minimum: 0
                        type: number
                      learningRate:
                        default: 0.05
                        description: The weight of each tree.
                        exclusiveMinimum: true
                        maximum: 1
                        minimum: 0
                        type: number
                      maxLeaves:
                        default: 15
                        description: The most leaves in a tree.
                        maximum: 1024
                        minimum: 2
                        type: integer
                      minLeafRows:
                        default: 30
                        description: The fewest rows in a leaf.
                        minimum: 1
                        type: integer
                      minLowerBound:
                        default: 0.5
                        description: The lower bound of the pilot gain, in percent, must be above this.
                        type: number
                    type: object
                  finalCheck:
                    default:
                      minMeanGain: 1.0
                      minModelGain: -1.0
                      resamples: 10000
                    description: What the sealed scores must show on the test half.
                    properties:
                      minMeanGain:
                        default: 1.0
                        description: The least gain, in percent, averaged over the models.
                        type: number
                      minModelGain:
                        default: -1.0
                        description: The least gain, in percent, of any one model.
                        type: number
                      resamples:
                        default: 10000
                        description: Paired resamples of the test videos.
                        maximum: 1000000
                        minimum: 100
                        type: integer
                    type: object
                  minPilotVideos:
                    default: 10
                    description: A smaller pilot keeps the original score.
                    minimum: 2
                    type: integer
                  pilotFraction:
                    default: 0.5
                    description: The share of labelled videos in the pilot, unless the table has a `split` column.
                    exclusiveMaximum: true
                    exclusiveMinimum: true
                    maximum: 1
                    minimum: 0
                    type: number
                  pilotLogistic:
                    default:
                      c: 0.1
                      folds: 5
                      minLowerBound: 0.0
                    description: The candidate that is fitted on the pilot.
                    properties:
                      c:
                        default: 0.1
                        description: The inverse of the regularisation strength.
                        exclusiveMinimum: true
                        minimum: 0
                        type: number
                      folds:
                        default: 5
                        description: Cross-fitting folds over the pilot's videos.
                        maximum: 100
                        minimum: 2
                        type: integer
                      minLowerBound:
                        default: 0.0
                        description: The lower bound of the pilot gain, in percent, must be above this.
                        type: number
                    type: object
                  policy:
                    default: paper
                    description: Which candidate scores are tried.
                    enum:
                    - paper
                    type: string
                  resamples:
                    default: 2000
                    description: Resamples of the pilot's videos.
                    maximum: 1000000
                    minimum: 100
                    type: integer
                  salt:
                    default: reelcheck
                    description: Hashed with each video's id to order the split.
                    maxLength: 255
                    type: string
                  seed:
                    default: 0
                    description: Seeds the resamples.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: targetCheck cannot be changed; apply a new Evaluation, which reuses stored records
                  rule: self == oldSelf
              workers:
                default:
                  decodeDeadlineSeconds: 600.0
                description: How the work is spread over the Ray cluster.
                properties:
                  cpus:
                    description: Threads for each scorer. By default its share of the smallest node, up to 8.
                    maximum: 1024
                    minimum: 1
                    type: integer
                  decodeDeadlineSeconds:
                    default: 600
                    description: A clip that takes longer to decode is killed, and its questions fail.
                    exclusiveMinimum: true
                    maximum: 86400
                    minimum: 0
                    type: number
                  gpus:
                    description: GPUs for each scorer. By default 1 if the cluster has any, else 0.
                    maximum: 1
                    minimum: 0
                    type: number
                  max:
                    description: The most scorers at once. By default, as many as the cluster holds.
                    maximum: 10000
                    minimum: 1
                    type: integer
                type: object
            required:
            - dataset
            - panel
            type: object
          status:
            description: How it went.
            properties:
              conditions:
                description: Complete says that the run finished, and TargetCheckPassed what it found.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause in words.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that this describes.
                      type: integer
                    reason:
                      description: The cause, as one CamelCase word.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    type:
                      description: Submitted, Complete, Failed or TargetCheckPassed.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              job:
                description: The submission id of the Ray job.
                type: string
              message:
                description: What the run is doing, or how it ended.
                type: string
              observedGeneration:
                description: The generation of the spec that the operator last saw.
                type: integer
              phase:
                description: Pending, Running, Complete or Failed.
                enum:
                - Pending
                - Running
                - Complete
                - Failed
                type: string
              progress:
                description: Calls so far.
                properties:
                  failed:
                    description: Calls with no result. The next attempt tries them again.
                    type: integer
                  made:
                    description: Calls that this attempt computed.
                    type: integer
                  models:
                    additionalProperties:
                      description: A call is one question, put to one model under one view.
                      properties:
                        failed:
                          description: Calls with no result. The next attempt tries them again.
                          type: integer
                        made:
                          description: Calls that this attempt computed.
                          type: integer
                        reused:
                          description: Calls answered by a stored record.
                          type: integer
                      type: object
                    description: The same counts, by model name.
                    type: object
                  percent:
                    description: The share of them that is made, reused or failed.
                    type: integer
                  reused:
                    description: Calls answered by a stored record.
                    type: integer
                  secondsLeft:
                    description: An estimate from the recent rate.
                    type: integer
                  total:
                    description: 'All the calls of the run: questions x models x views.'
                    type: integer
                required:
                - total
                - percent
                - models
                type: object
              report:
                description: Where report.html is. The other results lie beside it.
                type: string
              results:
                description: The headline results.
                properties:
                  gain:
                    description: The test gain in percent, averaged over the models.
                    type: number
                  interval:
                    description: The 95% interval of that gain.
                    items:
                      type: number
                    type: array
                  models:
                    additionalProperties:
                      properties:
                        accuracy:
                          description: The share of right answers on the test half.
                          type: number
                        aurc:
                          description: The test AURC of the selected score.
                          type: number
                        aurcOriginal:
                          description: The test AURC of the model's own confidence.
                          type: number
                        gain:
                          description: The percent by which the selected score lowers the test AURC.
                          type: number
                        selected:
                          description: 'The score that the pilot chose: `original`, `pilot-logistic` or `development-hgb`.'
                          type: string
                      required:
                      - selected
                      type: object
                    description: The headline figures, by model name.
                    type: object
                  passed:
                    description: Whether the final check passed. Absent when there are no test labels.
                    type: boolean
                  verdict:
                    description: The result in plain words.
                    type: string
                required:
                - verdict
                - models
                type: object
              run:
                description: The run in the store, as NAME@DIGEST.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
