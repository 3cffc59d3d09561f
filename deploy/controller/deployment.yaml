apiVersion: apps/v1
kind: Deployment
metadata:
  name: zaroz-controller
  namespace: zaroz-system
  labels: {app.kubernetes.io/name: zaroz-controller}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: zaroz-controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: zaroz-controller}
    spec:
      serviceAccountName: zaroz-controller
      priorityClassName: zaroz
      nodeSelector: {kubernetes.io/os: linux}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: zaroz-controller}
              matchLabelKeys: [pod-template-hash]
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: controller
        image: zaroz:dev
        imagePullPolicy: IfNotPresent
        # The controller keeps a copy of its certificate, so that a container that restarts during an outage
        # can still serve HTTPS and answer 503. /dev/shm lasts as long as the pod, and unlike an emptyDir it
        # does not make kubectl drain refuse the node.
        args: [controller, --namespace=$(POD_NAMESPACE), --certificate-file=/dev/shm/api.pem]
        env:
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        # By default client-go takes 45 s to notice that a connection has gone dead.
        - {name: HTTP2_READ_IDLE_TIMEOUT_SECONDS, value: "2"}
        - {name: HTTP2_PING_TIMEOUT_SECONDS, value: "4"}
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
        resources:
          requests: {cpu: 100m, memory: 192Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: zaroz-controller
  namespace: zaroz-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: zaroz-controller}
---
apiVersion: v1
kind: Service
metadata:
  name: zaroz-api
  namespace: zaroz-system
spec:
  ipFamilyPolicy: PreferDualStack
  selector: {app.kubernetes.io/name: zaroz-controller}
  ports:
  - {name: https, port: 443, targetPort: https}
