#!/usr/bin/env bash
# Builds a release into dist/: binaries, an OCI archive of the Linux ones, the manifests, the chart and
# checksums.
# VERSION, IMAGE and PLATFORMS override the defaults.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh
source scripts/manifest.sh

VERSION=${VERSION:-$(git describe --tags --always --dirty)} || die "this is no git checkout: make dist VERSION=v1.0.0"
[[ $VERSION =~ ^[[:alnum:]][[:alnum:]._-]{0,127}$ ]] || die "VERSION is '$VERSION': it is an image's tag too, so use letters, digits and . _ -"
# A name with no registry would be pulled from a stranger's account on Docker Hub.
IMAGE=${IMAGE:-localhost/zaroz:$VERSION}
PLATFORMS=${PLATFORMS:-linux/amd64 linux/arm64 darwin/arm64 windows/amd64}
PLATFORMS=${PLATFORMS//,/ }
for platform in $PLATFORMS; do
  grep -qxF -- "$platform" <(go tool dist list) || die "PLATFORMS has '$platform': give such as linux/amd64, from 'go tool dist list'"
done

# The last release stays until this one is whole.
mkdir -p bin
stage=$(mktemp -d "$PWD/bin/dist.XXXXXX")
trap 'rm -rf "$stage"' EXIT
manifest "$IMAGE" >"$stage/zaroz-$VERSION.yaml"
manifest "$IMAGE" zaroz-csi.yaml >"$stage/zaroz-$VERSION-csi.yaml"
scripts/pack-chart.sh "$VERSION" "$IMAGE" "$stage/zaroz-$VERSION-chart.tgz"
cp LICENSE "$stage"
linux=()
for platform in $PLATFORMS; do
  os=${platform%/*} arch=${platform#*/}
  binary=$stage/zaroz-$VERSION-$os-$arch$(GOOS=$os GOARCH=$arch go env GOEXE)
  say "building for $platform"
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o "$binary" ./cmd/zaroz
  [ "$os" != linux ] || linux+=("$arch=$binary")
done
if ((${#linux[@]})); then
  say "packing the image $IMAGE"
  go -C tools run ./image "$IMAGE" "$stage/zaroz-$VERSION-image.tar" "${linux[@]}"
fi
(cd "$stage" && openssl dgst -sha256 -r zaroz-* >SHA256SUMS)
chmod 755 "$stage"
rm -rf dist
mv "$stage" dist
ls -lh dist
