package lb

import (
	"fmt"
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/bpf"
	"zaroz.dev/zaroz/internal/testenv/bpftest"
)

// proxyTo sends the Service's traffic to a pod by netfilter, as kube-proxy does.
func (n *node) proxyTo(p *pod) {
	rules := fmt.Sprintf(`meta l4proto {tcp, udp} th dport {%d, %d} dnat ip to %v; meta l4proto {tcp, udp} th dport {%[1]d, %[2]d} dnat ip6 to %[4]v;`,
		nodePort, servicePort, p.addrs.port(ipv4, gamePort), p.addrs.port(ipv6, gamePort))
	n.nft(`table inet proxy { chain in { type nat hook prerouting priority -100; ` + rules +
		` }; chain out { type nat hook output priority -100; ` + rules + ` }; }`)
}

// masquerade hides the node's pods behind its address, as the CNI does.
func (n *node) masquerade(how string) {
	n.nft(`table inet cni { chain out { type nat hook postrouting priority 100; iifname cni0 oifname eth0 meta l4proto {tcp, udp} masquerade ` + how + `; }; }`)
}

func TestBesideKubeProxy(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1)
	n := w.nodes[0]
	decoy := n.newPod(99)
	decoy.serve("kube-proxy's", gamePort)
	n.proxyTo(decoy)
	n.sysctl("netfilter/nf_conntrack_udp_timeout=3600", "netfilter/nf_conntrack_udp_timeout_stream=3600") // however slow the agent's start

	t.Log("players who came before the agent stay where they are")
	n.stop()
	n.must(func() error { return Remove(n.config) })
	early := w.client.joinEach(n.addrs, nodePort, tcp, udp)
	n.start(bpf.LoadZaroz)
	a := n.addUnit("a")
	requireSameUnits(t, early)

	for _, variant := range variants(tcp, udp) {
		w.client.requireReachesOnly(variant.transport, n.addrs.port(variant.family, nodePort), "a")
	}
	for _, p := range n.joinEach(clusterIP, servicePort, udp) {
		require.Equal(t, "kube-proxy's", p.unit, "a connected UDP socket")
		raw, err := p.conn.(*net.UDPConn).SyscallConn()
		require.NoError(t, err)
		var to unix.Sockaddr = &unix.SockaddrInet6{Addr: p.to.Addr().As16(), Port: servicePort}
		if p.to.Addr().Is4() {
			to = &unix.SockaddrInet4{Addr: p.to.Addr().As4(), Port: servicePort}
		}
		require.NoError(t, raw.Control(func(fd uintptr) { require.NoError(t, unix.Sendto(int(fd), []byte("hello\n"), 0, to)) }))
		require.NoError(t, p.receive("hello", bpftest.Timeout), "even if it names the address")
	}
	a.setInSet(false)
	for _, variant := range variants(tcp, udp) {
		for _, to := range n.frontends(variant.family) {
			w.client.requireRefused(variant.transport, to)
		}
	}
}

func TestNetworkPolicyApplies(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1)
	n := w.nodes[0]
	a := n.addUnit("a")
	n.nft(fmt.Sprintf(`table ip rules { chain forward { type filter hook forward priority 0; ip saddr %v ip daddr %v drop; }; }`, clientIP[ipv4], a.addrs[ipv4]))
	w.client.address("eth0", at(outsideNet, 3))

	banned, err := w.client.dialFrom(udp, clientIP.port(ipv4, 5000), n.addrs.port(ipv4, nodePort))
	require.NoError(t, err)
	require.NoError(t, banned.send("hello"))
	other, err := w.client.dialFrom(udp, at(outsideNet, 3).port(ipv4, 5000), n.addrs.port(ipv4, nodePort))
	require.NoError(t, err)
	other.answeredBy()
	// The server answers in order, so an answer to the first would be here by now.
	require.ErrorIs(t, banned.receive("hello", bpftest.Timeout/300), os.ErrDeadlineExceeded)
	require.EqualValues(t, 2, n.counter("new_local"))
}

func TestAUnitMaySendFirstAfterConntrackHasExpired(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1, func(c *Config) { c.UDPFastPath = false }) // A lease would carry the replies.
	n := w.nodes[0]
	a := n.addUnit("a")
	n.masquerade("fully-random")
	players := w.client.joinEach(balancerIP, servicePort, udp)

	n.flushConntrack()
	for _, p := range players {
		for range 3 {
			a.game.sendTo(p.seen, "wake up\n")
			require.NoError(t, p.receive("wake up", bpftest.Timeout))
		}
	}
	requireSameUnits(t, players)
	require.EqualValues(t, 6, n.counter("unmasqueraded"))

	t.Log("the unit's own flows are still masqueraded")
	w.client.serve("outside", 9000)
	for f, p := range a.joinEach(clientIP, 9000, udp) {
		require.Equal(t, n.addrs[f], p.seen.Addr())
	}
}

func TestRepliesToOurPortsPass(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 2)
	n1, n2 := w.nodes[0], w.nodes[1]
	n1.addUnit("a")
	w.client.serve("outside", 9000)
	n2.serve("peer", 9000)
	n1.pods[0].expose(publicPort)

	t.Log("a host socket has one of our ports as its own")
	for _, variant := range variants(tcp, udp) {
		p, err := n1.dialFrom(variant.transport, n1.addrs.port(variant.family, publicPort), clientIP.port(variant.family, 9000))
		require.NoError(t, err)
		require.Equal(t, "outside", p.answeredBy(), variant)
		// To the peer's socket hooks, its answer looks like a datagram to the Service.
		p, err = n1.dialFrom(variant.transport, n1.addrs.port(variant.family, nodePort), n2.addrs.port(variant.family, 9000))
		require.NoError(t, err)
		require.Equal(t, "peer", p.answeredBy(), variant)
	}

	t.Log("masquerading chooses the node port")
	n1.masquerade(fmt.Sprint("to :", nodePort))
	w.client.serve("outside", 9001)
	for _, p := range n1.newPod(99).joinEach(clientIP, 9001, tcp, udp) {
		require.Equal(t, "outside", p.unit)
		require.EqualValues(t, nodePort, p.seen.Port())
	}
	require.Zero(t, n1.counter("new_local"))
	w.client.requireReachesOnly(udp, n1.addrs.port(ipv4, nodePort), "a")
}

func TestARelayedPlayerDoesNotTakeAHostSocketsPort(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 2)
	n1, b := w.nodes[0], w.nodes[1].addUnit("b")
	first := w.client.join(udp, n1.addrs.port(ipv4, nodePort))
	second, err := n1.dialFrom(udp, first.seen, b.addrs.port(ipv4, gamePort))
	require.NoError(t, err)
	second.answeredBy()
	require.NotEqual(t, first.seen, second.seen)
	requireSameUnits(t, []*player{first, second})
}
