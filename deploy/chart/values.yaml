# docs/helm.md describes these values, and values.schema.json checks them.

image:
  repository: localhost/zaroz
  # The default is the chart's appVersion.
  tag: ""
  # A digest, such as sha256:..., pins the image whatever its tag.
  digest: ""
  pullPolicy: IfNotPresent
# Secrets in the release's namespace, such as [{name: registry}].
imagePullSecrets: []

agent:
  # Flags of `zaroz agent`, without the dashes, such as {max-flows: 500000, uplinks: [eth0, eth1]}.
  flags: {}
  # docs/performance.md explains these variables and the requests. There is no hard limit, because reaching it
  # would kill the agent.
  env: {GOGC: "30", GOMEMLIMIT: 192MiB, GOMAXPROCS: "2"}
  resources:
    requests: {cpu: 100m, memory: 160Mi, ephemeral-storage: 100Mi}
  # Under pressure the kubelet evicts the agent last. With system-node-critical it never does, but the second agent
  # of an upgrade then preempts a pod on a full node, which may end a match.
  priorityClassName: zaroz
  # Units can run only on nodes that have an agent.
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{operator: Exists}]
  # Fargate and virtual-kubelet nodes are left out whatever this says.
  affinity: {}
  podLabels: {}
  podAnnotations: {}

controller:
  replicas: 2
  # Flags of `zaroz controller`, without the dashes, such as {api-name: [zaroz.example.com]}.
  flags: {}
  # By default client-go takes 45 s to notice that a connection has gone dead.
  env: {HTTP2_READ_IDLE_TIMEOUT_SECONDS: "2", HTTP2_PING_TIMEOUT_SECONDS: "4"}
  resources:
    requests: {cpu: 100m, memory: 192Mi}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {app.kubernetes.io/name: zaroz-controller}
          matchLabelKeys: [pod-template-hash]
  podLabels: {}
  podAnnotations: {}

# The CSI driver lets units run in namespaces that forbid hostPath volumes.
csi:
  enabled: false
  # The kubelet's --root-dir on the nodes.
  kubeletDir: /var/lib/kubelet

api:
  # The Service zaroz-api, through which matchmakers reach the HTTPS API.
  service:
    type: ClusterIP
    port: 443
    # For the types NodePort and LoadBalancer. With 0, Kubernetes picks one.
    nodePort: 0
    # These two are for the type LoadBalancer.
    loadBalancerClass: ""
    loadBalancerSourceRanges: []
    labels: {}
    annotations: {}

monitoring:
  # PodMonitors and a PrometheusRule need the Prometheus operator. Give them the labels that your Prometheus selects.
  podMonitors:
    enabled: false
    labels: {}
    # The default is your Prometheus' own.
    interval: ""
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap with the dashboard, for Grafana's sidecar.
  dashboard:
    enabled: false
    # The default is the release's.
    namespace: ""
    labels: {grafana_dashboard: "1"}
    annotations: {}
