# Mumble, unchanged and with no shell. Its clients use TCP and UDP on one number, so both ports get the same
# public number. A Unit of this Workload is a server of its own, whose channels and users are kept on a volume.
apiVersion: v1
kind: ConfigMap
metadata:
  name: mumble
data:
  # Without a registerName, the server does not put itself on Mumble's public list.
  mumble.ini: |
    port=64738
    database=/save/mumble.sqlite
    bonjour=false
    logfile=
---
apiVersion: zaroz.dev/v1
kind: Workload
metadata:
  name: mumble
spec:
  spare: 1
  maxReplicas: 10
  readiness: pod
  activity: traffic
  idleAction: stop
  idleTimeout: 30m
  publicPorts: [control, voice]
  template:
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
      containers:
      - name: server
        image: zaroz-mumble:dev
        imagePullPolicy: IfNotPresent
        args: [-fg, -ini, /etc/mumble/mumble.ini]
        ports:
        - {name: control, containerPort: 64738, protocol: TCP}
        - {name: voice, containerPort: 64738, protocol: UDP}
        # A readiness probe would go on connecting, and Mumble bans an address that connects too often.
        startupProbe:
          tcpSocket: {port: control}
          periodSeconds: 1
          failureThreshold: 120
        volumeMounts:
        - {name: config, mountPath: /etc/mumble}
        - {name: save, mountPath: /save}
      volumes:
      - {name: config, configMap: {name: mumble}}
  volumeClaimTemplates:
  - metadata: {name: save}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 1Gi}}
