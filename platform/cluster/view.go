package cluster

import (
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/plan"
)

// View joins a Unit with its pod and node from the stores.
func (c *Cluster) View(u *api.Unit) plan.Unit { return c.ViewWith(u, c.Pods.Get(KeyOf(u))) }

// ViewWith is View with a pod from elsewhere, which may be nil or somebody else's.
func (c *Cluster) ViewWith(u *api.Unit, pod *corev1.Pod) plan.Unit {
	if !plan.Owns(u, pod) {
		return plan.Unit{Unit: u}
	}
	view := plan.Unit{Unit: u, Pod: pod}
	if pod.Spec.NodeName != "" {
		node := c.Nodes.Get(NodeKey(pod.Spec.NodeName))
		view.Node, view.NodeChanged = plan.StateOf(node), plan.ChangeOf(node)
	}
	return view
}

// Views returns the View of each Unit in an index entry.
func (c *Cluster) Views(index string, key Key) []plan.Unit {
	units := c.Units.By(index, key)
	views := make([]plan.Unit, len(units))
	for i, u := range units {
		views[i] = c.View(u)
	}
	return views
}

// OnNodeState reconciles, whenever a node's state changes, the keys that affected gives for its Units.
func (c *Cluster) OnNodeState(affected func(*api.Unit) []Key) Trigger {
	return Fan(c.Nodes, func(old, now *corev1.Node) (keys []Key) {
		if plan.StateOf(old) == plan.StateOf(now) {
			return nil
		}
		if now == nil {
			now = old
		}
		for _, u := range c.Units.By(ByNode, KeyOf(now)) {
			keys = append(keys, affected(u)...)
		}
		return keys
	})
}
