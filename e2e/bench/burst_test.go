//go:build bench

package bench

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"zaroz.dev/zaroz/e2e"
)

const burstRounds = 3

// callsPerSecond makes n calls at the same time, and returns their rate.
func callsPerSecond(n int, call func(i int)) float64 {
	var calls sync.WaitGroup
	start := time.Now()
	for i := range n {
		calls.Go(func() { call(i) })
	}
	calls.Wait()
	return float64(n) / time.Since(start).Seconds()
}

func burst(t *testing.T, s *testCluster) {
	ns, aside := s.grow(t, mediumPool), rowNamespace(t)
	m, controllers := ns.Matchmaker(), ns.Controllers()
	dummies := make([]dummyUnit, mediumPool)
	for i := range dummies {
		dummies[i] = newDummyUnit(t, aside)
	}
	parts := []*cpuAccount{
		{name: "API server and etcd", of: []process{controlPlane(t, "api"), controlPlane(t, "etcd")}},
		{name: "kube-controller-manager", of: []process{controlPlane(t, "controller-manager")}},
		{name: "both Zaroz controllers", of: []process{processOf(t, controllers[0]), processOf(t, controllers[1])}},
		{name: "the agent", of: []process{processOf(t, e2e.Node(1).Agent(t))}},
	}
	var writes float64

	all := alternate(burstRounds, func() float64 {
		awaitIdleMachine(t)
		return callsPerSecond(mediumPool, func(i int) { dummies[i].patch() })
	}, func() (rate float64) {
		before := readAPIRequests(t)
		awaitIdleMachine(t)
		measureCPU(parts, func() {
			rate = callsPerSecond(mediumPool, func(i int) { allocate(t, m.Via(i), fmt.Sprint("match-", i)) })
		})
		time.Sleep(stepPause) // The Workload's status follows later.
		writes += readAPIRequests(t).writes(unitKinds...) - before.writes(unitKinds...)
		callsPerSecond(mediumPool, func(i int) { release(t, m.Via(i), fmt.Sprint("match-", i)) })
		resize(t, ns, s.pool, mediumPool)
		return rate
	})
	s.addRatios("a burst of 100 allocations", in("a second", 1), all[1], "100 bare patches", all[0], atLeast(1.0/4))
	s.addFigure("API writes for each of them", plain, writes/(burstRounds*mediumPool), nil)
	for _, part := range parts {
		s.addFigure("CPU for each until the last answer: "+part.name, millis, part.cpu/(burstRounds*mediumPool), nil)
	}
}
