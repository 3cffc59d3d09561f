package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

// An end this soon after the start, that nobody asked for, looks like a broken template.
const (
	earlyFailure = time.Minute
	earlyExit    = 10 * time.Second
)

// outcome returns how the unit's pod ended, or nil if it has not. Other containers do not keep it alive.
func outcome(u Unit, now time.Time) *api.Run {
	run := &api.Run{PodUID: u.Pod.UID, Phase: api.PhaseStopped, At: metav1.NewTime(now)}
	exit, started := exitOf(u.Pod), u.Pod.CreationTimestamp.Time
	if exit != nil && !exit.StartedAt.IsZero() && exit.StartedAt.After(started) {
		started = exit.StartedAt.Time
	}
	switch {
	case u.Report().Shutdown:
		run.Message = "the program said shutdown"
	case exit != nil:
		run.Message = strings.TrimSpace(fmt.Sprintf("exit code %d %s", exit.ExitCode, exit.Reason))
		// Dying of the SIGTERM that ends a drain is no failure.
		if exit.ExitCode != 0 && (u.drain() == nil || u.Pod.DeletionTimestamp == nil) {
			run.Phase = api.PhaseFailed
		}
	case u.Pod.Status.Phase == corev1.PodFailed && u.drain() == nil:
		run.Phase, run.Message = api.PhaseFailed, failureOf(u.Pod)
	case !api.Finished(u.Pod):
		return nil
	}
	lived := now.Sub(started)
	run.Early = !u.Leaving() && u.Report().Allocations == 0 && (lived < earlyExit || run.Phase == api.PhaseFailed && lived < earlyFailure)
	return run
}

// exitOf returns how the container that is the unit ended, or nil.
func exitOf(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	for _, s := range pod.Status.ContainerStatuses {
		if s.Name == pod.Annotations[api.ContainerAnnotation] {
			return s.State.Terminated
		}
	}
	return nil
}

func failureOf(pod *corev1.Pod) string {
	for _, s := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if exit := s.State.Terminated; exit != nil && exit.ExitCode != 0 {
			return fmt.Sprintf("container %s: exit code %d", s.Name, exit.ExitCode)
		}
	}
	return strings.TrimSpace("the pod failed: " + pod.Status.Reason + " " + pod.Status.Message)
}

// vanished returns the run of a pod that went before its end was seen. One that never got as far as
// Running, and that nobody asked to go, does not count: it is simply made again.
func vanished(u Unit, now time.Time) *api.Run {
	status := &u.Status
	run := &api.Run{PodUID: status.PodUID, Phase: api.PhaseStopped, Message: "the pod was deleted", At: metav1.NewTime(now)}
	switch {
	case u.Spec.Drain != nil:
		run.PodUID = u.Spec.Drain.PodUID
	case status.Phase != api.PhaseRunning && status.Phase != api.PhaseDraining, status.PodUID == "",
		u.Spec.LastRun != nil && u.Spec.LastRun.PodUID == status.PodUID:
		return nil
	case !status.Shutdown && status.DrainReason == "":
		run.Phase = api.PhaseFailed
	}
	return run
}

// record writes a run down, and stops a request unit unless it is to start again.
func record(u Unit, run *api.Run) Step {
	var ordered, told api.DrainReason
	if d := u.Spec.Drain; d != nil && d.PodUID == run.PodUID && d.If == nil {
		ordered = d.Reason
	}
	if u.Status.PodUID == run.PodUID {
		told = u.Status.DrainReason
	}
	return edit(u, func(s *api.UnitSpec) {
		s.LastRun, s.Drain = run, nil
		if s.Origin == api.OriginRequest {
			run.Moved = ordered == api.DrainReplace || told == api.DrainReplace
			// After a stop, Stopped is the user's: it is false if they have asked for a start meanwhile.
			s.Stopped = s.Stopped || !run.Moved && ordered != api.DrainStop
		}
	})
}
