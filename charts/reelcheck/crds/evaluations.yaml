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
      priority: 0
      type: string
    - jsonPath: .status.headline.progress
      name: Progress
      priority: 0
      type: string
    - jsonPath: .status.headline.accuracy
      name: Accuracy
      priority: 0
      type: string
    - jsonPath: .status.headline.gain
      name: Gain
      priority: 0
      type: string
    - jsonPath: .status.headline.verdict
      name: Verdict
      priority: 0
      type: string
    - jsonPath: .status.headline.cost
      name: Cost
      priority: 0
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      priority: 0
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One evaluation of video-language models on one dataset.
        properties:
          metadata:
            properties:
              name:
                maxLength: 63
                type: string
            type: object
          spec:
            description: What to evaluate.
            properties:
              activeDeadlineSeconds:
                description: 'Operator: the longest run, retries included. Suspending, pausing or queueing resets it.'
                maximum: 2147483647
                minimum: 1
                type: integer
                x-kubernetes-validations:
                - message: activeDeadlineSeconds cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: self == oldSelf
              backoffLimit:
                default: 3
                description: 'Operator: how often a job that was lost, crashed or stalled is retried.'
                maximum: 100
                minimum: 0
                type: integer
                x-kubernetes-validations:
                - message: backoffLimit cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: self == oldSelf
              cluster:
                description: "Operator: the pods, volumes and keys of this Evaluation's own Ray cluster."
                properties:
                  cpuWorkers:
                    default:
                      cpus: 4
                      memory: 8Gi
                      nodeSelector: {}
                      tolerations: []
                    description: The pods that decode video and call APIs.
                    properties:
                      cpus:
                        default: 4
                        description: Cores for each pod.
                        maximum: 1024
                        minimum: 1
                        type: integer
                      disk:
                        description: Scratch space to reserve for each pod, for downloads. Videos may take half of it.
                        maxLength: 16
                        pattern: ^[1-9][0-9]*(\.[0-9]+)?[MGT]i?$
                        type: string
                      memory:
                        default: 8Gi
                        description: Memory for each pod, such as 16Gi.
                        maxLength: 16
                        pattern: ^[1-9][0-9]*(\.[0-9]+)?[MGT]i?$
                        type: string
                      nodeSelector:
                        additionalProperties:
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        default: {}
                        description: Labels that the pods' nodes must have.
                        maxProperties: 32
                        type: object
                      replicas:
                        description: The number of pods. By default, one for every two of `workers.max`.
                        maximum: 10000
                        minimum: 1
                        type: integer
                      tolerations:
                        default: []
                        description: Taints that the pods may ignore.
                        items:
                          properties:
                            effect:
                              description: The taint's effect. By default, all.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: The taint's key. Without one, `Exists` tolerates every taint.
                              maxLength: 317
                              type: string
                            operator:
                              default: Equal
                              description: '`Exists` matches any value.'
                              enum:
                              - Equal
                              - Exists
                              type: string
                            tolerationSeconds:
                              description: How long a `NoExecute` taint is borne.
                              minimum: 0
                              type: integer
                            value:
                              description: The taint's value, for `Equal`.
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: '`Exists` takes no value, and `Equal` needs a key'
                            rule: "self.operator == 'Exists' ? !has(self.value) || self.value == '' : has(self.key)"
                        maxItems: 32
                        type: array
                    type: object
                  gpuWorkers:
                    default:
                      cpus: 4
                      gpus: 1
                      memory: 48Gi
                      nodeSelector: {}
                      tolerations: []
                    description: The pods that hold open models. They get no GPU if `workers.gpus` is 0.
                    properties:
                      cpus:
                        default: 4
                        description: Cores for each pod.
                        maximum: 1024
                        minimum: 1
                        type: integer
                      disk:
                        description: Scratch space to reserve for each pod, for downloads. Videos may take half of it.
                        maxLength: 16
                        pattern: ^[1-9][0-9]*(\.[0-9]+)?[MGT]i?$
                        type: string
                      gpus:
                        default: 1
                        description: GPUs for each pod.
                        maximum: 1024
                        minimum: 1
                        type: integer
                      memory:
                        default: 48Gi
                        description: Memory for each pod, such as 64Gi.
                        maxLength: 16
                        pattern: ^[1-9][0-9]*(\.[0-9]+)?[MGT]i?$
                        type: string
                      nodeSelector:
                        additionalProperties:
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        default: {}
                        description: Labels that the pods' nodes must have.
                        maxProperties: 32
                        type: object
                      tolerations:
                        default: []
                        description: Taints that the pods may ignore.
                        items:
                          properties:
                            effect:
                              description: The taint's effect. By default, all.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: The taint's key. Without one, `Exists` tolerates every taint.
                              maxLength: 317
                              type: string
                            operator:
                              default: Equal
                              description: '`Exists` matches any value.'
                              enum:
                              - Equal
                              - Exists
                              type: string
                            tolerationSeconds:
                              description: How long a `NoExecute` taint is borne.
                              minimum: 0
                              type: integer
                            value:
                              description: The taint's value, for `Equal`.
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: '`Exists` takes no value, and `Equal` needs a key'
                            rule: "self.operator == 'Exists' ? !has(self.value) || self.value == '' : has(self.key)"
                        maxItems: 32
                        type: array
                    type: object
                  head:
                    default:
                      cpus: 2
                      memory: 8Gi
                      nodeSelector: {}
                      tolerations: []
                    description: The pod that plans the run, drives it and checks it.
                    properties:
                      cpus:
                        default: 2
                        description: Cores for the pod.
                        maximum: 1024
                        minimum: 1
                        type: integer
                      disk:
                        description: Scratch space to reserve for each pod, for downloads. Videos may take half of it.
                        maxLength: 16
                        pattern: ^[1-9][0-9]*(\.[0-9]+)?[MGT]i?$
                        type: string
                      memory:
                        default: 8Gi
                        description: Memory for each pod, such as 16Gi.
                        maxLength: 16
                        pattern: ^[1-9][0-9]*(\.[0-9]+)?[MGT]i?$
                        type: string
                      nodeSelector:
                        additionalProperties:
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        default: {}
                        description: Labels that the pods' nodes must have.
                        maxProperties: 32
                        type: object
                      tolerations:
                        default: []
                        description: Taints that the pods may ignore.
                        items:
                          properties:
                            effect:
                              description: The taint's effect. By default, all.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: The taint's key. Without one, `Exists` tolerates every taint.
                              maxLength: 317
                              type: string
                            operator:
                              default: Equal
                              description: '`Exists` matches any value.'
                              enum:
                              - Equal
                              - Exists
                              type: string
                            tolerationSeconds:
                              description: How long a `NoExecute` taint is borne.
                              minimum: 0
                              type: integer
                            value:
                              description: The taint's value, for `Equal`.
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: '`Exists` takes no value, and `Equal` needs a key'
                            rule: "self.operator == 'Exists' ? !has(self.value) || self.value == '' : has(self.key)"
                        maxItems: 32
                        type: array
                    type: object
                  keys:
                    default: []
                    description: API keys and the Hugging Face token, by reference.
                    items:
                      properties:
                        key:
                          description: The key within the Secret. By default, the variable's name.
                          maxLength: 253
                          pattern: ^[-._A-Za-z0-9]+$
                          type: string
                        name:
                          description: "The variable: a vendor's usual one, HF_TOKEN, or a name that starts with REELCHECK_KEY_."
                          maxLength: 128
                          pattern: ^((GEMINI|GOOGLE|ANTHROPIC|OPENAI)_API_KEY|HF_TOKEN|REELCHECK_KEY_[A-Z0-9_]+)$
                          type: string
                        secret:
                          description: A Secret of this namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      - secret
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  modelCache:
                    description: A volume claim in which the GPU workers keep what they download from the Hub.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  queue:
                    description: A Kueue LocalQueue to wait in.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  volumes:
                    default: []
                    description: Volume claims of this namespace. Each is mounted read-only at /mnt/NAME in every pod.
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: set
                type: object
                x-kubernetes-validations:
                - message: modelCache is written to, and so cannot be one of volumes
                  rule: '!has(self.modelCache) || !(self.modelCache in self.volumes)'
                - message: cluster cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: self == oldSelf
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
                  columns:
                    additionalProperties:
                      maxLength: 255
                      minLength: 1
                      type: string
                    default: {}
                    description: 'For a table: what the file calls each column, as in `{question_id: qid, A: option_1}`.'
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: the names on the left must be among question_id, video, question, options, answer, category, collection, group_id, start, end, end_frame, fps, split, and A to Z
                      rule: self.all(name, name in ["question_id", "video", "question", "options", "answer", "category", "collection", "group_id", "start", "end", "end_frame", "fps", "split", "A", "B", "C", "D", "E", "F", "G", "H", "I", "J", "K", "L", "M", "N", "O", "P", "Q", "R", "S", "T", "U", "V", "W", "X", "Y", "Z"])
                  companions:
                    description: The folder with a benchmark's other files, such as cut-offs. By default, the questions'.
                    maxLength: 2048
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                      rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                  format:
                    default: table
                    description: "`table`, a benchmark such as `herbench` or `mvbench`, or another package's format."
                    maxLength: 63
                    pattern: ^(table|implicitqa|herbench|perception-test|nextgqa|nextqa|star|mvbench|tempcompass|video-mme|video-mme-v2|egoschema|vhd|[a-z0-9_-]+(\.[a-z0-9_-]+)+)$
                    type: string
                  limit:
                    description: Run only so many source videos, with all their questions.
                    minimum: 1
                    type: integer
                  questions:
                    description: "The questions: an s3:// or hf:// URI, or a path relative to the Evaluation's file."
                    maxLength: 2048
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                      rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                  seed:
                    default: 0
                    description: Picks the videos for `limit`.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  splitFile:
                    description: A table of `video_id` and `split` or `role`. Only its videos are run, on its sides.
                    maxLength: 2048
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                      rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                  videos:
                    description: The folder or prefix that video names are relative to. By default, the questions'.
                    maxLength: 2048
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                      rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                required:
                - questions
                type: object
                x-kubernetes-validations:
                - message: columns and answerFormat do not apply to a benchmark's format
                  rule: "!(self.format in [\"implicitqa\", \"herbench\", \"perception-test\", \"nextgqa\", \"nextqa\", \"star\", \"mvbench\", \"tempcompass\", \"video-mme\", \"video-mme-v2\", \"egoschema\", \"vhd\"]) || size(self.columns) == 0 && self.answerFormat == 'auto'"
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
                        adapter:
                          description: 'Local: a LoRA adapter that is merged into `model`: a Hub id, a folder or an s3:// prefix.'
                          maxLength: 2048
                          minLength: 1
                          type: string
                        adapterRevision:
                          default: main
                          description: "Local: the adapter's Hub branch, tag or commit. The plan pins it to a commit."
                          maxLength: 255
                          minLength: 1
                          type: string
                        apiKeyEnv:
                          description: "API: the environment variable that holds the key. By default, the vendor's usual one."
                          maxLength: 128
                          pattern: ^[A-Z_][A-Z0-9_]*$
                          type: string
                          x-kubernetes-validations:
                          - message: must start with REELCHECK_KEY_
                            rule: self.startsWith('REELCHECK_KEY_')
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
                          description: The provider's id of the model. For a local one, a Hub id, a folder or an s3:// prefix.
                          maxLength: 2048
                          minLength: 1
                          type: string
                        name:
                          description: The model's name in results. Development runs are matched by it.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                        pointer:
                          default: false
                          description: 'Local: `model` is a text file that names the checkpoint. Each run reads it once.'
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
                      x-kubernetes-validations:
                      - message: pointer does not apply to provider openai
                        rule: '!(self.provider in ["openai"]) || self.pointer == false'
                      - message: revision does not apply to provider openai
                        rule: '!(self.provider in ["openai"]) || self.revision == "main"'
                      - message: adapter does not apply to provider openai
                        rule: '!(self.provider in ["openai"]) || !has(self.adapter)'
                      - message: adapterRevision does not apply to provider openai
                        rule: '!(self.provider in ["openai"]) || self.adapterRevision == "main"'
                      - message: precision does not apply to provider openai
                        rule: '!(self.provider in ["openai"]) || self.precision == "auto"'
                      - message: route does not apply to provider openai
                        rule: '!(self.provider in ["openai"]) || self.route == "shared-prefix"'
                      - message: trustRemoteCode does not apply to provider openai
                        rule: '!(self.provider in ["openai"]) || self.trustRemoteCode == false'
                      - message: endpoint does not apply to provider local
                        rule: '!(self.provider in ["local"]) || !has(self.endpoint)'
                      - message: apiKeyEnv does not apply to provider local
                        rule: '!(self.provider in ["local"]) || !has(self.apiKeyEnv)'
                      - message: price does not apply to provider local
                        rule: '!(self.provider in ["local"]) || !has(self.price)'
                      - message: requestsPerMinute does not apply to provider local
                        rule: '!(self.provider in ["local"]) || !has(self.requestsPerMinute)'
                      - message: maxConcurrency does not apply to provider local
                        rule: '!(self.provider in ["local"]) || self.maxConcurrency == 64'
                      - message: timeoutSeconds does not apply to provider local
                        rule: '!(self.provider in ["local"]) || self.timeoutSeconds == 600.0'
                      - message: maxAttempts does not apply to provider local
                        rule: '!(self.provider in ["local"]) || self.maxAttempts == 6'
                      - message: a pointer must be an s3:// URI, or an absolute path in a volume
                        rule: "!self.pointer || self.model.startsWith('s3://') || self.model.startsWith('/')"
                      - message: revision does not apply to a pointer; put it in the pointer file
                        rule: "!self.pointer || self.revision == 'main'"
                      - message: adapterRevision needs an adapter
                        rule: has(self.adapter) || self.adapterRevision == 'main'
                      - message: trustRemoteCode needs a full commit as the revision
                        rule: "!self.trustRemoteCode || self.model.startsWith('s3://') || self.model.startsWith('/') || self.revision.matches('^[0-9a-f]{40}$')"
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
              progressDeadlineSeconds:
                default: 7200
                description: 'Operator: a started job that finishes no call for so long is ended, and retried.'
                maximum: 2147483647
                minimum: 1
                type: integer
                x-kubernetes-validations:
                - message: progressDeadlineSeconds cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: self == oldSelf
              regression:
                description: An earlier run to compare with, and the drop that counts as a regression.
                properties:
                  baseline:
                    default: previous
                    description: '`previous` or `best` among the runs of this name or schedule, or a run as NAME[@DIGEST].'
                    maxLength: 270
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*(@[0-9a-f]{16})?$
                    type: string
                  metric:
                    default: accuracy
                    description: '`accuracy` is on all labelled questions, and either AURC on the test half.'
                    enum:
                    - accuracy
                    - aurc
                    - aurcOriginal
                    type: string
                  minDrop:
                    default: 0
                    description: The least drop that matters, in points.
                    maximum: 100
                    minimum: 0
                    type: number
                  models:
                    default: []
                    description: The models to watch, by name. By default the panel's, and the routed answer.
                    items:
                      maxLength: 63
                      type: string
                    maxItems: 40
                    type: array
                type: object
                x-kubernetes-validations:
                - message: regression cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: self == oldSelf
              report:
                default:
                  studies: []
                  thumbnails: 24
                description: What the report holds beyond its standard parts.
                properties:
                  studies:
                    default: []
                    description: The heavier studies to add to the report.
                    items:
                      enum:
                      - pilot-size
                      - panel-budget
                      - leave-one-out
                      - per-group
                      type: string
                    maxItems: 4
                    type: array
                  thumbnails:
                    default: 24
                    description: How many of the most confidently wrong questions get frames in the report.
                    maximum: 500
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: report cannot be changed; delete the Evaluation and apply it again, which reuses stored records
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
                      adapterRevision: main
                      maxAttempts: 6
                      maxConcurrency: 64
                      model: gemini-3.1-pro-preview
                      omitTemperature: false
                      pointer: false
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
                      adapter:
                        description: 'Local: a LoRA adapter that is merged into `model`: a Hub id, a folder or an s3:// prefix.'
                        maxLength: 2048
                        minLength: 1
                        type: string
                      adapterRevision:
                        default: main
                        description: "Local: the adapter's Hub branch, tag or commit. The plan pins it to a commit."
                        maxLength: 255
                        minLength: 1
                        type: string
                      apiKeyEnv:
                        description: "API: the environment variable that holds the key. By default, the vendor's usual one."
                        maxLength: 128
                        pattern: ^[A-Z_][A-Z0-9_]*$
                        type: string
                        x-kubernetes-validations:
                        - message: must start with REELCHECK_KEY_
                          rule: self.startsWith('REELCHECK_KEY_')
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
                        description: The provider's id of the model. For a local one, a Hub id, a folder or an s3:// prefix.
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
                      pointer:
                        default: false
                        description: 'Local: `model` is a text file that names the checkpoint. Each run reads it once.'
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
                    - message: pointer does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || self.pointer == false'
                    - message: revision does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || self.revision == "main"'
                    - message: adapter does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.adapter)'
                    - message: adapterRevision does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || self.adapterRevision == "main"'
                    - message: precision does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || self.precision == "auto"'
                    - message: route does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || self.route == "shared-prefix"'
                    - message: trustRemoteCode does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || self.trustRemoteCode == false'
                    - message: endpoint does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.endpoint)'
                    - message: apiKeyEnv does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.apiKeyEnv)'
                    - message: price does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.price)'
                    - message: requestsPerMinute does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.requestsPerMinute)'
                    - message: maxConcurrency does not apply to provider local
                      rule: '!(self.provider in ["local"]) || self.maxConcurrency == 64'
                    - message: timeoutSeconds does not apply to provider local
                      rule: '!(self.provider in ["local"]) || self.timeoutSeconds == 600.0'
                    - message: maxAttempts does not apply to provider local
                      rule: '!(self.provider in ["local"]) || self.maxAttempts == 6'
                    - message: maxOutputTokens does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.maxOutputTokens)'
                    - message: effort does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.effort)'
                    - message: temperature does not apply to provider anthropic or local
                      rule: '!(self.provider in ["anthropic", "local"]) || self.temperature == 0.0'
                    - message: a pointer must be an s3:// URI, or an absolute path in a volume
                      rule: "!self.pointer || self.model.startsWith('s3://') || self.model.startsWith('/')"
                    - message: revision does not apply to a pointer; put it in the pointer file
                      rule: "!self.pointer || self.revision == 'main'"
                    - message: adapterRevision needs an adapter
                      rule: has(self.adapter) || self.adapterRevision == 'main'
                    - message: trustRemoteCode needs a full commit as the revision
                      rule: "!self.trustRemoteCode || self.model.startsWith('s3://') || self.model.startsWith('/') || self.revision.matches('^[0-9a-f]{40}$')"
                    - message: primary cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                      rule: self == oldSelf
                  resolver:
                    default:
                      adapterRevision: main
                      maxAttempts: 6
                      maxConcurrency: 64
                      model: claude-opus-4-8
                      omitTemperature: false
                      pointer: false
                      precision: auto
                      provider: anthropic
                      revision: main
                      route: shared-prefix
                      temperature: 0.0
                      timeoutSeconds: 600.0
                      trustRemoteCode: false
                    description: The model that is asked where those answers differ. By default, Claude Opus 4.8.
                    properties:
                      adapter:
                        description: 'Local: a LoRA adapter that is merged into `model`: a Hub id, a folder or an s3:// prefix.'
                        maxLength: 2048
                        minLength: 1
                        type: string
                      adapterRevision:
                        default: main
                        description: "Local: the adapter's Hub branch, tag or commit. The plan pins it to a commit."
                        maxLength: 255
                        minLength: 1
                        type: string
                      apiKeyEnv:
                        description: "API: the environment variable that holds the key. By default, the vendor's usual one."
                        maxLength: 128
                        pattern: ^[A-Z_][A-Z0-9_]*$
                        type: string
                        x-kubernetes-validations:
                        - message: must start with REELCHECK_KEY_
                          rule: self.startsWith('REELCHECK_KEY_')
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
                        description: The provider's id of the model. For a local one, a Hub id, a folder or an s3:// prefix.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      omitTemperature:
                        default: false
                        description: 'API: leave the temperature to the server.'
                        type: boolean
                      pointer:
                        default: false
                        description: 'Local: `model` is a text file that names the checkpoint. Each run reads it once.'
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
                    - message: pointer does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || self.pointer == false'
                    - message: revision does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || self.revision == "main"'
                    - message: adapter does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.adapter)'
                    - message: adapterRevision does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || self.adapterRevision == "main"'
                    - message: precision does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || self.precision == "auto"'
                    - message: route does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || self.route == "shared-prefix"'
                    - message: trustRemoteCode does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || self.trustRemoteCode == false'
                    - message: endpoint does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.endpoint)'
                    - message: apiKeyEnv does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.apiKeyEnv)'
                    - message: price does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.price)'
                    - message: requestsPerMinute does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.requestsPerMinute)'
                    - message: maxConcurrency does not apply to provider local
                      rule: '!(self.provider in ["local"]) || self.maxConcurrency == 64'
                    - message: timeoutSeconds does not apply to provider local
                      rule: '!(self.provider in ["local"]) || self.timeoutSeconds == 600.0'
                    - message: maxAttempts does not apply to provider local
                      rule: '!(self.provider in ["local"]) || self.maxAttempts == 6'
                    - message: maxOutputTokens does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.maxOutputTokens)'
                    - message: effort does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.effort)'
                    - message: temperature does not apply to provider anthropic or local
                      rule: '!(self.provider in ["anthropic", "local"]) || self.temperature == 0.0'
                    - message: a pointer must be an s3:// URI, or an absolute path in a volume
                      rule: "!self.pointer || self.model.startsWith('s3://') || self.model.startsWith('/')"
                    - message: revision does not apply to a pointer; put it in the pointer file
                      rule: "!self.pointer || self.revision == 'main'"
                    - message: adapterRevision needs an adapter
                      rule: has(self.adapter) || self.adapterRevision == 'main'
                    - message: trustRemoteCode needs a full commit as the revision
                      rule: "!self.trustRemoteCode || self.model.startsWith('s3://') || self.model.startsWith('/') || self.revision.matches('^[0-9a-f]{40}$')"
                    - message: resolver cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                      rule: self == oldSelf
                  trigger:
                    description: Route a panel model's answers by their checked score. There is then no primary.
                    properties:
                      baselines:
                        default: false
                        description: Also pay for as many chosen by raw confidence and at random, to compare with.
                        type: boolean
                      model:
                        description: The panel model, by name, whose least reliable answers go to the resolver.
                        maxLength: 63
                        type: string
                      share:
                        description: The share of its answers to send. By default, those below the `maxRisk` threshold.
                        exclusiveMinimum: true
                        maximum: 1
                        minimum: 0
                        type: number
                    required:
                    - model
                    type: object
                    x-kubernetes-validations:
                    - message: trigger cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                      rule: self == oldSelf
                type: object
                x-kubernetes-validations:
                - message: trigger cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: has(self.trigger) == has(oldSelf.trigger)
              startDeadlineSeconds:
                default: 3600
                description: 'Operator: the longest wait for a job to start or for a scorer. Time in a queue is free.'
                maximum: 2147483647
                minimum: 1
                type: integer
                x-kubernetes-validations:
                - message: startDeadlineSeconds cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: self == oldSelf
              suspend:
                default: false
                description: 'Operator: stop the job, or start none. Unset it to resume from the stored records.'
                type: boolean
              targetCheck:
                default:
                  allowFailed: false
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
                  pilotPool:
                    floor: 0.0001
                    minLowerBound: 0.0
                    penalty: 10.0
                  policy: paper
                  resamples: 2000
                  salt: reelcheck
                  seed: 0
                description: How it is decided whether a learned score may replace each model's confidence.
                properties:
                  allowFailed:
                    default: false
                    description: 'With `from`: take a decision that did not pass its final check.'
                    type: boolean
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
                    x-kubernetes-list-type: set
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
                  from:
                    description: Decide nothing, and score with the decision of this earlier run, as NAME or NAME@DIGEST.
                    maxLength: 270
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*(@[0-9a-f]{16})?$
                    type: string
                  maxRisk:
                    description: Choose a threshold above which at most this share of the answers is wrong.
                    exclusiveMaximum: true
                    exclusiveMinimum: true
                    maximum: 1
                    minimum: 0
                    type: number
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
                  pilotPool:
                    default:
                      floor: 0.0001
                      minLowerBound: 0.0
                      penalty: 10.0
                    description: The opinion pool over all models and views, in the same folds.
                    properties:
                      floor:
                        default: 0.0001
                        description: The least probability that enters a logarithm.
                        exclusiveMaximum: true
                        exclusiveMinimum: true
                        maximum: 1
                        minimum: 0
                        type: number
                      minLowerBound:
                        default: 0.0
                        description: The lower bound of the pilot gain, in percent, must be above this.
                        type: number
                      penalty:
                        default: 10
                        description: How strongly the weights are pulled towards their mean.
                        minimum: 0
                        type: number
                    type: object
                  policy:
                    default: paper
                    description: Which candidate scores are tried. `extended` adds `pilot-pool`.
                    enum:
                    - paper
                    - extended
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
                - message: policy, development and maxRisk belong to the run that `from` names
                  rule: "!has(self.from) || !has(self.maxRisk) && size(self.development) == 0 && self.policy == 'paper'"
                - message: targetCheck cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: self == oldSelf
              ttlSecondsAfterFinished:
                description: 'Operator: delete the Evaluation so long after it has finished. Its data is kept.'
                maximum: 2147483647
                minimum: 0
                type: integer
                x-kubernetes-validations:
                - message: ttlSecondsAfterFinished cannot be changed; delete the Evaluation and apply it again, which reuses stored records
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
                    description: GPUs for each scorer. By default 1, but 0 on a laptop or existing cluster with none.
                    maximum: 1
                    minimum: 0
                    type: number
                  max:
                    description: The most scorers, and API workers. By default all that fit; 1 in a cluster of its own.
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
            - message: targetCheck.development needs a panel
              rule: has(self.panel) || size(self.targetCheck.development) == 0
            - message: targetCheck.from, maxRisk and report.studies need a panel
              rule: has(self.panel) || !(has(self.targetCheck.from) || has(self.targetCheck.maxRisk) || size(self.report.studies) > 0)
            - message: routing.trigger.model must name a model of the panel
              rule: '!has(self.routing) || !has(self.routing.trigger) || has(self.panel) && self.panel.models.exists(m, m.name == self.routing.trigger.model)'
            - message: routing.trigger needs a share, or targetCheck.maxRisk
              rule: '!has(self.routing) || !has(self.routing.trigger) || has(self.routing.trigger.share) || has(self.targetCheck.from) || has(self.targetCheck.maxRisk)'
            - message: regression.models must name models of the panel, or routing/routed
              rule: '!has(self.regression) || self.regression.models.all(name, has(self.routing) && name in ["routing/sample1", "routing/routed"] || has(self.panel) && self.panel.models.exists(m, m.name == name))'
            - message: panel cannot be changed; delete the Evaluation and apply it again, which reuses stored records
              rule: has(self.panel) == has(oldSelf.panel)
            - message: routing cannot be changed; delete the Evaluation and apply it again, which reuses stored records
              rule: has(self.routing) == has(oldSelf.routing)
            - message: regression cannot be changed; delete the Evaluation and apply it again, which reuses stored records
              rule: has(self.regression) == has(oldSelf.regression)
            - message: cluster cannot be changed; delete the Evaluation and apply it again, which reuses stored records
              rule: has(self.cluster) == has(oldSelf.cluster)
            - message: activeDeadlineSeconds cannot be changed; delete the Evaluation and apply it again, which reuses stored records
              rule: has(self.activeDeadlineSeconds) == has(oldSelf.activeDeadlineSeconds)
            - message: ttlSecondsAfterFinished cannot be changed; delete the Evaluation and apply it again, which reuses stored records
              rule: has(self.ttlSecondsAfterFinished) == has(oldSelf.ttlSecondsAfterFinished)
          status:
            description: How it went.
            properties:
              attempts:
                description: The jobs that have been submitted.
                type: integer
              checkpoints:
                additionalProperties:
                  properties:
                    digest:
                      description: The Hub commit, or `sha256:` and the digest of the files.
                      type: string
                    path:
                      description: The Hub id, folder or S3 prefix that is loaded.
                      type: string
                    pointer:
                      description: The pointer file that named it.
                      type: string
                  required:
                  - path
                  - digest
                  type: object
                description: The weights of each open model, by model name.
                type: object
              completionTime:
                description: When the Evaluation completed or failed.
                format: date-time
                type: string
              conditions:
                description: What holds at present, and why.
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
                      description: What the condition is about.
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
              failures:
                description: Those of them that count against `backoffLimit`.
                type: integer
              headline:
                description: What `kubectl get` shows.
                properties:
                  accuracy:
                    description: The panel's test accuracy, from its worst model to its best; without one, routing's.
                    type: string
                  cost:
                    description: What has been charged for API calls.
                    type: string
                  gain:
                    description: The test gain, averaged over the models.
                    type: string
                  progress:
                    description: The share of calls that is done.
                    type: string
                  verdict:
                    description: Passed, NotPassed or NotEvaluated, with `Stale` if a pointer's checkpoint is not new.
                    type: string
                type: object
              job:
                description: The present attempt's RayJob, or its submission id on an existing cluster.
                type: string
              jobGeneration:
                description: The generation of the spec that the latest job was given.
                type: integer
              lastProgressTime:
                description: When the present job last finished a call, or else when it started.
                format: date-time
                type: string
              message:
                description: What the run is doing or waiting for, or how it ended.
                type: string
              observedGeneration:
                description: The generation of the spec that the operator last saw.
                type: integer
              phase:
                description: Pending, Running, Suspended (by the spec), Paused (by budget or quota), Complete, Failed.
                enum:
                - Pending
                - Running
                - Suspended
                - Paused
                - Complete
                - Failed
                type: string
              progress:
                description: The latest job's calls.
                properties:
                  callsPerSecond:
                    description: The recent rate.
                    type: number
                  disagreement:
                    description: How often routing's primary has disagreed with itself so far.
                    properties:
                      answered:
                        description: The questions whose samples are all in.
                        type: integer
                      disputed:
                        description: Those of them whose samples disagree.
                        type: integer
                    required:
                    - answered
                    - disputed
                    type: object
                  failed:
                    description: Calls with no result. The next attempt tries them again.
                    type: integer
                  latency:
                    additionalProperties:
                      properties:
                        median:
                          description: The median seconds for a call.
                          type: number
                        p95:
                          description: The seconds within which 95% of calls ended.
                          type: number
                      required:
                      - median
                      - p95
                      type: object
                    description: The time that each model's last 256 calls took, by model name.
                    type: object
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
                    description: An estimate from that rate.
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
                description: Where report.html is in the store. The other results lie beside it.
                type: string
              reportConfigMap:
                description: The ConfigMap that holds a copy of it, as `report.html.gz`.
                type: string
              results:
                description: The headline results.
                properties:
                  escalation:
                    description: The same under a trigger.
                    properties:
                      costUSD:
                        description: What those replies cost.
                        type: number
                      own:
                        description: The model's own accuracy on the test half.
                        type: number
                      routed:
                        description: The same with the resolver's answers.
                        type: number
                      sent:
                        description: The answers that went to the resolver.
                        type: integer
                    required:
                    - sent
                    type: object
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
                        questions:
                          description: The questions in the test half.
                          type: integer
                        selected:
                          description: 'The score that the pilot chose: `original`, or a candidate such as `pilot-logistic`.'
                          type: string
                        tasks:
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
                              questions:
                                description: The questions in the test half.
                                type: integer
                            type: object
                          description: The same figures for the 40 largest categories. The report has them all.
                          type: object
                      required:
                      - selected
                      type: object
                    description: The headline figures, by model name.
                    type: object
                  passed:
                    description: Whether the final check passed. Absent when there are no test labels.
                    type: boolean
                  regression:
                    description: The comparison with the baseline.
                    properties:
                      changes:
                        additionalProperties:
                          type: number
                        description: The change in the watched metric, in points, by model name.
                        type: object
                      regressed:
                        description: Whether a watched model is worse by enough to matter. Absent if none could be compared.
                        type: boolean
                      verdict:
                        description: The comparison in plain words.
                        type: string
                    required:
                    - verdict
                    type: object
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
                      tasks:
                        additionalProperties:
                          properties:
                            questions:
                              description: The category's labelled questions.
                              type: integer
                            routed:
                              description: The share that routing got right.
                              type: number
                            sample1:
                              description: The share that the primary's first sample got right.
                              type: number
                          required:
                          - questions
                          - sample1
                          - routed
                          type: object
                        description: The same for the 40 largest categories. The report has them all.
                        type: object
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
              retryTime:
                description: When the next attempt is due.
                format: date-time
                type: string
              run:
                description: The run in the store, as NAME@DIGEST.
                type: string
              spending:
                description: Money, requests and tokens, for a run that calls APIs.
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
                  retries:
                    additionalProperties:
                      type: integer
                    description: Those of them that repeated an earlier request, by model name.
                    type: object
                  tokens:
                    additionalProperties:
                      additionalProperties:
                        type: integer
                      type: object
                    description: The `input`, `cached` and `output` tokens of this job's replies, by model name.
                    type: object
                required:
                - chargedUSD
                - attempts
                type: object
              startTime:
                description: When the clock of `activeDeadlineSeconds` started.
                format: date-time
                type: string
              stopTime:
                description: When the present job was asked to stop.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
