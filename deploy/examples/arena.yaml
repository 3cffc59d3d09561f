# An ordinary Deployment whose pods mount /zaroz, which makes them units, and a Service that sends new
# players only to the units that are ready and not full.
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
      # With this gate, no player arrives before the program has sent the signal ready.
      readinessGates: [{conditionType: zaroz.dev/ready}]
      # When a Deployment deletes a pod, the server gets the drain notice and SIGTERM together, and plays on
      # until its last player has left. The default grace period would kill it after 30 s, so allow for a match.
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
# The label takes the place of a selector: it has Zaroz balance this Service over the workload's units.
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
