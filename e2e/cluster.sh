#!/usr/bin/env bash
# A real Kubernetes cluster on one Linux machine, with no Docker, no registry and no link to the
# outside. Each host is a set of namespaces and a cgroup. Run it as root; docs/testing.md has the map.
#
#   cluster.sh up | down | running         start afresh; remove every trace; exit 0 if it is up
#   cluster.sh install                     build this checkout's images and roll out deploy/zaroz-csi.yaml
#   cluster.sh images                      build and load those images, and install nothing
#   cluster.sh install-release             start afresh with the last release; install then upgrades it
#   cluster.sh test-images                 load the images that only the tests need
#   cluster.sh colyseus                    load the Colyseus example's image, and print the Node.js for its players
#   cluster.sh image NAME ENTRYPOINT ROOT  load the folder ROOT as an image; ENTRYPOINT is a JSON array
#   cluster.sh kubectl ARG...              kubectl as the cluster's admin
#   cluster.sh shell [ARG...]              bash, where kubectl, helm, zaroz and curl reach it as its admin
#   cluster.sh node N CMD...               run on node N: bpftool, ctr, conntrack, ...
#   cluster.sh client CMD...               run on the players' host
#   cluster.sh far CMD...                  run on a players' host behind a link with MTU 1280
#   cluster.sh api stop | drop | freeze    an API outage: refused, unanswered, or accepted and ignored
#   cluster.sh api start                   end any of them
#   cluster.sh refresh                     restart the scheduler and the controller manager, which lag after an outage
#   cluster.sh cut N | unplug N            disconnect node N from the control plane, or from everybody
#   cluster.sh heal N                      end either
#   cluster.sh kill N | reboot N           cut node N's power; start it again, with its disk
#   cluster.sh dir                         print the folder that has the logs and the kubeconfig
#
# `up` reads these variables, and the cluster keeps them until the next `up`:
#
#   CLUSTER_NODES       1 to 9; the default is 2
#   CLUSTER_PROXY_MODE  iptables, nftables, or both (the default): node 1 gets the first, the others the second
#   CLUSTER_NETWORK     the pod network: routed (the default), vxlan, or none, to bring your own CNI
#   CLUSTER_CNI         with none, a program that each node starts at each boot: PROGRAM N CONF_DIR BIN_DIR
set -euo pipefail

SELF=$(realpath "$0")
REPO=${SELF%/e2e/*}
NAME=${CLUSTER_NAME:-zaroz}
DIR=${CLUSTER_DIR:-/tmp/$NAME-cluster}
NODES=${CLUSTER_NODES:-2}
PROXY_MODE=${CLUSTER_PROXY_MODE:-both}
NETWORK=${CLUSTER_NETWORK:-routed}
CNI=${CLUSTER_CNI:-}

source "$REPO/scripts/tools.sh"
source "$REPO/e2e/cluster/process.sh"
source "$REPO/e2e/cluster/network.sh"
source "$REPO/e2e/cluster/control-plane.sh"
source "$REPO/e2e/cluster/node.sh"
source "$REPO/e2e/cluster/images.sh"
source "$REPO/e2e/cluster/stock.sh"
source "$REPO/e2e/cluster/faults.sh"
source "$REPO/e2e/cluster/released.sh"

check_settings() {
  read -r NODES <<<"$NODES"
  read -r PROXY_MODE <<<"${PROXY_MODE,,}"
  read -r NETWORK <<<"${NETWORK,,}"
  [[ $NODES == [1-9] ]] || die "CLUSTER_NODES is '$NODES': give a number from 1 to 9"
  [[ $PROXY_MODE =~ ^(iptables|nftables|both)$ ]] || die "CLUSTER_PROXY_MODE is '$PROXY_MODE': give iptables, nftables or both"
  [[ $NETWORK =~ ^(routed|vxlan|none)$ ]] || die "CLUSTER_NETWORK is '$NETWORK': give routed, vxlan or none"
  [ -n "$CNI" ] || return 0
  [ "$NETWORK" = none ] || die "CLUSTER_CNI needs CLUSTER_NETWORK=none"
  [[ -f $CNI && -x $CNI ]] || die "CLUSTER_CNI is '$CNI': give the path of an executable file"
  CNI=$(realpath -s -- "$CNI")
}

up() {
  local n
  check_settings
  need_cluster_tools
  down
  # On a tmpfs, etcd and containerd wait for no disk, and `down` has no folder tree to delete as root.
  mkdir "$DIR" || die "$DIR is in the way: remove it, or set CLUSTER_DIR"
  mount -t tmpfs -o mode=755 "$NAME-cluster" "$DIR"
  printf '%s=%q\n' NODES "$NODES" PROXY_MODE "$PROXY_MODE" NETWORK "$NETWORK" CNI "$CNI" >"$DIR/settings"

  say "starting the control plane"
  create_network
  start_control_plane
  say "starting $NODES nodes, kube-proxy mode: $PROXY_MODE, pod network: ${CNI:-$NETWORK}"
  for n in $(seq "$NODES"); do start_node "$n"; done
  for n in $(seq "$NODES"); do await_node "$n"; done
  eventually kubectl_ get serviceaccount default
  load_programs zaroz-pause:dev '["sleep", "2147483647"]'
  touch "$DIR/up"
  say "the cluster is up; its logs are in $DIR"
}

down() {
  local hosts
  exists || return 0
  say "removing the cluster"
  for hosts in "$DIR"/*.cgroups; do
    [ ! -e "$hosts" ] || kill_host "$(basename "$hosts" .cgroups)"
  done
  remove_network
  umount --lazy "$DIR"
  rmdir "$DIR"
}

exists() { [ "$(findmnt -rn -o SOURCE --mountpoint "$DIR")" = "$NAME-cluster" ]; }

# The folder remains if somebody ends the processes, as a logout may, so this checks for etcd too.
running() { [ -e "$DIR/up" ] && pid_of etcd >/dev/null; }

main() {
  local verb=${1:-help}
  shift || true
  case $verb in
  help | -h | --help) sed -n '2,/^set /s/^# \?//p' "$SELF" && return ;;
  dir) echo "$DIR" && return ;;
  esac
  [ "$EUID" = 0 ] || die "the cluster is made of namespaces and cgroups: run this as root"
  case $verb in
  up | down | running)
    "$verb"
    return
    ;;
  esac
  exists || die "there is no cluster: start one with $0 up"
  # shellcheck source=/dev/null
  source "$DIR/settings"
  case $verb in
  node | cut | unplug | heal | kill | reboot)
    [[ ${1:-} == [1-$NODES] ]] || die "$verb needs a node's number, from 1 to $NODES"
    ;;
  esac
  case $verb in
  install) install_zaroz ;;
  images) load_zaroz_images ;;
  install-release) install_release ;;
  test-images) load_test_images ;;
  colyseus)
    load_colyseus >&2
    echo "$NODE_TOOLS/bin/node"
    ;;
  image) load_image "$@" ;;
  kubectl) kubectl_ "$@" ;;
  shell) KUBECONFIG=$DIR/kubeconfig PATH=$REPO/bin/e2e/zaroz:$PATH NO_PROXY='*' exec nsenter --net="/run/netns/$NAME-cp" bash --norc "$@" ;;
  node) on_node "$@" ;;
  client | far) exec nsenter --net="/run/netns/$NAME-$verb" "$@" ;;
  api) api_outage "$@" ;;
  refresh) refresh_controllers ;;
  cut | unplug | heal | kill | reboot | boot) "${verb}_node" "$1" ;;
  *) die "unknown verb '$verb': see $0 help" ;;
  esac
}

main "$@"
