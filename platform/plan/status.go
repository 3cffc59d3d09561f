package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

const (
	// In a busy pool some unit is always starting, because a match has just ended or begun. So that such a pool can be
	// Ready, one unit may still be starting for every inUsePerStart that are in use.
	inUsePerStart = 4
	// The units that are created within editWindow of an edit count as the edit's own, and Ready waits for them all.
	editWindow = 10 * time.Second
)

const failedCreate = "FailedCreate"

// stillStarting holds the reasons that a healthy unit has before it is ready.
var stillStarting = []string{"Starting", string(api.ReasonWaitingForReady), string(api.ReasonPodNotReady)}

func (r *rollout) status(backOff *api.BackOff) api.WorkloadStatus {
	w, g, size, now := r.w, r.unitGroups, r.size, r.Now
	members := g.members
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
	status.Rollout, status.GoodTemplates = r.outcome()
	if w.Status.ObservedGeneration != w.Generation {
		// Reconciling begins anew, so that its time is that of the edit.
		meta.RemoveStatusCondition(&status.Conditions, api.ConditionReconciling)
	}
	reason, message := r.whyNotReady(backOff, 0)
	write := func(kind string, holds metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: holds, Reason: reason, Message: message, ObservedGeneration: w.Generation, LastTransitionTime: metav1.NewTime(now),
		})
	}
	set := func(kind string, holds bool, reason, message string) {
		if holds {
			write(kind, metav1.ConditionTrue, kind, "")
		} else {
			write(kind, metav1.ConditionFalse, reason, message)
		}
	}
	set(api.ConditionAvailable, ready >= size, reason, message)
	inUse := count(members, view.Unit.InUse)
	if slices.Contains(stillStarting, reason) && inUse >= inUsePerStart && !r.awaitsEdit() {
		reason, message = r.whyNotReady(backOff, inUse/inUsePerStart)
	}
	if reason == "" {
		why, note := r.whyReady()
		write(api.ConditionReady, metav1.ConditionTrue, why, note)
	} else {
		write(api.ConditionReady, metav1.ConditionFalse, reason, message)
	}
	// By the convention of kstatus, these two are absent unless they are true, and never both.
	absent := []string{api.ConditionStalled, api.ConditionReconciling}
	switch {
	case r.Stall != nil:
		write(api.ConditionStalled, metav1.ConditionTrue, r.Stall.Reason, message)
		absent = absent[1:]
	case reason == api.ReasonInvalidSpec:
		write(api.ConditionStalled, metav1.ConditionTrue, reason, message)
		absent = absent[1:]
	case reason != "":
		write(api.ConditionReconciling, metav1.ConditionTrue, reason, message)
		absent = absent[:1]
	}
	for _, kind := range absent {
		meta.RemoveStatusCondition(&status.Conditions, kind)
	}
	reason, message = "AtMaxReplicas", fmt.Sprintf("maxReplicas leaves no room for %d spare units", w.Spec.Spares(inUse))
	if g.waiting > 0 {
		message = fmt.Sprintf("maxReplicas leaves no room for %d spare units and %d callers who wait", w.Spec.Spares(inUse), g.waiting)
	}
	replicas := int(ptr.Deref(w.Spec.Replicas, 1))
	if replicas > maxReplicas(w) {
		message = fmt.Sprintf("replicas asks for %d units, and maxReplicas allows %d", replicas, maxReplicas(w))
	}
	if size < g.sizeFor(w, inUse) {
		reason, message = api.ReasonNeverFree, "new units are full or busy from their start, so the pool has stopped growing"
		if w.Spec.Activity == api.ActivityByTraffic {
			message = "traffic makes each new unit busy soon after its start, so the pool has stopped growing; if that is a scrape " +
				"or a proxy, put its port in " + api.IgnorePortsAnnotation + ", and if it is players, raise spare"
		}
	}
	set(api.ConditionHeadroom, max(replicas, g.demand(w, inUse)) <= size, reason, message)
	return status
}

// awaitsEdit reports whether the units that the last edit asked for may still be starting.
func (r *rollout) awaitsEdit() bool {
	if r.w.Status.ObservedGeneration != r.w.Generation {
		return true
	}
	reconciling := meta.FindStatusCondition(r.w.Status.Conditions, api.ConditionReconciling)
	if reconciling == nil {
		return false
	}
	end := reconciling.LastTransitionTime.Add(editWindow)
	return r.Now.Before(end) || reconciling.Reason == failedCreate ||
		slices.ContainsFunc(r.members, func(u view.Unit) bool { return !u.Ready() && u.CreationTimestamp.Time.Before(end) })
}

// whyReady returns the reason and message of a true condition Ready. The message explains a pool that may surprise.
func (r *rollout) whyReady() (reason, message string) {
	if len(r.old) > 0 {
		return api.ReasonAtLimit, fmt.Sprintf("%d of %d units are up to date, which is all that the limit of %d%% calls for; raise rollout.limit to go on",
			len(r.current), r.size, r.limit)
	}
	return api.ConditionReady, KeptBySpare(r.w)
}

// KeptBySpare explains why a pool that is scaled to 0 still has units, or returns "".
func KeptBySpare(w *api.Workload) string {
	if ptr.Deref(w.Spec.Replicas, 1) > 0 || w.Spec.Spares(0) == 0 || maxReplicas(w) == 0 {
		return ""
	}
	return "replicas is 0, but spare keeps units running; to empty the pool, set maxReplicas: 0"
}

