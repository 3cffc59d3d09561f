package plan

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// Phase returns a unit's phase, with a message on how its last pod ended if the phase is due to that.
func Phase(u view.Unit) (api.Phase, string) {
	if u.Spec.Origin == api.OriginPod {
		return phaseOfForeignPod(u), ""
	}
	run, report := u.Spec.LastRun, u.Report()
	switch {
	case u.Pod != nil && !u.Ended():
	case u.Pod != nil && u.Pod.DeletionTimestamp == nil && !restartTime(u).IsZero():
		return api.PhaseFailed, fmt.Sprintf("%s; it starts again at %s", run.Message, restartTime(u).UTC().Format(time.RFC3339))
	case shouldRun(u) || run == nil && !u.Leaving():
		return api.PhaseStarting, ""
	case run == nil:
		return api.PhaseStopped, ""
	case u.Status.Shutdown && u.Status.PodUID == run.PodUID:
		// The signal shutdown counts even if it is reported after the exit code.
		return api.PhaseStopped, "the program said shutdown"
	default:
		return run.Phase, run.Message
	}
	switch {
	case u.Leaving():
		return api.PhaseDraining, ""
	case report.Ready, report.PodUID != "" && u.Status.Phase == api.PhaseRunning:
		return api.PhaseRunning, ""
	}
	return api.PhaseStarting, ""
}

// phaseOfForeignPod can do without the pod, because the controller does not watch most such pods.
func phaseOfForeignPod(u view.Unit) api.Phase {
	switch {
	case u.Status.Shutdown, u.Pod != nil && u.Pod.Status.Phase == corev1.PodSucceeded:
		return api.PhaseStopped
	case u.Pod != nil && u.Pod.Status.Phase == corev1.PodFailed:
		return api.PhaseFailed
	case u.Status.DrainReason != "" || u.Leaving():
		return api.PhaseDraining
	case u.Status.Ready:
		return api.PhaseRunning
	}
	return api.PhaseStarting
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
