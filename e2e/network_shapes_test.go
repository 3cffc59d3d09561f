//go:build e2e

package e2e

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A networkShape changes the nodes' network until its test is over.
type networkShape struct {
	name         string
	keepsSomeOut bool
	// build returns the paths that the shape adds.
	build func(t *testing.T, s *sideBySide) []pathPair
}

var networkShapes = []networkShape{
	{"plain", false, func(*testing.T, *sideBySide) []pathPair { return nil }},
	{"firewalld", false, firewall(`
		chain forward { type filter hook forward priority 10;
			ct state established,related accept; ct status dnat accept; ct state invalid drop;
			ip saddr @trusted4 accept; ip6 saddr @trusted6 accept; reject with icmpx admin-prohibited; }
		chain input { type filter hook input priority 10;
			ct state established,related accept; ct status dnat accept; iif lo accept; meta l4proto ipv6-icmp accept;
			ip saddr @trusted4 accept; ip6 saddr @trusted6 accept; reject with icmpx admin-prohibited; }`)},
	{"a client is banned in raw", true, firewall(`
		chain ban { type filter hook prerouting priority raw; ip saddr 198.18.0.100 drop;
			ip6 saddr 2001:db8:18::100 meta l4proto { tcp, udp } drop; }`)},
	{"all is denied before DNAT", true, beforeDNAT("")},
	{"node ports are allowed before DNAT", true, beforeDNAT("th dport 30000-32767 accept;")},
	{"FORWARD drops by default", true, forwardDropsByDefault},
	{"pods are masqueraded at random", false, firewall(`
		chain outgoing { type nat hook postrouting priority srcnat - 5;
			ip saddr 198.19.0.0/17 ip daddr 198.18.0.0/16 masquerade fully-random;
			ip6 saddr 2001:db8:19::/56 ip6 daddr 2001:db8:18::/48 masquerade fully-random; }`)},
	{"reverse paths are strict", false, strictReversePaths},
	{"node ports are private", true, privateNodePorts},
	{"a public card comes late", false, publicCard},
	{"pods are on a secondary card", true, secondaryCard},
	{"node 1's address is on a bridge", true, addressOn(bridge, 1)},
	{"node 2's address is on a bridge", true, addressOn(bridge, 2)},
	{"the addresses are on macvlans", false, addressOn("ip link add upper link eth0 type macvlan mode passthru", Nodes...)},
	{"the link between the nodes is narrow", false, narrowPodNetwork},
	{"the firewall reloads", false, firewallReload},
	{"conntrack is flushed", false, conntrackFlush},
}

// With br_netfilter, a flow that is translated on a bridge cannot leave by the port that it came from. So such a node
// passes no flow on to another, not even for kube-proxy.
const bridge = "ip link add upper type bridge nf_call_iptables 1 nf_call_ip6tables 1 mcast_snooping 0; ip link set eth0 master upper"

// change runs a shell script on a node, and undo when the test is over. Both have the node's number in $n.
func (n Node) change(t *testing.T, script, undo string) {
	t.Cleanup(func() { n.Run(t, "sh", "-ec", "n="+n.String()+"\n"+undo) })
	n.Run(t, "sh", "-ec", "n="+n.String()+"\n"+script)
}

func onNodes(t *testing.T, script, undo string) {
	for _, n := range Nodes {
		n.change(t, script, undo)
	}
}

// needPlainRoutes skips a test that cannot work with the links and routes of an overlay or another CNI.
func needPlainRoutes(t *testing.T) {
	settings, err := os.ReadFile(filepath.Join(clusterDir, "settings"))
	require.NoError(t, err)
	if !strings.Contains(string(settings), "NETWORK=routed\n") {
		t.Skip("this test needs CLUSTER_NETWORK=routed")
	}
}

// onControlPlane is like onNodes for the control plane, which is the nodes' router. It runs the scripts once for each node.
func onControlPlane(t *testing.T, script, undo string) {
	for _, n := range Nodes {
		t.Cleanup(func() { Cluster(t, "shell", "-ec", "n="+n.String()+"\n"+undo) })
		Cluster(t, "shell", "-ec", "n="+n.String()+"\n"+script)
	}
}

// firewall gives each node these chains. They may trust the control plane, the nodes and the pods.
func firewall(chains string) func(*testing.T, *sideBySide) []pathPair {
	return func(t *testing.T, _ *sideBySide) []pathPair {
		onNodes(t, `nft 'table inet shape {
			set trusted4 { type ipv4_addr; flags interval; elements = { 198.18.0.0/27, 198.19.0.0/16 }; }
			set trusted6 { type ipv6_addr; flags interval; elements = { 2001:db8:18::/123, 2001:db8:19::/48 }; }
			`+chains+"\n}'", "nft delete table inet shape")
		return nil
	}
}

// beforeDNAT does what a pre-DNAT policy of Calico does.
func beforeDNAT(allow string) func(*testing.T, *sideBySide) []pathPair {
	return firewall(`chain policy_check { type filter hook prerouting priority mangle;
		ct state established,related accept; iif lo accept; meta l4proto ipv6-icmp accept;
		ip saddr @trusted4 accept; ip6 saddr @trusted6 accept; ` + allow + ` drop; }`)
}

