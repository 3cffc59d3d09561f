# Merge this into the configuration of a Prometheus that runs in the cluster and may list pods.
rule_files: [alerts.yaml]
scrape_configs:
- job_name: zaroz-agent
  kubernetes_sd_configs:
  - role: pod
    namespaces: {names: [zaroz-system]}
    selectors: [{role: pod, label: app.kubernetes.io/name=zaroz-agent}]
  relabel_configs:
  # Add the port here, because the agent's pod declares none. The chart's daemonset.yaml says why.
  - {source_labels: [__meta_kubernetes_pod_ip], regex: '([^:]+)', replacement: '$1:9747', target_label: __address__}
  - {source_labels: [__meta_kubernetes_pod_ip], regex: '(.*:.*)', replacement: '[$1]:9747', target_label: __address__}
  - {source_labels: [__meta_kubernetes_pod_node_name], target_label: instance}
- job_name: zaroz-controller
  kubernetes_sd_configs:
  - role: pod
    namespaces: {names: [zaroz-system]}
    selectors: [{role: pod, label: app.kubernetes.io/name=zaroz-controller}]
  relabel_configs:
  - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep}
  - {source_labels: [__meta_kubernetes_pod_name], target_label: instance}
