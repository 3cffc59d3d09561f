//go:build bench

package bench

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/e2e"
)

const signalRounds = 1000

func signalAlone(t *testing.T, s *testCluster) {
	ns := rowNamespace(t)
	unit := ns.StartUnits(withProbe(e2e.ArenaPod("unit", 1), serveGame...))[0]
	floor := startFloor(t, ns, 1)
	awaitIdleMachine(t)
	compareWithFloor(s, signallerFor(t, unit), floor, "")
}

func signalBesideFlood(t *testing.T, s *testCluster) {
	ns := rowNamespace(t)
	unit := ns.StartUnits(withProbe(e2e.ArenaPod("unit", 1), serveGame...))[0]
	floor := startFloor(t, ns, 1)
	awaitIdleMachine(t)
	flooder := ns.StartUnits(withProbe(e2e.ArenaPod("flooder", 1), "flood"))[0]
	flooder.AwaitUnit(func(c *assert.CollectT, unit *api.Unit) { assert.NotEmpty(c, unit.Status.Activity) })
	compareWithFloor(s, signallerFor(t, unit), floor, " beside a flood")
	assert.True(t, flooder.Running())
}

func signalInLargePool(t *testing.T, s *testCluster) {
	ns := s.grow(t, largePool)
	floor := startFloor(t, rowNamespace(t), 1)
	awaitIdleMachine(t)
	compareWithFloor(s, signallerFor(t, ns.Pod(ns.Units(t)[0].Name)), floor, " at 250 units")
}

func compareWithFloor(s *testCluster, unit, floor *signaller, where string) {
	all := alternate(signalRounds, floor.byFile, unit.byFile, unit.bySocket)
	for i, way := range []string{"file", "socket"} {
		what, ours := "signal to map by "+way+where, all[i+1]
		s.addComparison(what+", median", micros, ours.median(), "bare loop", all[0].median(), atMost(3))
		s.addComparison(what+", p99", micros, ours.p99(), "bare loop", all[0].p99(), atMost(5))
	}
}
