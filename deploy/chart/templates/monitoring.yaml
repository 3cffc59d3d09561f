{{- $monitors := .Values.monitoring.podMonitors }}
{{- $port := include "zaroz.agentMetricsPort" . }}
{{- /* The two PodMonitors give the labels job and instance as deploy/monitoring/prometheus.yaml does. */}}
{{- if and $monitors.enabled $port }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: zaroz-agent
  namespace: {{ .Release.Namespace | quote }}
  {{- include "zaroz.fields" (pick $monitors "labels") | nindent 2 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: zaroz-agent}
  podMetricsEndpoints:
  # The agent's pod declares no port.
  - relabelings:
    - {action: replace, sourceLabels: [__meta_kubernetes_pod_ip], regex: '([^:]+)', replacement: '$1:{{ $port }}', targetLabel: __address__}
    - {action: replace, sourceLabels: [__meta_kubernetes_pod_ip], regex: '(.*:.*)', replacement: '[$1]:{{ $port }}', targetLabel: __address__}
    - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
    {{- include "zaroz.fields" (pick $monitors "interval") | nindent 4 }}
{{- end }}
{{- if $monitors.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: zaroz-controller
  namespace: {{ .Release.Namespace | quote }}
  {{- include "zaroz.fields" (pick $monitors "labels") | nindent 2 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: zaroz-controller}
  podMetricsEndpoints:
  - port: metrics
    relabelings:
    - {action: replace, sourceLabels: [__meta_kubernetes_pod_name], targetLabel: instance}
    {{- include "zaroz.fields" (pick $monitors "interval") | nindent 4 }}
{{- end }}
{{- if .Values.monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: zaroz
  namespace: {{ .Release.Namespace | quote }}
  {{- include "zaroz.fields" (pick .Values.monitoring.alerts "labels") | nindent 2 }}
spec:
  {{- .Files.Get "files/monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- $dashboard := .Values.monitoring.dashboard }}
{{- if $dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: zaroz-dashboard
  namespace: {{ $dashboard.namespace | default .Release.Namespace | quote }}
  {{- include "zaroz.fields" (pick $dashboard "labels" "annotations") | nindent 2 }}
data:
  {{- /* The sidecar writes every ConfigMap's files into one folder, so the name must be ours alone. */}}
  zaroz.json: {{ .Files.Get "files/monitoring/dashboard.json" | toJson }}
{{- end }}
