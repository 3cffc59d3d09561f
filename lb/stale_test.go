package lb

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/internal/bpfutil"
	"zaroz.dev/zaroz/internal/testenv/bpftest"
)

func TestAUnitsNodeRefusesForOthersWithAStaleView(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 2)
	client, unit := w.nodes[0].newPod(99), w.nodes[1].addUnit("a")
	unit.node.nft(`table inet track { chain in { type filter hook prerouting priority 0; ct state new accept; }; }`)
	unit.expose(20000)
	each := func(check func(tr transport, service, own, public netip.AddrPort)) {
		for _, way := range ways(tcp, udp) {
			own := unit.addrs.port(way.family, gamePort)
			service := clusterIP.port(way.family, servicePort)
			if way.transport == udp {
				service = own // as kube-proxy would have made it
			}
			check(way.transport, service, own, unit.node.addrs.port(way.family, 20000))
		}
	}
	var players []*player
	each(func(tr transport, service, _, _ netip.AddrPort) { players = append(players, client.join(tr, service)) })

	unit.update(func(u *Unit) { u.InSet = false })
	// The programs' clock is coarse, and can lag behind that of a sleep.
	for left := bpfutil.Now(); bpfutil.Now() < left+1100*time.Millisecond; {
		time.Sleep(50 * time.Millisecond)
	}
	unit.update(func(u *Unit) { u.Name = "games/renamed" }) // A rewrite does not start the second anew.
	each(func(tr transport, service, own, public netip.AddrPort) {
		client.isRefused(tr, service)
		client.join(tr, public)
		unit.node.join(tr, own)
	})
	stay(t, players)
	for _, way := range ways(udp) {
		called, err := client.dial(udp, unit.addrs.port(way.family, gamePort))
		require.NoError(t, err)
		unit.game.say(client.addrs.port(way.family, called.port()), "call\n")
		require.NoError(t, called.hear("call", bpftest.Timeout))
		require.NoError(t, called.ask("hello"), "the unit spoke first")
	}

	unit.update(func(u *Unit) { u.Addressed = true })
	each(func(tr transport, _, own, _ netip.AddrPort) { client.join(tr, own) })
	unit.update(func(u *Unit) { u.Addressed = false })
	w.publish()
	each(func(tr transport, _, own, _ netip.AddrPort) { client.join(tr, own) })
}
