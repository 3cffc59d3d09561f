package plan

import (
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// quickEndTime is for how long after its drain began a unit may go without a record of that.
const quickEndTime = 5 * time.Second

// forQuickEnd ends a pool unit that was quiet at its notice, in three writes: the deletion of its pod, that of its Unit,
// and the finalizer's removal. Nobody would read a deadline, a run or two phases of a Unit that is gone within moments.
// It reports false for any other unit, and once the time is up. The ordinary steps can take over at each point.
func forQuickEnd(u view.Unit, now time.Time) (Step, bool) {
	drain, status := u.Drain(), &u.Status
	if u.Spec.Origin != api.OriginPool || u.Ended() || drain == nil || drain.Failure != "" || status.PodUID != drain.PodUID ||
		status.DrainReason == "" || !status.Quiet || status.Allocation != nil || u.Spec.Allocation != nil {
		return Step{}, false
	}
	left := view.TimeLeft(drain.Since.Time, quickEndTime, now)
	switch {
	case left == 0:
		return Step{}, false
	case u.Pod != nil && u.Pod.DeletionTimestamp == nil:
		// A program that has ended by itself may have crashed, and its logs are then kept.
		return Step{Action: DeletePod, KeepStatus: true}, finishedRun(u, now) == nil
	case u.DeletionTimestamp == nil:
		return Step{Action: Destroy, KeepStatus: true}, true
	case u.Pod == nil:
		return Step{Action: Finalize, KeepStatus: true}, true
	}
	return Step{After: left, KeepStatus: true}, true
}
