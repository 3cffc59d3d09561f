# Bind this in a namespace to let a matchmaker allocate there, and give its matches new rosters.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zaroz-matchmaker
rules:
- apiGroups: [zaroz.dev]
  resources: [allocations]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [zaroz.dev]
  resources: [units, workloads]
  verbs: [get, list, watch]
---
# Bind this to let it also create, start, stop and destroy units by key.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zaroz-unit-manager
rules:
- apiGroups: [zaroz.dev]
  resources: [units]
  verbs: [get, list, watch, create, update, patch, delete]
---
# Whoever may run pods in a namespace may run Workloads there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zaroz-edit
  labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
- apiGroups: [zaroz.dev]
  resources: [workloads, workloads/scale, units, allocations]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zaroz-view
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
- apiGroups: [zaroz.dev]
  resources: [workloads, workloads/scale, units, allocations]
  verbs: [get, list, watch]
---
# The API's CA certificate is public, and every client needs it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: zaroz-api-ca-reader
  namespace: {{ .Release.Namespace | quote }}
rules:
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [zaroz-api-ca]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: zaroz-api-ca-reader
  namespace: {{ .Release.Namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: zaroz-api-ca-reader}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
