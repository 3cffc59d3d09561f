apiVersion: apps/v1
kind: Deployment
metadata:
  name: zaroz-controller
  namespace: {{ .Release.Namespace | quote }}
  labels: {app.kubernetes.io/name: zaroz-controller}
spec:
  replicas: {{ int .Values.controller.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/name: zaroz-controller}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: zaroz-controller
        {{- with .Values.controller.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- include "zaroz.fields" (dict "annotations" .Values.controller.podAnnotations) | nindent 6 }}
    spec:
      serviceAccountName: zaroz-controller
      priorityClassName: zaroz
      {{- include "zaroz.fields" (pick .Values.controller "nodeSelector" "tolerations" "affinity") | nindent 6 }}
      {{- include "zaroz.fields" (pick .Values "imagePullSecrets") | nindent 6 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: controller
        image: {{ include "zaroz.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        # The controller keeps a copy of its certificate, so that a container that restarts during an outage
        # can still serve HTTPS and answer 503. /dev/shm lasts as long as the pod, and unlike an emptyDir it
        # does not make kubectl drain refuse the node.
        args:
        - controller
        - --namespace=$(POD_NAMESPACE)
        - --certificate-file=/dev/shm/api.pem
        {{- include "zaroz.flags" .Values.controller.flags | nindent 8 }}
        env:
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        {{- include "zaroz.env" .Values.controller.env | nindent 8 }}
        ports:
        - {name: https, containerPort: 8443}
        - {name: metrics, containerPort: 8080}
        # Neither probe fails for an outage of the API server.
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          periodSeconds: 2
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          timeoutSeconds: 10
          failureThreshold: 6
        lifecycle:
          # Keep serving for a moment: requests arrive until every node has learned that this replica is
          # stopping.
          preStop: {sleep: {seconds: 3}}
        {{- include "zaroz.fields" (pick .Values.controller "resources") | nindent 8 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: zaroz-controller
  namespace: {{ .Release.Namespace | quote }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: zaroz-controller}
---
{{- $service := .Values.api.service }}
apiVersion: v1
kind: Service
metadata:
  name: zaroz-api
  namespace: {{ .Release.Namespace | quote }}
  {{- include "zaroz.fields" (pick $service "labels" "annotations") | nindent 2 }}
spec:
  {{- include "zaroz.fields" (pick $service "type" "loadBalancerClass" "loadBalancerSourceRanges") | nindent 2 }}
  ipFamilyPolicy: PreferDualStack
  selector: {app.kubernetes.io/name: zaroz-controller}
  ports:
  - name: https
    port: {{ int $service.port }}
    targetPort: https
    {{- include "zaroz.fields" (pick $service "nodePort") | nindent 4 }}
