package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
)

// Order returns a drain that the node obeys whatever the unit does.
func Order(pod types.UID, reason api.DrainReason, now time.Time) *api.Drain {
	return &api.Drain{Reason: reason, PodUID: pod, Since: metav1.NewMicroTime(now)}
}

// proposal returns a drain that the node obeys only if the unit is still as it is seen here.
func proposal(u Unit, reason api.DrainReason, now time.Time) *api.Drain {
	drain := Order(u.Pod.UID, reason, now)
	drain.If, drain.IfAllocation = u.Report().ActivityState.DeepCopy(), acceptedToken(u.Report())
	return drain
}

func acceptedToken(r *api.Report) string {
	if r.Allocation != nil && r.Allocation.State == api.Accepted {
		return r.Allocation.Token
	}
	return ""
}

// settleDrain follows up on the node's answer to a proposal: it makes it firm, or takes it back.
func settleDrain(u Unit, now time.Time) (Step, bool) {
	drain, report := u.drain(), u.Report()
	switch {
	case drain != nil && drain.If == nil, u.Pod.DeletionTimestamp != nil:
	case report.DrainReason == api.DrainDestroy && drain != nil && u.restarts():
		return Step{Action: Destroy}, true
	case report.DrainReason != "":
		// There may be no proposal: the node can obey one in the instant in which it is taken back.
		return edit(u, func(s *api.UnitSpec) {
			s.Drain = Order(u.Pod.UID, report.DrainReason, now)
			s.Stopped = s.Stopped || report.DrainReason == api.DrainStop
		}), true
	case drain != nil && (!equality.Semantic.DeepEqual(*drain.If, report.ActivityState) || drain.IfAllocation != acceptedToken(report)):
		return edit(u, func(s *api.UnitSpec) { s.Drain = nil }), true
	}
	return Step{}, false
}

// nextOfRunning begins a drain that is called for, and ends one that is over.
func nextOfRunning(u Unit, w *api.Workload, now time.Time) Step {
	drain, report := u.drain(), u.Report()
	if u.Pod.DeletionTimestamp != nil {
		return Step{}
	}
	if reason := mustDrain(u, w); reason != "" && (drain == nil || drain.If != nil) {
		return edit(u, func(s *api.UnitSpec) { s.Drain = Order(u.Pod.UID, reason, now) })
	}
	switch {
	case drain == nil:
		return nextOfIdle(u, w, now)
	case report.DrainReason != "" && report.Quiet, unstarted(u):
		return Step{Action: DeletePod}
	case drain.If != nil:
		return Step{}
	}
	if left := drain.Since.Add(DrainTimeout(w)).Sub(now); left > 0 {
		return Step{After: left}
	}
	return Step{Action: DeletePod}
}

func mustDrain(u Unit, w *api.Workload) api.DrainReason {
	switch {
	case u.DeletionTimestamp != nil && u.Spec.Origin != api.OriginPod:
		return api.DrainDestroy
	case u.Spec.Stopped:
		return api.DrainStop
	case u.Spec.Origin == api.OriginRequest && mustMove(u, w):
		return api.DrainReplace
	}
	return ""
}

// unstarted says whether there is no program to give notice to. On a silent node nobody knows.
func unstarted(u Unit) bool {
	if u.Pod.Status.Phase != corev1.PodPending || u.Node == Silent {
		return false
	}
	for _, s := range u.Pod.Status.ContainerStatuses {
		if s.State.Running != nil {
			return false
		}
	}
	return !u.Live()
}
