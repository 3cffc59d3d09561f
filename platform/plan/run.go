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

// A pod that fails, or exits, this soon after its start and without being asked to suggests a broken template.
const (
	earlyFailure = time.Minute
	earlyExit    = 10 * time.Second
)

// finishedRun returns how the unit's pod ended, or nil if it has not. Sidecars that still run do not keep a unit alive.
func finishedRun(u view.Unit, now time.Time) *api.Run {
	run := &api.Run{PodUID: u.Pod.UID, Phase: api.PhaseStopped, At: metav1.NewTime(now)}
	exit, started := exitOf(u.Pod), u.Pod.CreationTimestamp.Time
	// The exit of the first container ends the unit only if no players are left. Otherwise it was not their server.
	if exit == nil && u.Report().Empty() {
		exit = stateOf(u.Pod, u.Pod.Annotations[api.FirstContainerAnnotation]).Terminated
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
		// A program may answer the SIGTERM of a failed probe with any exit code.
		if u.ProbeFailure != "" && u.Pod.DeletionTimestamp == nil {
			run.Phase, run.Message = api.PhaseFailed, fmt.Sprintf("%s, and was killed (exit code %d)", u.ProbeFailure, exit.ExitCode)
		}
	case u.Pod.Status.Phase == corev1.PodFailed && u.Drain() == nil:
		run.Phase, run.Message = api.PhaseFailed, failureOf(u.Pod)
	case !api.Finished(u.Pod):
		return nil
	}
	if answer := u.Report().Allocation; run.Phase == api.PhaseFailed && answer != nil && answer.State != api.Declined && answer.Reason == "" {
		run.Message += fmt.Sprintf(", during allocation %q", answer.ID)
	}
	lived := now.Sub(started)
	unasked := !u.Leaving() || u.Drain() != nil && u.Drain().Failure != ""
	brief := lived < earlyExit || barelyReady(u, now) || run.Phase == api.PhaseFailed && lived < earlyFailure
	run.Early = unasked && u.Report().Allocations == 0 && brief
	return run
}

// barelyReady reports whether a pool unit has never been ready, or only just. Its program may take long to load.
func barelyReady(u view.Unit, now time.Time) bool {
	since := u.Status.ReadySince
	return u.Spec.Origin == api.OriginPool && (u.Status.Phase == api.PhaseStarting || since != nil && now.Sub(since.Time) < earlyExit)
}

// failedEarly reports whether a unit that is given up now has neither had a match nor run for long.
func failedEarly(u view.Unit, now time.Time) bool {
	return u.Report().Allocations == 0 && now.Sub(cmp.Or(startOf(u), u.Pod.CreationTimestamp.Time)) < earlyFailure
}

// disrupted reports whether the pod's node refused it, evicted it or lost it, which is no fault of the program.
func disrupted(pod *corev1.Pod, exit *corev1.ContainerStateTerminated) bool {
	if pod.DeletionTimestamp != nil && !api.Holds(pod, corev1.DisruptionTarget) {
		return false
	}
	// This is how the runtime and the kubelet report a container that was lost in a reboot.
	lost := exit != nil && (exit.Reason == "Unknown" || exit.Reason == "ContainerStatusUnknown") && pod.Status.Reason == ""
	// Of the kubelet's reasons to end a pod, only DeadlineExceeded comes from the template.
	byKubelet := pod.Status.Reason != "" && pod.Status.Reason != "DeadlineExceeded"
	return lost || api.Finished(pod) && (byKubelet || api.Holds(pod, corev1.DisruptionTarget))
}

// evictionDelay bounds the time from a container's exit until the kubelet reports that it evicted the pod.
const evictionDelay = 5 * time.Second

// evictionWait returns how long to wait before a request unit's exit counts as the program's own, and not an eviction.
func evictionWait(u view.Unit, now time.Time) time.Duration {
	exit := exitOf(u.Pod)
	if exit == nil || !shouldRun(u) || api.Finished(u.Pod) || u.Leaving() || u.Report().Shutdown {
		return 0
	}
	return view.TimeLeft(exit.FinishedAt.Time, evictionDelay, now)
}

// exitOf returns how the unit's container, or the one with its public ports, ended. It returns nil if neither has.
func exitOf(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	return cmp.Or(stateOf(pod, pod.Annotations[api.ContainerAnnotation]).Terminated, stateOf(pod, PublicContainer(pod)).Terminated)
}

func stateOf(pod *corev1.Pod, container string) corev1.ContainerState {
	for _, s := range pod.Status.ContainerStatuses {
		if s.Name == container {
			return s.State
		}
	}
	return corev1.ContainerState{}
}

// PublicContainer returns the name of the container that has all the public ports of a Workload's pod, or "".
// Those of native sidecars do not count.
func PublicContainer(pod *corev1.Pod) string {
	public := strings.Split(pod.Annotations[api.PublicPortsAnnotation], ",")
	has := func(c corev1.Container, name string) bool {
		return name != "" && slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == name })
	}
	for _, sidecar := range pod.Spec.InitContainers {
		public = slices.DeleteFunc(public, func(name string) bool { return has(sidecar, name) })
	}
	for _, c := range pod.Spec.Containers {
		if len(public) > 0 && !slices.ContainsFunc(public, func(name string) bool { return !has(c, name) }) {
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

const podDeleted = "the pod was deleted"

// runOfDeletedPod returns the run of a pod that was deleted before its end was seen. It returns nil for a pod that
// never got to Running and was not asked to drain, because that is simply created again.
func runOfDeletedPod(u view.Unit, now time.Time) *api.Run {
	status := &u.Status
	run := &api.Run{PodUID: status.PodUID, Phase: api.PhaseStopped, Message: podDeleted, At: metav1.NewTime(now)}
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

// recordRun returns the step that writes a run into the spec. It stops a request unit unless that is to start again.
// w may be nil.
func recordRun(u view.Unit, w *api.Workload, run *api.Run) Step {
	var ordered, confirmed api.DrainReason
	if d := u.Spec.Drain; d != nil && d.PodUID == run.PodUID {
		if d.If == nil {
			ordered = d.Reason
		}
		if d.Failure != "" {
			run.Phase, run.Message = api.PhaseFailed, d.Failure
		}
	}
	if u.Status.PodUID == run.PodUID {
		confirmed = u.Status.DrainReason
	}
	return edit(u, func(s *api.UnitSpec) {
		s.LastRun, s.Drain, s.RestartAfter = run, nil, ""
		if s.Origin == api.OriginRequest {
			run.Moved = run.Moved || ordered == api.DrainReplace || confirmed == api.DrainReplace
			if !run.Moved && ordered == "" {
				countCrash(u, w, run)
			}
			// After a drain for a stop, Stopped is left as it is. It is false if the user has asked for a start
			// meanwhile.
			s.Stopped = s.Stopped || !run.Moved && run.Crashes == 0 && ordered != api.DrainStop && !askedAgain(u, run)
		}
	})
}

// askedAgain reports whether somebody asked for the unit while the run was ending, or after its end.
func askedAgain(u view.Unit, run *api.Run) bool {
	if u.Spec.RestartAfter == run.PodUID {
		return true
	}
	if u.Pod == nil || u.Spec.RequestedAt == nil {
		return false
	}
	// The request may have come after the exit but before the node reported it. A container's times are whole seconds,
	// and the request that started the pod must not count.
	exit, asked := exitOf(u.Pod), u.Spec.RequestedAt.Time
	return exit != nil && !exit.StartedAt.IsZero() && !asked.Before(exit.FinishedAt.Time) && asked.After(exit.StartedAt.Add(time.Second))
}
