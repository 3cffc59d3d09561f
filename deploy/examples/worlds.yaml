# Private worlds: no pool, but one unit for each key, with a volume that outlives a stop.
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
