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

// LeavesCordon reports whether a unit must leave its cordoned node now, or else how much longer the cordon has to last.
// A unit stays if its replacement could land on the same node, because that would repeat for ever.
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

// leavesDoomedNode reports whether a unit must drain because its node is about to go. A pod that was created after that
// was known drains only once it has a match, because its replacement may land there too.
func leavesDoomedNode(u view.Unit) bool {
	return u.Node.State == view.Doomed && (!u.Pod.CreationTimestamp.After(u.Node.Since) || u.Ready() && !u.Report().Quiet)
}

// Fits reports whether a node could take a pod and its volumes. It ignores the pods that are there already.
func Fits(pod *corev1.Pod, volumes []*corev1.PersistentVolume, node *corev1.Node) bool {
	if matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); err != nil || !matches {
		return false
	}
	for name, wanted := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if wanted.Cmp(node.Status.Allocatable[name]) > 0 {
			return false
		}
	}
	repels := func(t corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule && !Tolerates(&pod.Spec, t)
	}
	elsewhere := func(v *corev1.PersistentVolume) bool { return volume.CheckNodeAffinity(v, node.Labels) != nil }
	return !slices.ContainsFunc(node.Spec.Taints, repels) && !slices.ContainsFunc(volumes, elsewhere)
}

// Tolerates reports whether a pod tolerates a taint.
func Tolerates(pod *corev1.PodSpec, taint corev1.Taint) bool {
	return scheduling.TolerationsTolerateTaint(logr.Discard(), pod.Tolerations, &taint, true)
}

// MustShield reports whether the controller has to shield a pod because its agent might not, or else how soon to ask
// again. The controller never takes a shield away.
func MustShield(u view.Unit, now time.Time) (must bool, wait time.Duration) {
	if !u.Live() {
		return false, 0
	}
	// An agent that counts no players may be of an older release, which does not shield pods.
	if report := u.Report(); report.Players == nil && !report.Quiet {
		return true, 0
	}
	if !u.Node.NoAgent {
		return false, 0
	}
	// Without an agent the unit still gets new players, and nobody counts them.
	wait = u.Node.GraceLeft(now)
	return wait == 0, wait
}
