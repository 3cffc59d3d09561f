# For `promtool test rules`. Each alert has series that must fire it, and near misses that must not.
rule_files: [alerts.yaml]
tests:
- interval: 1m
  input_series:
  - {series: 'up{job="zaroz-agent", instance="n1"}', values: 0x40}
  - {series: 'up{job="zaroz-agent", instance="n2"}', values: 1x26 0 0 0 0 1x9}
  - {series: 'up{job="other", instance="n2"}', values: 0x40}
  - {series: 'zaroz_controller_agent_running{instance="controller-a", node="n1"}', values: 0x40}
  - {series: 'zaroz_controller_agent_running{instance="controller-a", node="n2"}', values: 1x40}
  - {series: 'zaroz_controller_agent_running{instance="controller-a", node="pending"}', values: 0x27 stale}
  - {series: 'zaroz_controller_agent_running{instance="controller-b", node="pending"}', values: _x28 0x12}
  - {series: 'zaroz_controller_agent_running{instance="controller-b", node="booting"}', values: _x28 0 0 0 1x9}
  alert_rule_test:
  - {alertname: ZarozAgentDown, eval_time: 1m}
  - alertname: ZarozAgentDown
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: critical, instance: n1}
      exp_annotations:
        summary: "The agent on n1 is down, so no signal is heard and no unit starts there. Describe its pod, or the DaemonSet if there is none. If it crashes, run zaroz doctor in a copy of it."
    - exp_labels: {severity: critical, instance: pending}
      exp_annotations:
        summary: "The agent on pending is down, so no signal is heard and no unit starts there. Describe its pod, or the DaemonSet if there is none. If it crashes, run zaroz doctor in a copy of it."
- interval: 1m
  input_series:
  - {series: 'zaroz_units_behind{instance="n1"}', values: 1x40}
  - {series: 'zaroz_units_behind{instance="n2"}', values: 0x29 1 0x9}
  alert_rule_test:
  - {alertname: ZarozUnitsBehind, eval_time: 1m}
  - alertname: ZarozUnitsBehind
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: critical, instance: n1}
      exp_annotations:
        summary: "The agent on n1 cannot write some units' map entries, checkpoints or files. Read its log, and see that /run has room."
- interval: 1m
  input_series:
  - {series: 'zaroz_signal_duration_seconds_bucket{instance="n1", le="0.1024"}', values: 0+90x40}
  - {series: 'zaroz_signal_duration_seconds_bucket{instance="n1", le="0.2048"}', values: 0+100x40}
  - {series: 'zaroz_signal_duration_seconds_bucket{instance="n1", le="+Inf"}', values: 0+100x40}
  - {series: 'zaroz_signal_duration_seconds_bucket{instance="n2", le="0.0008"}', values: 0+995x40}
  - {series: 'zaroz_signal_duration_seconds_bucket{instance="n2", le="0.2048"}', values: 0+1000x40}
  - {series: 'zaroz_signal_duration_seconds_bucket{instance="n2", le="+Inf"}', values: 0+1000x40}
  alert_rule_test:
  - {alertname: ZarozSignalsSlow, eval_time: 1m}
  - alertname: ZarozSignalsSlow
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning, instance: n1}
      exp_annotations:
        summary: "Signals take over 100 ms on n1. Give the agent a larger CPU request."
- interval: 1m
  input_series:
  - {series: 'zaroz_flows{instance="n1", state="confirmed"}', values: 81x40}
  - {series: 'zaroz_flow_capacity{instance="n1"}', values: 100x40}
  - {series: 'zaroz_flows{instance="n2", state="confirmed"}', values: 79x40}
  - {series: 'zaroz_flows{instance="n2", state="new"}', values: 99x40}
  - {series: 'zaroz_flow_capacity{instance="n2"}', values: 100x40}
  alert_rule_test:
  - {alertname: ZarozFlowTableFilling, eval_time: 1m}
  - alertname: ZarozFlowTableFilling
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning, instance: n1}
      exp_annotations:
        summary: "The flow table on n1 is over 80% full. Raise the agent's --max-flows."
- interval: 1m
  input_series:
  - {series: 'zaroz_datapath_events_total{instance="n1", event="table_full"}', values: 0x28 1x11}
  - {series: 'zaroz_datapath_events_total{instance="n2", event="table_full"}', values: 7x40}
  - {series: 'zaroz_datapath_events_total{instance="n2", event="unmasqueraded"}', values: 0+9x40}
  alert_rule_test:
  - {alertname: ZarozFlowTableFull, eval_time: 1m}
  - alertname: ZarozFlowTableFull
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: critical, instance: n1, event: table_full}
      exp_annotations:
        summary: "The flow table on n1 is full, so a flood can evict its newest players. Raise the agent's --max-flows."
- interval: 1m
  input_series:
  - {series: 'zaroz_refusals_total{instance="n1", reason="no_unit"}', values: 0+60x40}
  - {series: 'zaroz_new_flows_total{instance="n1", path="local"}', values: 0x40}
  - {series: 'zaroz_refusals_total{instance="n2", reason="no_unit"}', values: 0+60x40}
  - {series: 'zaroz_new_flows_total{instance="n2", path="local"}', values: 0+6000x40}
  - {series: 'zaroz_refusals_total{instance="n3", reason="no_unit"}', values: 0+1x40}
  - {series: 'zaroz_new_flows_total{instance="n3", path="local"}', values: 0x40}
  alert_rule_test:
  - {alertname: ZarozPlayersRefused, eval_time: 1m}
  - alertname: ZarozPlayersRefused
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning, instance: n1}
      exp_annotations:
        summary: "n1 refuses over 5% of new players. zaroz status says which workload has no unit for them."
