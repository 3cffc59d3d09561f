# A pool of game servers, each with its own public port on its node, and a ServiceAccount that lets a
# matchmaker allocate them.
apiVersion: zaroz.dev/v1
kind: Workload
metadata:
  name: duel
spec:
  replicas: 2
  spare: 2
  maxReplicas: 20
  publicPorts: [game]
  userData: {map: harbor}
  template:
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000}
      containers:
      - name: server
        image: zaroz-arena:dev
        imagePullPolicy: IfNotPresent
        ports:
        - {name: game, containerPort: 7777, protocol: UDP}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: matchmaker
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: matchmaker
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: zaroz-matchmaker}
subjects:
- {kind: ServiceAccount, name: matchmaker}
