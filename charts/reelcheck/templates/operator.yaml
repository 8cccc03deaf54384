{{- $name := include "reelcheck.fullname" . }}
{{- $existing := .Values.existingCluster }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "reelcheck.labels" . | nindent 4 }}
spec:
  # Two may overlap in a restart: every job and run has a name that both would choose.
  replicas: 1
  selector:
    matchLabels: {{- include "reelcheck.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "reelcheck.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      nodeSelector: {{ toJson .Values.operator.nodeSelector }}
      tolerations: {{ toJson .Values.operator.tolerations }}
      # A Service named reelcheck would otherwise set REELCHECK_ variables.
      enableServiceLinks: false
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: {{ printf "%s:%s" .Values.operator.image.repository (.Values.operator.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args:
            - {{ printf "--store=%s" .Values.store.uri | quote }}
            - --metrics-port={{ .Values.operator.port }}
            - --poll-seconds={{ .Values.operator.pollSeconds }}
            {{- if not .Values.clusterWide }}
            {{- range include "reelcheck.namespaces" . | fromJsonArray }}
            - --namespace={{ . }}
            {{- end }}
            {{- end }}
            {{- if .Values.allowRemoteCode }}
            - --allow-remote-code
            {{- end }}
            {{- with $existing.address }}
            - {{ printf "--ray-address=%s" . | quote }}
            {{- range $existing.folders }}
            - {{ printf "--allow-folder=%s" . | quote }}
            {{- end }}
            {{- end }}
          env:
            # Or glibc keeps freed memory apart for each thread.
            - {name: MALLOC_ARENA_MAX, value: "2"}
            {{- include "reelcheck.storeEnv" . | nindent 12 }}
            {{- with $secret := .Values.store.secret }}
            {{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
            - name: {{ . }}
              valueFrom: {secretKeyRef: {name: {{ quote $secret }}, key: {{ . }}}}
            {{- end }}
            {{- end }}
            {{- if not $existing.address }}
            # `$$` keeps Kubernetes from putting this pod's variables, keys included, into it.
            - name: REELCHECK_PODS
              value: {{ include "reelcheck.pods" . | fromYaml | toJson | replace "$" "$$" | quote }}
            {{- else if $existing.tokenSecret }}
            - name: RAY_AUTH_TOKEN
              valueFrom: {secretKeyRef: {name: {{ quote $existing.tokenSecret }}, key: auth_token}}
            {{- end }}
            {{- range .Values.operator.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.operator.port }}}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
          resources: {{ toJson .Values.operator.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "reelcheck.labels" . | nindent 4 }}
spec:
  selector: {{- include "reelcheck.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.operator.port }}, targetPort: metrics}
