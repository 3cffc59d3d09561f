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
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/platform/view"
)

// NewDrain returns a request to drain that the node obeys whatever the unit is doing.
func NewDrain(pod types.UID, reason api.DrainReason, now time.Time) *api.Drain {
	return &api.Drain{Reason: reason, PodUID: pod, Since: metav1.NewMicroTime(now)}
}

// conditionalDrain returns a request that the node obeys only if the unit's activity and allocation are still as they
// are seen here.
func conditionalDrain(u view.Unit, reason api.DrainReason, now time.Time) *api.Drain {
	drain := NewDrain(u.Pod.UID, reason, now)
	drain.If, drain.IfAllocation = u.Report().ActivityState.DeepCopy(), u.Report().AcceptedOffer().Token
	return drain
}

// followUpDrain makes a conditional drain unconditional once the node has obeyed it, and takes it back if its condition
// no longer holds. It reports whether there is such a step to take.
func followUpDrain(u view.Unit, now time.Time) (Step, bool) {
	drain, report := u.Drain(), u.Report()
	requestedAgain := u.Spec.RestartAfter == u.Pod.UID
	switch {
	case drain != nil && drain.If == nil: // An unconditional drain needs no follow-up.
	case u.Pod.DeletionTimestamp != nil:
		// The pod may be gone before its end is seen, so an eviction is recorded now, as a drain.
		if shouldRun(u) && api.Holds(u.Pod, corev1.DisruptionTarget) {
			return edit(u, func(s *api.UnitSpec) { s.Drain = NewDrain(u.Pod.UID, api.DrainReplace, now) }), true
		}
	case report.DrainReason == api.DrainDestroy && drain != nil && shouldRun(u) && !requestedAgain:
		return Step{Action: Destroy}, true
	case report.DrainReason != "":
		// The spec may have no drain here: the node can obey one just as it is taken back.
		return edit(u, func(s *api.UnitSpec) {
			s.Drain = NewDrain(u.Pod.UID, report.DrainReason, now)
			// Only idleAction gives these two reasons with a condition.
			s.Drain.ForIdle = report.DrainReason == api.DrainStop || report.DrainReason == api.DrainDestroy
			if drain != nil {
				s.Drain.Failure = drain.Failure
			}
			s.Stopped = s.Stopped || report.DrainReason == api.DrainStop && !requestedAgain
		}), true
	case drain != nil && (!equality.Semantic.DeepEqual(*drain.If, report.ActivityState) || drain.IfAllocation != report.AcceptedOffer().Token):
		return edit(u, func(s *api.UnitSpec) { s.Drain, s.RestartAfter = nil, "" }), true
	}
	return Step{}, false
}

// forRunningPod begins a drain if one is called for, and carries on with one that has begun.
func forRunningPod(u view.Unit, w *api.Workload, now time.Time) Step {
	if u.Pod.DeletionTimestamp != nil {
		return Step{}
	}
	drain := u.Drain()
	if reason := mustDrain(u, w, now); reason != "" && (drain == nil || drain.If != nil) {
		return edit(u, func(s *api.UnitSpec) { s.Drain = NewDrain(u.Pod.UID, reason, now) })
	}
	if drain != nil {
		return forDrainingPod(u, w, now)
	}
	// No replacement runs beside a request unit, so it must be quiet too: it may have players that its program has not
	// reported.
	replaceable := w != nil && !u.InUse() && (u.Spec.Origin == api.OriginPool || u.Report().Quiet)
	switch failure := u.SidecarFailure(); {
	case failure != "" && replaceable:
		return edit(u, func(s *api.UnitSpec) { s.Drain = drainAsFailed(u, failure, now) })
	case u.LacksPassthrough() && replaceable:
		return edit(u, func(s *api.UnitSpec) {
			s.Drain = drainAsFailed(u, "the agent on node "+u.Pod.Spec.NodeName+" does not apply portPolicy: passthrough; upgrade it", now)
		})
	case u.Report().PortFault != "" && u.Live() && replaceable:
		return edit(u, func(s *api.UnitSpec) { s.Drain = conditionalDrain(u, api.DrainReplace, now) })
	}
	var wait time.Duration // how soon one of the next two rules may apply
	if (u.Node.State == view.AgentDown && notStarted(u) || FindsNoPorts(u)) && w != nil && w.Spec.Template.Spec.NodeName == "" {
		// The next pod is kept off this node. If it lands there all the same, it waits as long again.
		wait = view.TimeLeft(u.Pod.CreationTimestamp.Time, portGrace, now)
		if u.Node.State == view.AgentDown {
			wait = max(u.Node.GraceLeft(now), view.TimeLeft(u.Pod.CreationTimestamp.Time, view.AgentGrace, now))
		}
		if wait == 0 && FindsNoPorts(u) {
			return recordRun(u, w, &api.Run{
				PodUID: u.Pod.UID, Phase: api.PhaseStopped, At: metav1.NewTime(now), Refused: true,
				Moved: u.Spec.Origin == api.OriginRequest, Message: "on node " + u.Pod.Spec.NodeName + ", " + u.Report().PortFault,
			})
		} else if wait == 0 {
			return edit(u, func(s *api.UnitSpec) { s.Drain = NewDrain(u.Pod.UID, api.DrainReplace, now) })
		}
	} else if u.Spec.Origin == api.OriginRequest || u.Node.State == view.AgentDown {
		// mustDrain takes these units off a cordoned node, once the cordon has lasted.
		_, wait = LeavesCordon(u, w, now)
	}
	step := forIdlePod(u, w, now)
	step.After = notify.Soonest(step.After, wait)
	return step
}

