# The maps that the servers rotate through.
apiVersion: v1
kind: ConfigMap
metadata:   {name: maps}

data:
    rotation: >
        canyon
          harbour
---
# Ranked duels. Ask the backend team before you raise the memory.
apiVersion: zaroz.dev/v1
kind: Workload
metadata:
  name: duel
  labels:
    team: backend
spec:
  replicas: 4
  spare: 25%
  maxReplicas: 60
  scheduling: packed
  rollout:
    maxSurge: 2
    maxUnavailable: 25%
    allocated: keep
  drainTimeout: never
  publicPorts: [game, voicechat]
  template:
    metadata:
      labels:
        app: duel
        mode: ranked # the matchmaker selects by this
      annotations:
        zaroz.dev/container: server
    spec:
      containers:
      - name: watcher
        image: registry.example/watcher:3
        resources:
          limits: {cpu: 0.5, memory: 256Mi}
        volumeMounts:
        - name: zaroz
          mountPath: /zaroz
      - name: server
        image: registry.example/duel:1 # set by the pipeline
        resources:
          limits: {cpu: 0.5, memory: 256Mi}
        env:
        - {name: CHEATS, value: "no"}
        ports:
        - name: game
          containerPort: 7777
          protocol: TCP
        - name: voicechat
          containerPort: 8080
          protocol: UDP
        startupProbe:
          tcpSocket:
            port: game
          periodSeconds: 1
          timeoutSeconds: 10
          failureThreshold: 1800
        livenessProbe:
          tcpSocket:
            port: game
          initialDelaySeconds: 20
          periodSeconds: 10
          timeoutSeconds: 10
          failureThreshold: 3
      automountServiceAccountToken: false
---
# for the scraper
apiVersion: v1
kind: Service
metadata: {name: duel-metrics}
spec:
  selector:
    agones.dev/role: gameserver
  ports: [{port: 9090}]
---
apiVersion: zaroz.dev/v1
kind: Workload
metadata:
  name: lobby
spec:
  replicas: 0
  scheduling: packed
  drainTimeout: never
  publicPorts: [chat-tcp, chat-udp]
  template:
    spec:
      containers:
      - name: lobby
        image: registry.example/lobby:2
        ports:
        - name: chat-tcp
          containerPort: 6667
          protocol: TCP
          hostPort: 6667
        - name: chat-udp
          containerPort: 6667
          protocol: UDP
          hostPort: 6667
      automountServiceAccountToken: false
---
apiVersion: zaroz.dev/v1
kind: Unit
metadata:
  name: lobby
  labels:
    region: eu
spec:
  workload: lobby
