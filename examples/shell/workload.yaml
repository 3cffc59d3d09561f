apiVersion: zaroz.dev/v1
kind: Workload
metadata:
  name: shell-unit
spec:
  template:
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000}
      containers:
      - name: unit
        image: curlimages/curl:8.11.1
        command: [sh, /example/unit.sh]
        volumeMounts:
        - {name: example, mountPath: /example}
      volumes:
      - {name: example, configMap: {name: shell-unit}}
