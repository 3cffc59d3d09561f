# Servers that are asked for by name (request units), such as one saved game for each customer. The Workload
# keeps no pool and is only their template. Each Unit gets a volume that is kept while the unit is stopped.
apiVersion: zaroz.dev/v1
kind: Workload
metadata:
  name: worlds
spec:
  replicas: 0
  idleAction: stop
  idleTimeout: 10m
  publicPorts: [game]
  template:
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
      containers:
      - name: server
        image: zaroz-arena:dev
        imagePullPolicy: IfNotPresent
        args: [-activity]
        ports:
        - {name: game, containerPort: 7777, protocol: UDP}
        volumeMounts:
        - {name: save, mountPath: /save}
  volumeClaimTemplates:
  - metadata: {name: save}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 1Gi}}
---
apiVersion: zaroz.dev/v1
kind: Unit
metadata:
  name: world-of-ana
spec:
  workload: worlds
  userData: {seed: 42}
