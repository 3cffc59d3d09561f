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

// outlastPatience waits for longer than the controller bears with a cordon or a node without an agent.
func (c *chaos) outlastPatience(dice *rand.Rand) {
	time.Sleep(18 * time.Second)
	pause(c.t.Context(), dice, 7*time.Second)
}

// badNode picks a node whose agent may be harmed.
func (c *chaos) badNode(dice *rand.Rand) Node {
	if n := Nodes[dice.IntN(len(Nodes))]; !c.spare {
		return n
	}
	return 1
}

func (c *chaos) cordonAll(dice *rand.Rand) {
	defer Cluster(c.t, "kubectl", "uncordon", "n1", "n2")
	Cluster(c.t, "kubectl", "cordon", "n1", "n2")
	pause(c.t.Context(), dice, 5*time.Second)
}

// cordonOne is a `kubectl drain` that is given up.
func (c *chaos) cordonOne(dice *rand.Rand) {
	node := Nodes[dice.IntN(len(Nodes))].Name()
	defer Cluster(c.t, "kubectl", "uncordon", node)
	Cluster(c.t, "kubectl", "cordon", node)
	c.outlastPatience(dice)
	c.evictAll(dice)
}

func (c *chaos) removeAgent(dice *rand.Rand) {
	defer RemoveAgent(c.t, c.badNode(dice))()
	c.outlastPatience(dice)
}

func (c *chaos) fillRun(dice *rand.Rand) {
	defer FillRun(c.t, c.badNode(dice))()
	c.outlastPatience(dice)
}

// awaitReadyNode holds the faults back while no Node is Ready, since no pod can be replaced then.
func (c *chaos) awaitReadyNode() {
	start := time.Now()
	require.EventuallyWithT(c.t, func(e *assert.CollectT) {
		var nodes corev1.NodeList
		require.NoError(e, Kube.List(c.t.Context(), &nodes))
		assert.True(e, slices.ContainsFunc(nodes.Items, isReady))
	}, 5*Patience, 500*time.Millisecond, "a Node is Ready")
	c.count("seconds without a Ready Node", int(time.Since(start).Seconds()))
}
