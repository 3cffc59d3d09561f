//go:build e2e

package e2e

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

// inject causes one fault, and returns when the API server is there again. With spare it leaves the
// agent and the controller on node 2 alone.
func (c *chaos) inject(dice *rand.Rand, spare bool) {
	victims := systemPods(c.t)
	if spare {
		victims = slices.DeleteFunc(victims, func(p *Pod) bool { return p.Node() == 2 })
	}
	var pods corev1.PodList
	require.NoError(c.t, c.ns.Client.List(c.t.Context(), &pods))
	var pool []*Pod
	c.mu.Lock()
	for i, p := range pods.Items {
		if p.Labels[api.WorkloadLabel] == "pool" && p.Status.Phase == corev1.PodRunning && !c.killed[p.Name] {
			pool = append(pool, &Pod{Pod: &pods.Items[i], t: c.t})
		}
	}
	c.mu.Unlock()
	// Replacements wait for the pool's back-off and the scheduler's. Matches must go on meanwhile.
	if len(pool) > matchmakers {
		victims = append(victims, pool...)
	}
	kill := func(prefix string) {
		candidates := slices.DeleteFunc(slices.Clone(victims), func(p *Pod) bool { return !strings.HasPrefix(p.Name, prefix) })
		pick := dice.IntN(1 << 20)
		if len(candidates) == 0 {
			return
		}
		p := candidates[pick%len(candidates)]
		c.mu.Lock()
		defer c.mu.Unlock()
		if p.killIfRunning() {
			c.killed[p.Name] = true
			c.counts["fault: kill "+prefix]++
		}
	}

	switch roll := dice.IntN(10); {
	case roll < 3:
		kill(api.AgentName)
	case roll < 5:
		kill(api.ControllerName)
	case roll < 7:
		kill("pool")
	case roll < 8 && !spare:
		Cluster(c.t, "kubectl", "-n", SystemNamespace, "rollout", "restart", "daemonset/"+api.AgentName)
		awaitSystem(c.t)
		c.count("fault: upgrade", 1)
	default:
		how := []string{"stop", "drop", "freeze"}[dice.IntN(3)]
		end := Outage(c.t, how)
		pause(c.t.Context(), dice, 5*time.Second)
		kill([]string{api.AgentName, "pool", "nobody"}[dice.IntN(3)])
		pause(c.t.Context(), dice, 5*time.Second)
		end()
		c.count("fault: API "+how, 1)
	}
}
