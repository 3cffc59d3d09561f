package plan

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

// ExitCodeWait bounds the time from a node's report of an exit until the kubelet reports its code.
const ExitCodeWait = 5 * time.Second

// EndOf returns how the match on a candidate has ended, or nil while it runs. unit and pod have the candidate's name,
// and pod is nil only if it is certain not to exist. final is false while the exit code or its cause is still to come.
//
// It does not rely on the node's report alone, because the node may be dead. Nor does it rely on the Unit, which the
// agent of a pod that Zaroz did not create makes again if it is deleted.
func EndOf(c *api.Candidate, unit *api.Unit, pod *corev1.Pod) (end *api.End, final bool) {
	if pod != nil && pod.UID != c.PodUID {
		pod = nil
	}
	var report api.Report
	var answer api.Answer
	var run *api.Run
	if unit != nil && unit.Status.PodUID == c.PodUID {
		report = unit.Status.Report
		if a := unit.AnswerTo(c.Token); a != nil {
			answer = *a
		}
	}
	if unit != nil && unit.Spec.LastRun != nil && unit.Spec.LastRun.PodUID == c.PodUID {
		run = unit.Spec.LastRun
	}
	podOver := pod == nil || api.Finished(pod) || run != nil
	exit := exitOfMatch(pod, answer.Container, podOver || answer.State == api.Ended)
	sigterm := pod != nil && pod.DeletionTimestamp != nil

	// Of a Workload's unit, the controller is about to record whether a probe or an eviction was behind the exit.
	final = run != nil || sigterm || report.Shutdown || unit == nil || unit.Spec.Origin == api.OriginPod
	end = &api.End{Reason: api.EndExited}
	switch {
	case answer.Reason != "":
		return &api.End{Reason: answer.Reason}, true
	case report.Shutdown:
		end.ExitCode = new(int32(0))
	case exit == nil && !podOver && answer.State != api.Ended:
		return nil, false
	case exit == nil && (report.DrainReason == "" || answer.State != api.Ended):
		return &api.End{Reason: api.EndLost}, podOver
	case exit == nil:
		return &api.End{Reason: api.EndDrained}, podOver
	case disrupted(pod, exit) && !sigterm:
		return &api.End{Reason: api.EndLost, ExitCode: &exit.ExitCode}, true
	case !sigterm && (exit.ExitCode != 0 || run != nil && run.Phase == api.PhaseFailed):
		return &api.End{Reason: api.EndFailed, ExitCode: &exit.ExitCode}, final
	default:
		end.ExitCode = &exit.ExitCode
	}
	if report.DrainReason != "" || sigterm && !report.Shutdown {
		end.Reason = api.EndDrained
	}
	return end, final
}

// exitOfMatch returns how the container with that id ended, also if it has been restarted since. If the match is known
// to be over, the end of a Workload's unit will do instead. pod may be nil.
func exitOfMatch(pod *corev1.Pod, container string, over bool) *corev1.ContainerStateTerminated {
	if pod == nil {
		return nil
	}
	for _, s := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		for _, exit := range []*corev1.ContainerStateTerminated{s.State.Terminated, s.LastTerminationState.Terminated} {
			if exit != nil && container != "" && strings.HasSuffix(exit.ContainerID, "://"+container) {
				return exit
			}
		}
	}
	if over {
		return exitOf(pod)
	}
	return nil
}

// ReleaseAfter returns the value of api.ReleaseAfterAnnotation for a Workload's pods, or "".
func ReleaseAfter(w *api.Workload) string {
	if w.Spec.IdleAction != api.IdleRelease || w.Spec.IdleTimeout == nil {
		return ""
	}
	return w.Spec.IdleTimeout.Duration.String()
}
