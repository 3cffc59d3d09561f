package lb

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/bpf"
)

func TestRelayOnlyWhenNoLocalUnitIsInTheSet(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 2)
	n1, n2 := w.nodes[0], w.nodes[1]
	a, b := n1.addUnit("a"), n2.addUnit("b")
	for _, variant := range variants(tcp, udp) {
		w.client.requireReachesOnly(variant.transport, n1.addrs.port(variant.family, nodePort), "a")
	}

	a.setInSet(false)
	var players []*player
	for _, variant := range variants(tcp, udp) {
		for _, to := range n1.frontends(variant.family) {
			p := w.client.join(variant.transport, to)
			require.Equal(t, "b", p.unit)
			require.Equal(t, n1.addrs[variant.family], p.seen.Addr())
			players = append(players, p)
		}
	}
	require.Equal(t, len(players), n1.sweep(0).relayed)
	require.Zero(t, n2.sweep(0).relayed)

	finish := keepPlaying(t, players)
	b.setInSet(false)
	for _, variant := range variants(tcp, udp) {
		w.client.requireRefused(variant.transport, n1.addrs.port(variant.family, nodePort))
	}
	a.setInSet(true)
	finish()
}

func TestTheSecondNodeDecidesOnARelayedFlow(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 3)
	n1, n2, n3 := w.nodes[0], w.nodes[1], w.nodes[2]
	b, c := n2.addUnit("b"), n3.addUnit("c")
	c.setInSet(false)
	b.update(func(u *Unit) { u.InSet = false })
	c.update(func(u *Unit) { u.InSet = true })
	// The second node knows of c. The first still believes in b alone.
	require.NoError(t, n2.dp.SetService(n2.view()))

	var early []*player
	for f := range clusterIP {
		to := n1.addrs.port(family(f), nodePort)
		w.client.requireRefused(tcp, to)
		p, err := w.client.dial(udp, to)
		require.NoError(t, err)
		require.ErrorIs(t, p.ask("hello"), syscall.ECONNREFUSED)
		early = append(early, p)
	}
	require.EqualValues(t, 4, n1.counter("refused_by_peer"))
	require.Zero(t, n2.counter("new_relayed"))

	t.Log("a node's own sockets are no relayed flows")
	require.Equal(t, "c", n1.join(udp, n2.addrs.port(ipv4, nodePort)).unit)

	w.publish()
	for _, p := range early {
		require.Equal(t, "c", p.answeredBy())
	}
}

func TestRelaysAreWeightedByUnits(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 3)
	w.nodes[1].addUnit("b")
	for _, name := range []string{"c", "d", "e"} {
		w.nodes[2].addUnit(name)
	}
	// 150 are expected, with a deviation of 11. An even split between the nodes would give 300.
	got := w.client.countByUnit(600, udp, w.nodes[0].addrs.port(ipv4, nodePort))
	for _, name := range []string{"b", "c", "d", "e"} {
		require.InDelta(t, 150, got[name], 70, "%v", got)
	}
}

func TestRelayedFlowsLeaveOnlyANodeThatIsUnlistedAndDoesNotAnswer(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 2)
	n1, n2 := w.nodes[0], w.nodes[1]
	n2.addUnit("b")
	players := w.client.joinEach(n1.addrs, nodePort, udp)
	n1.addUnit("a")

	t.Log("the node is cut off from the API server")
	require.NoError(t, n1.dp.SetService(w.service))
	time.Sleep(4 * time.Second) // a quiet player is not an unanswered one
	requireSameUnits(t, players)

	t.Log("the node dies")
	require.NoError(t, n2.LinkSetDown(n2.link("eth0")))
	requireAllMoveTo(t, "a", players)
}

func requireAllMoveTo(t *testing.T, unit string, players []*player) {
	eventually(t, "the players have moved", func() bool {
		moved := true
		for _, p := range players {
			moved = p.send("hello") == nil && p.receive("hello", 200*time.Millisecond) == nil && p.unit == unit && moved
		}
		return moved
	})
}

func TestSomeServicesDoNotRelay(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 2)
	n1 := w.nodes[0]
	w.nodes[1].addUnit("b")
	refused := func() {
		w.publish()
		for _, variant := range variants(tcp, udp) {
			w.client.requireRefused(variant.transport, balancerIP.port(variant.family, servicePort))
		}
		n1.joinEach(balancerIP, servicePort, tcp, sendto)
	}
	w.service.ExternalLocal = true
	refused()

	w.service = arena()
	w.service.Ports[0].NodePort, w.service.Ports[1].NodePort = 0, 0
	refused()

	t.Log("nor does a node that would not see the replies")
	w.service = arena()
	vpn := at(50, 1)
	n1.bridge("vpn0", vpn)
	n1.stop()
	n1.addrs, n1.config.Uplinks = vpn, []string{"eth0"}
	n1.start(bpf.LoadZaroz)
	refused()
}
