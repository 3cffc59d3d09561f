# Runs examples/matchmaker. Apply workload.yaml too, which has its Workload and its ServiceAccount.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: matchmaker
spec:
  replicas: 1 # Matches are kept in memory, so replicas could not share them.
  selector:
    matchLabels: {app: matchmaker}
  template:
    metadata:
      labels: {app: matchmaker}
    spec:
      serviceAccountName: matchmaker
      securityContext: {runAsNonRoot: true, runAsUser: 1000}
      containers:
      - name: matchmaker
        image: zaroz-arena:dev
        imagePullPolicy: IfNotPresent
        command: [matchmaker, -workload=duel, -size=2, -length=10m]
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe: {tcpSocket: {port: http}, periodSeconds: 2}
---
apiVersion: v1
kind: Service
metadata:
  name: matchmaker
spec:
  selector: {app: matchmaker}
  ports:
  - {name: http, port: 80, targetPort: http}
