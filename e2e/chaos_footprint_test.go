//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// footprint is the use of resources on a node. It may grow with the number of pods, but not with time.
type footprint struct {
	pods  int
	sizes map[string]int
}

// assertNoGrowth compares the present footprints with earlier ones.
func (c *chaos) assertNoGrowth(baseline map[Node]footprint) {
	ends := c.footprints()
	for _, n := range Nodes {
		start, end := baseline[n], ends[n]
		c.t.Logf("%s pods: %d halfway, %d at the end", n.Name(), start.pods, end.pods)
		for _, what := range slices.Sorted(maps.Keys(start.sizes)) {
			before, after := start.sizes[what], end.sizes[what]
			if assert.Contains(c.t, end.sizes, what, "a process on the protected node has exited") && before+after > 0 {
				c.t.Logf("%s %s: %d halfway, %d at the end", n.Name(), what, before, after)
				slack, perPod := footprintSlack(what)
				assert.LessOrEqual(c.t, after, before+before/4+slack+perPod*max(end.pods-start.pods, 0), "%s %s", n.Name(), what)
			}
		}
	}
}

func (c *chaos) footprints() map[Node]footprint {
	awaitSystem(c.t)
	all := map[Node]footprint{}
	for _, n := range Nodes {
		// A count fails if a file or an entry goes away in the middle of it.
		Eventually(c.t, func(e *assert.CollectT) {
			var pods corev1.PodList
			require.NoError(e, c.ns.Client.List(c.t.Context(), &pods, client.MatchingFields{"spec.nodeName": n.Name()}))
			sizes := agentResources(e, n)
			// A unit keeps an old version of a file for each match, up to a limit that a soak does not reach.
			versions, err := filepath.Glob(n.Path("/run/zaroz/units/*/versions/*"))
			require.NoError(e, err)
			sizes["files in /run/zaroz/units"] -= len(versions)
			sizes["files in /run/zaroz/state"] -= len(versions)
			all[n] = footprint{len(pods.Items), sizes}
		})
	}
	for _, p := range systemPods(c.t) {
		if p.Node() == 2 {
			u, process := p.usage(), fmt.Sprintf("%s (pid %d)", p.Name, p.PID())
			all[2].sizes[process+" KiB"], all[2].sizes[process+" descriptors"] = u.MemoryKiB, u.Descriptors
		}
	}
	return all
}

// footprintSlack returns how much a count may grow without being a leak: flows expire in waves, and cordons move pods
// to the other node.
func footprintSlack(what string) (slack, perPod int) {
	switch {
	case strings.HasSuffix(what, "KiB"):
		return 4 << 10, 256
	case strings.Contains(what, "flows"), strings.Contains(what, "shortcuts"):
		return 2000, 0
	case strings.Contains(what, "goroutines"), strings.Contains(what, "files"):
		return 200, 30
	}
	return 30, 10
}
