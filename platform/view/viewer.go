package view

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"zaroz.dev/zaroz/api"
)

// Viewer builds views from a cache. Its lookup functions return nil for an object that the cache does not have.
type Viewer struct {
	GetPod    func(types.NamespacedName) *corev1.Pod
	GetNode   func(name string) *corev1.Node
	GetAgents func(node string) []*corev1.Pod
	// AllSilent reports whether Kubernetes hears from no kubelet at all.
	AllSilent func() bool
	Clock     clock.PassiveClock

	mu sync.Mutex
	// firstSeen holds the states for which no object has a time, each with when this Viewer first saw it.
	firstSeen map[string]Node
}

// Unit joins a Unit with its pod and its node.
func (v *Viewer) Unit(u *api.Unit) Unit {
	return v.UnitWith(u, v.GetPod(types.NamespacedName{Namespace: u.Namespace, Name: u.Name}))
}

// UnitWith is like Unit, but takes the pod from the caller. It may be nil, or belong to somebody else.
func (v *Viewer) UnitWith(u *api.Unit, pod *corev1.Pod) Unit {
	view, node := Unit{Unit: u}, u.Status.Node
	if Owns(u, pod) {
		view.Pod, node = pod, pod.Spec.NodeName
	} else if u.Status.Phase != api.PhaseRunning {
		return view // The last pod's node matters only to a unit that has just lost that pod.
	}
	if node != "" {
		view.Node = v.Node(node)
	}
	return view
}

// Node returns the state of a node.
func (v *Viewer) Node(name string) Node {
	node := v.GetNode(name)
	// If all nodes are silent while this process reaches the API server, the control plane is at fault: after an
	// outage, its watch on the nodes' Leases can be stale for a minute. Counting nodes as Ready is then safe,
	// because a node that is really gone accepts no offer.
	if node != nil && v.AllSilent() {
		assumed := *node
		assumed.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		node = &assumed
	}
	now := v.Clock.Now()
	return v.withSince(name, nodeWithAgents(node, v.GetAgents(name), now), now)
}

// withSince fills in Since for a state that needs one and has none.
func (v *Viewer) withSince(name string, node Node, now time.Time) Node {
	v.mu.Lock()
	defer v.mu.Unlock()
	if node.State == Healthy || node.State == Silent || !node.Since.IsZero() {
		delete(v.firstSeen, name)
		return node
	}
	if v.firstSeen == nil {
		v.firstSeen = map[string]Node{}
	}
	if node.Since = v.firstSeen[name].Since; node != v.firstSeen[name] {
		node.Since = now
		v.firstSeen[name] = node
	}
	return node
}
