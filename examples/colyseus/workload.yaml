# A pool of Colyseus servers with up to four rooms each. The Dockerfile beside this file builds the image.
apiVersion: zaroz.dev/v1
kind: Workload
metadata:
  name: rooms
spec:
  replicas: 1
  spare: 1
  maxReplicas: 20
  publicPorts: [game]
  # A unit is free again once its last room has closed. In the 5 s, the server still opens a room that was added just
  # before it said idle.
  idleAction: release
  idleTimeout: 5s
  # This frees a unit if a matchmaker joins it and then adds no room.
  noShowTimeout: 2m
  drainTimeout: 2h # more than the longest room lasts
  template:
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000}
      containers:
      - name: server
        image: zaroz-colyseus:dev
        imagePullPolicy: IfNotPresent
        env:
        - {name: MAX_ROOMS, value: "4"}
        ports:
        - {name: game, containerPort: 2567, protocol: TCP}
