package plan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

const (
	// A pool keeps its last few failed pods for a while, for their logs.
	maxKeptPods = 5
	keepTime    = time.Hour

	maxRestartPause = 5 * time.Minute
	// steadyRun is how long a request unit has to run for its earlier crashes to be forgotten.
	steadyRun = 10 * time.Minute
)

// keepFailed adds the names of the failed units that the pool keeps to stay.
func (g *unitGroups) keepFailed(stay map[string]bool, now time.Time) {
	failed := g.lastEnded(func(u view.Unit, run *api.Run) bool { return run.Phase == api.PhaseFailed && u.LogsCommand() != "" })
	for _, u := range failed[:min(len(failed), maxKeptPods)] {
		if !g.hasLasted(u.Spec.LastRun.At.Time, keepTime, now) {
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

func howItEnded(u view.Unit) string {
	return "unit " + u.Name + ": " + u.Spec.LastRun.Message + whereLogsAre(u)
}

// countCrash has a request unit that has failed start again, if its Workload says so. w may be nil.
func countCrash(u view.Unit, w *api.Workload, run *api.Run) {
	if w == nil || w.Spec.Restart != api.RestartOnFailure || run.Phase != api.PhaseFailed || !shouldRun(u) {
		return
	}
	run.Crashes = 1
	if last := u.Spec.LastRun; last != nil && run.At.Sub(last.At.Time) < restartPause(last)+steadyRun {
		run.Crashes += last.Crashes
	}
}

func restartPause(run *api.Run) time.Duration {
	if run.Crashes == 0 {
		return 0
	}
	return min(time.Second<<min(run.Crashes-1, 10), maxRestartPause)
}

// restartTime returns when a request unit that has crashed starts again. It returns zero if there is nothing to wait
// for, as when somebody has asked for the unit since.
func restartTime(u view.Unit) time.Time {
	run, asked := u.Spec.LastRun, u.Spec.RequestedAt
	if run == nil || run.Crashes == 0 || !shouldRun(u) || asked != nil && asked.After(run.At.Time) {
		return time.Time{}
	}
	return run.At.Add(restartPause(run))
}

// ReadySince returns what a Unit's status should say of when its pod became ready. That outlasts the pod's end, to tell
// how long it had been ready.
func ReadySince(u view.Unit, now time.Time) *metav1.MicroTime {
	switch since := u.Status.ReadySince; {
	case u.Spec.Origin != api.OriginPool, u.Live() && !u.Ready() && !u.Leaving() && !u.Ended():
		return nil
	case since == nil && u.Ready():
		return new(metav1.NewMicroTime(now.Truncate(time.Microsecond)))
	default:
		return since
	}
}
