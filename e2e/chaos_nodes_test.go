//go:build e2e

package e2e

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// sleepPastGracePeriod waits for longer than the controller tolerates a cordon or a node without an agent.
func (c *chaos) sleepPastGracePeriod(random *rand.Rand) {
	time.Sleep(18 * time.Second)
	pause(c.t.Context(), random, 7*time.Second)
}

// badNode picks a node whose agent may be harmed.
func (c *chaos) badNode(random *rand.Rand) Node {
	if n := Nodes[random.IntN(len(Nodes))]; !c.protectNode2 {
		return n
	}
	return 1
}

func (c *chaos) cordonAll(random *rand.Rand) {
	defer Cluster(c.t, "kubectl", "uncordon", "n1", "n2")
	Cluster(c.t, "kubectl", "cordon", "n1", "n2")
	pause(c.t.Context(), random, 5*time.Second)
}

// cordonOne simulates a `kubectl drain` that is abandoned.
func (c *chaos) cordonOne(random *rand.Rand) {
	node := Nodes[random.IntN(len(Nodes))].Name()
	defer Cluster(c.t, "kubectl", "uncordon", node)
	Cluster(c.t, "kubectl", "cordon", node)
	c.sleepPastGracePeriod(random)
	c.evictAll(random)
}

func (c *chaos) removeAgent(random *rand.Rand) {
	defer RemoveAgent(c.t, c.badNode(random))()
	c.sleepPastGracePeriod(random)
}

func (c *chaos) fillRun(random *rand.Rand) {
	defer FillRun(c.t, c.badNode(random))()
	c.sleepPastGracePeriod(random)
}

// awaitReadyNode holds the faults back while no Node is Ready, because no pod can be replaced then. That happens after
// outages in quick succession, when Kubernetes' node controller works from a stale cache.
func (c *chaos) awaitReadyNode() {
	start := time.Now()
	require.EventuallyWithT(c.t, func(e *assert.CollectT) {
		var nodes corev1.NodeList
		require.NoError(e, Kube.List(c.t.Context(), &nodes))
		assert.True(e, slices.ContainsFunc(nodes.Items, isReady))
	}, 5*WaitTimeout, 500*time.Millisecond, "a Node is Ready")
	c.count("seconds without a Ready Node", int(time.Since(start).Seconds()))
}
