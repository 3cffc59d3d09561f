//go:build e2e

package e2e

import (
	"errors"
	"maps"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Refused takes the place of a unit's name in FlowCounts for the flows that were refused.
const Refused = "(refused)"

// FlowCounts counts flows by where they went: a unit's name, Refused, or the text of any other error.
type FlowCounts map[string]int

// Names returns the keys, in order.
func (t FlowCounts) Names() []string { return slices.Sorted(maps.Keys(t)) }

func (t FlowCounts) is(names []string) bool {
	return slices.Equal(t.Names(), slices.Sorted(slices.Values(names)))
}

// byKubeProxy reports whether kube-proxy's rules serve this route instead of Zaroz. When they refuse a flow, a process
// on the node gets EPERM, and a pod gets at most one ICMP error a second.
func (r Route) byKubeProxy() bool { return r.From.inside && r.Network == UDP }

// OpenFlows opens n new flows, one after another, and counts where they went. It stops at any error but a refusal.
func (r Route) OpenFlows(n int) FlowCounts { return r.openFlows(n, answerTimeout) }

func (r Route) openFlows(n int, timeout time.Duration) FlowCounts {
	counts := FlowCounts{}
	for range n {
		player, answer, err := r.join(timeout)
		switch {
		case err == nil:
			player.Leave()
			counts[answer.Unit]++
		case errors.Is(err, syscall.ECONNREFUSED), r.byKubeProxy() && errors.Is(err, syscall.EPERM):
			counts[Refused]++
		default:
			counts[err.Error()]++
			return counts
		}
	}
	return counts
}

// flowsToSee returns how many flows it takes to reach each of n equally likely units. That many miss a unit less than
// once in a billion times.
func flowsToSee(n int) int { return 24*n - 12 }

// Reaches asserts, without waiting, that new flows go to each of the units and nowhere else. Pass Refused to expect
// refusals.
func (r Route) Reaches(t testing.TB, units ...string) bool {
	t.Helper()
	counts := r.OpenFlows(flowsToSee(len(units)))
	return assert.True(t, counts.is(units), "%s: want %v, got %v", r, units, counts)
}

// Await waits until Reaches would hold. Use it after a change that travels through the API server.
func (r Route) Await(t testing.TB, units ...string) {
	t.Helper()
	Eventually(t, func(c *assert.CollectT) {
		// Before a Service is known its packets get no answer, so do not wait long for one.
		require.Subset(c, units, r.openFlows(1, 500*time.Millisecond).Names())
		if r.byKubeProxy() && slices.Equal(units, []string{Refused}) {
			return
		}
		counts := r.openFlows(flowsToSee(len(units)), time.Second)
		assert.True(c, counts.is(units), "want %v, got %v", units, counts)
	}, "%s", r)
}
