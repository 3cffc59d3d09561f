package plan

import (
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// Phase says where a unit is in its life, and how its last pod ended if that is why.
func Phase(u view.Unit) (api.Phase, string) {
	if u.Spec.Origin == api.OriginPod {
		return phaseOfForeign(u), ""
	}
	run, report := u.Spec.LastRun, u.Report()
	switch {
	case u.Pod != nil && !u.Ended():
	case shouldRun(u) || run == nil && !u.Leaving():
		return api.PhaseStarting, ""
	case run == nil:
		return api.PhaseStopped, ""
	case u.Status.Shutdown && u.Status.PodUID == run.PodUID:
		// The signal counts even if it is heard of after the exit code.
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

// phaseOfForeign needs no pod, for most of these are not watched.
func phaseOfForeign(u view.Unit) api.Phase {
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
