# OpenArena, unchanged. With passthrough it listens on its public number, which one line of sh hands to it.
apiVersion: zaroz.dev/v1
kind: Workload
metadata:
  name: openarena
spec:
  spare: 1
  maxReplicas: 10
  readiness: pod
  activity: traffic
  publicPorts: [game]
  portPolicy: passthrough
  template:
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000}
      containers:
      - name: server
        image: zaroz-openarena:dev
        imagePullPolicy: IfNotPresent
        command: [sh, -c, 'exec /usr/games/openarena-server +set net_port "$(cat /zaroz/ports/game)" "$@"', sh]
        # The game comes with two public masters, in sv_master1 and sv_master2. Both are replaced here.
        args: [+set, dedicated, "2", +set, sv_master1, $(MASTER), +set, sv_master2, "", +map, oa_dm1]
        env:
        # To list the servers, give a master's HOST or HOST:PORT. OpenArena's own is dpmaster.deathmask.net.
        - {name: MASTER, value: ""}
        - {name: HOME, value: /tmp}
        ports:
        - {name: game, containerPort: 27960, protocol: UDP}
        # Kubernetes cannot probe UDP. This passes once the server has a socket in state 07, which is unconnected.
        startupProbe:
          exec: {command: [grep, -q, " 07 ", /proc/net/udp]}
          periodSeconds: 1
          failureThreshold: 120
