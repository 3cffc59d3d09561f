package lb

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/internal/bpfutil"
	"zaroz.dev/zaroz/internal/testenv/bpftest"
)

func TestANodeRefusesFlowsThatAStaleViewSendsToItsFullUnit(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 2)
	client, unit := w.nodes[0].newPod(99), w.nodes[1].addUnit("a")
	unit.node.nft(`table inet track { chain in { type filter hook prerouting priority 0; ct state new accept; }; }`)
	unit.expose(20000)
	each := func(check func(tr transport, service, own, public netip.AddrPort)) {
		for _, variant := range variants(tcp, udp) {
			own := unit.addrs.port(variant.family, gamePort)
			service := clusterIP.port(variant.family, servicePort)
			if variant.transport == udp {
				service = own // as kube-proxy would have made it
			}
			check(variant.transport, service, own, unit.node.addrs.port(variant.family, 20000))
		}
	}
	var players []*player
	each(func(tr transport, service, _, _ netip.AddrPort) { players = append(players, client.join(tr, service)) })

	unit.update(func(u *Unit) { u.InSet = false })
	// The programs' clock is coarse, and can lag behind that of a sleep.
	for left := bpfutil.Now(); bpfutil.Now() < left+1100*time.Millisecond; {
		time.Sleep(50 * time.Millisecond)
	}
	unit.update(func(u *Unit) { u.Name = "games/renamed" }) // Rewriting the unit does not restart that second.
	each(func(tr transport, service, own, public netip.AddrPort) {
		client.requireRefused(tr, service)
		client.join(tr, public)
		unit.node.join(tr, own)
	})
	requireSameUnits(t, players)
	for _, variant := range variants(udp) {
		called, err := client.dial(udp, unit.addrs.port(variant.family, gamePort))
		require.NoError(t, err)
		unit.game.sendTo(client.addrs.port(variant.family, called.port()), "call\n")
		require.NoError(t, called.receive("call", bpftest.Timeout))
		require.NoError(t, called.ask("hello"), "the unit spoke first")
	}

	unit.update(func(u *Unit) { u.Addressed = true })
	each(func(tr transport, _, own, _ netip.AddrPort) { client.join(tr, own) })
	unit.update(func(u *Unit) { u.Addressed = false })
	w.publish()
	each(func(tr transport, _, own, _ netip.AddrPort) { client.join(tr, own) })
}
