# Images, made from the machine's own files and handed straight to each node's containerd.
# shellcheck shell=bash

load_image() { # NAME ENTRYPOINT ROOT
  local work digest n
  (($# == 3)) || die "image needs a name, an entrypoint and a folder"
  work=$(mktemp -d -p "$DIR")
  tar -C "$3" -cf "$work/layer.tar" .
  digest=$(openssl dgst -sha256 -r "$work/layer.tar" | cut -d' ' -f1)
  cat >"$work/config.json" <<END
{"architecture": "$(go env GOHOSTARCH)", "os": "linux", "config": {"Entrypoint": $2, "Env": ["PATH=/bin:/usr/bin"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$digest"]}}
END
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$1\"], \"Layers\": [\"layer.tar\"]}]" >"$work/manifest.json"
  for n in $(seq "$NODES"); do
    tar -C "$work" -c config.json manifest.json layer.tar | on_node "$n" ctr -n k8s.io images import - >/dev/null
    # containerd keeps a replaced image under its ID. Remove those, or each build would take more memory.
    on_node "$n" ctr -n k8s.io images list |
      awk 'NR > 1 {if ($1 ~ /^sha256:/) id[$3] = $1; else tagged[$3]} END {for (d in id) if (!(d in tagged)) print id[d]}' |
      on_node "$n" xargs -r ctr -n k8s.io images remove >/dev/null
  done
  rm -r "$work"
}

# A stamp is a checksum of the files from which an image was last loaded, so that it is loaded again only if they
# change.
is_current() { [ "$(cat "${@:2}" | cksum)" = "$(cat "$DIR/$1.stamp" 2>/dev/null)" ]; } # NAME FILE...
stamp() { cat "${@:2}" | cksum >"$DIR/$1.stamp"; }                                     # NAME FILE...

# copy_programs fills an image's folder with programs, their shared libraries, and the links to busybox. Node.js from
# conda-forge looks for its libraries in ../lib.
copy_programs() { # ROOT PROGRAM...
  local root=$1 file
  shift
  chmod 755 "$root"
  install -d -m 1777 "$root/tmp"
  for file; do install -D "$file" "$root/bin/${file##*/}"; done
  for file in $(ldd "$@" 2>/dev/null | grep -oP '/\S+(?= \(0x)'); do install -D "$file" "$root${file#"$NODE_TOOLS/bin/.."}"; done
  for file in $(busybox --list); do [ -e "$root/bin/$file" ] || ln -s busybox "$root/bin/$file"; done
}

# load_programs makes an image of busybox and the given programs.
load_programs() { # NAME ENTRYPOINT PROGRAM...
  local programs root
  programs=("$(command -v busybox)" "${@:3}")
  ! is_current "$1" "${programs[@]}" || return 0
  say "loading the image $1"
  root=$(mktemp -d -p "$DIR")
  copy_programs "$root" "${programs[@]}"
  load_image "$1" "$2" "$root"
  rm -r "$root"
  stamp "$1" "${programs[@]}"
}

# load_colyseus makes the image that examples/colyseus/Dockerfile describes. It is large, and only one test needs it.
load_colyseus() {
  local example=$REPO/examples/colyseus root
  local sources=("$example"/{server.mjs,package.json,package-lock.json})
  need_npm "$example"
  ! is_current zaroz-colyseus:dev "${sources[@]}" || return 0
  say "loading the image zaroz-colyseus:dev"
  root=$(mktemp -d -p "$DIR")
  copy_programs "$root" "$(command -v busybox)" "$NODE_TOOLS/bin/node"
  mkdir "$root/app"
  cp -r "${sources[@]}" "$example/node_modules" "$root/app"
  chmod -R a+rX "$root/app"
  load_image zaroz-colyseus:dev '["node", "/app/server.mjs"]' "$root"
  rm -r "$root"
  stamp zaroz-colyseus:dev "${sources[@]}"
}

load_test_images() {
  local node
  node=$(node -p process.execPath) || die "the tests run the contract's sample: install Node.js"
  load_programs zaroz-node:dev '["node"]' "$node"
  need_unpacked "$UNPACKED/usr/sbin/nginx=nginx"
  load_programs zaroz-nginx:dev '["nginx"]' "$UNPACKED/usr/sbin/nginx" "$(command -v curl)"
  load_stock_servers
  # These are too big to load into every node's memory. Their tests run them on the control plane's host.
  need_conda "$TOOLS" traefik traefik=3.7
  need_conda "$TOOLS" prometheus prometheus=2.34 # Debian's cannot discover pods.
}

build_programs() {
  local bin=$REPO/bin/e2e
  say "building zaroz and the example game server"
  # Without the commit ID in it, a binary changes only when its code does.
  CGO_ENABLED=0 go -C "$REPO" build -buildvcs=false -ldflags=-w -o "$bin/zaroz/" ./cmd/zaroz
  CGO_ENABLED=0 go -C "$REPO" build -buildvcs=false -ldflags=-w -o "$bin/" ./examples/arena ./examples/matchmaker
}

load_zaroz_images() {
  local bin=$REPO/bin/e2e
  build_programs
  load_programs zaroz-arena:dev '["arena"]' "$bin/arena" "$bin/matchmaker" "$(command -v curl)"

  if ! is_current zaroz:dev "$bin/zaroz/zaroz"; then
    say "loading the image zaroz:dev"
    load_image zaroz:dev '["/zaroz"]' "$bin/zaroz"
    kubectl_ -n zaroz-system delete pods --all >/dev/null
    stamp zaroz:dev "$bin/zaroz/zaroz"
  fi
}

install_zaroz() {
  load_zaroz_images
  roll_out "$REPO/deploy/zaroz-csi.yaml"
}

roll_out() { # MANIFEST
  local workloads workload
  say "rolling out ${1#"$REPO/"}"
  kubectl_ apply -f "$1" >/dev/null
  workloads=$(kubectl_ -n zaroz-system get daemonsets,deployments -o name)
  for workload in $workloads; do
    kubectl_ -n zaroz-system rollout status --timeout 2m "$workload" >/dev/null && continue
    kubectl_ -n zaroz-system logs --all-pods --tail 20 "$workload" >&2
    die "$workload did not become ready"
  done
}
