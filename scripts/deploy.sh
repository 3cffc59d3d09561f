#!/usr/bin/env bash
# Installs deploy/zaroz.yaml into kubectl's current cluster, with the image $IMAGE.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/manifest.sh

rendered=$(manifest "${IMAGE:-}")
kubectl apply -f - <<<"$rendered"
kubectl -n zaroz-system rollout status --timeout 5m daemonsets,deployments
