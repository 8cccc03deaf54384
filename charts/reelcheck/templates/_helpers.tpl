{{/* KubeRay cuts a service account's name to 50 characters, and "-worker" takes 7. */}}
{{- define "reelcheck.fullname" -}}
{{- ternary .Release.Name (printf "reelcheck-%s" .Release.Name) (hasPrefix "reelcheck" .Release.Name) | trunc 43 | trimSuffix "-" -}}
{{- end }}

{{- define "reelcheck.selector" -}}
app.kubernetes.io/name: reelcheck
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "reelcheck.labels" -}}
{{ include "reelcheck.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "reelcheck.namespaces" -}}
{{- .Values.namespaces | default (list .Release.Namespace) | toJson -}}
{{- end }}

{{- define "reelcheck.storeEnv" -}}
- {name: AWS_DEFAULT_REGION, value: {{ .Values.store.region | quote }}}
{{- with .Values.store.endpoint }}
- {name: AWS_ENDPOINT_URL_S3, value: {{ quote . }}}
{{- end }}
{{- end }}

{{/* The administrator's part of every Ray pod. */}}
{{- define "reelcheck.pods" -}}
image: {{ printf "%s:%s" .Values.worker.image.repository (.Values.worker.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.imagePullPolicy }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
rayVersion: {{ quote .Values.worker.rayVersion }}
serviceAccount: {{ include "reelcheck.fullname" . }}-worker
env: {{ concat (include "reelcheck.storeEnv" . | fromYamlArray) .Values.worker.env | toJson }}
podSecurityContext: {{ toJson .Values.podSecurityContext }}
gpuResource: {{ quote .Values.worker.gpuResource }}
gpuRuntimeClass: {{ quote .Values.worker.gpuRuntimeClass }}
volumeRoot: {{ quote .Values.worker.volumeRoot }}
storeSecret: {{ quote .Values.store.secret }}
{{- $secrets := dict }}
{{- range $namespace, $identity := .Values.store.identities }}
{{- $_ := set $secrets $namespace ($identity.secret | default "") }}
{{- end }}
namespaceStoreSecrets: {{ toJson $secrets }}
{{- $reserved := list }}
{{- range .Values.operator.env }}
{{- $reserved = append $reserved (dig "valueFrom" "secretKeyRef" "name" "" .) }}
{{- end }}
operatorSecrets: {{ toJson $reserved }}
{{- end }}
