{{- /* This file renders nothing. It refuses the values that values.schema.json cannot judge. */}}

{{- $service := .Values.api.service }}
{{- if and $service.nodePort (eq $service.type "ClusterIP") }}
{{- fail "api.service.nodePort needs api.service.type NodePort or LoadBalancer" }}
{{- end }}
{{- range $name := list "loadBalancerClass" "loadBalancerSourceRanges" }}
{{- if and (get $service $name) (ne $service.type "LoadBalancer") }}
{{- fail (printf "api.service.%s needs api.service.type LoadBalancer" $name) }}
{{- end }}
{{- end }}

{{- range $part, $values := pick .Values "agent" "controller" }}
{{- if hasKey ($values.podLabels | default dict) "app.kubernetes.io/name" }}
{{- fail (printf "%s.podLabels cannot change app.kubernetes.io/name, by which Zaroz finds its pods" $part) }}
{{- end }}
{{- range $name, $_ := pick ($values.env | default dict) "NODE_NAME" "NODE_IP" "POD_NAMESPACE" "POD_NAME" }}
{{- fail (printf "%s.env.%s is set by the chart: remove it" $part $name) }}
{{- end }}
{{- end }}

{{- /* An agent checks its flags too, but only once it is on a node. */}}
{{- $flags := .Values.agent.flags | default dict }}
{{- $ranges := dict }}
{{- range $name, $default := dict "public-port-range" "20000-29999" "service-node-port-range" "30000-32767" }}
{{- $text := include "zaroz.text" (dig $name $default $flags) }}
{{- $numbers := regexFindAll "[0-9]+" $text 2 }}
{{- $range := dict "first" (first $numbers | atoi) "last" (last $numbers | atoi) "text" $text }}
{{- if or (hasPrefix "-" $text) (lt $range.first 1) (gt $range.first $range.last) (gt $range.last 65535) }}
{{- fail (printf "agent.flags.%s is %q: give two ports from 1 to 65535, the lower one first" $name $text) }}
{{- end }}
{{- $_ := set $ranges $name $range }}
{{- end }}
{{- $public := get $ranges "public-port-range" }}
{{- $node := get $ranges "service-node-port-range" }}
{{- if and (le $public.first $node.last) (le $node.first $public.last) }}
{{- fail (printf "agent.flags.public-port-range %s overlaps agent.flags.service-node-port-range %s" $public.text $node.text) }}
{{- end }}
{{- if gt (include "zaroz.agentMetricsPort" . | atoi) 65535 }}
{{- fail "agent.flags.metrics-address: ports go up to 65535" }}
{{- end }}

{{- $lists := dict
  "public-address-types" (list "(?i)^((ex|in)ternal(ip|dns)|hostname)$" "ExternalIP, InternalIP, ExternalDNS, InternalDNS or Hostname")
  "nodeport-addresses" (list "(?i)^(primary|localhost|all|[0-9a-f.:]+/[0-9]{1,3})$" "primary, all, or a range such as 10.0.0.0/8")
  "runtime-socket" (list "^/" "an absolute path")
  "api-name" (list `(?i)^([\w.*-]*|[0-9a-f]*:[0-9a-f]*:[0-9a-f.:]*)$` "a host name or an IP address, without a scheme or a port")
}}
{{- range $part, $values := pick .Values "agent" "controller" }}
{{- range $name, $value := $values.flags }}
{{- with $rule := get $lists $name }}
{{- range include "zaroz.text" $value | splitList "," }}
{{- if not (regexMatch (first $rule) (trim .)) }}
{{- fail (printf "%s.flags.%s has %q: give %s" $part $name . (last $rule)) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
