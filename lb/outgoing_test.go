package lb

import (
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/internal/testenv/bpftest"
)

// A master is a server that units announce themselves to.
type master struct {
	t    *testing.T
	conn *net.UDPConn
	addr netip.AddrPort
}

func newMaster(t *testing.T, h *host, addr netip.Addr) master {
	m := master{t: t, addr: netip.AddrPortFrom(addr, uint16(freshPort()))}
	h.must(func() (err error) {
		m.conn, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(m.addr))
		return err
	})
	t.Cleanup(func() { _ = m.conn.Close() })
	return m
}

// hear returns the source of the next datagram, which must end in text.
func (m master) hear(text string) netip.AddrPort {
	m.t.Helper()
	require.NoError(m.t, m.conn.SetReadDeadline(time.Now().Add(bpftest.Timeout)))
	buffer := make([]byte, 1<<16)
	n, from, err := m.conn.ReadFromUDPAddrPort(buffer)
	require.NoError(m.t, err)
	require.True(m.t, strings.HasSuffix(string(buffer[:n]), text), "got %.80q", buffer[:n])
	return unmap(from)
}

// sees returns the address at which the master sees a server. It checks that the address holds for a second
// heartbeat, and that the master's answer gets there.
func (m master) sees(s *server, heartbeat string) netip.AddrPort {
	m.t.Helper()
	s.sendTo(m.addr, heartbeat)
	from := m.hear(heartbeat)
	s.sendTo(m.addr, "again")
	require.Equal(m.t, from, m.hear("again"))
	_, err := m.conn.WriteToUDPAddrPort([]byte("answer"), from)
	require.NoError(m.t, err)
	require.Equal(m.t, from, m.hear("answer"))
	return from
}

func TestUDPLeavesFromThePublicPort(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 2)
	n := w.nodes[0]
	n.nft(`table inet cni { chain out { type nat hook postrouting priority 100;
		iifname cni0 ip daddr 198.18.100.0/24 masquerade fully-random; iifname cni0 ip6 daddr 2001:db8:100::/64 masquerade fully-random; }; }`)
	a, b, neighbour := n.addUnit("a"), n.addUnit("b"), w.nodes[1].newPod(99)
	a.expose(publicPort)
	b.expose(publicPort + 1)
	private := a.serve("private", gamePort+1)
	check := func(heartbeat string) {
		t.Helper()
		for f := range clientIP {
			f := family(f)
			require.Equal(t, n.addrs.port(f, publicPort), newMaster(t, w.client, clientIP[f]).sees(a.game, heartbeat))
			require.Equal(t, n.addrs.port(f, publicPort+1), newMaster(t, w.client, clientIP[f]).sees(b.game, heartbeat))
			require.Equal(t, a.addrs.port(f, gamePort), newMaster(t, neighbour.host, neighbour.addrs[f]).sees(a.game, heartbeat), "inside the cluster")
			require.Equal(t, n.addrs[f], newMaster(t, w.client, clientIP[f]).sees(private, heartbeat).Addr())
		}
	}
	check("heartbeat")
	check(strings.Repeat("0123456789", 400))

	t.Log("the answer is no new flow, so a policy that lets nobody in passes it")
	n.nft(`table inet policy_check { chain in { type filter hook forward priority 0; oifname cni0 ct state new drop; }; }`)
	check("under a policy")
	n.nft("delete table inet policy_check")

	t.Log("the unit is full, and the agent is down")
	a.setInSet(false)
	n.stop()
	check("alone")
}

func TestAPortThatIsNoLongerPublicIsNotUsed(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1)
	n := w.nodes[0]
	n.nft(`table inet cni { chain out { type nat hook postrouting priority 100; iifname cni0 masquerade; }; }`)
	a := n.addUnit("a")
	source := func() uint16 {
		n.flushConntrack() // Netfilter would give the source the port that its other flows have.
		return newMaster(t, w.client, clientIP[ipv4]).sees(a.game, "heartbeat").Port()
	}
	a.expose(publicPort)
	require.EqualValues(t, publicPort, source())
	a.expose(publicPort + 1)
	require.EqualValues(t, publicPort+1, source())
	require.NoError(t, n.dp.DeleteUnit(a.unit.ID))
	require.EqualValues(t, gamePort, source())
}

func TestUDPOfAHostNetworkUnitLeavesFromThePublicPort(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1)
	n := w.nodes[0]
	game := n.serve("a", gamePort)
	require.NoError(t, n.dp.SetUnit(Unit{ID: "a", Addrs: n.addrs[:], Public: []PublicPort{{UDP, publicPort, gamePort}}}))
	for f := range clientIP {
		require.Equal(t, n.addrs.port(family(f), publicPort), newMaster(t, w.client, clientIP[f]).sees(game, "heartbeat"))
	}
}

func TestAPublicPortsNextOwnerGetsItsPeers(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1)
	n := w.nodes[0]
	n.nft(`table inet cni { chain out { type nat hook postrouting priority 100; iifname cni0 masquerade fully-random; }; }`)
	a, b := n.addUnit("a"), n.addUnit("b")
	a.expose(publicPort)
	listens, speaks, public := newMaster(t, w.client, clientIP[ipv4]), newMaster(t, w.client, clientIP[ipv4]), n.addrs.port(ipv4, publicPort)
	listens.sees(a.game, "heartbeat")
	speaks.sees(a.game, "heartbeat")
	require.NoError(t, n.dp.DeleteUnit(a.unit.ID))
	a.game.close()
	b.expose(publicPort)

	require.Equal(t, public, listens.sees(b.game, "heartbeat"))
	_, err := speaks.conn.WriteToUDPAddrPort([]byte("hello"), public)
	require.NoError(t, err)
	require.Equal(t, public, speaks.hear("hello"))
}