- interval: 1m
  input_series:
  - {series: 'zaroz_drops_total{instance="n1", reason="no_route"}', values: 0+5x40}
  - {series: 'zaroz_drops_total{instance="n2", reason="source_range"}', values: 0+500x40}
  - {series: 'zaroz_drops_total{instance="n2", reason="no_route"}', values: 0x23 3x16}
  alert_rule_test:
  - {alertname: ZarozPacketsDropped, eval_time: 1m}
  - alertname: ZarozPacketsDropped
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning, instance: n1, reason: no_route}
      exp_annotations:
        summary: "n1 keeps dropping packets for no_route. Run zaroz doctor there, and check its routes and memory."
- interval: 1m
  input_series:
  - {series: 'zaroz_api_reachable{instance="n1"}', values: 0x40}
  - {series: 'zaroz_api_reachable{instance="n2"}', values: 1x40}
  - {series: 'zaroz_controller_api_reachable{instance="c1"}', values: 1x29 0 1x9}
  - {series: 'zaroz_controller_api_reachable{instance="c2"}', values: 0x40}
  alert_rule_test:
  - {alertname: ZarozAPIUnreachable, eval_time: 1m}
  - alertname: ZarozAPIUnreachable
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: critical, instance: n1}
      exp_annotations:
        summary: "n1 cannot reach the Kubernetes API server. Units keep serving, but allocation does not work there."
    - exp_labels: {severity: critical, instance: c2}
      exp_annotations:
        summary: "c2 cannot reach the Kubernetes API server. Units keep serving, but allocation does not work there."
- interval: 1m
  input_series:
  - {series: 'zaroz_controller_leading{instance="c1"}', values: 1x19 0x20}
  - {series: 'zaroz_controller_leading{instance="c2"}', values: 0x40}
  alert_rule_test:
  - {alertname: ZarozNoLeader, eval_time: 1m}
  - {alertname: ZarozNoLeader, eval_time: 21m}
  - alertname: ZarozNoLeader
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: "No controller leads, so pools, allocations and EndpointSlices stand still. See the pods of zaroz-controller."
- interval: 1m
  input_series:
  - {series: 'zaroz_api_request_duration_seconds_count{call="allocate", code="429"}', values: 0+10x40}
  - {series: 'zaroz_api_request_duration_seconds_count{call="allocate", code="200"}', values: 0+70x40}
  - {series: 'zaroz_api_request_duration_seconds_count{call="allocate", code="503"}', values: 0+1x40}
  - {series: 'zaroz_api_request_duration_seconds_count{call="allocate", code="409"}', values: 0+20x40}
  - {series: 'zaroz_api_request_duration_seconds_count{call="stop", code="503"}', values: 0+50x40}
  alert_rule_test:
  - {alertname: ZarozAllocationsFailing, eval_time: 1m}
  - alertname: ZarozAllocationsFailing
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: critical, code: "429"}
      exp_annotations:
        summary: "Over 5% of allocations are answered with 429. For 429, raise the Workload's spare or maxReplicas."
- interval: 1m
  input_series:
  - {series: 'zaroz_api_request_duration_seconds_bucket{call="allocate", code="200", le="2.5"}', values: 0+80x40}
  - {series: 'zaroz_api_request_duration_seconds_bucket{call="allocate", code="200", le="5"}', values: 0+100x40}
  - {series: 'zaroz_api_request_duration_seconds_bucket{call="allocate", code="200", le="+Inf"}', values: 0+100x40}
  - {series: 'zaroz_api_request_duration_seconds_bucket{call="get_unit", code="200", le="2.5"}', values: 0+9000x40}
  - {series: 'zaroz_api_request_duration_seconds_bucket{call="get_unit", code="200", le="5"}', values: 0+9000x40}
  - {series: 'zaroz_api_request_duration_seconds_bucket{call="get_unit", code="200", le="+Inf"}', values: 0+9000x40}
  alert_rule_test:
  - {alertname: ZarozAllocationsSlow, eval_time: 1m}
  - alertname: ZarozAllocationsSlow
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: "One allocation in ten takes over 2.5 s. It waits for a unit to start, or for a slow API server: raise the Workload's spare."
- interval: 1m
  input_series:
  - {series: 'zaroz_workload_units{workload_namespace="games", workload="duel", state="ready"}', values: 1x40}
  - {series: 'zaroz_workload_units{workload_namespace="games", workload="duel", state="desired"}', values: 4x40}
  - {series: 'zaroz_workload_units{workload_namespace="games", workload="big", state="ready"}', values: 95x40}
  - {series: 'zaroz_workload_units{workload_namespace="games", workload="big", state="desired"}', values: 100x40}
  alert_rule_test:
  - {alertname: ZarozWorkloadShort, eval_time: 1m}
  - alertname: ZarozWorkloadShort
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning, workload_namespace: games, workload: duel}
      exp_annotations:
        summary: "A pool is over a tenth short of ready units. Ask: zaroz status -n games duel"
- interval: 1m
  input_series:
  - {series: 'controller_runtime_reconcile_errors_total{job="zaroz-controller", controller="workload"}', values: 0+2x40}
  - {series: 'controller_runtime_reconcile_errors_total{job="zaroz-controller", controller="unit"}', values: 0x24 9x15}
  - {series: 'controller_runtime_reconcile_errors_total{job="other", controller="unit"}', values: 0+2x40}
  alert_rule_test:
  - {alertname: ZarozReconcileErrors, eval_time: 1m}
  - alertname: ZarozReconcileErrors
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning, controller: workload}
      exp_annotations:
        summary: "The workload reconciler keeps failing. Read the controller's log."
