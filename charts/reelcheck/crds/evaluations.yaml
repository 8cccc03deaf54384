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
                - message: dataset cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: self == oldSelf
              panel:
                description: The models of the target check, and their frames. Give this, `routing` or both.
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
                    description: The models. Each scores every question under every view.
                    items:
                      properties:
                        apiKeyEnv:
                          description: "API: the environment variable that holds the key. By default, the vendor's usual one."
                          maxLength: 128
                          pattern: ^[A-Z_][A-Z0-9_]*$
                          type: string
                        endpoint:
                          description: "API: another server's base URL. It gets no key but the one that `apiKeyEnv` names."
                          maxLength: 2048
                          pattern: ^https?://[^\s@?#]+$
                          type: string
                        frameSize:
                          description: The frame edge in pixels. By default a local model's own, and at most 1024 for an API.
                          maximum: 4096
                          minimum: 16
                          type: integer
                        maxAttempts:
                          default: 6
                          description: 'API: attempts at a call before it counts as failed. A 429 counts as a quarter of one.'
                          maximum: 20
                          minimum: 1
                          type: integer
                        maxConcurrency:
                          default: 64
                          description: 'API: the most calls to this provider at once. It is lowered while the provider says 429.'
                          maximum: 1024
                          minimum: 1
                          type: integer
                        model:
                          description: The provider's id of the model. For a local one, a Hugging Face Hub id or a folder.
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
                          description: 'Local: `auto` is bfloat16 on GPUs, else float32. `mixed` is bfloat16 for vision alone.'
                          enum:
                          - auto
                          - float32
                          - bfloat16
                          - mixed
                          type: string
                        price:
                          description: 'API: what tokens cost. By default the list price, if Reelcheck knows it.'
                          properties:
                            cachedInput:
                              description: Dollars for a million tokens read from a cache. By default, as `input`.
                              minimum: 0
                              type: number
                            input:
                              description: Dollars for a million input tokens.
                              minimum: 0
                              type: number
                            output:
                              description: Dollars for a million output tokens, thinking included.
                              minimum: 0
                              type: number
                          required:
                          - input
                          - output
                          type: object
                        provider:
                          default: local
                          description: '`openai` is an OpenAI-compatible server that returns log-probabilities.'
                          enum:
                          - local
                          - openai
                          type: string
                        requestsPerMinute:
                          description: 'API: the most calls to this provider in any minute, from all workers together.'
                          maximum: 1000000
                          minimum: 1
                          type: integer
                        revision:
                          default: main
                          description: 'Local: the Hub branch, tag or commit. The plan pins it to a commit.'
                          maxLength: 255
                          minLength: 1
                          type: string
                        route:
                          default: shared-prefix
                          description: 'Local: `plain` runs one whole forward pass for each question.'
                          enum:
                          - shared-prefix
                          - plain
                          type: string
                        timeoutSeconds:
                          default: 600
                          description: 'API: the longest wait for one attempt, or for an upload to become usable.'
                          exclusiveMinimum: true
                          maximum: 7200
                          minimum: 0
                          type: number
                        trustRemoteCode:
                          default: false
                          description: 'Local: whether to run the Python code that the checkpoint ships.'
                          type: boolean
                      required:
                      - model
                      - name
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
                - message: panel cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: self == oldSelf
              routing:
                description: A primary model, and a resolver for the questions on which it disagrees with itself.
                properties:
                  budgetUSD:
                    description: The most that all runs of this name may spend on APIs. The run pauses there.
                    minimum: 0
                    type: number
                  maxFailedFraction:
                    default: 0.05
                    description: When a larger share of a role's calls gets no reply, the run fails and gives no figures.
                    exclusiveMaximum: true
                    maximum: 1
                    minimum: 0
                    type: number
                    x-kubernetes-validations:
                    - message: maxFailedFraction cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                      rule: self == oldSelf
                  primary:
                    default:
                      maxAttempts: 6
                      maxConcurrency: 64
                      model: gemini-3.1-pro-preview
                      omitTemperature: false
                      precision: auto
                      provider: gemini
                      revision: main
                      route: shared-prefix
                      samples: 3
                      temperature: 0.0
                      timeoutSeconds: 600.0
                      trustRemoteCode: false
                    description: The model that answers every question several times. By default, Gemini 3.1 Pro.
                    properties:
                      apiKeyEnv:
                        description: "API: the environment variable that holds the key. By default, the vendor's usual one."
                        maxLength: 128
                        pattern: ^[A-Z_][A-Z0-9_]*$
                        type: string
                      effort:
                        description: 'API: how hard to think. `none` asks for nothing. By default `high`, but `none` for openai.'
                        enum:
                        - none
                        - low
                        - medium
                        - high
                        type: string
                      endpoint:
                        description: "API: another server's base URL. It gets no key but the one that `apiKeyEnv` names."
                        maxLength: 2048
                        pattern: ^https?://[^\s@?#]+$
                        type: string
                      frameSize:
                        description: The frame edge in pixels. By default a local model's own, and at most 1024 for an API.
                        maximum: 4096
                        minimum: 16
                        type: integer
                      frames:
                        description: Frames spread evenly over the clip. By default 24, but Gemini gets the video with sound.
                        maximum: 1024
                        minimum: 1
                        type: integer
                      maxAttempts:
                        default: 6
                        description: 'API: attempts at a call before it counts as failed. A 429 counts as a quarter of one.'
                        maximum: 20
                        minimum: 1
                        type: integer
                      maxConcurrency:
                        default: 64
                        description: 'API: the most calls to this provider at once. It is lowered while the provider says 429.'
                        maximum: 1024
                        minimum: 1
                        type: integer
                      maxOutputTokens:
                        description: 'API: the cap on thinking and reply. By default 16384 (Gemini), 16000 (Claude) or 4096.'
                        maximum: 1000000
                        minimum: 1
                        type: integer
                      model:
                        description: The provider's id of the model. For a local one, a Hugging Face Hub id or a folder.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      omitTemperature:
                        default: false
                        description: 'API: leave the temperature to the server.'
                        type: boolean
                      perturb:
                        description: Vary option order and frames. By default, for local models and openai at temperature 0.
                        type: boolean
                      precision:
                        default: auto
                        description: 'Local: `auto` is bfloat16 on GPUs, else float32. `mixed` is bfloat16 for vision alone.'
                        enum:
                        - auto
                        - float32
                        - bfloat16
                        - mixed
                        type: string
                      price:
                        description: 'API: what tokens cost. By default the list price, if Reelcheck knows it.'
                        properties:
                          cachedInput:
                            description: Dollars for a million tokens read from a cache. By default, as `input`.
                            minimum: 0
                            type: number
                          input:
                            description: Dollars for a million input tokens.
                            minimum: 0
                            type: number
                          output:
                            description: Dollars for a million output tokens, thinking included.
                            minimum: 0
                            type: number
                        required:
                        - input
                        - output
                        type: object
                      provider:
                        description: Who serves the model. `openai` is any OpenAI-compatible server; `local` is an open model.
                        enum:
                        - gemini
                        - anthropic
                        - openai
                        - local
                        type: string
                      requestsPerMinute:
                        description: 'API: the most calls to this provider in any minute, from all workers together.'
                        maximum: 1000000
                        minimum: 1
                        type: integer
                      revision:
                        default: main
                        description: 'Local: the Hub branch, tag or commit. The plan pins it to a commit.'
                        maxLength: 255
                        minLength: 1
                        type: string
                      route:
                        default: shared-prefix
                        description: 'Local: `plain` runs one whole forward pass for each question.'
                        enum:
                        - shared-prefix
                        - plain
                        type: string
                      samples:
                        default: 3
                        description: Independent calls for each question.
                        maximum: 16
                        minimum: 2
                        type: integer
                      temperature:
                        default: 0
                        description: 'API: the sampling temperature. Claude takes none.'
                        maximum: 2
                        minimum: 0
                        type: number
                      timeoutSeconds:
                        default: 600
                        description: 'API: the longest wait for one attempt, or for an upload to become usable.'
                        exclusiveMinimum: true
                        maximum: 7200
                        minimum: 0
                        type: number
                      trustRemoteCode:
                        default: false
                        description: 'Local: whether to run the Python code that the checkpoint ships.'
                        type: boolean
                    required:
                    - provider
                    - model
                    type: object
                    x-kubernetes-validations:
                    - message: primary cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                      rule: self == oldSelf
                  resolver:
                    default:
                      maxAttempts: 6
                      maxConcurrency: 64
                      model: claude-opus-4-8
                      omitTemperature: false
                      precision: auto
                      provider: anthropic
                      revision: main
                      route: shared-prefix
                      temperature: 0.0
                      timeoutSeconds: 600.0
                      trustRemoteCode: false
                    description: The model that is asked where those answers differ. By default, Claude Opus 4.8.
                    properties:
                      apiKeyEnv:
                        description: "API: the environment variable that holds the key. By default, the vendor's usual one."
                        maxLength: 128
                        pattern: ^[A-Z_][A-Z0-9_]*$
                        type: string
                      effort:
                        description: 'API: how hard to think. `none` asks for nothing. By default `high`, but `none` for openai.'
                        enum:
                        - none
                        - low
                        - medium
                        - high
                        type: string
                      endpoint:
                        description: "API: another server's base URL. It gets no key but the one that `apiKeyEnv` names."
                        maxLength: 2048
                        pattern: ^https?://[^\s@?#]+$
                        type: string
                      frameSize:
                        description: The frame edge in pixels. By default a local model's own, and at most 1024 for an API.
                        maximum: 4096
                        minimum: 16
                        type: integer
                      frames:
                        description: Frames spread evenly over the clip. By default 24, but Gemini gets the video with sound.
                        maximum: 1024
                        minimum: 1
                        type: integer
                      maxAttempts:
                        default: 6
                        description: 'API: attempts at a call before it counts as failed. A 429 counts as a quarter of one.'
                        maximum: 20
                        minimum: 1
                        type: integer
                      maxConcurrency:
                        default: 64
                        description: 'API: the most calls to this provider at once. It is lowered while the provider says 429.'
                        maximum: 1024
                        minimum: 1
                        type: integer
                      maxOutputTokens:
                        description: 'API: the cap on thinking and reply. By default 16384 (Gemini), 16000 (Claude) or 4096.'
                        maximum: 1000000
                        minimum: 1
                        type: integer
                      model:
                        description: The provider's id of the model. For a local one, a Hugging Face Hub id or a folder.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      omitTemperature:
                        default: false
                        description: 'API: leave the temperature to the server.'
                        type: boolean
                      precision:
                        default: auto
                        description: 'Local: `auto` is bfloat16 on GPUs, else float32. `mixed` is bfloat16 for vision alone.'
                        enum:
                        - auto
                        - float32
                        - bfloat16
                        - mixed
                        type: string
                      price:
                        description: 'API: what tokens cost. By default the list price, if Reelcheck knows it.'
                        properties:
                          cachedInput:
                            description: Dollars for a million tokens read from a cache. By default, as `input`.
                            minimum: 0
                            type: number
                          input:
                            description: Dollars for a million input tokens.
                            minimum: 0
                            type: number
                          output:
                            description: Dollars for a million output tokens, thinking included.
                            minimum: 0
                            type: number
                        required:
                        - input
                        - output
                        type: object
                      provider:
                        description: Who serves the model. `openai` is any OpenAI-compatible server; `local` is an open model.
                        enum:
                        - gemini
                        - anthropic
                        - openai
                        - local
                        type: string
                      requestsPerMinute:
                        description: 'API: the most calls to this provider in any minute, from all workers together.'
                        maximum: 1000000
                        minimum: 1
                        type: integer
                      revision:
                        default: main
                        description: 'Local: the Hub branch, tag or commit. The plan pins it to a commit.'
                        maxLength: 255
                        minLength: 1
                        type: string
                      route:
                        default: shared-prefix
                        description: 'Local: `plain` runs one whole forward pass for each question.'
                        enum:
                        - shared-prefix
                        - plain
                        type: string
                      temperature:
                        default: 0
                        description: 'API: the sampling temperature. Claude takes none.'
                        maximum: 2
                        minimum: 0
                        type: number
                      timeoutSeconds:
                        default: 600
                        description: 'API: the longest wait for one attempt, or for an upload to become usable.'
                        exclusiveMinimum: true
                        maximum: 7200
                        minimum: 0
                        type: number
                      trustRemoteCode:
                        default: false
                        description: 'Local: whether to run the Python code that the checkpoint ships.'
                        type: boolean
                    required:
                    - provider
                    - model
                    type: object
                    x-kubernetes-validations:
                    - message: resolver cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                      rule: self == oldSelf
                type: object
                x-kubernetes-validations:
                - message: budgetUSD can only be raised, since a running job would not heed a lower one; delete the Evaluation and apply it again
                  rule: '!has(self.budgetUSD) || has(oldSelf.budgetUSD) && self.budgetUSD >= oldSelf.budgetUSD'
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
                - message: targetCheck cannot be changed; delete the Evaluation and apply it again, which reuses stored records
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
                    description: The most scorers, and API workers. By default, all that fit, and one for each node.
                    maximum: 10000
                    minimum: 1
                    type: integer
                type: object
            required:
            - dataset
            type: object
            x-kubernetes-validations:
            - message: needs a panel, a routing or both
              rule: has(self.panel) || has(self.routing)
            - message: panel cannot be changed; delete the Evaluation and apply it again, which reuses stored records
              rule: has(self.panel) == has(oldSelf.panel)
            - message: routing cannot be changed; delete the Evaluation and apply it again, which reuses stored records
              rule: has(self.routing) == has(oldSelf.routing)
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
                      description: Submitted, Suspended, Complete, Failed or TargetCheckPassed.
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
              jobGeneration:
                description: The generation of the spec that the job was given.
                type: integer
              message:
                description: What the run is doing, or how it ended.
                type: string
              observedGeneration:
                description: The generation of the spec that the operator last saw.
                type: integer
              phase:
                description: Pending, Running, Paused, Complete or Failed.
                enum:
                - Pending
                - Running
                - Paused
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
                      description: A call is one question, put to one model under one view or as one sample.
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
                    description: 'All the calls of the run: questions x models x views, samples, and resolutions so far.'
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
                  routing:
                    description: Routing's headline figures.
                    properties:
                      costUSD:
                        description: What the replies behind these figures cost.
                        type: number
                      disagreements:
                        description: The questions that went to the resolver.
                        type: integer
                      routed:
                        description: The share that routing got right.
                        type: number
                      sample1:
                        description: The share of labelled questions that the primary's first sample got right.
                        type: number
                    required:
                    - disagreements
                    type: object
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
              spending:
                description: Money and requests, for a run that calls APIs.
                properties:
                  attempts:
                    additionalProperties:
                      additionalProperties:
                        type: integer
                      type: object
                    description: This job's requests, by model name and by how they ended.
                    type: object
                  budgetUSD:
                    description: The budget that the job keeps to.
                    type: number
                  chargedUSD:
                    description: What counts against the budget, from all runs of this name.
                    type: number
                required:
                - chargedUSD
                - attempts
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
