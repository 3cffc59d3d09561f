package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// An end this soon after the start, that nobody asked for, looks like a broken template.
const (
	earlyFailure = time.Minute
	earlyExit    = 10 * time.Second
)

// outcome returns how the unit's pod ended, or nil if it has not. Other containers do not keep it alive.
func outcome(u view.Unit, now time.Time) *api.Run {
	run := &api.Run{PodUID: u.Pod.UID, Phase: api.PhaseStopped, At: metav1.NewTime(now)}
	exit, started := exitOf(u.Pod), u.Pod.CreationTimestamp.Time
	// If players stay after that container's end, it was not their server.
	if players := u.Report().Players; exit == nil && players != nil && *players == 0 {
		exit = terminated(u.Pod, u.Pod.Annotations[api.FirstContainerAnnotation])
	}
	if exit != nil && !exit.StartedAt.IsZero() && exit.StartedAt.After(started) {
		started = exit.StartedAt.Time
	}
	switch {
	case u.Report().Shutdown:
		run.Message = "the program said shutdown"
	case disrupted(u.Pod, exit):
		run.Message = "its node ended the pod: " + cmp.Or(api.Condition(u.Pod, corev1.DisruptionTarget).Message,
			strings.TrimSpace(u.Pod.Status.Reason+" "+u.Pod.Status.Message), "it was lost, as in a reboot")
		run.Moved = u.Spec.Origin == api.OriginRequest
		// Before this pod runs, the phase may also be empty, or an earlier pod's end.
		run.Refused = !u.Status.Phase.Live() && (exit == nil || exit.StartedAt.IsZero())
		return run
	case exit != nil:
		run.Message = strings.TrimSpace(fmt.Sprintf("exit code %d %s", exit.ExitCode, exit.Reason))
		// Dying of the SIGTERM that ends a drain is no failure.
		if exit.ExitCode != 0 && (u.Drain() == nil || u.Pod.DeletionTimestamp == nil) {
			run.Phase = api.PhaseFailed
		}
	case u.Pod.Status.Phase == corev1.PodFailed && u.Drain() == nil:
		run.Phase, run.Message = api.PhaseFailed, failureOf(u.Pod)
	case !api.Finished(u.Pod):
		return nil
	}
	lived := now.Sub(started)
	unasked := !u.Leaving() || u.Drain() != nil && u.Drain().Failure != ""
	run.Early = unasked && u.Report().Allocations == 0 && (lived < earlyExit || run.Phase == api.PhaseFailed && lived < earlyFailure)
	return run
}

// disrupted says whether the pod's node refused it, evicted it or lost it, which is no fault of the program.
func disrupted(pod *corev1.Pod, exit *corev1.ContainerStateTerminated) bool {
	if pod.DeletionTimestamp != nil && !api.Holds(pod, corev1.DisruptionTarget) {
		return false
	}
	// This is how the runtime and the kubelet report a container that a reboot took.
	lost := exit != nil && (exit.Reason == "Unknown" || exit.Reason == "ContainerStatusUnknown") && pod.Status.Reason == ""
	// Of the kubelet's reasons to end a pod, only this one is the template's own wish.
	byKubelet := pod.Status.Reason != "" && pod.Status.Reason != "DeadlineExceeded"
	return lost || api.Finished(pod) && (byKubelet || api.Holds(pod, corev1.DisruptionTarget))
}

// verdictDelay bounds the time from a container's exit until the kubelet says that it evicted the pod.
const verdictDelay = 5 * time.Second

// awaitVerdict says how long to wait before a request unit's exit is taken for the program's own doing.
func awaitVerdict(u view.Unit, now time.Time) time.Duration {
	exit := exitOf(u.Pod)
	if exit == nil || !shouldRun(u) || api.Finished(u.Pod) || u.Leaving() || u.Report().Shutdown {
		return 0
	}
	return view.TimeLeft(exit.FinishedAt.Time, verdictDelay, now)
}

// exitOf returns how the unit's container ended, or nil. One that has its public ports counts as well.
func exitOf(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	return cmp.Or(terminated(pod, pod.Annotations[api.ContainerAnnotation]), terminated(pod, PublicContainer(pod)))
}

func terminated(pod *corev1.Pod, container string) *corev1.ContainerStateTerminated {
	for _, s := range pod.Status.ContainerStatuses {
		if s.Name == container {
			return s.State.Terminated
		}
	}
	return nil
}

// PublicContainer names the container that has all of a Workload's pod's public ports, or returns "".
func PublicContainer(pod *corev1.Pod) string {
	public := strings.Split(pod.Annotations[api.PublicPortsAnnotation], ",")
	for _, c := range pod.Spec.Containers {
		lacks := func(name string) bool {
			return name == "" || !slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == name })
		}
		if !slices.ContainsFunc(public, lacks) {
			return c.Name
		}
	}
	return ""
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
func vanished(u view.Unit, now time.Time) *api.Run {
	status := &u.Status
	run := &api.Run{PodUID: status.PodUID, Phase: api.PhaseStopped, Message: "the pod was deleted", At: metav1.NewTime(now)}
	switch {
	case u.Spec.Drain != nil:
		run.PodUID = u.Spec.Drain.PodUID
	case !status.Phase.Live(), status.PodUID == "", u.Spec.LastRun != nil && u.Spec.LastRun.PodUID == status.PodUID:
		return nil
	case u.Node.State == view.Silent:
		run.Message, run.Moved = "the pod was lost with its node", u.Spec.Origin == api.OriginRequest
	case !status.Shutdown && status.DrainReason == "":
		run.Phase = api.PhaseFailed
	}
	return run
}

// record writes a run down, and stops a request unit unless it is to start again.
func record(u view.Unit, run *api.Run) Step {
	var ordered, told api.DrainReason
	if d := u.Spec.Drain; d != nil && d.PodUID == run.PodUID {
		if d.If == nil {
			ordered = d.Reason
		}
		if d.Failure != "" {
			run.Phase, run.Message = api.PhaseFailed, d.Failure
		}
	}
	if u.Status.PodUID == run.PodUID {
		told = u.Status.DrainReason
	}
	return edit(u, func(s *api.UnitSpec) {
		s.LastRun, s.Drain, s.RestartAfter = run, nil, ""
		if s.Origin == api.OriginRequest {
			run.Moved = run.Moved || ordered == api.DrainReplace || told == api.DrainReplace
			// After a stop, Stopped is the user's: it is false if they have asked for a start meanwhile.
			s.Stopped = s.Stopped || !run.Moved && ordered != api.DrainStop && !askedAgain(u, run)
		}
	})
}

// askedAgain says whether the unit was asked for when the run was ending or over.
func askedAgain(u view.Unit, run *api.Run) bool {
	if u.Spec.RestartAfter == run.PodUID {
		return true
	}
	if u.Pod == nil || u.Spec.RequestedAt == nil {
		return false
	}
	// The request may have come before the node's word of the exit. Containers' times are whole seconds,
	// and the request that started the pod must not count.
	exit, asked := exitOf(u.Pod), u.Spec.RequestedAt.Time
	return exit != nil && !exit.StartedAt.IsZero() && !asked.Before(exit.FinishedAt.Time) && asked.After(exit.StartedAt.Add(time.Second))
}
