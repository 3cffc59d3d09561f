{{- /*
The CRDs are templates, because Helm never upgrades those in a chart's crds folder. Deleting one would delete every
object of its kind, so the annotations tell Helm, Argo CD and Flux to keep them. Those tools may remove the guard in
crd-policy.yaml first.
*/}}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := merge $crd.metadata.annotations $keep }}
---
{{ toYaml $crd }}
{{- end }}