// forwardDropsByDefault is what Docker does to a node. Only kube-proxy's iptables mode accepts its flows there.
func forwardDropsByDefault(t *testing.T, _ *sideBySide) []pathPair {
	if strings.Contains(Nodes[0].Run(t, "iptables", "-S", "FORWARD"), "FLANNEL-FWD") {
		t.Skip("Flannel accepts all traffic to pods, whatever the chain's policy")
	}
	rules := func(verb, policy string) (script string) {
		for command, sources := range map[string]string{"iptables": "198.18.0.0/27,198.19.0.0/16", "ip6tables": "2001:db8:18::/123,2001:db8:19::/48"} {
			script += fmt.Sprintf("%s %s FORWARD -s %s -j ACCEPT; %[1]s -P FORWARD %[4]s\n", command, verb, sources, policy)
		}
		return script
	}
	onNodes(t, rules("-A", "DROP"), rules("-D", "ACCEPT"))
	return nil
}

func strictReversePaths(t *testing.T, s *sideBySide) []pathPair {
	onNodes(t, "sysctl -w net.ipv4.conf.all.rp_filter=1", "sysctl -w net.ipv4.conf.all.rp_filter=0")
	return firewall(`chain reverse_path { type filter hook prerouting priority filter + 10;
		meta l4proto ipv6-icmp accept; meta nfproto ipv6 fib saddr . mark . iif oif missing drop; }`)(t, s)
}

// privateNodePorts gives the nodes an address outside kube-proxy's --nodeport-addresses.
func privateNodePorts(t *testing.T, s *sideBySide) []pathPair {
	addresses := func(verb, host, link string) string {
		return fmt.Sprintf("ip address %s 198.19.200.%s/24 dev %s; ip address %[1]s 2001:db8:19:200::%[2]s/64 dev %[3]s", verb, host, link)
	}
	onNodes(t, addresses("add", "1$n", "eth0"), addresses("delete", "1$n", "eth0"))
	Cluster(t, "client", "sh", "-ec", addresses("add", "100", "eth0"))
	t.Cleanup(func() { Cluster(t, "client", "sh", "-ec", addresses("delete", "100", "eth0")) })
	pairs := s.through(Client, func(n Node, f Family) netip.Addr { return f.addr(19, 200, 10+int(n)) })
	for _, p := range pairs {
		if p.kind == publicPath {
			p.ours.Await(t, p.unit.Name)
		}
	}
	return pairs
}

// secondCard links each node's eth1 to the router, which drops the packets from there that match one of the rules.
func secondCard(t *testing.T, drop4, drop6 string) {
	onControlPlane(t, `
		ip link add card$n up type veth peer name eth1 netns `+namespaceOf("n$n")+`
		ip address add 198.18.21$n.1/24 dev card$n; ip address add 2001:db8:18:21$n::1/64 dev card$n
		nft "table inet card$n { chain from_card { type filter hook prerouting priority raw;
			iif != card$n accept; meta l4proto ipv6-icmp accept; `+drop4+` drop; `+drop6+` drop; }; }"`,
		"nft delete table inet card$n; ip link delete card$n")
	onNodes(t, "ip address add 198.18.21$n.2/24 dev eth1; ip address add 2001:db8:18:21$n::2/64 dev eth1; ip link set eth1 up", "")
}

// publicCard moves the default route to a card whose gateway does not reach the cluster's own network.
func publicCard(t *testing.T, s *sideBySide) []pathPair {
	secondCard(t, "ip daddr { 198.18.0.0/24, 198.19.0.0/16 }", "ip6 daddr { 2001:db8:18::/64, 2001:db8:19::/48 }")
	onNodes(t, "ip route replace default via 198.18.21$n.1; ip -6 route replace default via 2001:db8:18:21$n::1",
		"ip route replace default via 198.18.0.1; ip -6 route replace default via 2001:db8:18::1")
	balancer := func(via4, via6 string) string {
		return "ip route replace 198.18.$n.0/24 via " + via4 + "; ip -6 route replace 2001:db8:18:$n::/64 via " + via6
	}
	onControlPlane(t, balancer("198.18.21$n.2", "2001:db8:18:21$n::2"), balancer("198.18.0.1$n", "2001:db8:18::1$n"))
	awaitAttached(t, s.pairs)
	// kube-proxy's nftables mode takes up to an hour to open node ports on a new address.
	return slices.DeleteFunc(s.through(Far, func(n Node, f Family) netip.Addr { return f.addr(18, 210+int(n), 2) }),
		func(p pathPair) bool { return p.kind != publicPath })
}

