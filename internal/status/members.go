package status

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// member is a pod, a Unit, or the two together. A pod that has no Unit gets an empty one.
type member struct {
	view.Unit
	name, workload string
	agents         []*corev1.Pod // on the pod's node
}

// members returns one member for each Unit and one for each other pod, in the order of their names.
func (f *Facts) members() []member {
	nodes, agents := map[string]*corev1.Node{}, map[string][]*corev1.Pod{}
	for i := range f.Nodes.Items {
		nodes[f.Nodes.Items[i].Name] = &f.Nodes.Items[i]
	}
	for _, agent := range f.systemPods(api.AgentName) {
		agents[agent.Spec.NodeName] = append(agents[agent.Spec.NodeName], agent)
	}
	byName := map[string]member{}
	for i := range f.Pods.Items {
		pod := &f.Pods.Items[i]
		m := member{view.Unit{Unit: &api.Unit{}, Pod: pod}, pod.Name, pod.Labels[api.WorkloadLabel], agents[pod.Spec.NodeName]}
		if pod.Spec.NodeName != "" && f.couldRead(unreadNodes) {
			m.Node = view.NodeOf(nodes[pod.Spec.NodeName])
		}
		byName[pod.Name] = m
	}
	for i := range f.Units.Items {
		u := &f.Units.Items[i]
		m, hasPod := byName[u.Name]
		switch {
		case view.Owns(u, m.Pod):
			m.Unit.Unit = u
			byName[u.Name] = m
		case !hasPod || u.Spec.Origin != api.OriginPod:
			byName[u.Name] = member{view.Unit{Unit: u}, u.Name, u.Spec.Workload, nil}
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b member) int { return strings.Compare(a.name, b.name) })
}

// meantAsUnit reports whether anything about the member refers to Zaroz.
func (m *member) meantAsUnit() bool {
	return m.Pod == nil || m.workload != "" || mountsUnits(&m.Pod.Spec) || api.Gated(&m.Pod.Spec)
}

// unitContainers returns the names of the containers that have /zaroz.
func unitContainers(pod *corev1.PodSpec) (names []string) {
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		if api.MountsUnits(pod, c) {
			names = append(names, c.Name)
		}
	}
	return names
}

func mountsUnits(pod *corev1.PodSpec) bool { return len(api.UnitMounts(pod)) > 0 }
