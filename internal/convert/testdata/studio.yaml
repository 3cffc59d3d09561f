# The maps that the servers rotate through.
apiVersion: v1
kind: ConfigMap
metadata:   {name: maps}

data:
    rotation: >
        canyon
          harbour
---
apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata:
  name: duel-scaler
spec:
  fleetName: duel
  policy:
    type: Buffer
    buffer: {bufferSize: 20%, minReplicas: 4, maxReplicas: 60}
---
# Ranked duels. Ask the backend team before you raise the memory.
apiVersion: "agones.dev/v1"
kind: Fleet
metadata:
  name: duel
  labels:
    team: backend
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 2
  template:
    metadata:
      labels:
        mode: ranked # the matchmaker selects by this
    spec:
      container: server
      ports:
        - name: game
          containerPort: 7777
          protocol: TCP
        - name: voiceChat
          containerPort: 8080
      health:
        initialDelaySeconds: 20
        periodSeconds: 10
      counters:
        spectators: {capacity: 4}
      template:
        metadata:
          labels:
            app: duel
        spec:
          containers:
            - name: watcher
              image: registry.example/watcher:3
              resources: &small
                limits: {cpu: 0.5, memory: 256Mi}
            - name: server
              image: registry.example/duel:1 # set by the pipeline
              resources: *small
              env:
                - {name: CHEATS, value: "no"}
--- # for the scraper
apiVersion: v1
kind: Service
metadata: {name: duel-metrics}
spec:
  selector:
    agones.dev/role: gameserver
  ports: [{port: 9090}]
---
apiVersion: agones.dev/v1
kind: GameServer
metadata:
  generateName: lobby-
  labels: {region: eu}
spec:
  ports:
    - {name: chat, portPolicy: Static, hostPort: 6667, containerPort: 6667, protocol: TCPUDP}
  health: {disabled: true}
  template:
    spec:
      containers:
        - name: lobby
          image: registry.example/lobby:2
