package plan

import (
	"time"

	"zaroz.dev/zaroz/api"
)

// nextOfIdle applies idleAction. It spares every free pool unit: one that the pool does not need is taken
// by scale-down, without a wait.
func nextOfIdle(u Unit, w *api.Workload, now time.Time) Step {
	if w == nil || w.Spec.IdleTimeout == nil || w.Spec.IdleAction != api.IdleStop && w.Spec.IdleAction != api.IdleDestroy {
		return Step{}
	}
	report, offered := u.Report(), ""
	if u.Spec.Allocation != nil {
		offered = u.Spec.Allocation.Token
	}
	switch {
	case report.Activity != api.Idle || report.ActivitySince == nil || !report.Ready,
		offered != acceptedToken(report), // an offer or a release is under way
		u.Spec.Origin == api.OriginPool && report.InSet && offered == "":
		return Step{}
	}
	if left := report.ActivitySince.Add(w.Spec.IdleTimeout.Duration).Sub(now); left > 0 {
		return Step{After: left}
	}
	reason := api.DrainDestroy
	if w.Spec.IdleAction == api.IdleStop || u.Spec.Origin == api.OriginRequest && len(w.Spec.VolumeClaimTemplates) > 0 {
		reason = api.DrainStop
	}
	return edit(u, func(s *api.UnitSpec) { s.Drain = proposal(u, reason, now) })
}
