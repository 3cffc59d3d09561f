{{- define "zaroz.image" -}}
{{- $image := .Values.image -}}
{{ trim $image.repository }}:{{ get $image "tag" | trim | default .Chart.AppVersion }}{{ with get $image "digest" | trim }}@{{ . }}{{ end }}
{{- end }}

{{/* zaroz.text prints a scalar, or a list with commas. toString would print a million as 1e+06. */}}
{{- define "zaroz.text" -}}
{{ if kindIs "slice" . }}{{ regexReplaceAll `\s*,\s*` (join "," .) "," | trim }}{{ else if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end }}
{{- end }}

{{/* zaroz.flags turns a map of flags into items of args. */}}
{{- define "zaroz.flags" -}}
{{- range $name, $value := . }}
- {{ printf "--%s=%s" $name (include "zaroz.text" $value) | quote }}
{{- end }}
{{- end }}

{{/* zaroz.env turns a map of variables into items of env. */}}
{{- define "zaroz.env" -}}
{{- range $name, $value := . }}
- {name: {{ quote $name }}, value: {{ include "zaroz.text" $value | quote }} }
{{- end }}
{{- end }}

{{/* zaroz.fields prints those fields of a map that are not empty. The API server would drop the others, and each apply would add them again. */}}
{{- define "zaroz.fields" -}}
{{- range $name, $value := . }}
{{- with $value }}
{{ dict $name . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "zaroz.kubeletDir" -}}
{{ trim .Values.csi.kubeletDir | clean }}
{{- end }}

{{/* zaroz.agentMetricsPort is empty if the agent serves no metrics. */}}
{{- define "zaroz.agentMetricsPort" -}}
{{ .Values.agent.flags | default dict | dig "metrics-address" ":9747" | regexFind "[0-9]+$" }}
{{- end }}
