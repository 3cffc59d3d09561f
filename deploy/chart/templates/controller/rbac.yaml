apiVersion: v1
kind: ServiceAccount
metadata:
  name: zaroz-controller
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zaroz-controller
rules:
- apiGroups: [zaroz.dev]
  resources: [workloads]
  verbs: [get, list, watch, patch]
- apiGroups: [zaroz.dev]
  resources: [units, allocations]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [zaroz.dev]
  resources: [workloads/status, units/status, allocations/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [get, list, create, patch, delete]
# To tell whether a unit's volumes could follow it off a cordoned node.
- apiGroups: [""]
  resources: [persistentvolumes]
  verbs: [get]
# The controller makes the Namespace a second owner of each pod. That keeps the garbage collector from
# deleting the pod in mid-match when its Workload is deleted in the foreground.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
# To create the headless Service behind the units' private names. The controller edits no Service.
- apiGroups: [""]
  resources: [services]
  verbs: [list, watch, create]
# The admission policy zaroz-controller-nodes limits patch to the annotations and the label for autoscalers.
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch, patch]
# To learn which nodes Karpenter waits to replace.
- apiGroups: [karpenter.sh]
  resources: [nodepools, nodeclaims]
  verbs: [get, list]
# Only an Event tells that the kubelet has killed a container for a failed probe, or that a spot instance is going.
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch, list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, delete]
# To tell whether a missing Allocation was released, or was deleted together with its CRD.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [allocations.zaroz.dev]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: zaroz-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: zaroz-controller}
subjects:
- {kind: ServiceAccount, name: zaroz-controller, namespace: {{ .Release.Namespace | quote }} }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: zaroz-controller
  namespace: {{ .Release.Namespace | quote }}
rules:
# To tell which nodes should have an agent.
- apiGroups: [apps]
  resources: [daemonsets]
  verbs: [list, watch]
# RBAC cannot limit create by name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets, configmaps]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [zaroz-controller]
  verbs: [get, update]
- apiGroups: [""]
  resources: [secrets, configmaps]
  resourceNames: [zaroz-api-ca]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: zaroz-controller
  namespace: {{ .Release.Namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: zaroz-controller}
subjects:
- {kind: ServiceAccount, name: zaroz-controller, namespace: {{ .Release.Namespace | quote }} }
