package plan

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// Order returns a drain that the node obeys whatever the unit does.
func Order(pod types.UID, reason api.DrainReason, now time.Time) *api.Drain {
	return &api.Drain{Reason: reason, PodUID: pod, Since: metav1.NewMicroTime(now)}
}

// proposal returns a drain that the node obeys only if the unit is still as it is seen here.
func proposal(u view.Unit, reason api.DrainReason, now time.Time) *api.Drain {
	drain := Order(u.Pod.UID, reason, now)
	drain.If, drain.IfAllocation = u.Report().ActivityState.DeepCopy(), u.Report().AcceptedOffer().Token
	return drain
}

// settleDrain follows up on the node's answer to a proposal: it makes it firm, or takes it back.
func settleDrain(u view.Unit, now time.Time) (Step, bool) {
	drain, report := u.Drain(), u.Report()
	wanted := u.Spec.RestartAfter == u.Pod.UID
	switch {
	case drain != nil && drain.If == nil:
	case u.Pod.DeletionTimestamp != nil:
		// The pod may be gone before its end is seen, and with it the sign that it was evicted.
		if shouldRun(u) && api.Holds(u.Pod, corev1.DisruptionTarget) {
			return edit(u, func(s *api.UnitSpec) { s.Drain = Order(u.Pod.UID, api.DrainReplace, now) }), true
		}
	case report.DrainReason == api.DrainDestroy && drain != nil && shouldRun(u) && !wanted:
		return Step{Action: Destroy}, true
	case report.DrainReason != "":
		// There may be no proposal: the node can obey one in the instant in which it is taken back.
		return edit(u, func(s *api.UnitSpec) {
			s.Drain = Order(u.Pod.UID, report.DrainReason, now)
			if drain != nil {
				s.Drain.Failure = drain.Failure
			}
			s.Stopped = s.Stopped || report.DrainReason == api.DrainStop && !wanted
		}), true
	case drain != nil && (!equality.Semantic.DeepEqual(*drain.If, report.ActivityState) || drain.IfAllocation != report.AcceptedOffer().Token):
		return edit(u, func(s *api.UnitSpec) { s.Drain, s.RestartAfter = nil, "" }), true
	}
	return Step{}, false
}

// nextOfRunning begins a drain that is called for, and ends one that is over.
func nextOfRunning(u view.Unit, w *api.Workload, now time.Time) Step {
	if u.Pod.DeletionTimestamp != nil {
		return Step{}
	}
	drain := u.Drain()
	if reason := mustDrain(u, w, now); reason != "" && (drain == nil || drain.If != nil) {
		return edit(u, func(s *api.UnitSpec) { s.Drain = Order(u.Pod.UID, reason, now) })
	}
	if drain != nil {
		return nextOfDraining(u, w, now)
	}
	// A request unit has no successor beside it, so it keeps even the players that it has not spoken of.
	if failure := u.SidecarFailure(); failure != "" && w != nil && !u.InUse() && (u.Spec.Origin == api.OriginPool || u.Report().Quiet) {
		return edit(u, func(s *api.UnitSpec) { s.Drain = replacement(u, failure, now) })
	}
	var wait time.Duration
	if u.Node.State == view.AgentDown && unstarted(u) && w != nil && w.Spec.Template.Spec.NodeName == "" {
		// The next pod avoids the node. Should it land there all the same, it too waits.
		if wait = max(u.Node.GraceLeft(now), view.TimeLeft(u.Pod.CreationTimestamp.Time, view.AgentGrace, now)); wait == 0 {
			return edit(u, func(s *api.UnitSpec) { s.Drain = Order(u.Pod.UID, api.DrainReplace, now) })
		}
	} else if u.Spec.Origin == api.OriginRequest || u.Node.State == view.AgentDown {
		_, wait = LeavesCordon(u, w, now)
	}
	step := nextOfIdle(u, w, now)
	step.After = Soonest(step.After, wait)
	return step
}

// replacement is the proposal to replace a unit that cannot work.
func replacement(u view.Unit, failure string, now time.Time) *api.Drain {
	drain := proposal(u, api.DrainReplace, now)
	drain.Failure = failure
	return drain
}

// nextOfDraining sends SIGTERM once that cuts no match, or the time is up.
func nextOfDraining(u view.Unit, w *api.Workload, now time.Time) Step {
	drain, report := u.Drain(), u.Report()
	idleLeft, idle := idleTimeLeft(u, w, now)
	switch {
	case report.DrainReason != "" && (report.Quiet || idle && idleLeft == 0), unstarted(u):
		return Step{Action: DeletePod}
	case drain.If != nil:
		return Step{}
	case u.Node.Warning > 0 && drain.Latest == nil:
		grace := time.Duration(ptr.Deref(u.Pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)) * time.Second
		latest := metav1.NewTime(u.Node.Since.Add(u.Node.Warning - warningDelay - grace)).Rfc3339Copy()
		return edit(u, func(s *api.UnitSpec) { s.Drain.Latest = &latest })
	}
	deadline := Deadline(u, w)
	if deadline == nil {
		return Step{After: idleLeft}
	}
	if left := deadline.Sub(now); left > 0 {
		return Step{After: Soonest(left, idleLeft)}
	}
	return Step{Action: DeletePod}
}

// warningDelay allows for the time from a cloud's warning until its taint is seen.
const warningDelay = 10 * time.Second

// Deadline is when a draining unit gets SIGTERM at the latest, or nil if there is no such time.
func Deadline(u view.Unit, w *api.Workload) *metav1.Time {
	drain := u.Drain()
	if drain == nil || drain.If != nil {
		return nil
	}
	timeout, limited := DrainTimeout(w)
	// The API server keeps whole seconds, so this rounds up.
	end := metav1.NewTime(drain.Since.Add(timeout).Add(time.Second - 1).Truncate(time.Second))
	if !limited || drain.Latest.Before(&end) {
		return drain.Latest
	}
	return &end
}

func mustDrain(u view.Unit, w *api.Workload, now time.Time) api.DrainReason {
	cordoned, _ := LeavesCordon(u, w, now)
	switch {
	case u.DeletionTimestamp != nil && u.Spec.Origin != api.OriginPod:
		return api.DrainDestroy
	case u.Spec.Stopped:
		return api.DrainStop
	// Without an agent, no proposal would get an answer.
	case leavesDoom(u), cordoned && (u.Spec.Origin == api.OriginRequest || u.Node.State == view.AgentDown):
		return api.DrainReplace
	}
	return ""
}

// unstarted says whether there is no program to give notice to. On a silent node nobody knows.
func unstarted(u view.Unit) bool {
	if u.Pod.Status.Phase != corev1.PodPending || u.Node.State == view.Silent {
		return false
	}
	return !runs(u.Pod) && !u.Live()
}

// runs says whether any of the pod's containers does.
func runs(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.State.Running != nil })
}
