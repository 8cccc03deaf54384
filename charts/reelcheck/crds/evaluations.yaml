# Generated from the spec model by `make generated`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: evaluations.reelcheck.dev
spec:
  group: reelcheck.dev
  names:
    categories:
    - reelcheck
    kind: Evaluation
    plural: evaluations
    shortNames:
    - eval
    - evals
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
    - jsonPath: .status.headline.labelledAccuracy
      name: Accuracy
      priority: 0
      type: string
    - jsonPath: .status.headline.unanswered
      name: Unanswered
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
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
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
        description: One evaluation of video-language models, on one dataset or a suite.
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
                description: 'Operator only: the time limit of the whole run, retries included. Suspending, pausing, queueing or waiting for a batch restarts the clock.'
                maximum: 2147483647
                minimum: 1
                type: integer
              backoffLimit:
                default: 3
                description: 'Operator only: how many times in a row a job is retried after it is lost, crashes or stalls. A job that stores new answers starts the count again.'
                maximum: 100
                minimum: 0
                type: integer
              budgetUSD:
                description: 'The most that all runs with this name may spend on API calls together, in dollars, for the panel and for routing. The run pauses before it would spend more. Default: no limit.'
                minimum: 0
                type: number
              cluster:
                description: 'Operator only: the pods, volumes and API keys of the Ray cluster that is created for this Evaluation.'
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
                        description: The CPU cores for each pod.
                        maximum: 1024
                        minimum: 1
                        type: integer
                      disk:
                        description: "The scratch space that each pod reserves for downloads, such as 100Gi. Videos may fill half of it. Default: 4Gi for the head, 10Gi for a CPU pod, and for a GPU pod an estimate from the models' names. In a Kueue queue, no default is requested."
                        maxLength: 16
                        pattern: ^[1-9][0-9]*(\.[0-9]+)?[MGT]i?$
                        type: string
                      memory:
                        default: 8Gi
                        description: The memory for each pod, such as 16Gi.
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
                        description: 'The number of pods. Default: half of `workers.max`, rounded up.'
                        maximum: 10000
                        minimum: 1
                        type: integer
                      tolerations:
                        default: []
                        description: The node taints that the pods tolerate.
                        items:
                          properties:
                            effect:
                              description: 'The taint effect to tolerate. Default: every effect.'
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: The taint's key. Without a key, the operator `Exists` tolerates every taint.
                              maxLength: 317
                              type: string
                            operator:
                              default: Equal
                              description: '`Equal` matches a taint with this `value`, and `Exists` matches any value.'
                              enum:
                              - Equal
                              - Exists
                              type: string
                            tolerationSeconds:
                              description: How long a pod may stay on a node after the node gets a `NoExecute` taint.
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
                    description: The pods that run local models. They get no GPU if `workers.gpus` is 0.
                    properties:
                      cpus:
                        default: 4
                        description: The CPU cores for each pod.
                        maximum: 1024
                        minimum: 1
                        type: integer
                      disk:
                        description: "The scratch space that each pod reserves for downloads, such as 100Gi. Videos may fill half of it. Default: 4Gi for the head, 10Gi for a CPU pod, and for a GPU pod an estimate from the models' names. In a Kueue queue, no default is requested."
                        maxLength: 16
                        pattern: ^[1-9][0-9]*(\.[0-9]+)?[MGT]i?$
                        type: string
                      gpus:
                        default: 1
                        description: The GPUs for each pod. A pod gets at least `workers.gpus`.
                        maximum: 1024
                        minimum: 1
                        type: integer
                      memory:
                        default: 48Gi
                        description: The memory for each pod, such as 64Gi.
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
                        description: The node taints that the pods tolerate.
                        items:
                          properties:
                            effect:
                              description: 'The taint effect to tolerate. Default: every effect.'
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: The taint's key. Without a key, the operator `Exists` tolerates every taint.
                              maxLength: 317
                              type: string
                            operator:
                              default: Equal
                              description: '`Equal` matches a taint with this `value`, and `Exists` matches any value.'
                              enum:
                              - Equal
                              - Exists
                              type: string
                            tolerationSeconds:
                              description: How long a pod may stay on a node after the node gets a `NoExecute` taint.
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
                    description: The Ray head pod, which plans and coordinates the run and computes its results.
                    properties:
                      cpus:
                        default: 2
                        description: The CPU cores for the head pod.
                        maximum: 1024
                        minimum: 1
                        type: integer
                      disk:
                        description: "The scratch space that each pod reserves for downloads, such as 100Gi. Videos may fill half of it. Default: 4Gi for the head, 10Gi for a CPU pod, and for a GPU pod an estimate from the models' names. In a Kueue queue, no default is requested."
                        maxLength: 16
                        pattern: ^[1-9][0-9]*(\.[0-9]+)?[MGT]i?$
                        type: string
                      memory:
                        default: 8Gi
                        description: The memory for each pod, such as 16Gi.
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
                        description: The node taints that the pods tolerate.
                        items:
                          properties:
                            effect:
                              description: 'The taint effect to tolerate. Default: every effect.'
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: The taint's key. Without a key, the operator `Exists` tolerates every taint.
                              maxLength: 317
                              type: string
                            operator:
                              default: Equal
                              description: '`Equal` matches a taint with this `value`, and `Exists` matches any value.'
                              enum:
                              - Equal
                              - Exists
                              type: string
                            tolerationSeconds:
                              description: How long a pod may stay on a node after the node gets a `NoExecute` taint.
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
                    description: API keys, the Hugging Face token and the trackers' keys, as references to Secrets.
                    items:
                      properties:
                        key:
                          description: "The key within that Secret. Default: the variable's name."
                          maxLength: 253
                          pattern: ^[-._A-Za-z0-9]+$
                          type: string
                        name:
                          description: "The environment variable to set: a vendor's usual one such as GEMINI_API_KEY, HF_TOKEN, WANDB_API_KEY, MLFLOW_TRACKING_TOKEN, MLFLOW_TRACKING_USERNAME or MLFLOW_TRACKING_PASSWORD, or a name that starts with REELCHECK_KEY_."
                          maxLength: 128
                          pattern: ^((GEMINI|GOOGLE|ANTHROPIC|OPENAI|WANDB)_API_KEY|HF_TOKEN|MLFLOW_TRACKING_(TOKEN|USERNAME|PASSWORD)|REELCHECK_KEY_[A-Z0-9_]+)$
                          type: string
                        secret:
                          description: The name of a Secret in this namespace.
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
                    description: A PersistentVolumeClaim in which the GPU workers keep the models that they download from the Hub.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  queue:
                    description: The Kueue LocalQueue in which the job waits for resources.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  volumes:
                    default: []
                    description: PersistentVolumeClaims in this namespace. Each is mounted read-only at /mnt/NAME in every pod.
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
              dataset:
                description: The questions and their videos. Give `dataset` or `datasets`.
                properties:
                  answerFormat:
                    default: auto
                    description: "How the correct answers are written: as a letter, as the option's text, or as an index from 0 or 1. `auto` detects this, and refuses a column that can be read in two ways."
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
                      type: string
                    default: {}
                    description: "For the `table` format: your file's name for each column, as in `{question_id: qid, A: option_1}`. An empty name, as in `{split: \"\"}`, ignores the file's column."
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: the names on the left must be among question_id, video, question, options, answer, category, collection, group_id, start, end, end_frame, fps, split, prompt, subtitles, subtitle_offset, and A to Z
                      rule: self.all(name, name in ["question_id", "video", "question", "options", "answer", "category", "collection", "group_id", "start", "end", "end_frame", "fps", "split", "prompt", "subtitles", "subtitle_offset", "A", "B", "C", "D", "E", "F", "G", "H", "I", "J", "K", "L", "M", "N", "O", "P", "Q", "R", "S", "T", "U", "V", "W", "X", "Y", "Z"])
                  companions:
                    description: "The folder with a benchmark's auxiliary files, such as its cut-off frames. Default: the folder of the questions."
                    maxLength: 2048
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                      rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                  corrections:
                    description: A table that overrides labels. Its column `correction` has a letter, or `withdrawn`, for a `question_id`. The report names it.
                    maxLength: 2048
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                      rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                  filler:
                    description: "For the `table` format: the texts that stand for an empty cell, such as `nan`. They are dropped from the end of a question's options, and from its optional columns but `answer`."
                    items:
                      maxLength: 255
                      type: string
                    maxItems: 16
                    type: array
                  format:
                    default: table
                    description: "How the questions are laid out: `table` for your own file, a benchmark's name such as `herbench` or `mvbench`, or a format that another package provides."
                    maxLength: 63
                    pattern: ^(table|implicitqa|herbench|perception-test|nextgqa|nextqa|star|mvbench|tempcompass|video-mme|video-mme-v2|egoschema|vhd|longvideobench|mlvu|lvbench|tvbench|minerva|video-holmes|vsi-bench|[a-z0-9_-]+(\.[a-z0-9_-]+)+)$
                    type: string
                  frameSpacing:
                    description: Whether a fixed number of frames is spread evenly over the clip's frames or over its time. The two differ where the frame rate varies.
                    enum:
                    - index
                    - time
                    type: string
                  limit:
                    description: 'Run only this many source videos, with all their questions. Default: all videos.'
                    minimum: 1
                    type: integer
                  maxPixels:
                    description: The pixel budget of one frame. Larger frames are scaled down to it, and keep their shape.
                    maximum: 3686400
                    minimum: 1024
                    type: integer
                  name:
                    description: The dataset's name in reports. In a suite it is required, and names the results' folder.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  prompt:
                    description: The wording of the prompts, and a system prompt.
                    properties:
                      optionFormat:
                        description: "How the template's `{options}` writes each option, such as `({letter}) {option}`. Default: `{letter}. {option}`."
                        maxLength: 256
                        minLength: 1
                        type: string
                      optionSeparator:
                        description: "What the template's `{options}` puts between two options. Default: a line break."
                        maxLength: 256
                        minLength: 1
                        type: string
                      system:
                        description: "The system prompt. Default: none, or the one that a model's chat template adds."
                        maxLength: 8192
                        minLength: 1
                        type: string
                      template:
                        description: "The text of each question's prompt, in which `{question}`, `{options}`, `{letters}` and `{subtitles}` are filled in. Default: the table's `prompt` column if it holds prompts, or else Reelcheck's own prompt."
                        maxLength: 8192
                        minLength: 1
                        type: string
                    type: object
                  questions:
                    description: 'The file or folder of questions: an s3:// or hf:// URI, or a path relative to this spec. Default: where the benchmark is published, if its format knows that.'
                    maxLength: 2048
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                      rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                  seed:
                    default: 0
                    description: The random seed that picks the videos for `limit`.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  skipBadRows:
                    description: Leave out the rows that cannot be used, and count them beside the accuracy. By default, one bad row stops the run.
                    type: boolean
                  slices:
                    description: Columns of the questions' file, by whose values accuracy is given too.
                    items:
                      maxLength: 255
                      type: string
                    maxItems: 16
                    type: array
                  splitFile:
                    description: A table that assigns each `video_id` to the pilot or test split, in a column `split` or `role`. Videos that it does not list are left out.
                    maxLength: 2048
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                      rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                  subtitleFolder:
                    description: 'The folder or prefix that holds the subtitle files. Default: beside the videos, or where the benchmark keeps them.'
                    maxLength: 2048
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                      rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                  subtitleMode:
                    description: Whether to show all of a clip's subtitles, or only those on screen at the sampled frames.
                    enum:
                    - whole
                    - sampled
                    type: string
                  subtitles:
                    description: Show each video's subtitles to the models, as text before the question.
                    type: boolean
                  unlabelled:
                    description: 'For the `table` format: the texts that stand for a hidden answer, such as `NA` or `"-1"`. Such a question is asked, but enters no metric.'
                    items:
                      maxLength: 255
                      type: string
                    maxItems: 16
                    type: array
                  videos:
                    description: 'The folder or prefix that holds the videos. Default: the folder of the questions.'
                    maxLength: 2048
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                      rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                  views:
                    description: The views of the panel on this dataset, in place of `panel.views`.
                    properties:
                      base:
                        default: 16
                        description: The number of frames in the main view, spread evenly from the first frame to the last. A model's answer comes from this view.
                        maximum: 1024
                        minimum: 1
                        properties:
                          fps:
                            description: How many frames to take for each second of the clip. They are spaced by time.
                            exclusiveMinimum: true
                            maximum: 120
                            minimum: 0
                            type: number
                          maxFrames:
                            description: The most frames to take. A longer clip gets this many, spread over its whole length.
                            maximum: 1024
                            minimum: 1
                            type: integer
                        required:
                        - fps
                        - maxFrames
                        x-kubernetes-preserve-unknown-fields: true
                      dense:
                        default: 0
                        description: The number of frames in a second evenly spread view, usually more than in `base`. 0 turns this view off.
                        maximum: 1024
                        minimum: 0
                        properties:
                          fps:
                            description: How many frames to take for each second of the clip. They are spaced by time.
                            exclusiveMinimum: true
                            maximum: 120
                            minimum: 0
                            type: number
                          maxFrames:
                            description: The most frames to take. A longer clip gets this many, spread over its whole length.
                            maximum: 1024
                            minimum: 1
                            type: integer
                        required:
                        - fps
                        - maxFrames
                        x-kubernetes-preserve-unknown-fields: true
                      reversed:
                        default: 0
                        description: The number of evenly spread frames that are shown in reverse order. 0 turns this view off.
                        maximum: 1024
                        minimum: 0
                        properties:
                          fps:
                            description: How many frames to take for each second of the clip. They are spaced by time.
                            exclusiveMinimum: true
                            maximum: 120
                            minimum: 0
                            type: number
                          maxFrames:
                            description: The most frames to take. A longer clip gets this many, spread over its whole length.
                            maximum: 1024
                            minimum: 1
                            type: integer
                        required:
                        - fps
                        - maxFrames
                        x-kubernetes-preserve-unknown-fields: true
                      shifted:
                        default: 0
                        description: The number of frames taken at the centres of equal segments. 0 turns this view off.
                        maximum: 1024
                        minimum: 0
                        properties:
                          fps:
                            description: How many frames to take for each second of the clip. They are spaced by time.
                            exclusiveMinimum: true
                            maximum: 120
                            minimum: 0
                            type: number
                          maxFrames:
                            description: The most frames to take. A longer clip gets this many, spread over its whole length.
                            maximum: 1024
                            minimum: 1
                            type: integer
                        required:
                        - fps
                        - maxFrames
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                type: object
                x-kubernetes-validations:
                - message: columns and answerFormat do not apply to a benchmark's format
                  rule: "!(self.format in [\"implicitqa\", \"herbench\", \"perception-test\", \"nextgqa\", \"nextqa\", \"star\", \"mvbench\", \"tempcompass\", \"video-mme\", \"video-mme-v2\", \"egoschema\", \"vhd\", \"longvideobench\", \"mlvu\", \"lvbench\", \"tvbench\", \"minerva\", \"video-holmes\", \"vsi-bench\"]) || size(self.columns) == 0 && self.answerFormat == 'auto'"
                - message: unlabelled and filler do not apply to a benchmark's format
                  rule: '!(self.format in ["implicitqa", "herbench", "perception-test", "nextgqa", "nextqa", "star", "mvbench", "tempcompass", "video-mme", "video-mme-v2", "egoschema", "vhd", "longvideobench", "mlvu", "lvbench", "tvbench", "minerva", "video-holmes", "vsi-bench"]) || (!has(self.unlabelled) || size(self.unlabelled) == 0) && (!has(self.filler) || size(self.filler) == 0)'
                - message: questions is required, except for a benchmark's format
                  rule: has(self.questions) || self.format in ["implicitqa", "herbench", "perception-test", "nextgqa", "nextqa", "star", "mvbench", "tempcompass", "video-mme", "video-mme-v2", "egoschema", "vhd", "longvideobench", "mlvu", "lvbench", "tvbench", "minerva", "video-holmes", "vsi-bench"]
                - message: 'subtitleMode and subtitleFolder need subtitles: true'
                  rule: has(self.subtitles) && self.subtitles || !has(self.subtitleFolder) && (!has(self.subtitleMode) || self.subtitleMode == "whole")
                - message: dataset cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: self == oldSelf
              datasets:
                description: 'A suite: several datasets, or one under several protocols, each with a `name`. They share the models and the budget, and each gets its own results, target check and baseline.'
                items:
                  description: Where the questions and videos are, how to read them, and how to show them to a model.
                  properties:
                    answerFormat:
                      default: auto
                      description: "How the correct answers are written: as a letter, as the option's text, or as an index from 0 or 1. `auto` detects this, and refuses a column that can be read in two ways."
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
                        type: string
                      default: {}
                      description: "For the `table` format: your file's name for each column, as in `{question_id: qid, A: option_1}`. An empty name, as in `{split: \"\"}`, ignores the file's column."
                      maxProperties: 64
                      type: object
                      x-kubernetes-validations:
                      - message: the names on the left must be among question_id, video, question, options, answer, category, collection, group_id, start, end, end_frame, fps, split, prompt, subtitles, subtitle_offset, and A to Z
                        rule: self.all(name, name in ["question_id", "video", "question", "options", "answer", "category", "collection", "group_id", "start", "end", "end_frame", "fps", "split", "prompt", "subtitles", "subtitle_offset", "A", "B", "C", "D", "E", "F", "G", "H", "I", "J", "K", "L", "M", "N", "O", "P", "Q", "R", "S", "T", "U", "V", "W", "X", "Y", "Z"])
                    companions:
                      description: "The folder with a benchmark's auxiliary files, such as its cut-off frames. Default: the folder of the questions."
                      maxLength: 2048
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                        rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                    corrections:
                      description: A table that overrides labels. Its column `correction` has a letter, or `withdrawn`, for a `question_id`. The report names it.
                      maxLength: 2048
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                        rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                    filler:
                      description: "For the `table` format: the texts that stand for an empty cell, such as `nan`. They are dropped from the end of a question's options, and from its optional columns but `answer`."
                      items:
                        maxLength: 255
                        type: string
                      maxItems: 16
                      type: array
                    format:
                      default: table
                      description: "How the questions are laid out: `table` for your own file, a benchmark's name such as `herbench` or `mvbench`, or a format that another package provides."
                      maxLength: 63
                      pattern: ^(table|implicitqa|herbench|perception-test|nextgqa|nextqa|star|mvbench|tempcompass|video-mme|video-mme-v2|egoschema|vhd|longvideobench|mlvu|lvbench|tvbench|minerva|video-holmes|vsi-bench|[a-z0-9_-]+(\.[a-z0-9_-]+)+)$
                      type: string
                    frameSpacing:
                      description: Whether a fixed number of frames is spread evenly over the clip's frames or over its time. The two differ where the frame rate varies.
                      enum:
                      - index
                      - time
                      type: string
                    limit:
                      description: 'Run only this many source videos, with all their questions. Default: all videos.'
                      minimum: 1
                      type: integer
                    maxPixels:
                      description: The pixel budget of one frame. Larger frames are scaled down to it, and keep their shape.
                      maximum: 3686400
                      minimum: 1024
                      type: integer
                    name:
                      description: The dataset's name in reports. In a suite it is required, and names the results' folder.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    prompt:
                      description: The wording of the prompts, and a system prompt.
                      properties:
                        optionFormat:
                          description: "How the template's `{options}` writes each option, such as `({letter}) {option}`. Default: `{letter}. {option}`."
                          maxLength: 256
                          minLength: 1
                          type: string
                        optionSeparator:
                          description: "What the template's `{options}` puts between two options. Default: a line break."
                          maxLength: 256
                          minLength: 1
                          type: string
                        system:
                          description: "The system prompt. Default: none, or the one that a model's chat template adds."
                          maxLength: 8192
                          minLength: 1
                          type: string
                        template:
                          description: "The text of each question's prompt, in which `{question}`, `{options}`, `{letters}` and `{subtitles}` are filled in. Default: the table's `prompt` column if it holds prompts, or else Reelcheck's own prompt."
                          maxLength: 8192
                          minLength: 1
                          type: string
                      type: object
                    questions:
                      description: 'The file or folder of questions: an s3:// or hf:// URI, or a path relative to this spec. Default: where the benchmark is published, if its format knows that.'
                      maxLength: 2048
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                        rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                    seed:
                      default: 0
                      description: The random seed that picks the videos for `limit`.
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    skipBadRows:
                      description: Leave out the rows that cannot be used, and count them beside the accuracy. By default, one bad row stops the run.
                      type: boolean
                    slices:
                      description: Columns of the questions' file, by whose values accuracy is given too.
                      items:
                        maxLength: 255
                        type: string
                      maxItems: 16
                      type: array
                    splitFile:
                      description: A table that assigns each `video_id` to the pilot or test split, in a column `split` or `role`. Videos that it does not list are left out.
                      maxLength: 2048
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                        rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                    subtitleFolder:
                      description: 'The folder or prefix that holds the subtitle files. Default: beside the videos, or where the benchmark keeps them.'
                      maxLength: 2048
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                        rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                    subtitleMode:
                      description: Whether to show all of a clip's subtitles, or only those on screen at the sampled frames.
                      enum:
                      - whole
                      - sampled
                      type: string
                    subtitles:
                      description: Show each video's subtitles to the models, as text before the question.
                      type: boolean
                    unlabelled:
                      description: 'For the `table` format: the texts that stand for a hidden answer, such as `NA` or `"-1"`. Such a question is asked, but enters no metric.'
                      items:
                        maxLength: 255
                        type: string
                      maxItems: 16
                      type: array
                    videos:
                      description: 'The folder or prefix that holds the videos. Default: the folder of the questions.'
                      maxLength: 2048
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be an s3:// URI, an hf:// URI, or an absolute path in a volume
                        rule: self.startsWith('s3://') || self.startsWith('/') || self.startsWith('hf://')
                    views:
                      description: The views of the panel on this dataset, in place of `panel.views`.
                      properties:
                        base:
                          default: 16
                          description: The number of frames in the main view, spread evenly from the first frame to the last. A model's answer comes from this view.
                          maximum: 1024
                          minimum: 1
                          properties:
                            fps:
                              description: How many frames to take for each second of the clip. They are spaced by time.
                              exclusiveMinimum: true
                              maximum: 120
                              minimum: 0
                              type: number
                            maxFrames:
                              description: The most frames to take. A longer clip gets this many, spread over its whole length.
                              maximum: 1024
                              minimum: 1
                              type: integer
                          required:
                          - fps
                          - maxFrames
                          x-kubernetes-preserve-unknown-fields: true
                        dense:
                          default: 0
                          description: The number of frames in a second evenly spread view, usually more than in `base`. 0 turns this view off.
                          maximum: 1024
                          minimum: 0
                          properties:
                            fps:
                              description: How many frames to take for each second of the clip. They are spaced by time.
                              exclusiveMinimum: true
                              maximum: 120
                              minimum: 0
                              type: number
                            maxFrames:
                              description: The most frames to take. A longer clip gets this many, spread over its whole length.
                              maximum: 1024
                              minimum: 1
                              type: integer
                          required:
                          - fps
                          - maxFrames
                          x-kubernetes-preserve-unknown-fields: true
                        reversed:
                          default: 0
                          description: The number of evenly spread frames that are shown in reverse order. 0 turns this view off.
                          maximum: 1024
                          minimum: 0
                          properties:
                            fps:
                              description: How many frames to take for each second of the clip. They are spaced by time.
                              exclusiveMinimum: true
                              maximum: 120
                              minimum: 0
                              type: number
                            maxFrames:
                              description: The most frames to take. A longer clip gets this many, spread over its whole length.
                              maximum: 1024
                              minimum: 1
                              type: integer
                          required:
                          - fps
                          - maxFrames
                          x-kubernetes-preserve-unknown-fields: true
                        shifted:
                          default: 0
                          description: The number of frames taken at the centres of equal segments. 0 turns this view off.
                          maximum: 1024
                          minimum: 0
                          properties:
                            fps:
                              description: How many frames to take for each second of the clip. They are spaced by time.
                              exclusiveMinimum: true
                              maximum: 120
                              minimum: 0
                              type: number
                            maxFrames:
                              description: The most frames to take. A longer clip gets this many, spread over its whole length.
                              maximum: 1024
                              minimum: 1
                              type: integer
                          required:
                          - fps
                          - maxFrames
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: columns and answerFormat do not apply to a benchmark's format
                    rule: "!(self.format in [\"implicitqa\", \"herbench\", \"perception-test\", \"nextgqa\", \"nextqa\", \"star\", \"mvbench\", \"tempcompass\", \"video-mme\", \"video-mme-v2\", \"egoschema\", \"vhd\", \"longvideobench\", \"mlvu\", \"lvbench\", \"tvbench\", \"minerva\", \"video-holmes\", \"vsi-bench\"]) || size(self.columns) == 0 && self.answerFormat == 'auto'"
                  - message: unlabelled and filler do not apply to a benchmark's format
                    rule: '!(self.format in ["implicitqa", "herbench", "perception-test", "nextgqa", "nextqa", "star", "mvbench", "tempcompass", "video-mme", "video-mme-v2", "egoschema", "vhd", "longvideobench", "mlvu", "lvbench", "tvbench", "minerva", "video-holmes", "vsi-bench"]) || (!has(self.unlabelled) || size(self.unlabelled) == 0) && (!has(self.filler) || size(self.filler) == 0)'
                  - message: questions is required, except for a benchmark's format
                    rule: has(self.questions) || self.format in ["implicitqa", "herbench", "perception-test", "nextgqa", "nextqa", "star", "mvbench", "tempcompass", "video-mme", "video-mme-v2", "egoschema", "vhd", "longvideobench", "mlvu", "lvbench", "tvbench", "minerva", "video-holmes", "vsi-bench"]
                  - message: 'subtitleMode and subtitleFolder need subtitles: true'
                    rule: has(self.subtitles) && self.subtitles || !has(self.subtitleFolder) && (!has(self.subtitleMode) || self.subtitleMode == "whole")
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: datasets cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: self == oldSelf
              panel:
                description: The models to evaluate, and the frames that they see. Give `panel`, `routing` or both.
                properties:
                  maxFailedFraction:
                    default: 0.05
                    description: The largest share of a model's calls that may fail. Above it, the run fails and gives no verdict.
                    exclusiveMaximum: true
                    maximum: 1
                    minimum: 0
                    type: number
                  minLetterMass:
                    default: 0.05
                    description: The lowest median probability that a model may put on the option letters. Below it, the model is not really choosing an option, and the run fails.
                    maximum: 1
                    minimum: 0
                    type: number
                  models:
                    description: The models to evaluate. Each answers every question in every view, or in the base view if it generates.
                    items:
                      properties:
                        adapter:
                          description: 'Local models: a LoRA adapter to merge into `model`, as a Hub id, a folder or an s3:// prefix.'
                          maxLength: 2048
                          minLength: 1
                          type: string
                        adapterRevision:
                          default: main
                          description: "Local models: the adapter's branch, tag or commit on the Hub. A run pins it to a commit."
                          maxLength: 255
                          minLength: 1
                          type: string
                        answer:
                          description: "`score` reads each option's probability, under every view. `generate` lets the model write one reply, under the base view. Default: `score`, but `generate` for Gemini and Claude."
                          enum:
                          - score
                          - generate
                          type: string
                        apiKeyEnv:
                          description: "API models: the environment variable that holds the API key. Default: the vendor's usual variable."
                          maxLength: 128
                          pattern: ^[A-Z_][A-Z0-9_]*$
                          type: string
                          x-kubernetes-validations:
                          - message: must start with REELCHECK_KEY_
                            rule: self.startsWith('REELCHECK_KEY_')
                        cue:
                          description: "Local and served models: the words that start the model's reply, so that its next token is a letter, such as ` Answer:`. Default: none for a served model; for a local one its family's, or else one that is found when it loads."
                          maxLength: 256
                          type: string
                        effort:
                          description: 'Generating API models: the reasoning effort. `none` sends no such setting. Gemini has no `max`, and Claude no `minimal`. Default: `high`, or `none` for the provider `openai`.'
                          enum:
                          - none
                          - minimal
                          - low
                          - medium
                          - high
                          - xhigh
                          - max
                          type: string
                        endpoint:
                          description: "API models: the base URL of a server other than the vendor's. The only key that it is sent is the one that `apiKeyEnv` names."
                          maxLength: 2048
                          pattern: ^https?://[^\s@?#]+$
                          type: string
                        exactLetters:
                          description: "Served models: ask for the log-probability of each option's letter, which vLLM gives, and not for the 20 likeliest tokens."
                          type: boolean
                        extraBody:
                          description: 'Served models: fields to merge into each request, such as `{top_logprobs: 200}`. A null removes a field. The report shows them, so put no secret here.'
                          maxProperties: 32
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        fps:
                          description: 'Gemini: send the clip itself with its sound, to be read at this many frames a second. Default: it gets the frames of the base view, like the other models.'
                          exclusiveMinimum: true
                          maximum: 24
                          minimum: 0
                          type: number
                        frameSize:
                          description: "The edge of a frame, in pixels. Default: a local model's own size, or at most 1024 for an API model."
                          maximum: 4096
                          minimum: 16
                          type: integer
                        framesAs:
                          description: 'Served models: send the frames as separate `images`, or as one `video` with their times, which vLLM takes.'
                          enum:
                          - images
                          - video
                          type: string
                        maxAttempts:
                          default: 6
                          description: 'API models: how many times a call is tried before it counts as failed. An HTTP 429 counts as a quarter of an attempt.'
                          maximum: 20
                          minimum: 1
                          type: integer
                        maxConcurrency:
                          default: 64
                          description: 'API models: the maximum number of calls to this provider at once. Fewer are sent while the provider answers with HTTP 429 or is overloaded.'
                          maximum: 1024
                          minimum: 1
                          type: integer
                        maxOutputTokens:
                          description: 'Generating: the maximum number of tokens for thinking and reply together. Raising it redoes only the truncated replies. Default: 16384 for Gemini, 16000 for Claude and 4096 for others.'
                          maximum: 1000000
                          minimum: 1
                          type: integer
                        maxVideoFrames:
                          description: "Served models: the most frames of a video that the server keeps, which is vLLM's `num_frames`. A view with more is refused."
                          maximum: 1024
                          minimum: 1
                          type: integer
                        mediaResolution:
                          description: 'Gemini: how many tokens it spends on a frame. Default: its own, which is `high`, or `low` with `fps`.'
                          enum:
                          - low
                          - medium
                          - high
                          type: string
                        model:
                          description: "The provider's id for the model. For a local model: a Hub id, a folder or an s3:// prefix."
                          maxLength: 2048
                          minLength: 1
                          type: string
                        name:
                          description: The model's name in the results. Models of different runs are paired by this name.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                        omitTemperature:
                          description: 'Generating API models: send no temperature, so that the server uses its own default.'
                          type: boolean
                        pointer:
                          default: false
                          description: 'Local models: `model` is a text file that names the checkpoint to use. Each run reads it once.'
                          type: boolean
                        precision:
                          default: auto
                          description: 'Local models: the number format. `auto` is bfloat16 on a GPU and float32 on a CPU. `mixed` uses bfloat16 for the vision encoder only. `float16` is for a GPU that lacks bfloat16.'
                          enum:
                          - auto
                          - float32
                          - bfloat16
                          - mixed
                          - float16
                          type: string
                        price:
                          description: 'API models: the price of tokens at the standard tier. Default: the list price, if genai-prices has it.'
                          properties:
                            cachedInput:
                              description: "The price of a million input tokens that are read from the provider's cache. Default: the same as `input`."
                              minimum: 0
                              type: number
                            input:
                              description: The price of a million input tokens, in dollars.
                              minimum: 0
                              type: number
                            output:
                              description: The price of a million output tokens, thinking included, in dollars.
                              minimum: 0
                              type: number
                          required:
                          - input
                          - output
                          type: object
                        processorOptions:
                          description: "Local models: arguments for the model's image or video processor, by their names in transformers, such as `{do_image_splitting: true}`."
                          maxProperties: 32
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        provider:
                          default: local
                          description: Who runs the model. `local` is an open model that Reelcheck loads itself, `openai` is any OpenAI-compatible server, and `anthropic` is Claude.
                          enum:
                          - gemini
                          - anthropic
                          - openai
                          - local
                          type: string
                        requestsPerMinute:
                          description: 'API models: the maximum number of calls to this provider in any minute, over all workers.'
                          maximum: 1000000
                          minimum: 1
                          type: integer
                        revision:
                          default: main
                          description: 'Local models: the branch, tag or commit on the Hub. A run pins it to a commit. API models: your own name for the weights behind the server, which is not sent to it. A new name asks every question again.'
                          maxLength: 255
                          minLength: 1
                          type: string
                        route:
                          default: shared-prefix
                          description: "Local models: `shared-prefix` processes a clip's frames once for all its questions. `plain` runs a whole forward pass for each question."
                          enum:
                          - shared-prefix
                          - plain
                          type: string
                        scorer:
                          description: "Local models: a scorer that another package provides. Default: one that is named after the checkpoint's `model_type` if it is installed, and otherwise Reelcheck's own."
                          maxLength: 63
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                        seed:
                          description: 'Generating: the random seed. Change it to get another sample. Default: 0 for a local model, and none is sent to an API.'
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        temperature:
                          description: 'Generating: the sampling temperature. 0 takes the likeliest token. It cannot be set for Claude, and nor can `topP`, `topK` or `seed`.'
                          maximum: 2
                          minimum: 0
                          type: number
                        templateOptions:
                          description: "Local models: variables for the model's chat template, such as `{reasoning_effort: low}`. Default: thinking is off."
                          maxProperties: 32
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        thinking:
                          description: "Served models, and local ones that generate: whether the chat template lets the model think before it answers. Default: false for a panel member that is local or has an `endpoint`, and otherwise the server's choice."
                          type: boolean
                        tier:
                          description: "Claude and Gemini: wait longer and pay half. `batch` uses Claude's batch API, which can take a day. `flex` uses Gemini's spare capacity, and adds 15 minutes to `timeoutSeconds`."
                          enum:
                          - standard
                          - batch
                          - flex
                          type: string
                        timeoutSeconds:
                          default: 600
                          description: 'API models: the time limit for one attempt at a call, or for an uploaded video to become ready.'
                          exclusiveMinimum: true
                          maximum: 7200
                          minimum: 0
                          type: number
                        tokensPerMinute:
                          description: 'API models: the maximum number of input tokens, as estimated, that are sent to this provider in any minute, over all workers.'
                          maximum: 1000000000
                          minimum: 1
                          type: integer
                        topK:
                          description: "Generating: sample from this many of the likeliest tokens. Default: the checkpoint's or the server's."
                          maximum: 1000000
                          minimum: 1
                          type: integer
                        topP:
                          description: "Generating: sample from the likeliest tokens that together have this probability. Default: the checkpoint's or the server's."
                          exclusiveMinimum: true
                          maximum: 1
                          minimum: 0
                          type: number
                        trustRemoteCode:
                          default: false
                          description: 'Local models: allow the Python code that comes with the checkpoint to run.'
                          type: boolean
                      required:
                      - model
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: pointer does not apply to provider gemini or anthropic or openai
                        rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.pointer) || self.pointer == false'
                      - message: adapter does not apply to provider gemini or anthropic or openai
                        rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.adapter)'
                      - message: adapterRevision does not apply to provider gemini or anthropic or openai
                        rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.adapterRevision) || self.adapterRevision == "main"'
                      - message: precision does not apply to provider gemini or anthropic or openai
                        rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.precision) || self.precision == "auto"'
                      - message: route does not apply to provider gemini or anthropic or openai
                        rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.route) || self.route == "shared-prefix"'
                      - message: trustRemoteCode does not apply to provider gemini or anthropic or openai
                        rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.trustRemoteCode) || self.trustRemoteCode == false'
                      - message: cue does not apply to provider gemini or anthropic
                        rule: '!(self.provider in ["gemini", "anthropic"]) || !has(self.cue)'
                      - message: processorOptions does not apply to provider gemini or anthropic or openai
                        rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.processorOptions)'
                      - message: templateOptions does not apply to provider gemini or anthropic or openai
                        rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.templateOptions)'
                      - message: scorer does not apply to provider gemini or anthropic or openai
                        rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.scorer)'
                      - message: endpoint does not apply to provider local
                        rule: '!(self.provider in ["local"]) || !has(self.endpoint)'
                      - message: apiKeyEnv does not apply to provider local
                        rule: '!(self.provider in ["local"]) || !has(self.apiKeyEnv)'
                      - message: price does not apply to provider local
                        rule: '!(self.provider in ["local"]) || !has(self.price)'
                      - message: requestsPerMinute does not apply to provider local
                        rule: '!(self.provider in ["local"]) || !has(self.requestsPerMinute)'
                      - message: tokensPerMinute does not apply to provider local
                        rule: '!(self.provider in ["local"]) || !has(self.tokensPerMinute)'
                      - message: maxConcurrency does not apply to provider local
                        rule: '!(self.provider in ["local"]) || !has(self.maxConcurrency) || self.maxConcurrency == 64'
                      - message: timeoutSeconds does not apply to provider local
                        rule: '!(self.provider in ["local"]) || !has(self.timeoutSeconds) || self.timeoutSeconds == 600.0'
                      - message: maxAttempts does not apply to provider local
                        rule: '!(self.provider in ["local"]) || !has(self.maxAttempts) || self.maxAttempts == 6'
                      - message: thinking does not apply to provider gemini or anthropic
                        rule: '!(self.provider in ["gemini", "anthropic"]) || !has(self.thinking)'
                      - message: framesAs does not apply to provider gemini or anthropic or local
                        rule: '!(self.provider in ["gemini", "anthropic", "local"]) || !has(self.framesAs) || self.framesAs == "images"'
                      - message: maxVideoFrames does not apply to provider gemini or anthropic or local
                        rule: '!(self.provider in ["gemini", "anthropic", "local"]) || !has(self.maxVideoFrames) || self.maxVideoFrames == 32'
                      - message: extraBody does not apply to provider gemini or anthropic or local
                        rule: '!(self.provider in ["gemini", "anthropic", "local"]) || !has(self.extraBody)'
                      - message: exactLetters does not apply to provider gemini or anthropic or local
                        rule: '!(self.provider in ["gemini", "anthropic", "local"]) || !has(self.exactLetters) || self.exactLetters == false'
                      - message: temperature does not apply to provider anthropic
                        rule: '!(self.provider in ["anthropic"]) || !has(self.temperature) || self.temperature == 0.0'
                      - message: topP does not apply to provider anthropic
                        rule: '!(self.provider in ["anthropic"]) || !has(self.topP)'
                      - message: topK does not apply to provider anthropic
                        rule: '!(self.provider in ["anthropic"]) || !has(self.topK)'
                      - message: seed does not apply to provider anthropic
                        rule: '!(self.provider in ["anthropic"]) || !has(self.seed)'
                      - message: omitTemperature does not apply to provider local
                        rule: '!(self.provider in ["local"]) || !has(self.omitTemperature) || self.omitTemperature == false'
                      - message: effort does not apply to provider local
                        rule: '!(self.provider in ["local"]) || !has(self.effort)'
                      - message: fps does not apply to provider anthropic or openai or local
                        rule: '!(self.provider in ["anthropic", "openai", "local"]) || !has(self.fps)'
                      - message: mediaResolution does not apply to provider anthropic or openai or local
                        rule: '!(self.provider in ["anthropic", "openai", "local"]) || !has(self.mediaResolution)'
                      - message: provider gemini has no effort max
                        rule: self.provider != 'gemini' || !has(self.effort) || self.effort != 'max'
                      - message: provider anthropic has no effort minimal
                        rule: self.provider != 'anthropic' || !has(self.effort) || self.effort != 'minimal'
                      - message: tier batch needs provider anthropic
                        rule: self.provider == 'anthropic' || !has(self.tier) || self.tier != 'batch'
                      - message: tier flex needs provider gemini
                        rule: self.provider == 'gemini' || !has(self.tier) || self.tier != 'flex'
                      - message: a pointer must be an s3:// URI, or an absolute path in a volume
                        rule: "!self.pointer || self.model.startsWith('s3://') || self.model.startsWith('/')"
                      - message: revision does not apply to a pointer; put it in the pointer file
                        rule: "!self.pointer || self.revision == 'main'"
                      - message: adapterRevision needs an adapter
                        rule: has(self.adapter) || self.adapterRevision == 'main'
                      - message: trustRemoteCode needs a full commit as the revision
                        rule: "!self.trustRemoteCode || self.model.startsWith('s3://') || self.model.startsWith('/') || self.revision.matches('^[0-9a-f]{40}$')"
                      - message: this provider gives no probabilities; remove `answer`
                        rule: "!(self.provider in [\"gemini\", \"anthropic\"] || has(self.answer) && self.answer == 'generate') || !has(self.answer) || self.answer == 'generate'"
                      - message: cue does not apply to a model that generates
                        rule: "!(self.provider in [\"gemini\", \"anthropic\"] || has(self.answer) && self.answer == 'generate') || !has(self.cue)"
                      - message: exactLetters does not apply to a model that generates
                        rule: "!(self.provider in [\"gemini\", \"anthropic\"] || has(self.answer) && self.answer == 'generate') || !has(self.exactLetters) || self.exactLetters == false"
                      - message: 'maxOutputTokens needs answer: generate'
                        rule: (self.provider in ["gemini", "anthropic"] || has(self.answer) && self.answer == 'generate') || !has(self.maxOutputTokens)
                      - message: 'effort needs answer: generate'
                        rule: (self.provider in ["gemini", "anthropic"] || has(self.answer) && self.answer == 'generate') || !has(self.effort)
                      - message: 'temperature needs answer: generate'
                        rule: (self.provider in ["gemini", "anthropic"] || has(self.answer) && self.answer == 'generate') || !has(self.temperature) || self.temperature == 0.0
                      - message: 'omitTemperature needs answer: generate'
                        rule: (self.provider in ["gemini", "anthropic"] || has(self.answer) && self.answer == 'generate') || !has(self.omitTemperature) || self.omitTemperature == false
                      - message: 'topP needs answer: generate'
                        rule: (self.provider in ["gemini", "anthropic"] || has(self.answer) && self.answer == 'generate') || !has(self.topP)
                      - message: 'topK needs answer: generate'
                        rule: (self.provider in ["gemini", "anthropic"] || has(self.answer) && self.answer == 'generate') || !has(self.topK)
                      - message: 'seed needs answer: generate'
                        rule: (self.provider in ["gemini", "anthropic"] || has(self.answer) && self.answer == 'generate') || !has(self.seed)
                      - message: 'thinking needs answer: generate'
                        rule: (self.provider in ["gemini", "anthropic"] || has(self.answer) && self.answer == 'generate') || self.provider != 'local' || !has(self.thinking)
                    maxItems: 32
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  probes:
                    description: 'Further calls that audit the benchmark: `blind` (no video), `singleFrame`, `shuffled` (frames) and `rotations` (of the options). They enter no other figure, and no verdict.'
                    items:
                      enum:
                      - blind
                      - singleFrame
                      - shuffled
                      - rotations
                      type: string
                    maxItems: 4
                    type: array
                  views:
                    default:
                      base: 16
                      dense: 24
                      reversed: 8
                      shifted: 8
                    description: The ways to sample frames from each clip, with the number of frames for each. If you set this, only `base` and the views that you list are run.
                    properties:
                      base:
                        default: 16
                        description: The number of frames in the main view, spread evenly from the first frame to the last. A model's answer comes from this view.
                        maximum: 1024
                        minimum: 1
                        properties:
                          fps:
                            description: How many frames to take for each second of the clip. They are spaced by time.
                            exclusiveMinimum: true
                            maximum: 120
                            minimum: 0
                            type: number
                          maxFrames:
                            description: The most frames to take. A longer clip gets this many, spread over its whole length.
                            maximum: 1024
                            minimum: 1
                            type: integer
                        required:
                        - fps
                        - maxFrames
                        x-kubernetes-preserve-unknown-fields: true
                      dense:
                        default: 0
                        description: The number of frames in a second evenly spread view, usually more than in `base`. 0 turns this view off.
                        maximum: 1024
                        minimum: 0
                        properties:
                          fps:
                            description: How many frames to take for each second of the clip. They are spaced by time.
                            exclusiveMinimum: true
                            maximum: 120
                            minimum: 0
                            type: number
                          maxFrames:
                            description: The most frames to take. A longer clip gets this many, spread over its whole length.
                            maximum: 1024
                            minimum: 1
                            type: integer
                        required:
                        - fps
                        - maxFrames
                        x-kubernetes-preserve-unknown-fields: true
                      reversed:
                        default: 0
                        description: The number of evenly spread frames that are shown in reverse order. 0 turns this view off.
                        maximum: 1024
                        minimum: 0
                        properties:
                          fps:
                            description: How many frames to take for each second of the clip. They are spaced by time.
                            exclusiveMinimum: true
                            maximum: 120
                            minimum: 0
                            type: number
                          maxFrames:
                            description: The most frames to take. A longer clip gets this many, spread over its whole length.
                            maximum: 1024
                            minimum: 1
                            type: integer
                        required:
                        - fps
                        - maxFrames
                        x-kubernetes-preserve-unknown-fields: true
                      shifted:
                        default: 0
                        description: The number of frames taken at the centres of equal segments. 0 turns this view off.
                        maximum: 1024
                        minimum: 0
                        properties:
                          fps:
                            description: How many frames to take for each second of the clip. They are spaced by time.
                            exclusiveMinimum: true
                            maximum: 120
                            minimum: 0
                            type: number
                          maxFrames:
                            description: The most frames to take. A longer clip gets this many, spread over its whole length.
                            maximum: 1024
                            minimum: 1
                            type: integer
                        required:
                        - fps
                        - maxFrames
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                required:
                - models
                type: object
                x-kubernetes-validations:
                - message: panel cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: self == oldSelf
              progressDeadlineSeconds:
                default: 7200
                description: 'Operator only: a running job that finishes no call for this long is stopped and retried.'
                maximum: 2147483647
                minimum: 1
                type: integer
              regression:
                description: Compare this run with an earlier one, and flag a drop as a regression.
                properties:
                  baseline:
                    default: previous
                    description: 'The run to compare with: `previous` or `best` among the runs of this name or schedule, or one run as NAME or NAME@DIGEST. If that is a suite, each dataset is compared with its namesake.'
                    maxLength: 334
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)?(@[0-9a-f]{16})?$
                    type: string
                  metric:
                    default: accuracy
                    description: The metric to compare. `accuracy` covers all labelled questions. `aurc` (of the chosen score) and `aurcOriginal` (of the model's own confidence) cover the test split.
                    enum:
                    - accuracy
                    - aurc
                    - aurcOriginal
                    type: string
                  minDrop:
                    default: 0
                    description: The smallest drop that counts as a regression, in percentage points. If it is 0, `notWorseThan` takes its place.
                    maximum: 100
                    minimum: 0
                    type: number
                  models:
                    default: []
                    description: "The names of the models to compare. Default: all of the baseline's panel models, and its routed answer."
                    items:
                      maxLength: 63
                      type: string
                    maxItems: 40
                    type: array
                  notWorseThan:
                    description: A gate, which passes only if the accuracy of every compared model is shown to be at most this many points below the baseline's, on at least 95% of the baseline's questions.
                    maximum: 100
                    minimum: 0
                    type: number
                type: object
                x-kubernetes-validations:
                - message: notWorseThan applies only to accuracy
                  rule: "!has(self.notWorseThan) || self.metric == 'accuracy'"
                - message: regression cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: self == oldSelf
              report:
                default:
                  studies: []
                  thumbnails: 24
                description: Optional parts of the report.
                properties:
                  studies:
                    default: []
                    description: Slower analyses to add to the report.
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
                    description: For how many questions, the worst mistakes first, the report shows the frames and subtitles that the models were given. With 0, it holds none of the footage.
                    maximum: 500
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: report cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: self == oldSelf
              routing:
                description: Send the questions that a first model is unsure of to a second model, and measure what that gains.
                properties:
                  budgetUSD:
                    description: The same as the spec's own `budgetUSD`. If both are set, the lower one holds.
                    minimum: 0
                    type: number
                  maxFailedFraction:
                    default: 0.05
                    description: The largest share of the primary's or the resolver's calls that may get no reply. Above it, the run fails and gives no results.
                    exclusiveMaximum: true
                    maximum: 1
                    minimum: 0
                    type: number
                    x-kubernetes-validations:
                    - message: maxFailedFraction cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                      rule: self == oldSelf
                  parserVersion:
                    description: 'The version of the rules that find the letter in a reply. Changing it reads the stored replies again. Default: the newest, unless a stored run would then need new calls.'
                    maximum: 2
                    minimum: 1
                    type: integer
                    x-kubernetes-validations:
                    - message: parserVersion cannot be changed; delete the Evaluation and apply it again, which reuses stored records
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
                    description: 'The first model, which answers every question several times. Default: Gemini 3.1 Pro.'
                    properties:
                      adapter:
                        description: 'Local models: a LoRA adapter to merge into `model`, as a Hub id, a folder or an s3:// prefix.'
                        maxLength: 2048
                        minLength: 1
                        type: string
                      adapterRevision:
                        default: main
                        description: "Local models: the adapter's branch, tag or commit on the Hub. A run pins it to a commit."
                        maxLength: 255
                        minLength: 1
                        type: string
                      apiKeyEnv:
                        description: "API models: the environment variable that holds the API key. Default: the vendor's usual variable."
                        maxLength: 128
                        pattern: ^[A-Z_][A-Z0-9_]*$
                        type: string
                        x-kubernetes-validations:
                        - message: must start with REELCHECK_KEY_
                          rule: self.startsWith('REELCHECK_KEY_')
                      cue:
                        description: "Local and served models: the words that start the model's reply, so that its next token is a letter, such as ` Answer:`. Default: none for a served model; for a local one its family's, or else one that is found when it loads."
                        maxLength: 256
                        type: string
                      effort:
                        description: 'API models: the reasoning effort. `none` sends no such setting, which leaves it to the model. Gemini has no `max`, and Claude no `minimal`. Default: `high`, or `none` for the provider `openai`.'
                        enum:
                        - none
                        - minimal
                        - low
                        - medium
                        - high
                        - xhigh
                        - max
                        type: string
                      endpoint:
                        description: "API models: the base URL of a server other than the vendor's. The only key that it is sent is the one that `apiKeyEnv` names."
                        maxLength: 2048
                        pattern: ^https?://[^\s@?#]+$
                        type: string
                      extraBody:
                        description: 'Served models: fields to merge into each request, such as `{top_logprobs: 200}`. A null removes a field. The report shows them, so put no secret here.'
                        maxProperties: 32
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      fps:
                        description: 'Gemini: how many frames it takes from each second of the clip. Default: its own, which is 1. It cannot be set with `frames`.'
                        exclusiveMinimum: true
                        maximum: 24
                        minimum: 0
                        type: number
                      frameSize:
                        description: "The edge of a frame, in pixels. Default: a local model's own size, or at most 1024 for an API model."
                        maximum: 4096
                        minimum: 16
                        type: integer
                      frames:
                        description: 'The number of frames to show, spread evenly over the clip. Default: 24, but Gemini gets the whole clip with its sound.'
                        maximum: 1024
                        minimum: 1
                        type: integer
                      framesAs:
                        description: 'Served models: send the frames as separate `images`, or as one `video` with their times, which vLLM takes.'
                        enum:
                        - images
                        - video
                        type: string
                      maxAttempts:
                        default: 6
                        description: 'API models: how many times a call is tried before it counts as failed. An HTTP 429 counts as a quarter of an attempt.'
                        maximum: 20
                        minimum: 1
                        type: integer
                      maxConcurrency:
                        default: 64
                        description: 'API models: the maximum number of calls to this provider at once. Fewer are sent while the provider answers with HTTP 429 or is overloaded.'
                        maximum: 1024
                        minimum: 1
                        type: integer
                      maxOutputTokens:
                        description: 'API models: the maximum number of tokens for thinking and reply together. Default: 16384 for Gemini, 16000 for Claude and 4096 for others.'
                        maximum: 1000000
                        minimum: 1
                        type: integer
                      maxVideoFrames:
                        description: "Served models: the most frames of a video that the server keeps, which is vLLM's `num_frames`. A view with more is refused."
                        maximum: 1024
                        minimum: 1
                        type: integer
                      mediaResolution:
                        description: 'Gemini: how many tokens it spends on a frame. Default: its own, which is `low` for a clip and `high` for `frames`.'
                        enum:
                        - low
                        - medium
                        - high
                        type: string
                      model:
                        description: "The provider's id for the model. For a local model: a Hub id, a folder or an s3:// prefix."
                        maxLength: 2048
                        minLength: 1
                        type: string
                      omitTemperature:
                        default: false
                        description: 'API models: send no temperature, so that the server uses its own default.'
                        type: boolean
                      perturb:
                        description: 'Vary the order of the options and the frames between samples, so that a deterministic model can disagree with itself. Default: true for local models, and for `openai` at temperature 0.'
                        type: boolean
                      pointer:
                        default: false
                        description: 'Local models: `model` is a text file that names the checkpoint to use. Each run reads it once.'
                        type: boolean
                      precision:
                        default: auto
                        description: 'Local models: the number format. `auto` is bfloat16 on a GPU and float32 on a CPU. `mixed` uses bfloat16 for the vision encoder only. `float16` is for a GPU that lacks bfloat16.'
                        enum:
                        - auto
                        - float32
                        - bfloat16
                        - mixed
                        - float16
                        type: string
                      price:
                        description: 'API models: the price of tokens at the standard tier. Default: the list price, if genai-prices has it.'
                        properties:
                          cachedInput:
                            description: "The price of a million input tokens that are read from the provider's cache. Default: the same as `input`."
                            minimum: 0
                            type: number
                          input:
                            description: The price of a million input tokens, in dollars.
                            minimum: 0
                            type: number
                          output:
                            description: The price of a million output tokens, thinking included, in dollars.
                            minimum: 0
                            type: number
                        required:
                        - input
                        - output
                        type: object
                      processorOptions:
                        description: "Local models: arguments for the model's image or video processor, by their names in transformers, such as `{do_image_splitting: true}`."
                        maxProperties: 32
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      provider:
                        description: Who runs the model. `openai` is any OpenAI-compatible server, and `local` is an open model that Reelcheck loads itself.
                        enum:
                        - gemini
                        - anthropic
                        - openai
                        - local
                        type: string
                      requestsPerMinute:
                        description: 'API models: the maximum number of calls to this provider in any minute, over all workers.'
                        maximum: 1000000
                        minimum: 1
                        type: integer
                      revision:
                        default: main
                        description: 'Local models: the branch, tag or commit on the Hub. A run pins it to a commit. API models: your own name for the weights behind the server, which is not sent to it. A new name asks every question again.'
                        maxLength: 255
                        minLength: 1
                        type: string
                      route:
                        default: shared-prefix
                        description: "Local models: `shared-prefix` processes a clip's frames once for all its questions. `plain` runs a whole forward pass for each question."
                        enum:
                        - shared-prefix
                        - plain
                        type: string
                      samples:
                        default: 3
                        description: How many times each question is asked, in independent calls.
                        maximum: 16
                        minimum: 2
                        type: integer
                      scorer:
                        description: "Local models: a scorer that another package provides. Default: one that is named after the checkpoint's `model_type` if it is installed, and otherwise Reelcheck's own."
                        maxLength: 63
                        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                        type: string
                      temperature:
                        default: 0
                        description: 'API models: the sampling temperature. It cannot be set for Claude.'
                        maximum: 2
                        minimum: 0
                        type: number
                      templateOptions:
                        description: "Local models: variables for the model's chat template, such as `{reasoning_effort: low}`. Default: thinking is off."
                        maxProperties: 32
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      thinking:
                        description: "Served models, and local ones that generate: whether the chat template lets the model think before it answers. Default: false for a panel member that is local or has an `endpoint`, and otherwise the server's choice."
                        type: boolean
                      tier:
                        description: "Claude and Gemini: wait longer and pay half. `batch` uses Claude's batch API, which can take a day. `flex` uses Gemini's spare capacity, and adds 15 minutes to `timeoutSeconds`."
                        enum:
                        - standard
                        - batch
                        - flex
                        type: string
                      timeoutSeconds:
                        default: 600
                        description: 'API models: the time limit for one attempt at a call, or for an uploaded video to become ready.'
                        exclusiveMinimum: true
                        maximum: 7200
                        minimum: 0
                        type: number
                      tokensPerMinute:
                        description: 'API models: the maximum number of input tokens, as estimated, that are sent to this provider in any minute, over all workers.'
                        maximum: 1000000000
                        minimum: 1
                        type: integer
                      trustRemoteCode:
                        default: false
                        description: 'Local models: allow the Python code that comes with the checkpoint to run.'
                        type: boolean
                    required:
                    - provider
                    - model
                    type: object
                    x-kubernetes-validations:
                    - message: pointer does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.pointer) || self.pointer == false'
                    - message: adapter does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.adapter)'
                    - message: adapterRevision does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.adapterRevision) || self.adapterRevision == "main"'
                    - message: precision does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.precision) || self.precision == "auto"'
                    - message: route does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.route) || self.route == "shared-prefix"'
                    - message: trustRemoteCode does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.trustRemoteCode) || self.trustRemoteCode == false'
                    - message: cue does not apply to provider gemini or anthropic
                      rule: '!(self.provider in ["gemini", "anthropic"]) || !has(self.cue)'
                    - message: processorOptions does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.processorOptions)'
                    - message: templateOptions does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.templateOptions)'
                    - message: scorer does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.scorer)'
                    - message: endpoint does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.endpoint)'
                    - message: apiKeyEnv does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.apiKeyEnv)'
                    - message: price does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.price)'
                    - message: requestsPerMinute does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.requestsPerMinute)'
                    - message: tokensPerMinute does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.tokensPerMinute)'
                    - message: maxConcurrency does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.maxConcurrency) || self.maxConcurrency == 64'
                    - message: timeoutSeconds does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.timeoutSeconds) || self.timeoutSeconds == 600.0'
                    - message: maxAttempts does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.maxAttempts) || self.maxAttempts == 6'
                    - message: thinking does not apply to provider gemini or anthropic or local
                      rule: '!(self.provider in ["gemini", "anthropic", "local"]) || !has(self.thinking)'
                    - message: framesAs does not apply to provider gemini or anthropic or local
                      rule: '!(self.provider in ["gemini", "anthropic", "local"]) || !has(self.framesAs) || self.framesAs == "images"'
                    - message: maxVideoFrames does not apply to provider gemini or anthropic or local
                      rule: '!(self.provider in ["gemini", "anthropic", "local"]) || !has(self.maxVideoFrames) || self.maxVideoFrames == 32'
                    - message: extraBody does not apply to provider gemini or anthropic or local
                      rule: '!(self.provider in ["gemini", "anthropic", "local"]) || !has(self.extraBody)'
                    - message: maxOutputTokens does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.maxOutputTokens)'
                    - message: effort does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.effort)'
                    - message: temperature does not apply to provider anthropic or local
                      rule: '!(self.provider in ["anthropic", "local"]) || !has(self.temperature) || self.temperature == 0.0'
                    - message: fps does not apply to provider anthropic or openai or local
                      rule: '!(self.provider in ["anthropic", "openai", "local"]) || !has(self.fps)'
                    - message: mediaResolution does not apply to provider anthropic or openai or local
                      rule: '!(self.provider in ["anthropic", "openai", "local"]) || !has(self.mediaResolution)'
                    - message: provider gemini has no effort max
                      rule: self.provider != 'gemini' || !has(self.effort) || self.effort != 'max'
                    - message: provider anthropic has no effort minimal
                      rule: self.provider != 'anthropic' || !has(self.effort) || self.effort != 'minimal'
                    - message: tier batch needs provider anthropic
                      rule: self.provider == 'anthropic' || !has(self.tier) || self.tier != 'batch'
                    - message: tier flex needs provider gemini
                      rule: self.provider == 'gemini' || !has(self.tier) || self.tier != 'flex'
                    - message: fps applies to a whole clip, and so cannot be set with frames
                      rule: '!has(self.fps) || !has(self.frames)'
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
                    description: "The second model, which is asked when the first model's answers disagree, or when `trigger` picks a question. Default: Claude Opus 4.8."
                    properties:
                      adapter:
                        description: 'Local models: a LoRA adapter to merge into `model`, as a Hub id, a folder or an s3:// prefix.'
                        maxLength: 2048
                        minLength: 1
                        type: string
                      adapterRevision:
                        default: main
                        description: "Local models: the adapter's branch, tag or commit on the Hub. A run pins it to a commit."
                        maxLength: 255
                        minLength: 1
                        type: string
                      apiKeyEnv:
                        description: "API models: the environment variable that holds the API key. Default: the vendor's usual variable."
                        maxLength: 128
                        pattern: ^[A-Z_][A-Z0-9_]*$
                        type: string
                        x-kubernetes-validations:
                        - message: must start with REELCHECK_KEY_
                          rule: self.startsWith('REELCHECK_KEY_')
                      cue:
                        description: "Local and served models: the words that start the model's reply, so that its next token is a letter, such as ` Answer:`. Default: none for a served model; for a local one its family's, or else one that is found when it loads."
                        maxLength: 256
                        type: string
                      effort:
                        description: 'API models: the reasoning effort. `none` sends no such setting, which leaves it to the model. Gemini has no `max`, and Claude no `minimal`. Default: `high`, or `none` for the provider `openai`.'
                        enum:
                        - none
                        - minimal
                        - low
                        - medium
                        - high
                        - xhigh
                        - max
                        type: string
                      endpoint:
                        description: "API models: the base URL of a server other than the vendor's. The only key that it is sent is the one that `apiKeyEnv` names."
                        maxLength: 2048
                        pattern: ^https?://[^\s@?#]+$
                        type: string
                      extraBody:
                        description: 'Served models: fields to merge into each request, such as `{top_logprobs: 200}`. A null removes a field. The report shows them, so put no secret here.'
                        maxProperties: 32
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      fps:
                        description: 'Gemini: how many frames it takes from each second of the clip. Default: its own, which is 1. It cannot be set with `frames`.'
                        exclusiveMinimum: true
                        maximum: 24
                        minimum: 0
                        type: number
                      frameSize:
                        description: "The edge of a frame, in pixels. Default: a local model's own size, or at most 1024 for an API model."
                        maximum: 4096
                        minimum: 16
                        type: integer
                      frames:
                        description: 'The number of frames to show, spread evenly over the clip. Default: 24, but Gemini gets the whole clip with its sound.'
                        maximum: 1024
                        minimum: 1
                        type: integer
                      framesAs:
                        description: 'Served models: send the frames as separate `images`, or as one `video` with their times, which vLLM takes.'
                        enum:
                        - images
                        - video
                        type: string
                      maxAttempts:
                        default: 6
                        description: 'API models: how many times a call is tried before it counts as failed. An HTTP 429 counts as a quarter of an attempt.'
                        maximum: 20
                        minimum: 1
                        type: integer
                      maxConcurrency:
                        default: 64
                        description: 'API models: the maximum number of calls to this provider at once. Fewer are sent while the provider answers with HTTP 429 or is overloaded.'
                        maximum: 1024
                        minimum: 1
                        type: integer
                      maxOutputTokens:
                        description: 'API models: the maximum number of tokens for thinking and reply together. Default: 16384 for Gemini, 16000 for Claude and 4096 for others.'
                        maximum: 1000000
                        minimum: 1
                        type: integer
                      maxVideoFrames:
                        description: "Served models: the most frames of a video that the server keeps, which is vLLM's `num_frames`. A view with more is refused."
                        maximum: 1024
                        minimum: 1
                        type: integer
                      mediaResolution:
                        description: 'Gemini: how many tokens it spends on a frame. Default: its own, which is `low` for a clip and `high` for `frames`.'
                        enum:
                        - low
                        - medium
                        - high
                        type: string
                      model:
                        description: "The provider's id for the model. For a local model: a Hub id, a folder or an s3:// prefix."
                        maxLength: 2048
                        minLength: 1
                        type: string
                      omitTemperature:
                        default: false
                        description: 'API models: send no temperature, so that the server uses its own default.'
                        type: boolean
                      pointer:
                        default: false
                        description: 'Local models: `model` is a text file that names the checkpoint to use. Each run reads it once.'
                        type: boolean
                      precision:
                        default: auto
                        description: 'Local models: the number format. `auto` is bfloat16 on a GPU and float32 on a CPU. `mixed` uses bfloat16 for the vision encoder only. `float16` is for a GPU that lacks bfloat16.'
                        enum:
                        - auto
                        - float32
                        - bfloat16
                        - mixed
                        - float16
                        type: string
                      price:
                        description: 'API models: the price of tokens at the standard tier. Default: the list price, if genai-prices has it.'
                        properties:
                          cachedInput:
                            description: "The price of a million input tokens that are read from the provider's cache. Default: the same as `input`."
                            minimum: 0
                            type: number
                          input:
                            description: The price of a million input tokens, in dollars.
                            minimum: 0
                            type: number
                          output:
                            description: The price of a million output tokens, thinking included, in dollars.
                            minimum: 0
                            type: number
                        required:
                        - input
                        - output
                        type: object
                      processorOptions:
                        description: "Local models: arguments for the model's image or video processor, by their names in transformers, such as `{do_image_splitting: true}`."
                        maxProperties: 32
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      provider:
                        description: Who runs the model. `openai` is any OpenAI-compatible server, and `local` is an open model that Reelcheck loads itself.
                        enum:
                        - gemini
                        - anthropic
                        - openai
                        - local
                        type: string
                      requestsPerMinute:
                        description: 'API models: the maximum number of calls to this provider in any minute, over all workers.'
                        maximum: 1000000
                        minimum: 1
                        type: integer
                      revision:
                        default: main
                        description: 'Local models: the branch, tag or commit on the Hub. A run pins it to a commit. API models: your own name for the weights behind the server, which is not sent to it. A new name asks every question again.'
                        maxLength: 255
                        minLength: 1
                        type: string
                      route:
                        default: shared-prefix
                        description: "Local models: `shared-prefix` processes a clip's frames once for all its questions. `plain` runs a whole forward pass for each question."
                        enum:
                        - shared-prefix
                        - plain
                        type: string
                      scorer:
                        description: "Local models: a scorer that another package provides. Default: one that is named after the checkpoint's `model_type` if it is installed, and otherwise Reelcheck's own."
                        maxLength: 63
                        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                        type: string
                      temperature:
                        default: 0
                        description: 'API models: the sampling temperature. It cannot be set for Claude.'
                        maximum: 2
                        minimum: 0
                        type: number
                      templateOptions:
                        description: "Local models: variables for the model's chat template, such as `{reasoning_effort: low}`. Default: thinking is off."
                        maxProperties: 32
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      thinking:
                        description: "Served models, and local ones that generate: whether the chat template lets the model think before it answers. Default: false for a panel member that is local or has an `endpoint`, and otherwise the server's choice."
                        type: boolean
                      tier:
                        description: "Claude and Gemini: wait longer and pay half. `batch` uses Claude's batch API, which can take a day. `flex` uses Gemini's spare capacity, and adds 15 minutes to `timeoutSeconds`."
                        enum:
                        - standard
                        - batch
                        - flex
                        type: string
                      timeoutSeconds:
                        default: 600
                        description: 'API models: the time limit for one attempt at a call, or for an uploaded video to become ready.'
                        exclusiveMinimum: true
                        maximum: 7200
                        minimum: 0
                        type: number
                      tokensPerMinute:
                        description: 'API models: the maximum number of input tokens, as estimated, that are sent to this provider in any minute, over all workers.'
                        maximum: 1000000000
                        minimum: 1
                        type: integer
                      trustRemoteCode:
                        default: false
                        description: 'Local models: allow the Python code that comes with the checkpoint to run.'
                        type: boolean
                    required:
                    - provider
                    - model
                    type: object
                    x-kubernetes-validations:
                    - message: pointer does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.pointer) || self.pointer == false'
                    - message: adapter does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.adapter)'
                    - message: adapterRevision does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.adapterRevision) || self.adapterRevision == "main"'
                    - message: precision does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.precision) || self.precision == "auto"'
                    - message: route does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.route) || self.route == "shared-prefix"'
                    - message: trustRemoteCode does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.trustRemoteCode) || self.trustRemoteCode == false'
                    - message: cue does not apply to provider gemini or anthropic
                      rule: '!(self.provider in ["gemini", "anthropic"]) || !has(self.cue)'
                    - message: processorOptions does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.processorOptions)'
                    - message: templateOptions does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.templateOptions)'
                    - message: scorer does not apply to provider gemini or anthropic or openai
                      rule: '!(self.provider in ["gemini", "anthropic", "openai"]) || !has(self.scorer)'
                    - message: endpoint does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.endpoint)'
                    - message: apiKeyEnv does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.apiKeyEnv)'
                    - message: price does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.price)'
                    - message: requestsPerMinute does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.requestsPerMinute)'
                    - message: tokensPerMinute does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.tokensPerMinute)'
                    - message: maxConcurrency does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.maxConcurrency) || self.maxConcurrency == 64'
                    - message: timeoutSeconds does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.timeoutSeconds) || self.timeoutSeconds == 600.0'
                    - message: maxAttempts does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.maxAttempts) || self.maxAttempts == 6'
                    - message: thinking does not apply to provider gemini or anthropic or local
                      rule: '!(self.provider in ["gemini", "anthropic", "local"]) || !has(self.thinking)'
                    - message: framesAs does not apply to provider gemini or anthropic or local
                      rule: '!(self.provider in ["gemini", "anthropic", "local"]) || !has(self.framesAs) || self.framesAs == "images"'
                    - message: maxVideoFrames does not apply to provider gemini or anthropic or local
                      rule: '!(self.provider in ["gemini", "anthropic", "local"]) || !has(self.maxVideoFrames) || self.maxVideoFrames == 32'
                    - message: extraBody does not apply to provider gemini or anthropic or local
                      rule: '!(self.provider in ["gemini", "anthropic", "local"]) || !has(self.extraBody)'
                    - message: maxOutputTokens does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.maxOutputTokens)'
                    - message: effort does not apply to provider local
                      rule: '!(self.provider in ["local"]) || !has(self.effort)'
                    - message: temperature does not apply to provider anthropic or local
                      rule: '!(self.provider in ["anthropic", "local"]) || !has(self.temperature) || self.temperature == 0.0'
                    - message: fps does not apply to provider anthropic or openai or local
                      rule: '!(self.provider in ["anthropic", "openai", "local"]) || !has(self.fps)'
                    - message: mediaResolution does not apply to provider anthropic or openai or local
                      rule: '!(self.provider in ["anthropic", "openai", "local"]) || !has(self.mediaResolution)'
                    - message: provider gemini has no effort max
                      rule: self.provider != 'gemini' || !has(self.effort) || self.effort != 'max'
                    - message: provider anthropic has no effort minimal
                      rule: self.provider != 'anthropic' || !has(self.effort) || self.effort != 'minimal'
                    - message: tier batch needs provider anthropic
                      rule: self.provider == 'anthropic' || !has(self.tier) || self.tier != 'batch'
                    - message: tier flex needs provider gemini
                      rule: self.provider == 'gemini' || !has(self.tier) || self.tier != 'flex'
                    - message: fps applies to a whole clip, and so cannot be set with frames
                      rule: '!has(self.fps) || !has(self.frames)'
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
                    description: Send a panel model's least reliable answers to the resolver. It takes the place of `primary`.
                    properties:
                      baselines:
                        default: false
                        description: For comparison, also send as many answers chosen by the model's own confidence, and as many chosen at random. These calls are paid for too.
                        type: boolean
                      model:
                        description: The name of the panel model whose least reliable answers go to the resolver.
                        maxLength: 63
                        type: string
                      share:
                        description: "The share of that model's answers to send. Default: those whose score is below the threshold of `targetCheck.maxRisk`."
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
                - message: parserVersion cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: has(self.parserVersion) == has(oldSelf.parserVersion)
              startDeadlineSeconds:
                default: 3600
                description: "Operator only: how long to wait for the job to start, or for resources for a model replica. Waiting for a queue's quota does not count. A run that has stored answers is then retried."
                maximum: 2147483647
                minimum: 1
                type: integer
              suspend:
                default: false
                description: 'Operator only: stop the job, or do not start it. Set it back to false to resume from the stored records.'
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
                description: Settings of the target check, which tests on your data whether a learned score ranks answers better than each model's own confidence.
                properties:
                  allowFailed:
                    default: false
                    description: "With `from`: reuse that run's scores even if they did not pass its final check."
                    type: boolean
                  alpha:
                    default: 0.05
                    description: The significance level of the pilot's lower bounds. It is divided among the scores that are tried.
                    exclusiveMaximum: true
                    exclusiveMinimum: true
                    maximum: 1
                    minimum: 0
                    type: number
                  development:
                    default: []
                    description: Earlier labelled runs of the same models, as NAME or NAME@DIGEST. They are the training data of `development-hgb`.
                    items:
                      maxLength: 334
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)?(@[0-9a-f]{16})?$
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
                    description: Settings of `development-hgb`, gradient-boosted trees that are fitted on the development runs.
                    properties:
                      iterations:
                        default: 200
                        description: The number of trees.
                        maximum: 10000
                        minimum: 1
                        type: integer
                      l2:
                        default: 2.0
                        description: The L2 penalty on leaf values.
                        minimum: 0
                        type: number
                      learningRate:
                        default: 0.05
                        description: The learning rate, which scales each tree's contribution.
                        exclusiveMinimum: true
                        maximum: 1
                        minimum: 0
                        type: number
                      maxLeaves:
                        default: 15
                        description: The maximum number of leaves in a tree.
                        maximum: 1024
                        minimum: 2
                        type: integer
                      minLeafRows:
                        default: 30
                        description: The minimum number of training rows in a leaf.
                        minimum: 1
                        type: integer
                      minLowerBound:
                        default: 0.5
                        description: This score can be chosen only if the lower confidence bound of its gain on the pilot, in percent, is above this value.
                        type: number
                    type: object
                  finalCheck:
                    default:
                      minMeanGain: 1.0
                      minModelGain: -1.0
                      resamples: 10000
                    description: What the chosen scores must achieve on the test split for the check to pass.
                    properties:
                      minMeanGain:
                        default: 1.0
                        description: The minimum gain (reduction in AURC, in percent) on average over the models.
                        type: number
                      minModelGain:
                        default: -1.0
                        description: The minimum gain of each model, in percent. A negative value allows a small loss.
                        type: number
                      resamples:
                        default: 10000
                        description: The number of paired bootstrap resamples of the test videos.
                        maximum: 1000000
                        minimum: 100
                        type: integer
                    type: object
                  from:
                    description: Reuse the scores that this earlier run chose, instead of fitting new ones. Give it as NAME or NAME@DIGEST.
                    maxLength: 334
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)?(@[0-9a-f]{16})?$
                    type: string
                  maxRisk:
                    description: Also choose a score threshold, so that at most this share of the answers above it is wrong.
                    exclusiveMaximum: true
                    exclusiveMinimum: true
                    maximum: 1
                    minimum: 0
                    type: number
                  minPilotVideos:
                    default: 10
                    description: With fewer pilot videos than this, or than `pilotLogistic.folds`, each model keeps its own confidence as its score, under every policy.
                    minimum: 2
                    type: integer
                  panelPool:
                    description: Settings of `panel-pool`, the pool of the policy `few-labels`, which has one weight for each model. It uses the folds of `pilotLogistic`.
                    properties:
                      floor:
                        default: 0.0001
                        description: Smaller probabilities are raised to this value before their logarithm is taken.
                        exclusiveMaximum: true
                        exclusiveMinimum: true
                        maximum: 1
                        minimum: 0
                        type: number
                      minLowerBound:
                        default: 0.0
                        description: This score can be chosen only if the lower confidence bound of the whole panel's gain on the pilot, in percent, is above this value.
                        type: number
                      penalty:
                        default: 1
                        description: How strongly the models' weights are pulled towards their mean.
                        minimum: 0
                        type: number
                    type: object
                  pilotFraction:
                    default: 0.5
                    description: The share of the labelled videos that goes to the pilot (calibration) split. The rest is the test split. It is ignored if the dataset assigns the splits itself.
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
                    description: Settings of `pilot-logistic`, a logistic regression that is fitted on the pilot.
                    properties:
                      c:
                        default: 0.1
                        description: The inverse of the regularisation strength, like scikit-learn's `C`.
                        exclusiveMinimum: true
                        minimum: 0
                        type: number
                      folds:
                        default: 5
                        description: The number of cross-validation folds over the pilot's videos.
                        maximum: 100
                        minimum: 2
                        type: integer
                      minLowerBound:
                        default: 0.0
                        description: This score can be chosen only if the lower confidence bound of its gain on the pilot, in percent, is above this value.
                        type: number
                    type: object
                  pilotPool:
                    default:
                      floor: 0.0001
                      minLowerBound: 0.0
                      penalty: 10.0
                    description: Settings of `pilot-pool`, a weighted pool of the probabilities of all models and views. It uses the folds of `pilotLogistic`.
                    properties:
                      floor:
                        default: 0.0001
                        description: Smaller probabilities are raised to this value before their logarithm is taken.
                        exclusiveMaximum: true
                        exclusiveMinimum: true
                        maximum: 1
                        minimum: 0
                        type: number
                      minLowerBound:
                        default: 0.0
                        description: This score can be chosen only if the lower confidence bound of its gain on the pilot, in percent, is above this value.
                        type: number
                      penalty:
                        default: 10
                        description: How strongly the pool's weights are pulled towards their mean.
                        minimum: 0
                        type: number
                    type: object
                  policy:
                    default: paper
                    description: Which learned scores are tried. `paper` tries `pilot-logistic` and, with development runs, `development-hgb`. `extended` also tries `pilot-pool`. `few-labels` tries only `panel-pool`, and tests it for all models at once, which takes far fewer labels.
                    enum:
                    - paper
                    - extended
                    - few-labels
                    type: string
                  resamples:
                    default: 2000
                    description: The number of bootstrap resamples of the pilot's videos.
                    maximum: 1000000
                    minimum: 100
                    type: integer
                  salt:
                    default: reelcheck
                    description: Text that is hashed with each video's id to split the videos. Change it to get another split.
                    maxLength: 255
                    type: string
                  seed:
                    default: 0
                    description: The random seed of the bootstrap resamples.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: policy, development and maxRisk belong to the run that `from` names
                  rule: "!has(self.from) || !has(self.maxRisk) && size(self.development) == 0 && self.policy == 'paper'"
                - message: targetCheck cannot be changed; delete the Evaluation and apply it again, which reuses stored records
                  rule: self == oldSelf
              trackers:
                description: Send the metrics, the settings and the report to MLflow or W&B. This decides no result.
                properties:
                  mlflow:
                    description: Log to MLflow. This needs Reelcheck's `mlflow` extra.
                    properties:
                      apiKeyEnv:
                        description: "The environment variable that holds the key, token or password. Default: none with an `endpoint`, and otherwise the client's own credentials."
                        maxLength: 128
                        pattern: ^[A-Z_][A-Z0-9_]*$
                        type: string
                        x-kubernetes-validations:
                        - message: must start with REELCHECK_KEY_
                          rule: self.startsWith('REELCHECK_KEY_')
                      endpoint:
                        description: "The server's URL. The only key that it is sent is the one that `apiKeyEnv` names. Default: MLFLOW_TRACKING_URI, or the server that W&B's client is set to."
                        maxLength: 2048
                        pattern: ^https?://[^\s@?#]+$
                        type: string
                      experiment:
                        description: The experiment's name. It is created if need be.
                        maxLength: 250
                        minLength: 1
                        type: string
                      username:
                        description: The user whose password is in `apiKeyEnv`. Without one, that variable holds a token.
                        maxLength: 255
                        minLength: 1
                        type: string
                    required:
                    - experiment
                    type: object
                    x-kubernetes-validations:
                    - message: username needs apiKeyEnv
                      rule: '!has(self.username) || has(self.apiKeyEnv)'
                  step:
                    default: 0
                    description: The step at which the metrics are logged, such as the checkpoint's training step.
                    maximum: 9007199254740992
                    minimum: 0
                    type: integer
                  timeoutSeconds:
                    default: 60
                    description: How long a tracker may take over one result. After that, the run ends with a warning.
                    maximum: 1800
                    minimum: 1
                    type: integer
                  wandb:
                    description: Log to Weights & Biases. This needs Reelcheck's `wandb` extra.
                    properties:
                      apiKeyEnv:
                        description: "The environment variable that holds the key, token or password. Default: none with an `endpoint`, and otherwise the client's own credentials."
                        maxLength: 128
                        pattern: ^[A-Z_][A-Z0-9_]*$
                        type: string
                        x-kubernetes-validations:
                        - message: must start with REELCHECK_KEY_
                          rule: self.startsWith('REELCHECK_KEY_')
                      endpoint:
                        description: "The server's URL. The only key that it is sent is the one that `apiKeyEnv` names. Default: MLFLOW_TRACKING_URI, or the server that W&B's client is set to."
                        maxLength: 2048
                        pattern: ^https?://[^\s@?#]+$
                        type: string
                      entity:
                        description: 'The team or user that owns the project. Default: WANDB_ENTITY, or that of the key.'
                        maxLength: 128
                        minLength: 1
                        type: string
                      project:
                        description: The project's name. It is created if need be.
                        maxLength: 128
                        pattern: ^[^/\\#?%:]+$
                        type: string
                    required:
                    - project
                    type: object
                    x-kubernetes-validations:
                    - message: endpoint needs apiKeyEnv
                      rule: '!has(self.endpoint) || has(self.apiKeyEnv)'
                type: object
                x-kubernetes-validations:
                - message: needs mlflow, wandb or both
                  rule: has(self.mlflow) || has(self.wandb)
              ttlSecondsAfterFinished:
                description: "Operator only: delete the Evaluation this long after it finishes. Its data stays in the store. A schedule's run that has failed and left a batch stays for at least 29 days."
                maximum: 2147483647
                minimum: 0
                type: integer
              workers:
                default:
                  decodeDeadlineSeconds: 600.0
                description: How many workers run, and the resources of each.
                properties:
                  cpus:
                    description: 'The CPU threads for each model replica. Default: its share of the smallest node, up to 8.'
                    maximum: 1024
                    minimum: 1
                    type: integer
                  decodeDeadlineSeconds:
                    default: 600
                    description: The time limit for decoding one clip. After it, the decoder is killed and the clip's questions fail.
                    exclusiveMinimum: true
                    maximum: 86400
                    minimum: 0
                    type: number
                  gpus:
                    description: 'The GPUs for each model replica. A fraction shares a card, and a whole number above 1 spreads each model over that many cards of one node. Default: 1, or 0 on a machine or existing cluster that has none.'
                    maximum: 16
                    minimum: 0
                    type: number
                    x-kubernetes-validations:
                    - message: above 1 must be a whole number
                      rule: self <= 1.0 || double(self) == double(int(self))
                  max:
                    description: 'The maximum number of model replicas, and separately of API workers. Default: as many as fit, or 1 when the operator creates the Ray cluster.'
                    maximum: 10000
                    minimum: 1
                    type: integer
                type: object
            type: object
            x-kubernetes-validations:
            - message: needs either a dataset or a list of datasets
              rule: has(self.dataset) != (has(self.datasets) && size(self.datasets) > 0)
            - message: needs a panel, a routing or both
              rule: has(self.panel) || has(self.routing)
            - message: targetCheck.development needs a panel with a model that gives probabilities
              rule: has(self.panel) && self.panel.models.exists(m, !(m.provider in ["gemini", "anthropic"] || has(m.answer) && m.answer == 'generate')) || size(self.targetCheck.development) == 0
            - message: targetCheck.from, maxRisk and report.studies need a panel with a model that gives probabilities
              rule: has(self.panel) && self.panel.models.exists(m, !(m.provider in ["gemini", "anthropic"] || has(m.answer) && m.answer == 'generate')) || !(has(self.targetCheck.from) || has(self.targetCheck.maxRisk) || size(self.report.studies) > 0)
            - message: routing.trigger.model must name a model of the panel that gives probabilities
              rule: "!has(self.routing) || !has(self.routing.trigger) || has(self.panel) && self.panel.models.exists(m, m.name == self.routing.trigger.model && !(m.provider in [\"gemini\", \"anthropic\"] || has(m.answer) && m.answer == 'generate'))"
            - message: routing.trigger needs a share, or targetCheck.maxRisk
              rule: '!has(self.routing) || !has(self.routing.trigger) || has(self.routing.trigger.share) || has(self.targetCheck.from) || has(self.targetCheck.maxRisk)'
            - message: regression.models must name models of the panel, or routing/routed
              rule: '!has(self.regression) || self.regression.models.all(name, has(self.routing) && name in ["routing/sample1", "routing/routed"] || has(self.panel) && self.panel.models.exists(m, m.name == name))'
            - message: dataset cannot be changed; delete the Evaluation and apply it again, which reuses stored records
              rule: has(self.dataset) == has(oldSelf.dataset)
            - message: datasets cannot be changed; delete the Evaluation and apply it again, which reuses stored records
              rule: has(self.datasets) == has(oldSelf.datasets)
            - message: panel cannot be changed; delete the Evaluation and apply it again, which reuses stored records
              rule: has(self.panel) == has(oldSelf.panel)
            - message: routing cannot be changed; delete the Evaluation and apply it again, which reuses stored records
              rule: has(self.routing) == has(oldSelf.routing)
            - message: regression cannot be changed; delete the Evaluation and apply it again, which reuses stored records
              rule: has(self.regression) == has(oldSelf.regression)
          status:
            default:
              conditions:
              - lastTransitionTime: '1970-01-01T00:00:00Z'
                message: No operator has taken this up. If that lasts, check that the operator runs, and that the chart's `namespaces` has this namespace.
                observedGeneration: -1
                reason: WaitingForOperator
                status: Unknown
                type: Ready
              observedGeneration: -1
            description: Observed state.
            properties:
              attempts:
                description: How many jobs have been submitted.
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
              datasets:
                additionalProperties:
                  properties:
                    calls:
                      description: Those of them that are done.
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
                    message:
                      description: The same in words.
                      type: string
                    phase:
                      description: Planning, Scoring, Complete, Paused or Failed.
                      enum:
                      - Waiting
                      - Planning
                      - Scoring
                      - Checking
                      - Complete
                      - Paused
                      - Failed
                      type: string
                    reason:
                      description: Why it is paused or has failed, as one CamelCase word.
                      type: string
                    report:
                      description: Where its report.html is in the store.
                      type: string
                    results:
                      description: Its headline results. A large suite lists fewer categories than one dataset would.
                      properties:
                        accuracy:
                          additionalProperties:
                            description: One model's accuracy on all the labelled questions, and on each category.
                            properties:
                              byCategory:
                                additionalProperties:
                                  description: One model's accuracy on a set of questions. An unanswered question counts as wrong.
                                  properties:
                                    interval:
                                      description: Its 95% interval, which allows for questions that share a video.
                                      items:
                                        type: number
                                      type: array
                                    labelled:
                                      description: All the questions that have a label, answered or not.
                                      type: integer
                                    right:
                                      description: The questions that were answered correctly.
                                      type: integer
                                    unanswered:
                                      description: Those with no letter, for any reason. They count as wrong.
                                      type: integer
                                    value:
                                      description: 'The accuracy: `right` over `labelled`.'
                                      type: number
                                  required:
                                  - right
                                  - labelled
                                  - unanswered
                                  - value
                                  - interval
                                  type: object
                                description: The same for each category. A status has the 40 largest, and the report has them all.
                                type: object
                              interval:
                                description: Its 95% interval, which allows for questions that share a video.
                                items:
                                  type: number
                                type: array
                              labelled:
                                description: All the questions that have a label, answered or not.
                                type: integer
                              right:
                                description: The questions that were answered correctly.
                                type: integer
                              unanswered:
                                description: Those with no letter, for any reason. They count as wrong.
                                type: integer
                              unansweredBecause:
                                additionalProperties:
                                  type: integer
                                description: The unanswered questions by their `outcome` in answers.parquet.
                                type: object
                              unreadable:
                                description: The unanswered questions whose video could not be read.
                                type: integer
                              value:
                                description: 'The accuracy: `right` over `labelled`.'
                                type: number
                              videos:
                                description: The source videos of those questions.
                                type: integer
                            required:
                            - right
                            - labelled
                            - unanswered
                            - value
                            - interval
                            - videos
                            - unreadable
                            - unansweredBecause
                            - byCategory
                            type: object
                          description: The accuracy on all labelled questions, by model name.
                          type: object
                        escalation:
                          description: The same under a trigger.
                          properties:
                            costUSD:
                              description: What those replies cost.
                              type: number
                            own:
                              description: The model's own accuracy on the test split.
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
                        generating:
                          additionalProperties:
                            description: One model's questions, labelled or not, by how its reply ended.
                            properties:
                              answered:
                                description: An option was read from the reply.
                                type: integer
                              empty:
                                description: The reply is complete, but has nothing beyond its thinking.
                                type: integer
                              failed:
                                description: There is no reply. The next attempt asks again.
                                type: integer
                              refused:
                                description: The vendor or server marked the reply as a refusal, or filtered it.
                                type: integer
                              truncated:
                                description: The output cap, or the model's context, cut the reply off.
                                type: integer
                              unparseable:
                                description: The reply is complete, but no option could be read from it.
                                type: integer
                            type: object
                          description: How the replies of each generating model ended, over all questions.
                          type: object
                        interval:
                          description: The 95% interval of that gain.
                          items:
                            type: number
                          type: array
                        limit:
                          description: The dataset's `limit`, if the figures cover only that many videos.
                          type: integer
                        models:
                          additionalProperties:
                            properties:
                              accuracy:
                                description: The share of right answers on the test split.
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
                                description: The questions in the test split.
                                type: integer
                              selected:
                                description: 'The score that the pilot chose: `original`, or a candidate such as `pilot-logistic`.'
                                type: string
                              tasks:
                                additionalProperties:
                                  properties:
                                    accuracy:
                                      description: The share of right answers on the test split.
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
                                      description: The questions in the test split.
                                      type: integer
                                  type: object
                                description: The same figures for the 40 largest categories. The report has them all.
                                type: object
                            required:
                            - selected
                            type: object
                          description: The target check's figures, by model name. They cover only the answered test questions.
                          type: object
                        panelCostUSD:
                          additionalProperties:
                            type: number
                          description: What the replies behind these figures cost, for each panel model that has a price.
                          type: object
                        passed:
                          description: Whether the final check passed. Absent when there are no test labels.
                          type: boolean
                        protocol:
                          description: The frames, prompt and subtitles behind these figures, in one line.
                          type: string
                        regression:
                          description: The comparison with the baseline.
                          properties:
                            changes:
                              additionalProperties:
                                type: number
                              description: The change in the watched metric, in points, by model name.
                              type: object
                            lowerBounds:
                              additionalProperties:
                                type: number
                              description: With `notWorseThan`, the one-sided 95% lower bound on each change.
                              type: object
                            passed:
                              description: Whether every watched model was shown to be within `notWorseThan`. Absent without it.
                              type: boolean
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
                        rowsLeftOut:
                          description: The rows that `skipBadRows` left out, which no figure includes.
                          type: integer
                        tooLittleData:
                          description: Whether the target check was skipped, because the pilot allowed no score to be tried.
                          type: boolean
                        verdict:
                          description: The other results in plain words.
                          type: string
                      required:
                      - verdict
                      - models
                      type: object
                    run:
                      description: The dataset's run in the store, as SUITE:DATASET@DIGEST.
                      type: string
                    total:
                      description: All the calls of this dataset.
                      type: integer
                  required:
                  - phase
                  type: object
                description: For a suite, each dataset's progress and results, by its name.
                type: object
              endedAttempts:
                description: How the last 20 jobs ended, oldest first.
                items:
                  properties:
                    job:
                      description: The attempt's job.
                      type: string
                    message:
                      description: The same in words.
                      type: string
                    reason:
                      description: Why it ended, as one CamelCase word.
                      type: string
                    time:
                      description: When the operator saw it end.
                      format: date-time
                      type: string
                  required:
                  - job
                  - time
                  - reason
                  - message
                  type: object
                type: array
              failures:
                description: How many jobs have failed since one stored new answers. This counts against `backoffLimit`.
                type: integer
              headline:
                description: What `kubectl get` shows.
                properties:
                  accuracy:
                    description: The range of the panel's test accuracies; with no panel, the routed accuracy.
                    type: string
                  cost:
                    description: What has been charged for API calls.
                    type: string
                  gain:
                    description: The test gain, averaged over the models.
                    type: string
                  labelledAccuracy:
                    description: The range of the models' accuracies on all labelled questions.
                    type: string
                  progress:
                    description: The share of calls that is done.
                    type: string
                  unanswered:
                    description: The most labelled questions that a model left unanswered, over all of them.
                    type: string
                  verdict:
                    description: Passed, NotPassed, NotEvaluated or Skipped, with `Stale` if a checkpoint is not new. Against a baseline it adds `Regressed`, or under a gate `NotWorse` or `MaybeWorse`.
                    type: string
                type: object
              job:
                description: The present attempt's RayJob, or its submission id on an existing cluster.
                type: string
              jobGeneration:
                description: The generation of the spec that the latest job works to.
                type: integer
              lastProgressTime:
                description: When the present job last finished a call or sent or collected a batch, or else started.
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
                description: The progress of the latest job's calls.
                properties:
                  callsPerSecond:
                    description: The recent rate of calls made.
                    type: number
                  disagreement:
                    description: How often the samples of routing's primary model have disagreed so far.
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
                      description: Counts of calls. A call puts one question to one model, under one view or as one sample.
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
                    description: 'The percentage of all calls that are done: made, reused or failed.'
                    type: integer
                  reused:
                    description: Calls answered by a stored record.
                    type: integer
                  secondsLeft:
                    description: The estimated time until all calls are done, at that rate.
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
                description: Where report.html is in the store, with the other results beside it, or a suite's index.
                type: string
              reportConfigMap:
                description: The ConfigMap that holds a copy of the report, as `report.html.gz`.
                type: string
              results:
                description: The headline results. A suite has them under `datasets`.
                properties:
                  accuracy:
                    additionalProperties:
                      description: One model's accuracy on all the labelled questions, and on each category.
                      properties:
                        byCategory:
                          additionalProperties:
                            description: One model's accuracy on a set of questions. An unanswered question counts as wrong.
                            properties:
                              interval:
                                description: Its 95% interval, which allows for questions that share a video.
                                items:
                                  type: number
                                type: array
                              labelled:
                                description: All the questions that have a label, answered or not.
                                type: integer
                              right:
                                description: The questions that were answered correctly.
                                type: integer
                              unanswered:
                                description: Those with no letter, for any reason. They count as wrong.
                                type: integer
                              value:
                                description: 'The accuracy: `right` over `labelled`.'
                                type: number
                            required:
                            - right
                            - labelled
                            - unanswered
                            - value
                            - interval
                            type: object
                          description: The same for each category. A status has the 40 largest, and the report has them all.
                          type: object
                        interval:
                          description: Its 95% interval, which allows for questions that share a video.
                          items:
                            type: number
                          type: array
                        labelled:
                          description: All the questions that have a label, answered or not.
                          type: integer
                        right:
                          description: The questions that were answered correctly.
                          type: integer
                        unanswered:
                          description: Those with no letter, for any reason. They count as wrong.
                          type: integer
                        unansweredBecause:
                          additionalProperties:
                            type: integer
                          description: The unanswered questions by their `outcome` in answers.parquet.
                          type: object
                        unreadable:
                          description: The unanswered questions whose video could not be read.
                          type: integer
                        value:
                          description: 'The accuracy: `right` over `labelled`.'
                          type: number
                        videos:
                          description: The source videos of those questions.
                          type: integer
                      required:
                      - right
                      - labelled
                      - unanswered
                      - value
                      - interval
                      - videos
                      - unreadable
                      - unansweredBecause
                      - byCategory
                      type: object
                    description: The accuracy on all labelled questions, by model name.
                    type: object
                  escalation:
                    description: The same under a trigger.
                    properties:
                      costUSD:
                        description: What those replies cost.
                        type: number
                      own:
                        description: The model's own accuracy on the test split.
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
                  generating:
                    additionalProperties:
                      description: One model's questions, labelled or not, by how its reply ended.
                      properties:
                        answered:
                          description: An option was read from the reply.
                          type: integer
                        empty:
                          description: The reply is complete, but has nothing beyond its thinking.
                          type: integer
                        failed:
                          description: There is no reply. The next attempt asks again.
                          type: integer
                        refused:
                          description: The vendor or server marked the reply as a refusal, or filtered it.
                          type: integer
                        truncated:
                          description: The output cap, or the model's context, cut the reply off.
                          type: integer
                        unparseable:
                          description: The reply is complete, but no option could be read from it.
                          type: integer
                      type: object
                    description: How the replies of each generating model ended, over all questions.
                    type: object
                  interval:
                    description: The 95% interval of that gain.
                    items:
                      type: number
                    type: array
                  limit:
                    description: The dataset's `limit`, if the figures cover only that many videos.
                    type: integer
                  models:
                    additionalProperties:
                      properties:
                        accuracy:
                          description: The share of right answers on the test split.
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
                          description: The questions in the test split.
                          type: integer
                        selected:
                          description: 'The score that the pilot chose: `original`, or a candidate such as `pilot-logistic`.'
                          type: string
                        tasks:
                          additionalProperties:
                            properties:
                              accuracy:
                                description: The share of right answers on the test split.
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
                                description: The questions in the test split.
                                type: integer
                            type: object
                          description: The same figures for the 40 largest categories. The report has them all.
                          type: object
                      required:
                      - selected
                      type: object
                    description: The target check's figures, by model name. They cover only the answered test questions.
                    type: object
                  panelCostUSD:
                    additionalProperties:
                      type: number
                    description: What the replies behind these figures cost, for each panel model that has a price.
                    type: object
                  passed:
                    description: Whether the final check passed. Absent when there are no test labels.
                    type: boolean
                  protocol:
                    description: The frames, prompt and subtitles behind these figures, in one line.
                    type: string
                  regression:
                    description: The comparison with the baseline.
                    properties:
                      changes:
                        additionalProperties:
                          type: number
                        description: The change in the watched metric, in points, by model name.
                        type: object
                      lowerBounds:
                        additionalProperties:
                          type: number
                        description: With `notWorseThan`, the one-sided 95% lower bound on each change.
                        type: object
                      passed:
                        description: Whether every watched model was shown to be within `notWorseThan`. Absent without it.
                        type: boolean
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
                  rowsLeftOut:
                    description: The rows that `skipBadRows` left out, which no figure includes.
                    type: integer
                  tooLittleData:
                    description: Whether the target check was skipped, because the pilot allowed no score to be tried.
                    type: boolean
                  verdict:
                    description: The other results in plain words.
                    type: string
                required:
                - verdict
                - models
                type: object
              retryTime:
                description: When the next attempt, or the next look at a vendor's batches, is due.
                format: date-time
                type: string
              run:
                description: The run in the store, or a suite's index, as NAME@DIGEST.
                type: string
              specDigests:
                description: Digests of the spec's editable fields, by which the operator tells what an edit changed.
                properties:
                  job:
                    description: Of `workers`, `cluster`, `trackers` and the budgets, whose change needs a new job.
                    type: string
                  limits:
                    description: Of `backoffLimit` and the deadlines.
                    type: string
                required:
                - job
                - limits
                type: object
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
              storedCalls:
                description: The most calls that a job has made or reused. A job that makes more resets `failures`.
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
