package plan

import (
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

const (
	maxBackOff = time.Minute
	// backOffReset is how long after a back-off its rounds still count. It is longer than earlyFailure.
	backOffReset = 90 * time.Second
)

// backOff returns the back-off of a template's units, which may have run out, or nil. Units that crash together count
// as one round. A unit that has started well since resets it.
func (g *unitGroups) backOff(backOff *api.BackOff, revision string, now time.Time) *api.BackOff {
	if backOff == nil && len(g.ended) == 0 {
		return nil
	}
	var startedWell time.Time // when the youngest such unit was created
	for _, u := range g.members {
		if g.revisionOf(u) == revision && u.Ready() && u.CreationTimestamp.After(startedWell) &&
			(u.Report().Allocations > 0 || now.Sub(u.Pod.CreationTimestamp.Time) >= earlyFailure) {
			startedWell = u.CreationTimestamp.Time
		}
	}
	if backOff != nil && (!now.Before(backOff.Until.Add(backOffReset)) || !startedWell.Before(backOff.Until.Time)) {
		backOff = nil
	}
	for _, u := range g.ended {
		// A unit that is kept for its logs must not count twice.
		if !g.crashed(u, revision) || backOff != nil && u.Spec.LastRun.At.Before(&backOff.Until) ||
			now.Sub(u.Spec.LastRun.At.Time) >= maxBackOff || startedWell.After(u.Spec.LastRun.At.Time) {
			continue
		}
		rounds := int32(1)
		if backOff != nil {
			rounds += backOff.Rounds
		}
		until := roundUp(now.Add(pauseAfter(rounds, maxBackOff)))
		backOff = &api.BackOff{Rounds: rounds, Until: until, Message: howItEnded(u) + whereLogsAre(u)}
		break
	}
	if holds(backOff, now) {
		g.lookAgain(backOff.Until.Sub(now))
	} else if backOff != nil {
		g.lookAgain(backOff.Until.Add(backOffReset).Sub(now))
	}
	return backOff
}

// pauseAfter returns the pause after so many failures in a row. It starts at a second, and doubles up to a limit.
func pauseAfter(failures int32, limit time.Duration) time.Duration {
	return min(time.Second<<min(failures-1, 10), limit)
}

// holds reports whether a back-off, which may be nil, keeps units from starting.
func holds(backOff *api.BackOff, now time.Time) bool {
	return backOff != nil && backOff.Until.After(now)
}

// crashed reports whether a unit of that revision ended soon after its start.
func (g *unitGroups) crashed(u view.Unit, revision string) bool {
	return u.Spec.LastRun != nil && u.Spec.LastRun.Early && u.DeletionTimestamp == nil && g.revisionOf(u) == revision
}