// secondaryCard routes like AWS's VPC CNI. Pods send through a card that passes only their own addresses, unless the
// connection came to an address of the first card. So replies from a load balancer's address are lost.
func secondaryCard(t *testing.T, s *sideBySide) []pathPair {
	needPlainRoutes(t)
	secondCard(t, "ip saddr != 198.19.0.0/16", "ip6 saddr != 2001:db8:19::/48")
	rules := func(verb string) (script string) {
		for ip, pods := range map[string]string{"ip -4": "198.19.$n.0/24", "ip -6": "2001:db8:19:$n::/64"} {
			script += fmt.Sprintf(`%s rule %s priority 512 to %s lookup main
				%[1]s rule %[2]s priority 1024 fwmark 0x80/0x80 lookup main
				%[1]s rule %[2]s priority 1536 from %[3]s iif cni0 lookup 2
				`, ip, verb, pods)
		}
		return script
	}
	onNodes(t, "ip route add default via 198.18.21$n.1 table 2; ip -6 route add default via 2001:db8:18:21$n::1 table 2\n"+rules("add"), rules("delete"))
	return firewall(`chain steer { type filter hook prerouting priority mangle;
		iif eth0 fib daddr . iif type local ct mark set ct mark or 0x80;
		iifname cni0 ct state new ip daddr != 198.19.0.0/17 ct mark set ct mark or 0x80;
		iifname cni0 ct state new ip6 daddr != 2001:db8:19::/56 ct mark set ct mark or 0x80;
		iifname cni0 ct mark and 0x80 != 0 meta mark set meta mark or 0x80; }`)(t, s)
}

// addressOn moves nodes' addresses and routes from eth0 to the link "upper", which the script creates.
func addressOn(script string, nodes ...Node) func(*testing.T, *sideBySide) []pathPair {
	move := func(from, to, between string) string {
		return fmt.Sprintf(`routes=$(ip -4 route show dev %s; ip -6 route show dev %[1]s)
			ip address flush dev %[1]s scope global
			%[3]s
			ip link set %[2]s up
			ip address add 198.18.0.1$n/24 dev %[2]s; ip address add 2001:db8:18::1$n/64 dev %[2]s
			echo "$routes" | grep via | while read -r route; do ip route replace $route dev %[2]s; done`, from, to, between)
	}
	return func(t *testing.T, s *sideBySide) []pathPair {
		needPlainRoutes(t)
		for _, n := range nodes {
			n.change(t, move("eth0", "upper", script), move("upper", "eth0", "ip link delete upper"))
		}
		awaitAttached(t, s.pairs)
		return nil
	}
}

// narrowPodNetwork also checks that datagrams get through which are too big for the way between the nodes.
func narrowPodNetwork(t *testing.T, s *sideBySide) []pathPair {
	needPlainRoutes(t)
	change := func(mtu string) string {
		return `{ ip route show 198.19.$((3 - n)).0/24; ip -6 route show 2001:db8:19:$((3 - n))::/64; } | sed 's/ mtu lock 1280//' |
			while read -r route; do ip route replace $route ` + mtu + "; done"
	}
	onNodes(t, change("mtu lock 1280"), change(""))
	t.Cleanup(func() { Cluster(t, "client", "sh", "-ec", "ip route flush cache; ip -6 route flush cache") })
	for _, p := range s.through(Client, Node.Addr) {
		for _, route := range []Route{p.control, p.ours} {
			// Each end may lose a datagram to learning the path's MTU.
			Eventually(t, func(c *assert.CollectT) {
				if player, _, err := route.Join(); assert.NoError(c, err) {
					defer player.Leave()
					player.Timeout = 300 * time.Millisecond
					for _, size := range []int{1350, 4000} {
						_, err := player.Ask(payload(size))
						assert.NoError(c, err, size)
					}
				}
			}, "%s on the %s", route, p)
		}
	}
	return nil
}

// firewallReload flushes every table, as a start of the nftables service does. It puts back the tables of kube-proxy
// and the CNI only once our players have got through without them.
func firewallReload(t *testing.T, s *sideBySide) []pathPair {
	outside := slices.DeleteFunc(slices.Clone(s.pairs), func(p pathPair) bool { return p.ours.From.inside })
	t.Run("while the tables are gone", func(t *testing.T) {
		s.survives(t, s.pairs, Route.Join, func() {
			onNodes(t, strings.Join([]string{
				"iptables-save >/run/rules4", "ip6tables-save >/run/rules6",
				"{ nft list table ip kube-proxy && nft list table ip6 kube-proxy; } >/run/rules || true",
				"nft flush ruleset",
			}, "\n"), "iptables-restore </run/rules4; ip6tables-restore </run/rules6; nft -f /run/rules; rm /run/rules*")
		})
		for _, p := range outside {
			assert.Equal(t, p.unit.Name, p.ours.fate(answerTimeout), "%s", p)
		}
	})
	return nil
}

// conntrackFlush leaves out connected UDP from inside, which is kube-proxy's, and the flows to nodes' addresses,
// which the CNI masquerades.
func conntrackFlush(t *testing.T, s *sideBySide) []pathPair {
	s.survives(t, slices.DeleteFunc(slices.Clone(s.pairs), func(p pathPair) bool {
		return p.ours.From.inside && (p.ours.To.Port() != ServicePort || p.ours.byKubeProxy())
	}), Route.joinFromAFreePort, func() { onNodes(t, "conntrack -F", "") })
	return nil
}
