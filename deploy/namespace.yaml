apiVersion: v1
kind: Namespace
metadata:
  name: zaroz-system
  labels:
    pod-security.kubernetes.io/enforce: privileged
