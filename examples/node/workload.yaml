apiVersion: zaroz.dev/v1
kind: Workload
metadata:
  name: node-unit
spec:
  template:
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000}
      containers:
      - name: unit
        image: node:22-alpine
        command: [node, /example/unit.mjs]
        volumeMounts:
        - {name: example, mountPath: /example}
      volumes:
      - {name: example, configMap: {name: node-unit}}
