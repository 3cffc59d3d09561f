{{- /*
This file renders nothing. It refuses an install that would not work, or would harm one that is there. Under
`helm template`, and so under Argo CD, each lookup finds nothing.
*/}}
{{- $namespace := .Release.Namespace }}

{{- $level := lookup "v1" "Namespace" "" $namespace | dig "metadata" "labels" "pod-security.kubernetes.io/enforce" "privileged" }}
{{- if ne $level "privileged" }}
{{- fail (printf "the namespace enforces the Pod Security level %s, which would refuse the agents. Run: kubectl label --overwrite namespace %s pod-security.kubernetes.io/enforce=privileged" $level $namespace) }}
{{- end }}

{{- range lookup "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "" "zaroz-agent" | dig "subjects" list }}
{{- if and (eq .name "zaroz-agent") (ne .namespace $namespace) }}
{{- fail (printf "Zaroz is installed in the namespace %s, and a cluster can have it only once. To upgrade it or take it over, pass --namespace %s" .namespace .namespace) }}
{{- end }}
{{- end }}

{{- /* An upgrade with --set forgets the earlier values. A pod with the CSI volume could then neither start nor finish. */}}
{{- if and (not .Values.csi.enabled) (lookup "storage.k8s.io/v1" "CSIDriver" "" "zaroz.dev") }}
{{- range (lookup "v1" "Namespace" "" "").items }}
{{- if eq (dig "metadata" "labels" "zaroz.dev/units" "" . | lower) "allowed" }}
{{- fail (printf "these values would remove the CSI driver, which the namespace %s uses: set csi.enabled, or first remove its label zaroz.dev/units and its pods with the volume" .metadata.name) }}
{{- end }}
{{- end }}
{{- end }}

{{- /* Taking over must not drop a flag that somebody has added by hand. */}}
{{- range $part, $kind := dict "agent" "DaemonSet" "controller" "Deployment" }}
{{- $live := lookup "apps/v1" $kind $namespace (print "zaroz-" $part) }}
{{- if and $live (not (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $live)) }}
{{- range (first $live.spec.template.spec.containers).args }}
{{- $flag := regexFind "^--[^=]+" . | trimPrefix "--" }}
{{- if eq $flag "kubelet-dir" }}
{{- $dir := trimPrefix "--kubelet-dir=" . | clean }}
{{- if not (and $.Values.csi.enabled (or (eq . "--kubelet-dir") (eq $dir (include "zaroz.kubeletDir" $)))) }}
{{- fail (printf "the running agents have %s, which these values would drop: set csi.enabled and csi.kubeletDir" .) }}
{{- end }}
{{- else if not (or (has $flag (list "" "namespace" "certificate-file")) (hasKey ((get $.Values $part).flags | default dict) $flag)) }}
{{- fail (printf "the running %s has %s, which these values would drop: set %s.flags.%s, or first remove it from the %s" $part . $part $flag $kind) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
