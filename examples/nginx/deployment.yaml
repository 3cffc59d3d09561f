apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {zaroz.dev/workload: web}
  template:
    metadata:
      labels: {zaroz.dev/workload: web}
      # The unit lives and dies with nginx, although only the script has the mount.
      annotations: {zaroz.dev/container: nginx}
    spec:
      readinessGates: [{conditionType: zaroz.dev/ready}]
      # The image's stop signal lets nginx finish its connections, for this long at most.
      terminationGracePeriodSeconds: 3600
      securityContext: {runAsNonRoot: true, runAsUser: 1000}
      containers:
      - name: nginx
        image: nginx:1.28-alpine
        command: [nginx, -e, stderr, -c, /example/nginx.conf]
        ports:
        - {name: http, containerPort: 8080}
        volumeMounts:
        - {name: example, mountPath: /example}
      - name: steer
        image: nginx:1.28-alpine
        command: [sh, /example/steer.sh]
        env:
        - {name: MAX_CLIENTS, value: "100"}
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        volumeMounts:
        - {name: example, mountPath: /example}
        - {name: zaroz, mountPath: /zaroz, subPathExpr: $(POD_UID)/zaroz}
      volumes:
      - {name: example, configMap: {name: web}}
      - {name: zaroz, hostPath: {path: /run/zaroz/units, type: Directory}}
---
apiVersion: v1
kind: Service
metadata:
  name: web
  labels: {zaroz.dev/workload: web}
spec:
  type: NodePort
  ports:
  - {name: http, port: 80, targetPort: http}
