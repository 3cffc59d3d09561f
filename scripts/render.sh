#!/usr/bin/env bash
# Renders the chart into the plain manifests, deploy/zaroz.yaml and deploy/zaroz-csi.yaml.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh
need_helm
need_kubectl

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cp deploy/namespace.yaml "$work"
echo 'resources: [namespace.yaml, chart.yaml]' >"$work/kustomization.yaml"

# kustomize sorts the objects. `kubectl delete -f` must reach the CRDs while the policy that guards them is still there.
render() { # FILE [HELM_FLAG...]
  helm template zaroz deploy/chart --namespace zaroz-system --set image.repository=zaroz "${@:2}" >"$work/chart.yaml"
  kubectl kustomize "$work" >"$1"
}
render deploy/zaroz.yaml
render deploy/zaroz-csi.yaml --set csi.enabled=true
