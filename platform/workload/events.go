package workload

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"zaroz.dev/zaroz/api"
)

// tellOfRollout records an Event if a rollout has started, stalled, gone on or ended between two versions of a Workload.
func (r *pools) tellOfRollout(before, after *api.Workload) {
	was, is, revision := before.Status.Rollout, after.Status.Rollout, after.Status.Revision
	tell := func(reason, format string) {
		r.Events.Event(after, corev1.EventTypeNormal, reason, fmt.Sprintf(format, revision))
	}
	if is == nil {
		if was != nil {
			tell("RolloutEnded", "no unit is left to be replaced by revision %s")
		}
		return
	}
	if was == nil || before.Status.Revision != revision {
		tell("RolloutStarted", "units of revision %s replace the old ones")
		was = &api.RolloutStatus{}
	}
	switch {
	case is.Stall != nil && (was.Stall == nil || was.Stall.Reason != is.Stall.Reason):
		r.Warn(after, api.ReasonStalled, meta.FindStatusCondition(after.Status.Conditions, api.ConditionStalled).Message)
	case is.Stall == nil && was.Stall != nil:
		tell("RolloutResumed", "the rollout of revision %s goes on")
	}
}
