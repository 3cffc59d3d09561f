# The last release, from which the tests upgrade.
# shellcheck shell=bash

RELEASE=96a64db
RELEASE_DIR=$CACHE/zaroz-release-$RELEASE

# build_release puts the release's image and manifest in the cache, unless they are there.
build_release() {
  local work
  [ ! -d "$RELEASE_DIR" ] || return 0
  git -C "$REPO" cat-file -e "$RELEASE^{commit}" 2>/dev/null ||
    die "the upgrade test needs the commit $RELEASE, which this checkout lacks: clone with git, or run git fetch --unshallow"
  say "building the release $RELEASE"
  mkdir -p "$CACHE"
  work=$(mktemp -d "$RELEASE_DIR.XXXXXX")
  mkdir "$work/source"
  git -C "$REPO" archive "$RELEASE" | tar -xC "$work/source"
  CGO_ENABLED=0 go -C "$work/source" build -buildvcs=false -ldflags=-w -o "$work/root/" ./cmd/zaroz
  sed 's/image: zaroz:dev$/image: zaroz:released/' "$work/source/deploy/zaroz.yaml" >"$work/zaroz.yaml"
  rm -r "$work/source"
  mv "$work" "$RELEASE_DIR"
}

# install_release starts a new cluster, because a node that has run this checkout still has its pins and checkpoint,
# and the API server still has its policies. This checkout's images are loaded too, so that install_zaroz is then no
# more than the `kubectl apply` of a real upgrade.
install_release() {
  build_release
  up
  load_test_images
  load_zaroz_images
  load_image zaroz:released '["/zaroz"]' "$RELEASE_DIR/root"
  roll_out "$RELEASE_DIR/zaroz.yaml"
}
