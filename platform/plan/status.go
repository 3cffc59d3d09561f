package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

func statusOf(w *api.Workload, g unitGroups, size int, backOff *api.BackOff, now time.Time) api.WorkloadStatus {
	members := slices.Concat(g.current, g.outdated)
	ready := count(members, view.Unit.Ready)
	status := api.WorkloadStatus{
		ObservedGeneration: w.Generation,
		Selector:           labels.Set{api.WorkloadLabel: w.Name, api.OriginLabel: string(api.OriginPool)}.String(),
		Revision:           g.revision,
		TemplateHash:       templateHash(w),
		DesiredReplicas:    int32(size),
		Replicas:           int32(len(members)),
		ReadyReplicas:      int32(ready),
		FreeReplicas:       int32(count(members, view.Unit.Free)),
		AllocatedReplicas:  int32(count(members, view.Unit.Allocated) + count(g.leaving, view.Unit.Allocated)),
		UpdatedReplicas:    int32(len(g.current)),
		DrainingReplicas:   int32(len(g.leaving)),
		BackOff:            backOff,
		Conditions:         slices.Clone(w.Status.Conditions),
	}
	reason, message := whyNotReady(w, g, size, backOff)
	set := func(kind string, holds bool, reason, message string) {
		condition := metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, Reason: reason, Message: message,
			ObservedGeneration: w.Generation, LastTransitionTime: metav1.NewTime(now),
		}
		if holds {
			condition.Status, condition.Reason, condition.Message = metav1.ConditionTrue, kind, ""
		}
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	set(api.ConditionAvailable, ready >= size, reason, message)
	set(api.ConditionReady, reason == "", reason, message)
	inUse := count(members, view.Unit.InUse)
	reason, message = "AtMaxReplicas", fmt.Sprintf("maxReplicas leaves no room for %d spare units", w.Spec.Spare)
	if size < sizeOf(w, inUse) {
		reason, message = api.ReasonNeverFree, "new units are full or busy from their start, so the pool has stopped growing"
		if w.Spec.Activity == api.ActivityByTraffic {
			message = "traffic makes each new unit busy soon after its start, so the pool has stopped growing; if that is a scrape " +
				"or a proxy, put its port in " + api.IgnorePortsAnnotation + ", and if it is players, raise spare"
		}
	}
	set(api.ConditionHeadroom, w.Spec.Spare == 0 || inUse+int(w.Spec.Spare) <= size, reason, message)
	return status
}

// Terminating returns the status of a deleted Workload that waits for its units.
func Terminating(w *api.Workload, units []view.Unit, now time.Time) api.WorkloadStatus {
	status := api.WorkloadStatus{
		ObservedGeneration: w.Generation, Selector: w.Status.Selector, Conditions: slices.Clone(w.Status.Conditions),
		AllocatedReplicas: int32(count(units, view.Unit.Allocated)), DrainingReplicas: int32(len(units)),
	}
	for _, kind := range []string{api.ConditionAvailable, api.ConditionReady, api.ConditionHeadroom} {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, Reason: api.ReasonTerminating,
			ObservedGeneration: w.Generation, LastTransitionTime: metav1.NewTime(now),
			Message: fmt.Sprintf("it was deleted, and goes once %d units have drained; apply it again after that", len(units)),
		})
	}
	return status
}

// Refused adjusts the plan when the API server has refused the last create of a Unit. The conditions show the message,
// and one unit is tried once pause is over.
func (p *Pool) Refused(message string, pause time.Duration) {
	for _, kind := range []string{api.ConditionAvailable, api.ConditionReady} {
		if c := meta.FindStatusCondition(p.Status.Conditions, kind); c.Status == metav1.ConditionFalse {
			c.Reason, c.Message = "FailedCreate", message
		}
	}
	p.Start = min(p.Start, 1)
	if pause > 0 {
		p.Start, p.After = 0, pause
	}
}

// whyNotReady returns the reason and message of the condition Ready, or "" if the pool is complete and up to date.
func whyNotReady(w *api.Workload, g unitGroups, size int, backOff *api.BackOff) (reason, message string) {
	if err := w.Spec.Check(); err != nil {
		return "InvalidSpec", err.Error()
	}
	ready := count(g.current, view.Unit.Ready)
	if ready >= size && len(g.outdated) == 0 {
		return "", ""
	}
	worst := -1
	reason, message = "Starting", "units are being created"
	for _, u := range g.current {
		if u.Ready() {
			continue
		}
		// Ties are broken by the text, so that the message does not change with the order of the units.
		if weight, why, text := whyUnitNotReady(u); weight > worst || weight == worst && "unit "+u.Name+": "+text < message {
			worst, reason, message = weight, why, "unit "+u.Name+": "+text
		}
	}
	refused := slices.DeleteFunc(slices.Clone(g.ended), func(u view.Unit) bool { return u.Spec.LastRun == nil || !u.Spec.LastRun.Refused })
	switch {
	case worst > 2:
	case len(refused) > 0:
		u := slices.MinFunc(refused, func(a, b view.Unit) int { return strings.Compare(a.Name, b.Name) })
		reason, message = "FailedCreate", "unit "+u.Name+": "+u.Spec.LastRun.Message
	case backOff != nil:
		reason, message = "BackOff", "units end soon after they start; "+backOff.Message
	case len(g.lost) > 0:
		reason, message = "NodeSilent", fmt.Sprintf("%d are on a node that does not answer, or has no agent that works; %s", len(g.lost), message)
	case len(g.outdated) > 0 && worst < 0:
		reason, message = "Replacing", fmt.Sprintf("%d have an old template or a cordoned node", len(g.outdated))
	}
	return reason, fmt.Sprintf("%d of %d units are ready and up to date: %s", ready, size, message)
}

// whyUnitNotReady returns a condition's reason and message for a unit that is not ready. The lower the weight, the more
// likely the cause is to pass by itself.
func whyUnitNotReady(u view.Unit) (weight int, reason, message string) {
	if u.Pod == nil {
		if u.Status.Message != "" {
			return 4, "FailedCreate", u.Status.Message
		}
		return 0, "Starting", "its pod is being created"
	}
	if api.Condition(u.Pod, corev1.PodScheduled).Status == corev1.ConditionFalse {
		return 3, "Unschedulable", u.SchedulerMessage()
	}
	if fault := u.Report().PortFault; fault != "" {
		return 3, string(api.ReasonNoPublicPort), fault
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
