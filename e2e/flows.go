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

// Refused stands for a unit's name in a Tally when a flow was refused.
const Refused = "(refused)"

// Tally counts flows by where they went: a unit's name, Refused, or the text of any other error.
type Tally map[string]int

// Names returns the keys, in order.
func (t Tally) Names() []string { return slices.Sorted(maps.Keys(t)) }

func (t Tally) is(names []string) bool {
	return slices.Equal(t.Names(), slices.Sorted(slices.Values(names)))
}

// byKubeProxy says that netfilter refuses this route's flows, and not Zaroz. A process on the node
// then gets EPERM, and a pod gets one ICMP error a second.
func (r Route) byKubeProxy() bool { return r.From.inside && r.Network == UDP }

// Survey opens n new flows, one after another. It stops at an error that is no refusal.
func (r Route) Survey(n int) Tally { return r.survey(n, answerTimeout) }

func (r Route) survey(n int, timeout time.Duration) Tally {
	tally := Tally{}
	for range n {
		player, answer, err := r.join(timeout)
		switch {
		case err == nil:
			player.Leave()
			tally[answer.Unit]++
		case errors.Is(err, syscall.ECONNREFUSED), r.byKubeProxy() && errors.Is(err, syscall.EPERM):
			tally[Refused]++
		default:
			tally[err.Error()]++
			return tally
		}
	}
	return tally
}

// flowsToSee is how many flows miss one of n equally likely outcomes less than once in a billion times.
func flowsToSee(n int) int { return 24*n - 12 }

// Reaches asserts that new flows go to each of the units now, and nowhere else. Refused is a name too.
func (r Route) Reaches(t testing.TB, units ...string) bool {
	t.Helper()
	tally := r.Survey(flowsToSee(len(units)))
	return assert.True(t, tally.is(units), "%s: want %v, got %v", r, units, tally)
}

// Await waits until Reaches would hold. Use it after a change that travels through the API server.
func (r Route) Await(t testing.TB, units ...string) {
	t.Helper()
	Eventually(t, func(c *assert.CollectT) {
		// Before a Service is known its packets get no answer, so do not wait long for one.
		require.Subset(c, units, r.survey(1, 500*time.Millisecond).Names())
		if r.byKubeProxy() && slices.Equal(units, []string{Refused}) {
			return
		}
		tally := r.survey(flowsToSee(len(units)), time.Second)
		assert.True(c, tally.is(units), "want %v, got %v", units, tally)
	}, "%s", r)
}
