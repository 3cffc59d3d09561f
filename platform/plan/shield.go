package plan

import (
	"time"

	"zaroz.dev/zaroz/platform/view"
)

// MustShield says whether the controller has to shield a pod because its agent may not, or else how soon
// to ask again. Only an agent takes a shield away.
func MustShield(u view.Unit, now time.Time) (must bool, wait time.Duration) {
	if !u.Live() {
		return false, 0
	}
	// An agent that counts no players may be one from before an upgrade, which keeps no shield.
	if report := u.Report(); report.Players == nil && !report.Quiet {
		return true, 0
	}
	if !u.Node.NoAgent {
		return false, 0
	}
	// The unit still gets new players, and nobody sees them.
	wait = u.Node.GraceLeft(now)
	return wait == 0, wait
}
