apiVersion: v1
kind: ServiceAccount
metadata:
  name: zaroz-agent
  namespace: {{ .Release.Namespace | quote }}
---
# RBAC cannot limit an agent to its own node. own-node-policy.yaml does that for every write of a pod, a Unit
# or an Allocation.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zaroz-agent
rules:
- {apiGroups: [""], resources: [pods, services, nodes], verbs: [list, watch]}
{{- if .Values.csi.enabled }}
# To know which namespaces allow the CSI volume.
- {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
{{- end }}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
- {apiGroups: [zaroz.dev], resources: [units], verbs: [list, watch, create, patch]}
- {apiGroups: [zaroz.dev], resources: [units/status], verbs: [patch]}
# To see the offers to its node and to answer them. RBAC cannot limit a list to one node, so an agent can read the user
# data of every Allocation.
- {apiGroups: [zaroz.dev], resources: [allocations], verbs: [list, watch]}
- {apiGroups: [zaroz.dev], resources: [allocations/status], verbs: [patch]}
# To set a pod's readiness gate and shield, and to end a pod whose program has sent shutdown.
- {apiGroups: [""], resources: [pods/status], verbs: [patch]}
- {apiGroups: [""], resources: [pods], verbs: [delete]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {nonResourceURLs: [/livez], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: zaroz-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: zaroz-agent}
subjects:
- {kind: ServiceAccount, name: zaroz-agent, namespace: {{ .Release.Namespace | quote }} }
