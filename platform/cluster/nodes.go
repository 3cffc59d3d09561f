package cluster

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

func (c *Cluster) newViewer() *view.Viewer {
	return &view.Viewer{
		GetPod:    c.Pods.Get,
		GetNode:   func(name string) *corev1.Node { return c.Nodes.Get(NodeKey(name)) },
		GetAgents: func(node string) []*corev1.Pod { return c.Agents.By(ByNode, NodeKey(node)) },
		AllSilent: func() bool { return c.Nodes.Count(Reporting, Key{}) == 0 },
		Clock:     c.Clock,
	}
}

// UnitsOf returns a view of each of a workload's units.
func (c *Cluster) UnitsOf(workload Key) (views []view.Unit) {
	for _, u := range c.Units.By(ByWorkload, workload) {
		views = append(views, c.View.Unit(u))
	}
	return views
}

// OnNodeState reconciles the key of each Unit on a node whenever that node's state may have changed.
func (c *Cluster) OnNodeState(keyOf func(*api.Unit) Key) Trigger {
	unitsOn := func(node string) (keys []Key) {
		c.View.Node(node) // The Viewer notes when the state began, also for a node that has no units yet.
		for _, u := range c.Units.By(ByNode, NodeKey(node)) {
			keys = append(keys, keyOf(u))
		}
		return keys
	}
	var allSilent atomic.Bool
	allSilent.Store(c.View.AllSilent())
	nodes := OnChange(c.Nodes, func(old, now *corev1.Node) (keys []Key) {
		if silent := c.View.AllSilent(); allSilent.Swap(silent) != silent {
			for _, node := range c.Nodes.All() {
				keys = append(keys, unitsOn(node.Name)...)
			}
		}
		if was, is := view.NodeOf(old), view.NodeOf(now); now != nil && was.State == is.State && was.Warning == is.Warning {
			return keys
		}
		return append(keys, unitsOn(cmp.Or(now, old).Name)...)
	})
	agents := OnChange(c.Agents, func(old, now *corev1.Pod) []Key {
		if old != nil && now != nil && view.AgentWorks(old) == view.AgentWorks(now) && view.AgentRuns(old) == view.AgentRuns(now) {
			return nil
		}
		return unitsOn(cmp.Or(now, old).Spec.NodeName)
	})
	return source.TypedFunc[Key](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[Key]) error {
		return errors.Join(nodes.Start(ctx, queue), agents.Start(ctx, queue))
	})
}
