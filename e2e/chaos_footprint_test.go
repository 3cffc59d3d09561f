//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
)

// stayedFlat compares the present footprint with an earlier one.
func (c *chaos) stayedFlat(baseline map[string]int) {
	end := c.footprint()
	for _, what := range slices.Sorted(maps.Keys(baseline)) {
		before := baseline[what]
		if assert.Contains(c.t, end, what, "a process that was spared has exited") && before+end[what] > 0 {
			c.t.Logf("%s: %d halfway, %d at the end", what, before, end[what])
			assert.LessOrEqual(c.t, end[what], before+before/4+footprintSlack(what), what)
		}
	}
}

// footprint measures what must stay flat.
func (c *chaos) footprint() map[string]int {
	awaitSystem(c.t)
	sizes := map[string]int{}
	for _, p := range systemPods(c.t) {
		if p.Node() == 2 {
			u, process := p.usage(), fmt.Sprintf("%s (pid %d)", p.Name, p.PID())
			sizes[process+" KiB"], sizes[process+" descriptors"] = u.MemoryKiB, u.Descriptors
		}
	}
	for _, n := range Nodes {
		// A count fails if a file or an entry goes away in the middle of it.
		Eventually(c.t, func(e *assert.CollectT) {
			for what, count := range holdings(e, n) {
				sizes[n.Name()+" "+what] = count
			}
		})
	}
	return sizes
}

// footprintSlack allows for what comes and goes: the pool's units change nodes, and flows expire in waves.
func footprintSlack(what string) int {
	switch {
	case strings.HasSuffix(what, "KiB"):
		return 4 << 10
	case strings.Contains(what, "flows"):
		return 2000
	case strings.Contains(what, "goroutines"), strings.Contains(what, "files"):
		return 200
	}
	return 30
}
