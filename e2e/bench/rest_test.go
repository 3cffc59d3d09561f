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
	// window covers the slowest thing that recurs: Go collects garbage at least every two minutes.
	window = 2 * time.Minute
)

// rest has two cases. Only the players of a unit that has not said idle decide whether it is quiet.
func rest(t *testing.T, s *stage) {
	pods := s.grow(t, many).AwaitPool(s.crowd)
	agent := processOf(t, e2e.Node(1).Agent(t))
	var writes float64
	measure := func(what string) {
		before, used := readAPIRequests(t), agent.cpu()
		time.Sleep(window)
		s.alone("the agent at rest with 250 units that "+what, ofCore, (agent.cpu()-used)/window.Seconds(), atMost(0.002))
		writes += readAPIRequests(t).writes(agentKinds...) - before.writes(agentKinds...)
	}
	time.Sleep(untilQuiet)
	measure("never say idle or busy")
	for _, pod := range pods {
		pod.Signal("idle", "")
	}
	settle(t)
	measure("have said idle")
	s.alone("API writes at rest", plain, writes, atMost(0))
}
