# An ordinary Deployment whose pods are units, and a Service that is balanced over them.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: arena
spec:
  replicas: 2
  selector:
    matchLabels: {zaroz.dev/workload: arena}
  template:
    metadata:
      labels: {zaroz.dev/workload: arena}
      annotations:
        zaroz.dev/user-data: '{"map": "harbor"}'
    spec:
      # No player arrives before the program has said ready.
      readinessGates: [{conditionType: zaroz.dev/ready}]
      # A Deployment deletes its pods, which gives the drain notice and SIGTERM together. The server plays
      # on until its last player has left, so this must outlast a match: the default would cut it after 30 s.
      terminationGracePeriodSeconds: 3600
      securityContext: {runAsNonRoot: true, runAsUser: 1000}
      containers:
      - name: server
        image: zaroz-arena:dev
        imagePullPolicy: IfNotPresent
        ports:
        - {name: game, containerPort: 7777, protocol: UDP}
        - {name: game-tcp, containerPort: 7777, protocol: TCP}
        env:
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        volumeMounts:
        - {name: zaroz, mountPath: /zaroz, subPathExpr: $(POD_UID)/zaroz}
      volumes:
      - {name: zaroz, hostPath: {path: /run/zaroz/units, type: Directory}}
---
# The label takes the place of a selector.
apiVersion: v1
kind: Service
metadata:
  name: arena
  labels: {zaroz.dev/workload: arena}
spec:
  type: NodePort
  ports:
  - {name: game, protocol: UDP, port: 7777, targetPort: game, nodePort: 30777}
  - {name: game-tcp, protocol: TCP, port: 7777, targetPort: game-tcp, nodePort: 30777}