// Terminating returns the status of a deleted Workload that waits for its units.
func Terminating(w *api.Workload, units []view.Unit, now time.Time) api.WorkloadStatus {
	status := api.WorkloadStatus{
		ObservedGeneration: w.Generation, Selector: w.Status.Selector, Conditions: slices.Clone(w.Status.Conditions),
		AllocatedReplicas: int32(count(units, view.Unit.Allocated)), DrainingReplicas: int32(len(units)),
	}
	meta.RemoveStatusCondition(&status.Conditions, api.ConditionStalled)
	meta.RemoveStatusCondition(&status.Conditions, api.ConditionReconciling)
	for _, kind := range []string{api.ConditionAvailable, api.ConditionReady, api.ConditionHeadroom} {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, Reason: api.ReasonTerminating,
			ObservedGeneration: w.Generation, LastTransitionTime: metav1.NewTime(now),
			Message: fmt.Sprintf("it was deleted, and goes once %d units have drained; apply it again after that", len(units)),
		})
	}
	return status
}

// OnlyCounts reports whether the plan starts and drains nothing, and changes no more of the Workload's status than its
// counts of units and its conditions' messages. No later plan depends on those.
func (p *Pool) OnlyCounts(w *api.Workload) bool {
	rest := func(s api.WorkloadStatus) api.WorkloadStatus {
		s.Replicas, s.ReadyReplicas, s.FreeReplicas, s.AllocatedReplicas, s.UpdatedReplicas, s.DrainingReplicas = 0, 0, 0, 0, 0, 0
		s.Conditions = slices.Clone(s.Conditions)
		for i := range s.Conditions {
			s.Conditions[i].Message = ""
		}
		return s
	}
	return p.Start+len(p.Drains) == 0 && equality.Semantic.DeepEqual(rest(p.Status), rest(w.Status))
}

// Refused adjusts the plan when the API server has refused the last create of a Unit. The conditions show the message,
// and one unit is tried once pause is over.
func (p *Pool) Refused(message string, pause time.Duration) {
	for _, kind := range []string{api.ConditionAvailable, api.ConditionReady, api.ConditionReconciling} {
		if c := meta.FindStatusCondition(p.Status.Conditions, kind); c != nil && (c.Status == metav1.ConditionFalse || kind == api.ConditionReconciling) {
			c.Reason, c.Message = failedCreate, message
		}
	}
	p.Start = min(p.Start, 1)
	if pause > 0 {
		p.Start, p.After = 0, pause
	}
	p.StartOld = min(p.StartOld, p.Start)
}

// whyNotReady returns the reason and message of the condition Ready, or "" if the pool is complete and up to date.
// It may lack as many units as slack says.
func (r *rollout) whyNotReady(backOff *api.BackOff, slack int) (reason, message string) {
	if err := r.w.Spec.Check(); err != nil {
		return api.ReasonInvalidSpec, err.Error()
	}
	if r.Stall != nil {
		return api.ReasonStalled, r.describeStall()
	}
	g, size, wanted := r.unitGroups, r.size, r.current
	atLimit := r.limit < 100 && len(r.up) >= r.goal()
	if atLimit {
		wanted = slices.Concat(r.current, r.old)
	}
	ready := count(wanted, view.Unit.Ready)
	// The old units may be gone before a new one has proven itself, as when they made room for it.
	onTrial := r.Room != nil || r.active && !r.Proven && !atLimit
	if ready+slack >= size && len(g.moving) == 0 && (len(g.old) == 0 || atLimit) && !onTrial {
		return "", ""
	}
	worst := -1
	reason, message = "Starting", "units are being created"
	for _, u := range wanted {
		if u.Ready() {
			continue
		}
		// Ties are broken by the text, so that the message does not change with the order of the units.
		if weight, why, text := whyUnitNotReady(u); weight > worst || weight == worst && "unit "+u.Name+": "+text < message {
			worst, reason, message = weight, why, "unit "+u.Name+": "+text
		}
	}
	refused := g.refused(r.Now)
	switch {
	case worst >= needsHelp:
	case len(refused) > 0:
		reason, message = failedCreate, howItEnded(refused[0])
	case backOff != nil:
		reason, message = "BackOff", "units end soon after they start; "+backOff.Message
	case len(g.lost) > 0:
		reason, message = "NodeSilent", fmt.Sprintf("%d are on a node that does not answer, or has no agent that works; %s", len(g.lost), message)
	case len(g.outdated()) == 0 && worst < 0 && onTrial:
		reason, message = "Replacing", "new units have yet to last for minReadyTime"
	case len(g.outdated()) > 0 && worst < 0:
		reason, message = "Replacing", fmt.Sprintf("%d have an old template or a cordoned node", len(g.outdated()))
		if kept := count(g.old, r.keeps); kept > 0 {
			message += fmt.Sprintf(", of which %d stay until they are released", kept)
		}
	}
	return reason, fmt.Sprintf("%d of %d units are ready and up to date: %s", ready, size, message)
}

// needsHelp is the least weight of a cause that is unlikely to pass by itself.
const needsHelp = 3

// whyUnitNotReady returns a condition's reason and message for a unit that is not ready. The lower the weight, the more
// likely the cause is to pass by itself.
func whyUnitNotReady(u view.Unit) (weight int, reason, message string) {
	if u.Pod == nil {
		if u.Status.Message != "" {
			return 4, failedCreate, u.Status.Message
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
			" has not said ready (if it never does, set readiness: pod)" + whereLogsAre(u)
	case report.Reason == api.ReasonPodNotReady:
		return 2, string(report.Reason), "its readiness probe has not passed" + whereLogsAre(u)
	case report.PodUID == "" && u.Pod.Spec.NodeName != "":
		return 1, "Starting", "the agent on node " + u.Pod.Spec.NodeName + " has not reported it yet"
	}
	return 0, "Starting", "its container has not started yet"
}
