package workload

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// layOut adds the preferences for the Workload's scheduling to a pod. They never keep it from running.
func layOut(spec *corev1.PodSpec, w *api.Workload) {
	perNode := corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway}
	switch w.Spec.Scheduling {
	case api.Spread:
		perNode.LabelSelector = &metav1.LabelSelector{MatchLabels: map[string]string{api.WorkloadLabel: w.Name}}
	case api.Packed:
		// The scheduler spreads the pods of a Service, unless they have a constraint of their own. So perNode stays, without
		// a selector, which makes all nodes equal.
		if spec.Affinity == nil {
			spec.Affinity = &corev1.Affinity{}
		}
		if spec.Affinity.PodAffinity == nil {
			spec.Affinity.PodAffinity = &corev1.PodAffinity{}
		}
		preferred := &spec.Affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		*preferred = append(*preferred, corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{
			TopologyKey: corev1.LabelHostname,
			LabelSelector: &metav1.LabelSelector{
				MatchExpressions: []metav1.LabelSelectorRequirement{{Key: api.WorkloadLabel, Operator: metav1.LabelSelectorOpExists}},
			},
		}})
	default:
		return
	}
	if !slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.TopologyKey == perNode.TopologyKey }) {
		spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, perNode)
	}
}

// load returns how many units run on a node, or are about to.
func (r *pools) load(node string) (n int) {
	for _, u := range r.Units.By(cluster.ByNode, cluster.NodeKey(node)) {
		if u.Status.Phase != api.PhaseStopped && u.Status.Phase != api.PhaseFailed {
			n++
		}
	}
	return n
}

// fits returns a plan.Facts.Fits for the Workload's template.
func (r *pools) fits(w *api.Workload) func(string) bool {
	pod := sync.OnceValue(func() *corev1.Pod { return podFor(w, &api.Unit{}, false) })
	check := sync.OnceValue(w.Spec.Check)
	return func(name string) bool {
		node, pinned := r.Nodes.Get(cluster.NodeKey(name)), w.Spec.Template.Spec.NodeName
		return node != nil && check() == nil && (pinned == "" || pinned == name) && plan.Fits(pod(), nil, node)
	}
}
