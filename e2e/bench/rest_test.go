//go:build bench

package bench

import (
	"testing"
	"time"

	"zaroz.dev/zaroz/e2e"
)

const (
	// untilQuiet is how long a unit takes to be found quiet, which is its last write.
	untilQuiet = 8 * time.Second
	// window covers the slowest periodic work: Go collects garbage at least every two minutes.
	window = 2 * time.Minute
)

// rest measures an agent whose units do nothing, before and after they say idle. The cases differ because a unit's
// players decide whether it is quiet only until it has said idle.
func rest(t *testing.T, s *testCluster) {
	pods := s.grow(t, largePool).AwaitPool(s.pool)
	agent := processOf(t, e2e.Node(1).Agent(t))
	var writes float64
	measure := func(what string) {
		before, used := readAPIRequests(t), agent.cpu()
		time.Sleep(window)
		s.addFigure("the agent at rest with 250 units that "+what, ofCore, (agent.cpu()-used)/window.Seconds(), atMost(0.002))
		writes += readAPIRequests(t).writes(agentKinds...) - before.writes(agentKinds...)
	}
	time.Sleep(untilQuiet)
	measure("never say idle or busy")
	for _, pod := range pods {
		pod.Signal("idle", "")
	}
	awaitIdleMachine(t)
	measure("have said idle")
	s.addFigure("API writes at rest", plain, writes, atMost(0))
}
