# Prometheus alert rules. They rely on prometheus.yaml, which names the jobs and sets each agent's instance
# label to its node's name.
groups:
- name: zaroz
  rules:
  # A pod that is refused, or has no node yet, is no target. Only the controller knows that it is missing.
  - alert: ZarozAgentDown
    expr: >-
      max by (instance) (up{job="zaroz-agent"}) == 0
      or max by (instance) (label_replace(zaroz_controller_agent_running, "instance", "$1", "node", "(.*)")) == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: "The agent on {{ $labels.instance }} is down, so no signal is heard and no unit starts there. Describe its pod, or the DaemonSet if there is none. If it crashes, run zaroz doctor in a copy of it."
  - alert: ZarozUnitsBehind
    expr: >-
      zaroz_units_behind > 0
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: "The agent on {{ $labels.instance }} cannot write some units' map entries, checkpoints or files. Read its log, and see that /run has room."
  - alert: ZarozSignalsSlow
    expr: >-
      histogram_quantile(0.99, sum by (instance, le) (rate(zaroz_signal_duration_seconds_bucket[5m]))) > 0.1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "Signals take over 100 ms on {{ $labels.instance }}. Give the agent a larger CPU request."
  - alert: ZarozFlowTableFilling
    expr: >-
      zaroz_flows{state="confirmed"} / ignoring (state) zaroz_flow_capacity > 0.8
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "The flow table on {{ $labels.instance }} is over 80% full. Raise the agent's --max-flows."
  - alert: ZarozFlowTableFull
    expr: >-
      rate(zaroz_datapath_events_total{event="table_full"}[5m]) > 0
    labels: {severity: critical}
    annotations:
      summary: "The flow table on {{ $labels.instance }} is full, so a flood can evict its newest players. Raise the agent's --max-flows."
  - alert: ZarozPlayersRefused
    expr: >-
      sum by (instance) (rate(zaroz_refusals_total[5m]))
      > 0.05 * sum by (instance) (rate(zaroz_new_flows_total[5m])) + 0.1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.instance }} refuses over 5% of new players. zaroz status says which workload has no unit for them."
  - alert: ZarozPacketsDropped
    expr: >-
      rate(zaroz_drops_total{reason!~"source_range|too_big|hop_limit"}[5m]) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.instance }} keeps dropping packets for {{ $labels.reason }}. Run zaroz doctor there, and check its routes and memory."
  - alert: ZarozAPIUnreachable
    expr: >-
      zaroz_api_reachable == 0 or zaroz_controller_api_reachable == 0
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.instance }} cannot reach the Kubernetes API server. Units keep serving, but allocation does not work there."
  - alert: ZarozNoLeader
    expr: >-
      absent(zaroz_controller_leading == 1)
    for: 3m
    labels: {severity: critical}
    annotations:
      summary: "No controller leads, so pools, allocations and EndpointSlices stand still. See the pods of zaroz-controller."
  - alert: ZarozAllocationsFailing
    expr: >-
      sum by (code) (rate(zaroz_api_request_duration_seconds_count{call="allocate", code=~"429|5.."}[5m]))
      > 0.05 * scalar(sum(rate(zaroz_api_request_duration_seconds_count{call="allocate"}[5m])))
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: "Over 5% of allocations are answered with {{ $labels.code }}. For 429, raise the Workload's spare or maxReplicas."
  - alert: ZarozAllocationsSlow
    expr: >-
      histogram_quantile(0.9, sum by (le) (rate(zaroz_api_request_duration_seconds_bucket{call="allocate", code="200"}[5m]))) > 2.5
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "One allocation in ten takes over 2.5 s. It waits for a unit to start, or for a slow API server: raise the Workload's spare."
  - alert: ZarozWorkloadShort
    expr: >-
      max by (workload_namespace, workload) (zaroz_workload_units{state="ready"})
      < 0.9 * max by (workload_namespace, workload) (zaroz_workload_units{state="desired"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "A pool is over a tenth short of ready units. Ask: zaroz status -n {{ $labels.workload_namespace }} {{ $labels.workload }}"
  - alert: ZarozReconcileErrors
    expr: >-
      sum by (controller) (rate(controller_runtime_reconcile_errors_total{job="zaroz-controller"}[5m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "The {{ $labels.controller }} reconciler keeps failing. Read the controller's log."
