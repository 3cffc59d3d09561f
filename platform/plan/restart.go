package plan

import (
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

const (
	maxRestartPause = 5 * time.Minute
	// steadyRun is how long a request unit has to run for its earlier crashes to be forgotten.
	steadyRun = 10 * time.Minute
)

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
	return pauseAfter(run.Crashes, maxRestartPause)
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
