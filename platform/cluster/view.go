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
	view, node := plan.Unit{Unit: u}, u.Status.Node
	if plan.Owns(u, pod) {
		view.Pod, node = pod, pod.Spec.NodeName
	} else if u.Status.Phase != api.PhaseRunning {
		return view // only a unit that has just lost its pod is still judged by that pod's node
	}
	if node != "" {
		view.Node = c.JudgeNode(node)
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
