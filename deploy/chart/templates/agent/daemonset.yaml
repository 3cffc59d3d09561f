{{- $kubelet := include "zaroz.kubeletDir" . -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: zaroz-agent
  namespace: {{ .Release.Namespace | quote }}
  labels: {app.kubernetes.io/name: zaroz-agent}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: zaroz-agent}
  # The new agent starts beside the old one and takes over. The old one stands by until the new one passes its
  # startup probe. There is no liveness probe, because an outage must never get an agent killed.
  updateStrategy:
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: zaroz-agent
        {{- with .Values.agent.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      # The metrics port is not declared as a container port. With hostNetwork that would make it a host port,
      # and the new agent of an upgrade could not start beside the old one.
      {{- $annotations := deepCopy (.Values.agent.podAnnotations | default dict) }}
      {{- with include "zaroz.agentMetricsPort" . }}
      {{- $_ := merge $annotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" .) }}
      {{- end }}
      # On a node that is being removed, the agent is what says that players are still relayed.
      annotations:
        {{- merge $annotations (dict "cluster-autoscaler.kubernetes.io/enable-ds-eviction" "false") | toYaml | nindent 8 }}
    spec:
      serviceAccountName: zaroz-agent
      priorityClassName: {{ .Values.agent.priorityClassName | default "zaroz" | quote }}
      {{- include "zaroz.fields" (pick .Values.agent "nodeSelector" "tolerations") | nindent 6 }}
      affinity: {{- include "zaroz.agentAffinity" .Values.agent.affinity | nindent 8 }}
      {{- include "zaroz.fields" (pick .Values "imagePullSecrets") | nindent 6 }}
      hostNetwork: true # to attach to the uplinks
      hostPID: true # to see a unit's process exit, and to reach the runtime's socket
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      containers:
      - name: agent
        image: {{ include "zaroz.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - agent
        {{- if .Values.csi.enabled }}
        - {{ print "--kubelet-dir=" $kubelet | quote }}
        {{- end }}
        {{- include "zaroz.flags" .Values.agent.flags | nindent 8 }}
        terminationMessagePolicy: FallbackToLogsOnError
        env:
        - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        - {name: NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        {{- include "zaroz.env" .Values.agent.env | nindent 8 }}
        startupProbe:
          exec: {command: [/zaroz, serving]}
          periodSeconds: 1
          timeoutSeconds: 5
          failureThreshold: 120
        {{- include "zaroz.fields" (pick .Values.agent "resources") | nindent 8 }}
        securityContext:
          privileged: true # Kubernetes allows Bidirectional propagation to no other container
          runAsUser: 0
          readOnlyRootFilesystem: true
        volumeMounts:
        - {name: run, mountPath: /run/zaroz, mountPropagation: Bidirectional}
        - {name: bpf, mountPath: /sys/fs/bpf}
        - {name: cgroup, mountPath: /host/cgroup, readOnly: true}
        {{- if .Values.csi.enabled }}
        - {name: kubelet-pods, mountPath: {{ print $kubelet "/pods" | quote }}, mountPropagation: Bidirectional}
        - {name: kubelet-plugins, mountPath: {{ print $kubelet "/plugins_registry" | quote }} }
        {{- end }}
      volumes:
      - {name: run, hostPath: {path: /run/zaroz, type: DirectoryOrCreate}}
      - {name: bpf, hostPath: {path: /sys/fs/bpf, type: Directory}}
      - {name: cgroup, hostPath: {path: /sys/fs/cgroup, type: Directory}}
      {{- if .Values.csi.enabled }}
      - {name: kubelet-pods, hostPath: {path: {{ print $kubelet "/pods" | quote }}, type: Directory}}
      - {name: kubelet-plugins, hostPath: {path: {{ print $kubelet "/plugins_registry" | quote }}, type: Directory}}
      {{- end }}
---
# This Service carries no traffic. Its EndpointSlices tell each agent the other nodes' addresses.
apiVersion: v1
kind: Service
metadata:
  name: zaroz-agent
  namespace: {{ .Release.Namespace | quote }}
  labels: {app.kubernetes.io/name: zaroz-agent}
spec:
  clusterIP: None
  ipFamilyPolicy: PreferDualStack
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: zaroz-agent}
