package lb

import (
	"testing"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/bpf"
)

func TestAPortIsLeftAloneAfterItsLastFlow(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1)
	n := w.nodes[0]
	a := n.addUnit("a")
	a.expose(publicPort)
	watched := func(port uint32) bool {
		var uses bpf.ZarozPortUse
		require.NoError(t, n.dp.pins.maps["zaroz_ports"].Lookup(port, &uses))
		return uses&bpf.ZarozPortUseUSE_OUTSIDE != 0
	}
	p := w.client.join(udp, n.addrs.port(ipv4, publicPort))
	a.update(func(u *Unit) { u.Public = nil })
	n.stop()
	n.start(bpf.LoadZaroz)
	require.NoError(t, n.dp.Prune())

	n.sweep(0)
	n.flushConntrack()
	requireSameUnits(t, []*player{p})

	n.sweep(200)
	require.False(t, watched(publicPort))
	require.True(t, watched(nodePort), "it has no flow, but a Service")

	a.expose(publicPort)
	w.client.requireReachesOnly(udp, n.addrs.port(ipv4, publicPort), "a")
}
