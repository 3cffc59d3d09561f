#!/usr/bin/env bash
# Packs deploy/chart into FILE, with IMAGE as its default image.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/scripts/tools.sh"
(($# == 3)) || die "usage: pack-chart.sh VERSION IMAGE FILE"
version=$1 image=$2 file=$3
command -v helm >/dev/null || need_helm

[[ $image =~ ^(([][[:alnum:].:-]+/)?[[:alnum:]._/-]+)(:([[:alnum:]._-]+))?(@([[:alnum:]:]+))?$ ]] ||
  die "IMAGE is '$image': give such as registry.example/zaroz:v1"
repository=${BASH_REMATCH[1]} tag=${BASH_REMATCH[4]:-latest} digest=${BASH_REMATCH[6]}
# An empty tag follows the chart's appVersion, also in an upgrade with --reuse-values.
[ "$tag" != "$version" ] || tag=

# A chart's version must be a semantic one, which the name of a commit is not.
number='(0|[1-9][0-9]*)'
word="($number|[0-9]*[[:alpha:]-][[:alnum:]-]*)"
semantic=${version#v}
[[ $semantic =~ ^$number\.$number\.$number(-$word(\.$word)*)?$ ]] || semantic=0.0.0-build-${version//[._]/-}

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cp -r "$root/deploy/chart" "$work/chart"
cp "$root/LICENSE" "$work/chart"
sed -e "s|^  repository: .*|  repository: \"$repository\"|" -e "s|^  tag: .*|  tag: \"$tag\"|" -e "s|^  digest: .*|  digest: \"$digest\"|" \
  "$root/deploy/chart/values.yaml" >"$work/chart/values.yaml"
helm package "$work/chart" --version "$semantic" --app-version "$version" --destination "$work" >/dev/null
# This checks the image against the schema.
helm template zaroz "$work"/zaroz-*.tgz --kube-version 1.32.0 >/dev/null
mv "$work"/zaroz-*.tgz "$file"
