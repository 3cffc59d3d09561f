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

// atOnce returns how many calls a second that came to.
func atOnce(n int, call func(i int)) float64 {
	var calls sync.WaitGroup
	start := time.Now()
	for i := range n {
		calls.Go(func() { call(i) })
	}
	calls.Wait()
	return float64(n) / time.Since(start).Seconds()
}

func burst(t *testing.T, s *stage) {
	ns, aside := s.grow(t, some), scratch(t)
	m, controllers := ns.Matchmaker(), ns.Controllers()
	dummies := make([]dummy, some)
	for i := range dummies {
		dummies[i] = newDummy(t, aside)
	}
	parts := []*bill{
		{name: "API server and etcd", of: []process{controlPlane(t, "api"), controlPlane(t, "etcd")}},
		{name: "kube-controller-manager", of: []process{controlPlane(t, "controller-manager")}},
		{name: "both Zaroz controllers", of: []process{processOf(t, controllers[0]), processOf(t, controllers[1])}},
		{name: "the agent", of: []process{processOf(t, e2e.Node(1).Agent(t))}},
	}
	var writes float64

	all := alternate(burstRounds, func() float64 {
		settle(t)
		return atOnce(some, func(i int) { dummies[i].patch() })
	}, func() (rate float64) {
		before := readAPIRequests(t)
		settle(t)
		charge(parts, func() { rate = atOnce(some, func(i int) { allocate(t, m.Via(i), fmt.Sprint("match-", i)) }) })
		settle(t)
		writes += readAPIRequests(t).writes(unitKinds...) - before.writes(unitKinds...)
		atOnce(some, func(i int) { release(t, m.Via(i), fmt.Sprint("match-", i)) })
		resize(t, ns, s.crowd, some)
		return rate
	})
	s.rounds("a burst of 100 allocations", in("a second", 1), all[1], "100 bare patches", all[0], atLeast(1.0/6))
	s.alone("API writes for each of them", plain, writes/(burstRounds*some), nil)
	for _, part := range parts {
		s.alone("CPU for each of them: "+part.name, millis, part.cpu/(burstRounds*some), nil)
	}
}
