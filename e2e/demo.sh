#!/usr/bin/env bash
# Fills one unit of deploy/examples/arena.yaml under live players, and shows what that does.
# It uses the test cluster if that is up. Otherwise it starts one, and removes it unless KEEP=1.
set -euo pipefail
cd "$(dirname "$0")/.."

cluster=e2e/cluster.sh
node_ports=(198.18.0.11:30777 198.18.0.12:30777)
started=false
player_pids=()

step() { printf '\n==> %s\n' "$*"; }
kubectl() { $cluster kubectl -n demo "$@"; }
play() { $cluster client bin/e2e/arena play "$@"; }

say_what_is_left() {
  if $cluster running; then
    step "The cluster is still up: try '$cluster kubectl -n demo get units', and end it with '$cluster down'"
  elif [ -d "$($cluster dir)" ]; then
    step "The cluster is not up: look for its logs in $($cluster dir), and remove what is left with '$cluster down'"
  else
    step "No cluster was started"
  fi
}

clean_up() {
  [ ${#player_pids[@]} = 0 ] || kill "${player_pids[@]}" 2>/dev/null || true
  if [ -n "${KEEP:-}" ]; then
    say_what_is_left
  elif $started; then
    $cluster down
  else
    # The Service goes first, to free its node port at once.
    kubectl delete --ignore-not-found service arena >/dev/null
    $cluster kubectl delete --ignore-not-found --wait=false namespace demo >/dev/null
  fi
}

players_per_unit() { awk '/ players$/ {n[$1] += $2} END {for (unit in n) print "    " unit "  " n[unit] " players"}' | sort; }

new_players() {
  local node_port
  for node_port in "${node_ports[@]}"; do play -n 20 "$node_port"; done | players_per_unit
}

if [ "$EUID" != 0 ]; then
  echo "error: the demo makes a cluster out of namespaces and cgroups: run it as root" >&2
  exit 1
fi
trap clean_up EXIT
if ! $cluster running; then
  started=true
  $cluster up
fi
$cluster install

step "An ordinary Deployment with the /zaroz volume, and a Service with the workload's label"
$cluster kubectl delete --ignore-not-found namespace demo >/dev/null
kubectl create namespace demo >/dev/null
kubectl apply -f deploy/examples/arena.yaml
kubectl rollout status --timeout 2m deployment/arena
for pod in $(kubectl get pods -o name); do
  kubectl wait --timeout 1m --for create "unit/${pod#*/}" >/dev/null
  kubectl wait --timeout 1m --for jsonpath='{.status.inSet}'=true "unit/${pod#*/}" >/dev/null
done
kubectl get units
# A node that has no unit itself learns of the other nodes' units a moment later.
for node_port in "${node_ports[@]}"; do
  for _ in $(seq 50); do ! play "$node_port" >/dev/null 2>&1 || break; sleep 0.2; done
done

step "40 players join through the two nodes, and stay"
players_log=$($cluster dir)/demo-players
: >"$players_log"
for node_port in "${node_ports[@]}"; do
  $cluster client bin/e2e/arena play -n 20 -for 10m "$node_port" >>"$players_log" &
  player_pids+=($!)
done
until (($(awk '{n += $2} END {print n + 0}' "$players_log") == 40)); do
  kill -0 "${player_pids[0]}"
  kill -0 "${player_pids[1]}"
  sleep 0.1
done
players_per_unit <"$players_log"

full=$(kubectl get units -o jsonpath='{.items[0].metadata.name}')
step "In $full: echo false > /zaroz/signals/accepting"
kubectl exec "$full" -- sh -c 'echo false > /zaroz/signals/accepting'
kubectl wait --timeout 1m --for jsonpath='{.status.reason}'=NotAccepting "unit/$full" >/dev/null

step "40 new players"
newcomers=$(new_players)
echo "$newcomers"
[[ $newcomers != *"$full"* ]] || { echo "error: the full unit got new players" >&2 && exit 1; }

step "bpftool map dump name zaroz_units"
$cluster node 1 bpftool map dump name zaroz_units | tr -s ' \n' ' ' | grep -oE '\{ "name": "demo/[^}]*\}' | sed 's/^/    /'

step "kubectl get units"
kubectl get units

step "In $full: echo true > /zaroz/signals/accepting, and 40 new players"
kubectl exec "$full" -- sh -c 'echo true > /zaroz/signals/accepting'
kubectl wait --timeout 1m --for jsonpath='{.status.inSet}'=true "unit/$full" >/dev/null
new_players

step "The first 40 played all the while"
kill "${player_pids[@]}"
for pid in "${player_pids[@]}"; do wait "$pid"; done
player_pids=()
grep 'players sent' "$players_log" | sed 's/^/    /'
