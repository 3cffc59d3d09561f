//go:build bench

package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/e2e"
)

// fastPath measures small datagrams as traffic does, with the agents' fast path on.
func fastPath(t *testing.T, s *testCluster) {
	t.Cleanup(func() { assert.NoError(t, e2e.RollAgents()) })
	require.NoError(t, e2e.RollAgents(e2e.FastPathFlag))
	rivals := newRivals(rowNamespace(t))
	for _, mode := range proxyModes {
		c := rivals.on(t, mode)
		e2e.Eventually(t, func(e *assert.CollectT) { c.node.Pins(e, "veth-*/ingress") })
		h := hooksOf(t, c.node, c.server)
		h.add(c.node, 1, c.node.Pins(t, "veth-*/*"))
		awaitIdleMachine(t)

		all := alternate(trafficRounds, c.throughZaroz(t, udpLoad, h), c.throughKubeProxy(t, udpLoad, h))
		h.set(true)
		require.Positive(t, c.node.Stats(t).Counters["fast_path_packets"])
		s.addRatios(fmt.Sprintf("%s with the fast path, node with %s", udpLoad.what, mode), udpLoad.unit, all[0], "kube-proxy", all[1], atLeast(1.3))
	}
}
