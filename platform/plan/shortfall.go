package plan

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// shortfall says what keeps the pool from being complete and up to date, or "" if nothing does.
func shortfall(w *api.Workload, c census, size int, hold *api.BackOff) (reason, message string) {
	if err := w.Spec.Check(); err != nil {
		return "InvalidSpec", err.Error()
	}
	ready := count(c.current, view.Unit.Ready)
	if ready >= size && len(c.stale) == 0 {
		return "", ""
	}
	worst := -1
	reason, message = "Starting", "units are being created"
	for _, u := range c.current {
		if u.Ready() {
			continue
		}
		// Ties go by text, or the message would change with the order of the units.
		if weight, why, text := obstacle(u); weight > worst || weight == worst && "unit "+u.Name+": "+text < message {
			worst, reason, message = weight, why, "unit "+u.Name+": "+text
		}
	}
	refused := slices.DeleteFunc(slices.Clone(c.ended), func(u view.Unit) bool { return u.Spec.LastRun == nil || !u.Spec.LastRun.Refused })
	switch {
	case worst > 2:
	case len(refused) > 0:
		u := slices.MinFunc(refused, func(a, b view.Unit) int { return strings.Compare(a.Name, b.Name) })
		reason, message = "FailedCreate", "unit "+u.Name+": "+u.Spec.LastRun.Message
	case hold != nil:
		reason, message = "BackOff", "units end soon after they start; "+hold.Message
	case len(c.lost) > 0:
		reason, message = "NodeSilent", fmt.Sprintf("%d are on a node that does not answer, or has no agent that works; %s", len(c.lost), message)
	case len(c.stale) > 0 && worst < 0:
		reason, message = "Replacing", fmt.Sprintf("%d have an old template or a cordoned node", len(c.stale))
	}
	return reason, fmt.Sprintf("%d of %d units are ready and up to date: %s", ready, size, message)
}

// obstacle says why a unit is not ready, as a condition's reason and message. The lower the weight, the
// more likely it passes by itself.
func obstacle(u view.Unit) (weight int, reason, message string) {
	if u.Pod == nil {
		if u.Status.Message != "" {
			return 4, "FailedCreate", u.Status.Message
		}
		return 0, "Starting", "its pod is being created"
	}
	if api.Condition(u.Pod, corev1.PodScheduled).Status == corev1.ConditionFalse {
		return 3, "Unschedulable", u.SchedulerMessage()
	}
	for _, s := range slices.Concat(u.Pod.Status.InitContainerStatuses, u.Pod.Status.ContainerStatuses) {
		if wait := s.State.Waiting; wait != nil && wait.Reason != "ContainerCreating" && wait.Reason != "PodInitializing" {
			return 3, "ContainerWaiting", strings.TrimSpace(wait.Reason + " " + wait.Message)
		}
	}
	switch report := u.Report(); {
	case u.SidecarFailure() != "":
		return 3, "ContainerFailed", u.SidecarFailure()
	case report.Reason == api.ReasonWaitingForReady:
		return 2, string(report.Reason), "the program in container " + u.Pod.Annotations[api.ContainerAnnotation] +
			" has not said ready (if it never does, set readiness: pod)"
	case report.Reason == api.ReasonPodNotReady:
		return 2, string(report.Reason), "its readiness probe has not passed"
	case report.PodUID == "" && u.Pod.Spec.NodeName != "":
		return 1, "Starting", "the agent on node " + u.Pod.Spec.NodeName + " has not reported it yet"
	}
	return 0, "Starting", "its container has not started yet"
}
