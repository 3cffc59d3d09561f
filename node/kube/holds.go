package kube

import (
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/record"
)

// patience is how long a write about a passing state is held back at most. Those are a unit's states on its way to ready,
// and after SIGTERM or shutdown.
const patience = 5 * time.Second

// hold times a write that is held back.
type hold struct{ since time.Time }

// left returns how much longer the write is to wait. A state that is not passing ends the hold.
func (h *hold) left(passing bool, now time.Time) time.Duration {
	switch {
	case !passing:
		h.since = time.Time{}
		return 0
	case h.since.IsZero():
		h.since = now
	}
	return max(0, patience-now.Sub(h.since))
}

// passing reports whether the change only lowers the shield of a Workload's pod, and can wait. The shield can come down in
// the write that opens the gate. After shutdown, the controller deletes the pod.
func (c podChange) passing(s *State) bool {
	return c.protection != nil && !c.raises && c.gate == nil && s.Pod.Unit != "" &&
		(s.Status.Reason == api.ReasonWaitingForReady || s.Status.Shutdown)
}

// passingReport reports whether a pool unit's report can wait. Such a unit has no match or player, or has said shutdown.
func passingReport(s *State, object *api.Unit) bool {
	before, now := object.Status.Report, s.Status
	return object.Spec.Origin == api.OriginPool &&
		(starting(before, now) && object.Status.Phase == api.PhaseStarting && s.Container.State != record.Exited ||
			ending(before, now) && s.Pod.Terminating != "" ||
			before.Shutdown && before.PodUID == now.PodUID)
}

// starting reports whether a unit has nothing to say but that it is not ready yet.
func starting(before, now api.Report) bool {
	faultless := func(r api.Report) bool { return !r.Ready && r.Fault == "" && r.PortFault == "" }
	return faultless(before) && faultless(now) && now.Quiet && now.Empty() && now.DrainReason == "" && !now.Shutdown && now.Activity != api.Busy
}

// ending reports whether a unit that was empty after its notice has stopped being ready.
func ending(before, now api.Report) bool {
	empty := func(r api.Report) bool { return r.EmptyAfterNotice() && r.Allocation == nil }
	return empty(before) && empty(now) && !now.Ready && before.Shutdown == now.Shutdown
}
