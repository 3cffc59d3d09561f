//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"zaroz.dev/zaroz/e2e"
)

// apiLoad counts the API writes for each step of a unit's life, including those of the kubelet and the scheduler. The
// steps are so far apart that no two are merged into one write.
func apiLoad(t *testing.T, s *testCluster) {
	const units, apart = 4, 600 * time.Millisecond
	ns := rowNamespace(t)
	pool := probeWorkload("arena", 0, 0)
	ns.Create(pool)
	ns.Expose(e2e.ArenaService("arena"))
	m := ns.Matchmaker()
	count := func(what string, extraWait time.Duration, step func(i int)) {
		before := readAPIRequests(t)
		for i := range units {
			step(i)
			time.Sleep(apart)
		}
		time.Sleep(extraWait)
		after := readAPIRequests(t)
		each := func(kinds ...string) float64 { return (after.writes(kinds...) - before.writes(kinds...)) / units }
		s.add(line{what: "API writes for " + what, unit: plain, figure: each(unitKinds...), spread: [3]string{
			fmt.Sprintf(" (%s of EndpointSlices)", plain(each("endpointslices"))),
		}})
	}

	awaitIdleMachine(t)
	watches := readAPIRequests(t).watches(unitKinds...)
	count("a unit's start", untilQuiet, func(i int) { resize(t, ns, pool, int32(i+1)) })
	s.addFigure("watches for each unit", plain, (readAPIRequests(t).watches(unitKinds...)-watches)/units, nil)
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
