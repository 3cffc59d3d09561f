//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"zaroz.dev/zaroz/e2e"
)

// apiLoad counts what each step of a unit's life costs the API server, the kubelet's and the scheduler's
// share included. The steps are far enough apart for no batch to hold two.
func apiLoad(t *testing.T, s *stage) {
	const units, apart = 4, 600 * time.Millisecond
	ns := scratch(t)
	pool := probeWorkload("arena", 0, 0)
	ns.Create(pool)
	ns.Expose(e2e.ArenaService("arena"))
	m := ns.Matchmaker()
	count := func(what string, lull time.Duration, step func(i int)) {
		before := readAPIRequests(t)
		for i := range units {
			step(i)
			time.Sleep(apart)
		}
		time.Sleep(lull)
		after := readAPIRequests(t)
		each := func(kinds ...string) float64 { return (after.writes(kinds...) - before.writes(kinds...)) / units }
		s.add(line{what: "API writes for " + what, unit: plain, figure: each(unitKinds...), spread: [3]string{
			fmt.Sprintf(" (%s of EndpointSlices)", plain(each("endpointslices"))),
		}})
	}

	settle(t)
	watches := readAPIRequests(t).watches(unitKinds...)
	count("a unit's start", untilQuiet, func(i int) { resize(t, ns, pool, int32(i+1)) })
	s.alone("watches for each unit", plain, (readAPIRequests(t).watches(unitKinds...)-watches)/units, nil)
	pods := ns.AwaitPool(pool)
	for _, pod := range pods {
		pod.Signal("idle", "")
	}
	time.Sleep(apart)
	count("an allocation", 0, func(i int) { allocate(t, m.Via(i), fmt.Sprint("match-", i)) })
	count("busy, and later idle", 0, func(i int) {
		pods[i].Signal("busy", "")
		time.Sleep(apart)
		pods[i].Signal("idle", "")
	})
	count("a change of accepting", 0, func(i int) { pods[0].Signal("accepting", fmt.Sprint(i%2 == 1)) })
	count("a release", 0, func(i int) { release(t, m.Via(i), fmt.Sprint("match-", i)) })
	count("a unit's end", 0, func(i int) {
		resize(t, ns, pool, int32(units-1-i))
		e2e.Eventually(t, func(c *assert.CollectT) { assert.Len(c, ns.Units(c), units-1-i) })
	})
}
