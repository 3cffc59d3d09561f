package status

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// member is a pod, a Unit, or the two together. One that has no Unit has an empty one.
type member struct {
	view.Unit
	name, workload string
}

// members returns one for each Unit and one for each other pod, in the order of their names.
func (f *Facts) members() []member {
	pods := map[string]*corev1.Pod{}
	for i, pod := range f.Pods.Items {
		pods[pod.Name] = &f.Pods.Items[i]
	}
	byName := map[string]member{}
	for name, pod := range pods {
		byName[name] = member{view.Unit{Unit: &api.Unit{}, Pod: pod, Node: f.nodeState(pod)}, name, pod.Labels[api.WorkloadLabel]}
	}
	for i := range f.Units.Items {
		u := &f.Units.Items[i]
		m, hasPod := byName[u.Name]
		switch {
		case view.Owns(u, m.Pod):
			m.Unit.Unit = u
			byName[u.Name] = m
		case !hasPod || u.Spec.Origin != api.OriginPod:
			byName[u.Name] = member{view.Unit{Unit: u}, u.Name, u.Spec.Workload}
		}
	}
	var members []member
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		members = append(members, byName[name])
	}
	return members
}

// meantAsUnit says whether anything about the member speaks of Zaroz.
func (m *member) meantAsUnit() bool {
	return m.Pod == nil || m.workload != "" || mountsUnits(&m.Pod.Spec) || api.Gated(&m.Pod.Spec)
}

func mountsUnits(pod *corev1.PodSpec) bool {
	return slices.ContainsFunc(slices.Concat(pod.Containers, pod.InitContainers), func(c corev1.Container) bool { return api.MountsUnits(pod, c) })
}
