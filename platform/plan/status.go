package plan

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

func statusOf(w *api.Workload, c census, size int, hold *api.BackOff, now time.Time) api.WorkloadStatus {
	members := slices.Concat(c.current, c.stale)
	ready := count(members, view.Unit.Ready)
	status := api.WorkloadStatus{
		ObservedGeneration: w.Generation,
		Selector:           labels.Set{api.WorkloadLabel: w.Name, api.OriginLabel: string(api.OriginPool)}.String(),
		Revision:           c.revision,
		TemplateHash:       templateHash(w),
		DesiredReplicas:    int32(size),
		Replicas:           int32(len(members)),
		ReadyReplicas:      int32(ready),
		FreeReplicas:       int32(count(members, view.Unit.Free)),
		AllocatedReplicas:  int32(count(members, view.Unit.Allocated) + count(c.leaving, view.Unit.Allocated)),
		UpdatedReplicas:    int32(len(c.current)),
		DrainingReplicas:   int32(len(c.leaving)),
		BackOff:            hold,
		Conditions:         slices.Clone(w.Status.Conditions),
	}
	reason, message := shortfall(w, c, size, hold)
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
	}
	set(api.ConditionHeadroom, w.Spec.Spare == 0 || inUse+int(w.Spec.Spare) <= size, reason, message)
	return status
}

// Terminating is the status of a deleted Workload that waits for its units.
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

// Refused takes in that the API server lately refused to create a Unit. The conditions tell of it, and
// starts wait for pause, after which one is tried.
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
