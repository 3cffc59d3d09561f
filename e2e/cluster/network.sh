# The hosts' network namespaces. Each IPv4 address 198.A.B.C is paired with 2001:db8:A:B::C.
#
#   far ---- router --(MTU 1280)-- cp, with the switch ---- client, n1, n2, ...
#
# shellcheck shell=bash

# VXLAN's headers take 50 bytes of 1500.
VXLAN_MTU=1450

on() { # HOST CMD...
  nsenter --net="/run/netns/$NAME-$1" "${@:2}"
}

ipv6_of() { # A.B.C
  local a b c
  IFS=. read -r a b c <<<"$1"
  echo "2001:db8:$a:$b::$c"
}

add_host() { # HOST
  ip netns add "$NAME-$1"
  on "$1" sysctl -qw net.ipv6.conf.{all,default}.{accept_dad,disable_ipv6}=0 net.ipv4.conf.{all,default}.rp_filter=0
  on "$1" ip link set lo up
}

forward() { on "$1" sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1; }

add_address() { # HOST LINK A.B.C
  on "$1" ip address add "198.$3/24" dev "$2"
  on "$1" ip address add "$(ipv6_of "$3")/64" dev "$2"
  on "$1" ip link set "$2" up
}

add_route() { # HOST A.B|default VIA OPTION...
  local v4=default v6=default
  [ "$2" = default ] || v4=198.$2.0/24 v6=$(ipv6_of "$2.0")/64
  on "$1" ip route add "$v4" via "198.$3" "${@:4}"
  on "$1" ip -6 route add "$v6" via "$(ipv6_of "$3")" "${@:4}"
}

# connect_to_switch gives the host a fixed MAC address, or after a reboot the others would go on sending to the old
# one.
connect_to_switch() { # HOST C
  on cp ip link add "to-$1" type veth peer name eth0 netns "$NAME-$1" address "$(printf '02:00:00:00:00:%02x' "$2")"
  on cp ip link set "to-$1" master switch up
  add_address "$1" eth0 "18.0.$2"
}

create_network() {
  local n host
  mountpoint -q /run/netns || touch "$DIR/mounted-netns"
  for host in cp client router far; do add_host "$host"; done
  forward cp
  forward router
  on cp ip link add switch address 02:00:00:00:00:01 type bridge mcast_snooping 0
  # Like a real switch, it passes frames without netfilter. The settings exist only if br_netfilter is loaded.
  on cp sysctl -qew net.bridge.bridge-nf-call-{ip,ip6}tables=0
  add_address cp switch 18.0.1
  connect_to_switch client 100

  on cp ip link add narrow mtu 1280 type veth peer name narrow mtu 1280 netns "$NAME-router"
  on router ip link add wide type veth peer name eth0 netns "$NAME-far"
  add_address cp narrow 18.201.1
  add_address router narrow 18.201.2
  add_address router wide 18.200.1
  add_address far eth0 18.200.100
  add_route cp 18.200 18.201.2
  add_route router default 18.201.1
  # far always announces a large MSS, so that the other end has to discover the path's MTU for itself.
  add_route far default 18.200.1 advmss 1440
  # A veth neither computes nor verifies checksums by default. With offloading off, a wrong checksum is dropped on
  # this link.
  for host in cp router; do on "$host" ethtool -K narrow tx off rx off >/dev/null; done

  # cp has routes to the pods and is the nodes' gateway, but it must not stand in for a broken pod network.
  on cp ip rule add iif switch to 198.19.0.0/16 unreachable
  on cp ip -6 rule add iif switch to 2001:db8:19::/48 unreachable
  for n in $(seq "$NODES"); do
    add_route cp "19.$n" "18.0.1$n"
    # These routes act as a load balancer that keeps the destination address.
    for host in cp client; do add_route "$host" "18.$n" "18.0.1$n"; done
  done
}

connect_node() { # N
  add_host "n$1"
  forward "n$1"
  # The tests count refusals, and the kernel would send each client only about one a second.
  on "n$1" sysctl -qw net.ipv4.icmp_ratemask=0 net.ipv6.icmp.ratemask=0
  connect_to_switch "n$1" "1$1"
  add_route "n$1" default 18.0.1
  case $NETWORK in
  routed) route_to_pods "$1" ;;
  vxlan) tunnel_to_pods "$1" ;;
  esac
}

peers_of() { seq "$NODES" | grep -vx "$1"; } # N

route_to_pods() { # N
  local peer
  for peer in $(peers_of "$1"); do add_route "n$1" "19.$peer" "18.0.1$peer"; done
}

# tunnel_to_pods builds an overlay like Flannel's. A node's end has the first address of its pod range, so that is the
# source of what the node sends or masquerades to other nodes' pods.
tunnel_to_pods() { # N
  local peer address mac=02:00:00:00:01:0
  on "n$1" ip link add overlay address "$mac$1" mtu "$VXLAN_MTU" up type vxlan id 1 dstport 8472 local "198.18.0.1$1" dev eth0 nolearning
  for address in "198.19.$1.0" "$(ipv6_of "19.$1.0")"; do on "n$1" ip address add "$address" dev overlay; done
  for peer in $(peers_of "$1"); do
    on "n$1" bridge fdb add "$mac$peer" dev overlay dst "198.18.0.1$peer"
    for address in "198.19.$peer.0" "$(ipv6_of "19.$peer.0")"; do on "n$1" ip neighbour add "$address" lladdr "$mac$peer" dev overlay; done
    add_route "n$1" "19.$peer" "19.$peer.0" dev overlay onlink
  done
}

remove_host() { [ ! -e "/run/netns/$NAME-$1" ] || ip netns delete "$NAME-$1"; }

remove_network() {
  local host
  for host in cp client router far n{1..9}; do remove_host "$host"; done
  # The first `ip netns add` on a machine makes this mount.
  if [ -e "$DIR/mounted-netns" ] && [ -z "$(ip netns list)" ]; then umount /run/netns || true; fi
}
