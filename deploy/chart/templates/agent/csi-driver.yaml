{{- if .Values.csi.enabled }}
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: zaroz.dev
spec:
  attachRequired: false
  podInfoOnMount: true
  # The agent sets the modes in a unit's directory. The kubelet must not change them for a pod's fsGroup.
  fsGroupPolicy: None
  volumeLifecycleModes: [Ephemeral]
{{- end }}
