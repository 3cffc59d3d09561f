# A node: containerd, the kubelet and kube-proxy, in namespaces of every kind but the user's.
# shellcheck shell=bash

on_node() { # N CMD...
  local parent init
  parent=$(pid_of "n$1") || die "node $1 is not running"
  init=$(pgrep -P "$parent")
  (
    # Socket programs are attached to a cgroup, so the command must run in the node's to be subject to them.
    echo "$BASHPID" >"$(head -1 "$DIR/n$1.cgroups")/system/cgroup.procs"
    exec nsenter --target "$init" --all "${@:2}"
  )
}

start_node() { # N
  local system=$DIR/n$1.system
  connect_node "$1"
  create_cgroups "n$1"
  # The node's processes move into the child cgroup "system" once the cgroup namespace has its root, as under systemd.
  # A v2 cgroup can pass controllers to its children only while it has no process of its own. And in v1's cpu
  # hierarchy, each thread of the kubelet and containerd would otherwise weigh as much as all pods together.
  awk 'NR == 1 || /\/cpu(,cpuacct)?\// {print $0 "/system"}' "$DIR/n$1.cgroups" >"$system"
  xargs -d '\n' mkdir <"$system"
  # shellcheck disable=SC2016
  spawn "n$1" "n$1" unshare --cgroup sh -ec 'while read -r dir; do echo $$ >"$dir/cgroup.procs"; done <"$0"; exec "$@"' "$system" \
    unshare --mount --uts --ipc --pid --fork --kill-child --mount-proc "$SELF" boot "$1"
}

await_node() { # N
  eventually on_node "$1" curl -fsS --noproxy '*' http://127.0.0.1:10248/healthz http://127.0.0.1:10256/healthz --fail-early
  # A node is not Ready until it has a CNI, which the user may install only after `up`.
  [[ $NETWORK == none && -z $CNI ]] || eventually kubectl_ wait --for=condition=Ready "node/n$1"
}

# mount_cgroups gives the node the machine's own layout: v2 alone, or v1 controllers beside it.
mount_cgroups() { # V1_CONTROLLERS...
  local v2=/sys/fs/cgroup controllers controller
  if (($#)); then
    v2+=/unified
    mount -t tmpfs tmpfs /sys/fs/cgroup
    for controllers; do
      mount --mkdir -t cgroup -o "${controllers/#name=/none,name=}" cgroup "/sys/fs/cgroup/${controllers#name=}"
      [[ $controllers != *,* ]] || for controller in ${controllers//,/ }; do ln -s "$controllers" "/sys/fs/cgroup/$controller"; done
    done
  fi
  mount --mkdir -t cgroup2 cgroup2 "$v2"
}

mount_node() { # HOME
  local v1 setting file
  mapfile -t v1 < <(cgroup_v1 | cut -d' ' -f1)
  umount --lazy /sys
  mount -t sysfs sysfs /sys
  mount -t bpf bpf /sys/fs/bpf
  mount_cgroups "${v1[@]}"
  mount -t tmpfs tmpfs /run
  mount --bind "$1/lib" /var/lib
  mount --bind "$1/log" /var/log
  # The kubelet would set these for the whole machine. It leaves them alone if it reads the values that it wants.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp -p /run)
    echo "${setting#*=}" >"$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
  done
  mount --make-rshared /
}

configure_pod_network() { # N HOME
  local mtu=1500
  [ "$NETWORK" != vxlan ] || mtu=$VXLAN_MTU
  cat >"$2/cni/10-test.conflist" <<END
{"cniVersion": "1.0.0", "name": "test", "plugins": [
  {"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true, "mtu": $mtu,
   "ipam": {"type": "host-local", "ranges": [[{"subnet": "198.19.$1.0/24"}], [{"subnet": "2001:db8:19:$1::/64"}]]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
END
  iptables -t nat -A POSTROUTING -s "198.19.$1.0/24" ! -d 198.19.0.0/16 -j MASQUERADE
  ip6tables -t nat -A POSTROUTING -s "2001:db8:19:$1::/64" ! -d 2001:db8:19::/48 -j MASQUERADE
}

configure_node() { # N HOME
  # These are copies, not links, because CLUSTER_CNI may overwrite them.
  [ -d "$2/cni-bin" ] || cp -rL "$(cni_plugins)" "$2/cni-bin"
  # The settings for OOM scores and open files let a node run without CAP_SYS_RESOURCE.
  cat >"$2/containerd.toml" <<END
version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "$2/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "zaroz-pause:dev"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$2/cni-bin"
conf_dir = "$2/cni"
END
  cat >"$2/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: $(ulimit -Hn)
maxPods: 256
clusterDNS: [198.18.0.1]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: $2/volume-plugins
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
kubeAPIQPS: 200
kubeAPIBurst: 400
nodeLeaseDurationSeconds: 8
featureGates: {KubeletCrashLoopBackOffMax: true}
crashLoopBackOff: {maxContainerRestartPeriod: 1s}
END
}

# boot_node is process 1 of a node.
boot_node() { # N
  local home=$DIR/n$1 mode=${PROXY_MODE/both/nftables}
  [ "$PROXY_MODE $1" != "both 1" ] || mode=iptables
  [ $$ = 1 ] || die "boot is for the script's own use: try reboot"
  mkdir -p "$home"/{lib,log,cni}
  echo "n$1" >/proc/sys/kernel/hostname
  mount_node "$home"
  configure_node "$1" "$home"
  [ "$NETWORK" = none ] || configure_pod_network "$1" "$home"

  containerd -c "$home/containerd.toml" >>"$home/containerd.log" 2>&1 &
  eventually ctr version
  kubelet --config "$home/kubelet.yaml" --kubeconfig "$DIR/kubeconfig" --housekeeping-interval 1m \
    --node-ip "198.18.0.1$1,$(ipv6_of "18.0.1$1")" >>"$home/kubelet.log" 2>&1 &
  # The kubelet is spared measuring its disk, so it reports none, and the agent requests some.
  eventually kubectl --kubeconfig "$DIR/kubeconfig" --cache-dir "$DIR/kubectl-cache" patch "node/n$1" --subresource=status \
    -p '{"status": {"capacity": {"ephemeral-storage": "100Gi"}, "allocatable": {"ephemeral-storage": "100Gi"}}}'
  kube-proxy --kubeconfig "$DIR/kubeconfig" --proxy-mode "$mode" --cluster-cidr 198.19.0.0/17,2001:db8:19::/56 \
    --nodeport-addresses 198.18.0.0/16,2001:db8:18::/48 --conntrack-max-per-core 0 --oom-score-adj 0 >>"$home/kube-proxy.log" 2>&1 &
  [ -z "$CNI" ] || KUBECONFIG=$DIR/kubeconfig "$CNI" "$1" "$home/cni" "$home/cni-bin" >>"$home/cni.log" 2>&1 &
  wait
}
