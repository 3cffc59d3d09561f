package plan

import (
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// A pool keeps its last few failed pods for a while, for their logs.
const (
	maxKeptPods = 5
	keepTime    = time.Hour
)

// keepFailed adds the names of the failed units that the pool keeps to stay. One that has stalled a rollout counts
// whatever its exit code.
func (r *rollout) keepFailed(stay map[string]bool) {
	failed := r.lastEnded(func(u view.Unit, run *api.Run) bool {
		return (run.Phase == api.PhaseFailed || r.causedStall(u)) && u.LogsCommand() != ""
	})
	for _, u := range failed[:min(len(failed), maxKeptPods)] {
		if !r.hasLasted(u.Spec.LastRun.At.Time, keepTime, r.Now) {
			stay[u.Name] = true
		}
	}
}

// whereLogsAre returns an ending for a message about a unit.
func whereLogsAre(u view.Unit) string {
	if command := u.LogsCommand(); command != "" {
		return "; see " + command
	}
	return ""
}

func howItEnded(u view.Unit) string { return "unit " + u.Name + ": " + u.Spec.LastRun.Message }
