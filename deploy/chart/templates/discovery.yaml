# The zaroz command reads Zaroz's namespace from the agents' binding, which only an administrator can write.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zaroz-discovery
rules:
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings], resourceNames: [zaroz-agent], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: zaroz-discovery
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: zaroz-discovery}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