// drainAsFailed returns a conditional drain that replaces a unit which cannot work. Its run is recorded as Failed.
func drainAsFailed(u view.Unit, failure string, now time.Time) *api.Drain {
	drain := conditionalDrain(u, api.DrainReplace, now)
	drain.Failure = failure
	return drain
}

// forDrainingPod deletes the pod, which sends SIGTERM, once that interrupts no match or the time is up.
func forDrainingPod(u view.Unit, w *api.Workload, now time.Time) Step {
	drain, report := u.Drain(), u.Report()
	idleLeft, idle := idleTimeLeft(u, w, now)
	// A player of a unit that is idle by traffic may be logging in. The node rules that out only for idleAction.
	loggingIn := report.ActivitySource == api.ActivityByTraffic && !drain.ForIdle && !report.Empty()
	// Without its agent, a unit may have become busy since the report.
	if loggingIn || u.Node.Unheard() {
		idleLeft, idle = 0, false
	}
	switch {
	case report.DrainReason != "" && report.Quiet && drain.Failure != "" && u.Spec.Origin == api.OriginPool:
		// A pod that has ended as failed is stopped, and not deleted, so that its logs stay.
		return recordRun(u, w, &api.Run{PodUID: u.Pod.UID, At: metav1.NewTime(now), Early: failedEarly(u, now)})
	case report.DrainReason != "" && (report.Quiet || idle && idleLeft == 0), notStarted(u):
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
		return Step{After: notify.Soonest(left, idleLeft)}
	}
	return Step{Action: DeletePod}
}

// warningDelay allows for the time from a cloud's warning until its taint is seen.
const warningDelay = 10 * time.Second

// Deadline returns when a draining unit gets SIGTERM at the latest, or nil if there is no such time.
func Deadline(u view.Unit, w *api.Workload) *metav1.Time {
	drain := u.Drain()
	if drain == nil || drain.If != nil {
		return nil
	}
	timeout, limited := DrainTimeout(w)
	end := roundUp(drain.Since.Add(timeout))
	if !limited || drain.Latest.Before(&end) {
		return drain.Latest
	}
	return &end
}

// mustDrain returns the reason for which a unit must drain whatever it is doing, or "".
func mustDrain(u view.Unit, w *api.Workload, now time.Time) api.DrainReason {
	cordoned, _ := LeavesCordon(u, w, now)
	switch {
	case u.DeletionTimestamp != nil && u.Spec.Origin != api.OriginPod:
		return api.DrainDestroy
	case u.Spec.Stopped:
		return api.DrainStop
	// On a node whose agent is down, nobody would answer a conditional drain.
	case leavesDoomedNode(u), cordoned && (u.Spec.Origin == api.OriginRequest || u.Node.State == view.AgentDown):
		return api.DrainReplace
	}
	return ""
}

// notStarted reports whether there is no program yet to give the notice to. On a silent node that is unknown.
func notStarted(u view.Unit) bool {
	if u.Pod.Status.Phase != corev1.PodPending || u.Node.State == view.Silent {
		return false
	}
	return !runs(u.Pod) && !u.Live()
}

// portGrace is how long a new pod waits for its public ports. A unit that is ending may be about to free some.
const portGrace = 5 * time.Second

// FindsNoPorts reports whether a unit cannot start, because its node has no public ports for it.
func FindsNoPorts(u view.Unit) bool { return u.Report().PortFault != "" && notStarted(u) }

// runs reports whether any of the pod's containers is running.
func runs(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.State.Running != nil })
}

// DrainTimeout returns the Workload's drainTimeout, or the default if w is nil. It reports false for never.
func DrainTimeout(w *api.Workload) (time.Duration, bool) {
	if w == nil {
		return time.Hour, true
	}
	return w.Spec.DrainTimeout.Or(time.Hour)
}

// forIdlePod applies idleAction. It leaves free pool units alone, because a scale-down removes those that the pool does
// not need, and without a wait.
func forIdlePod(u view.Unit, w *api.Workload, now time.Time) Step {
	left, idle := idleTimeLeft(u, w, now)
	if !idle || u.Spec.Origin == api.OriginPool && u.Report().InSet && !u.Allocated() {
		return Step{}
	} else if left > 0 {
		return Step{After: left}
	}
	reason := api.DrainDestroy
	if w.Spec.IdleAction == api.IdleStop || u.Spec.Origin == api.OriginRequest && len(w.Spec.VolumeClaimTemplates) > 0 {
		reason = api.DrainStop
	}
	return edit(u, func(s *api.UnitSpec) { s.Drain = conditionalDrain(u, reason, now) })
}

// idleTimeLeft reports whether idleAction applies to the unit as it is, and how much of idleTimeout remains.
func idleTimeLeft(u view.Unit, w *api.Workload, now time.Time) (left time.Duration, idle bool) {
	if w == nil || w.Spec.IdleTimeout == nil || w.Spec.IdleAction != api.IdleStop && w.Spec.IdleAction != api.IdleDestroy {
		return 0, false
	}
	report, claimed := u.Report(), ""
	if claim := u.Claim(); claim != nil {
		claimed = claim.Token
	}
	// The tokens differ while a release is under way.
	if report.Activity != api.Idle || report.ActivitySince == nil || !report.Ready || claimed != report.AcceptedOffer().Token {
		return 0, false
	}
	since := report.ActivitySince.Time
	// Asking for a unit by its key restarts its idle time, unless it is draining and so takes no players.
	if asked := u.Spec.RequestedAt; asked != nil && asked.After(since) && report.DrainReason == "" {
		since = asked.Time
	}
	return max(0, since.Add(w.Spec.IdleTimeout.Duration).Sub(now)), true
}
