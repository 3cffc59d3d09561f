package plan

import (
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// nextOfIdle applies idleAction. It spares every free pool unit: one that the pool does not need is taken
// by scale-down, without a wait.
func nextOfIdle(u view.Unit, w *api.Workload, now time.Time) Step {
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
	return edit(u, func(s *api.UnitSpec) { s.Drain = proposal(u, reason, now) })
}

// idleTimeLeft says whether idleAction applies to the unit as it is, and how much of idleTimeout remains.
func idleTimeLeft(u view.Unit, w *api.Workload, now time.Time) (left time.Duration, idle bool) {
	if w == nil || w.Spec.IdleTimeout == nil || w.Spec.IdleAction != api.IdleStop && w.Spec.IdleAction != api.IdleDestroy {
		return 0, false
	}
	report, offered := u.Report(), ""
	if u.Spec.Allocation != nil {
		offered = u.Spec.Allocation.Token
	}
	// The tokens differ while an offer or a release is under way.
	if report.Activity != api.Idle || report.ActivitySince == nil || !report.Ready || offered != report.AcceptedOffer().Token {
		return 0, false
	}
	since := report.ActivitySince.Time
	// A unit that drains takes no players, so being asked for does not keep it.
	if asked := u.Spec.RequestedAt; asked != nil && asked.After(since) && report.DrainReason == "" {
		since = asked.Time
	}
	return max(0, since.Add(w.Spec.IdleTimeout.Duration).Sub(now)), true
}
