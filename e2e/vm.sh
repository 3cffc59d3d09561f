#!/usr/bin/env bash
# Runs Zaroz on a node as distributions ship it: Debian's own kernel with its default limits, and cgroup v2 alone.
# The node and its control plane are a test cluster inside QEMU, which needs no KVM and has no network card. It sees the
# machine's programs and this checkout, read-only. Run it as root.
set -euo pipefail

SELF=$(realpath "$0")
REPO=${SELF%/e2e/*}
source "$REPO/scripts/tools.sh"
source "$REPO/scripts/kernel.sh"
source "$REPO/e2e/cluster/images.sh"

cluster() { "$REPO/e2e/cluster.sh" "$@"; }
in_agent() { cluster kubectl -n zaroz-system exec daemonset/zaroz-agent -- /zaroz "$@"; }

start_restricted_pool() {
  cluster kubectl apply -f - <<END
apiVersion: v1
kind: Namespace
metadata: {name: restricted, labels: {pod-security.kubernetes.io/enforce: restricted, zaroz.dev/units: allowed}}
---
apiVersion: zaroz.dev/v1
kind: Workload
metadata: {name: arena, namespace: restricted}
spec:
  template:
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
      - {name: server, image: "zaroz-arena:dev", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
END
  cluster kubectl -n restricted wait --timeout 2m --for condition=Ready workload/arena
}

# check is what runs in the virtual machine.
check() {
  local network
  say "Linux $(uname -r), with $(stat -f -c %T /sys/fs/cgroup) at /sys/fs/cgroup"
  CLUSTER_NODES=1 cluster up
  [ "$(cluster node 1 stat -f -c %T /sys/fs/cgroup)" = cgroup2fs ] || die "the node has cgroup v1"
  cluster install
  cluster kubectl apply -f "$REPO/deploy/examples/arena.yaml"
  cluster kubectl rollout status --timeout 2m deployment/arena
  start_restricted_pool
  in_agent doctor --kubelet-dir /var/lib/kubelet | tee /tmp/doctor
  grep -q '^warn  limits .* is 128,' /tmp/doctor || die "doctor does not warn of the default limit"

  # Emulating the 60 pods whose shims would use up root's instances takes too long, so the limit comes down instead.
  say "restarting the agent while root can have no more inotify instances"
  sysctl -qw fs.inotify.max_user_instances=1
  cluster kubectl -n zaroz-system delete pods -l app.kubernetes.io/name=zaroz-agent
  cluster kubectl -n zaroz-system rollout status --timeout 2m daemonset/zaroz-agent
  # The new agent has to unmount the CSI volume.
  cluster kubectl delete --timeout 2m namespace restricted
  cluster shell -c 'zaroz doctor && zaroz doctor --traffic'
  # One node is not enough for doctor to check the way in from outside.
  for network in udp tcp; do cluster client "$REPO/bin/e2e/arena" play -n 10 -network "$network" 198.18.0.11:30777; done
  echo "node test passed"
}

share() { # FOLDER...
  local dir
  for dir; do mount --mkdir --bind -o ro "$dir" "$work/shared$dir"; done
}

write_init() {
  cat >"$1/init" <<END
#!/bin/busybox sh
/bin/busybox --install -s /bin
modprobe -a virtio_pci virtiofs overlay
mkdir /host /changes /new
mount -t virtiofs host /host
mount -t tmpfs tmpfs /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work overlay /new
cd /new
mkdir -p dev proc sys run tmp var/lib var/log
ln -s /run var/run
ln -s usr/bin usr/sbin usr/lib usr/lib64 .
mkdir -p lib/modules
ln -s '$(echo "$KERNEL"/lib/modules/*)' lib/modules/
ln -sf '$(command -v busybox)' sbin/modprobe
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t devtmpfs devtmpfs dev
mount -t tmpfs tmpfs run
mount -t cgroup2 -o nsdelegate,memory_recursiveprot cgroup2 sys/fs/cgroup
ln -s /proc/self/fd dev/fd
# systemd gives its services this hard limit.
ulimit -Hn 524288
export HOME='$HOME' XDG_CACHE_HOME='$CACHE' PATH='$PATH' GOCACHE='$(go env GOCACHE)' GOMODCACHE='$(go env GOMODCACHE)' GOPROXY=off
exec switch_root /new /bin/bash -c '"\$0" check || tail -n 30 /tmp/zaroz-cluster/n1/*.log; busybox reboot -f' '$SELF'
END
  chmod +x "$1/init"
}

boot() {
  local server
  need_cluster_tools
  need_kernel
  work=$(mktemp -d)
  trap 'umount --recursive "$work" && rmdir "$work"' EXIT
  mount -t tmpfs tmpfs "$work"
  # The same build in the virtual machine then has nothing to compile.
  build_programs
  share /usr /etc "$REPO" "$CACHE" "$(go env GOROOT)" "$(go env GOCACHE)" "$(go env GOMODCACHE)"

  install -D "$(command -v busybox)" "$work/root/bin/busybox"
  add_modules "$work/root" virtio_pci virtiofs overlay
  write_init "$work/root"
  /usr/lib/qemu/virtiofsd --socket-path="$work/socket" -o source="$work/shared",cache=always,log_level=err &
  server=$!
  until [ -S "$work/socket" ]; do
    kill -0 "$server" || die "virtiofsd did not start"
    sleep 0.1
  done
  # With -icount the guest's clock counts instructions, so its timeouts hold however slow or busy this machine is.
  boot_kernel "$work/root" 80m -icount shift=0 -m 6G -object memory-backend-memfd,id=ram,size=6G,share=on -numa node,memdev=ram \
    -chardev socket,id=host,path="$work/socket" -device vhost-user-fs-pci,chardev=host,tag=host | tee "$work/console"
  wait "$server"
  grep -q '^node test passed' "$work/console"
}

[ "$EUID" = 0 ] || die "run this as root"
case ${1:-} in
check | boot) "$1" ;;
*) exec unshare --mount "$SELF" boot ;;
esac
