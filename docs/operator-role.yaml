# All the rights that the operator needs in a namespace that it serves.
apiVersion: v1
kind: ServiceAccount
metadata: {name: reelcheck-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reelcheck-operator}
rules:
  - {apiGroups: [reelcheck.dev], resources: [evaluations], verbs: [get, list, watch]}
  - {apiGroups: [reelcheck.dev], resources: [evaluations/status], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reelcheck-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reelcheck-operator}
subjects:
  - {kind: ServiceAccount, name: reelcheck-operator}
