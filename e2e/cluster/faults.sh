# Outages of the API server and of nodes.
# shellcheck shell=bash

drop_on_cp() { # TABLE MATCH...
  local match
  {
    echo "add table inet $1; add chain inet $1 input { type filter hook input priority 0; }"
    for match in "${@:2}"; do echo "add rule inet $1 input $match drop"; done
  } | on cp nft -f -
}

stop_dropping() { on cp nft "add table inet $1; delete table inet $1"; }

api_outage() { # stop|drop|freeze|start
  local pid
  pid=$(pid_of api) || true
  case ${1:-} in
  stop) kill_process api ;;
  drop) drop_on_cp api 'iifname != "lo" tcp dport 6443' ;;
  freeze) kill -STOP "$pid" ;;
  start)
    stop_dropping api
    if [ -n "$pid" ]; then kill -CONT "$pid"; else start_api; fi
    await_api
    ;;
  *) die "api needs stop, drop, freeze or start" ;;
  esac
}

# After an outage, the watches of Kubernetes' scheduler and controller manager back off for up to a minute. Meanwhile
# both act on stale caches: they use a cordoned node, and take live nodes for dead.
refresh_controllers() {
  kill_process scheduler
  kill_process controller-manager
  start_controllers
  eventually nodes_are_healthy
}

nodes_are_healthy() {
  local taints
  kubectl_ wait nodes --all --for=condition=Ready --timeout=0 &&
    taints=$(kubectl_ get nodes -o 'jsonpath={..taints[*].key}') &&
    ! grep -E 'node.kubernetes.io/(not-ready|unreachable)' <<<"$taints"
}

cut_node() { drop_on_cp "n$1" "ip saddr { 198.18.0.1$1, 198.19.$1.0/24 }"; }

unplug_node() { on cp ip link set "to-n$1" nomaster; }

heal_node() {
  stop_dropping "n$1"
  on cp ip link set "to-n$1" master switch
}

kill_node() {
  # The link is removed first, because a machine that loses power sends no TCP resets.
  [ ! -e "/run/netns/$NAME-n$1" ] || on cp ip link delete "to-n$1"
  kill_host "n$1"
  remove_host "n$1"
}

reboot_node() {
  kill_node "$1"
  stop_dropping "n$1"
  start_node "$1"
  await_node "$1"
}
