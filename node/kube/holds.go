package kube

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/record"
)

// These say how long a write is held back at most, if it is likely to be outdated soon or a caller needs the API
// server more.
const (
	// passingPatience is for a unit's states on its way to ready, and after SIGTERM or shutdown.
	passingPatience = 5 * time.Second
	// burstPatience is for the shield of a match that has no player yet. It is looked at after each burstPoll.
	burstPatience = time.Second
	burstPoll     = 50 * time.Millisecond
)

// hold times a write that is held back.
type hold struct{ since time.Time }

// left returns how much of the patience remains. A patience of zero ends the hold.
func (h *hold) left(patience time.Duration, now time.Time) time.Duration {
	switch {
	case patience == 0:
		h.since = time.Time{}
		return 0
	case h.since.IsZero():
		h.since = now
	}
	return max(0, patience-now.Sub(h.since))
}

// holdPodChange returns how long a change of the pod is to wait. awaited says that a caller waits for this unit.
func (r *Reporter) holdPodChange(s *State, c podChange, awaited bool) time.Duration {
	switch now := r.client.Now(); {
	case c.protection == nil || c.gate != nil || !s.Status.Empty():
		return r.heldPod.left(0, now)
	case c.raises && (awaited || s.Allocated() && r.client.answering.Load() > 0):
		return min(r.heldPod.left(burstPatience, now), burstPoll)
	case !c.raises && s.Pod.Unit != "" && (s.Status.Reason == api.ReasonWaitingForReady || s.Status.Shutdown):
		// The shield can come down in the write that opens the gate. After shutdown, the controller deletes the pod.
		return r.heldPod.left(passingPatience, now)
	default:
		return r.heldPod.left(0, now)
	}
}

// reportPatience returns how long a pool unit's report may be held back. The controller decides nothing by what is held.
func reportPatience(s *State, object *api.Unit) time.Duration {
	before, now := object.Status.Report, s.Status
	switch {
	case object.Spec.Origin != api.OriginPool || equality.Semantic.DeepEqual(before, now):
		return 0
	case starting(before, now) && object.Status.Phase == api.PhaseStarting && s.Container.State != record.Exited,
		ending(before, now) && s.Pod.Terminating != "",
		before.Shutdown && before.PodUID == now.PodUID:
		return passingPatience
	}
	return 0
}

// starting reports whether a unit has nothing to say but that it is not ready yet.
func starting(before, now api.Report) bool {
	faultless := func(r api.Report) bool { return !r.Ready && r.Fault == "" && r.PortFault == "" }
	return faultless(before) && faultless(now) && now.Quiet && now.Empty() && now.DrainReason == "" && !now.Shutdown && now.Activity != api.Busy
}

// ending reports whether a unit that was empty after its notice has stopped being ready.
func ending(before, now api.Report) bool {
	empty := func(r api.Report) bool { return r.DrainReason != "" && r.Quiet && r.Empty() && r.Allocation == nil }
	return empty(before) && empty(now) && !now.Ready && before.Shutdown == now.Shutdown
}
