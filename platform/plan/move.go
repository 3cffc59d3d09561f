package plan

import (
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/component-helpers/storage/volume"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// cordonGrace is how long a cordon must last before units leave. Some upgrades cordon every node for a few seconds.
const cordonGrace = 15 * time.Second

// LeavesCordon says whether a unit is to leave its cordoned node now, or else how long the cordon has yet
// to stand. It need not leave if its successor could land there again, for that would go on for ever.
func LeavesCordon(u view.Unit, w *api.Workload, now time.Time) (due bool, wait time.Duration) {
	if u.Node.State != view.Cordoned && !u.Node.Unschedulable || w == nil {
		return false, 0
	}
	pod := &w.Spec.Template.Spec
	if pod.NodeName != "" || Tolerates(pod, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}) {
		return false, 0
	}
	// The taint's time is rounded down to a second.
	wait = view.TimeLeft(u.Node.Since, cordonGrace+time.Second, now)
	return wait == 0 && !u.Stuck, wait
}

// leavesDoom says whether a unit gets the notice because its node is about to go. A pod that came after
// that was known does so only once it has a match, since its successor may land there too.
func leavesDoom(u view.Unit) bool {
	return u.Node.State == view.Doomed && (!u.Pod.CreationTimestamp.After(u.Node.Since) || u.Ready() && !u.Report().Quiet)
}

// Fits says whether a node could take a pod and its volumes. It leaves out the pods that are there already.
func Fits(pod *corev1.Pod, volumes []*corev1.PersistentVolume, node *corev1.Node) bool {
	if matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); err != nil || !matches {
		return false
	}
	for name, wanted := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if wanted.Cmp(node.Status.Allocatable[name]) > 0 {
			return false
		}
	}
	bars := func(t corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule && !Tolerates(&pod.Spec, t)
	}
	elsewhere := func(v *corev1.PersistentVolume) bool { return volume.CheckNodeAffinity(v, node.Labels) != nil }
	return !slices.ContainsFunc(node.Spec.Taints, bars) && !slices.ContainsFunc(volumes, elsewhere)
}

// Tolerates reports whether a pod tolerates a taint.
func Tolerates(pod *corev1.PodSpec, taint corev1.Taint) bool {
	return scheduling.TolerationsTolerateTaint(logr.Discard(), pod.Tolerations, &taint, true)
}
