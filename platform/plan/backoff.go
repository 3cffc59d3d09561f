package plan

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

const (
	longestBackOff = time.Minute
	// forgiveness is how long after a back-off its rounds are remembered. It outlasts earlyFailure.
	forgiveness = 90 * time.Second
)

// backOff returns the pool's back-off, which may have run out, or nil. Units that crash together count as
// one round, and a new template, or a unit that has started well since, wipes the slate.
func backOff(w *api.Workload, c census, now time.Time) *api.BackOff {
	hold := w.Status.BackOff
	proved := func(u view.Unit) bool {
		return u.Ready() && !u.CreationTimestamp.Before(&hold.Until) &&
			(u.Report().Allocations > 0 || now.Sub(u.Pod.CreationTimestamp.Time) >= earlyFailure)
	}
	if hold != nil && (w.Status.Revision != c.revision || !now.Before(hold.Until.Add(forgiveness)) || slices.ContainsFunc(c.current, proved)) {
		hold = nil
	}
	for _, u := range c.ended {
		if !c.crashed(u) || hold != nil && u.Spec.LastRun.At.Before(&hold.Until) {
			continue
		}
		rounds := int32(1)
		if hold != nil {
			rounds += hold.Rounds
		}
		// The API server keeps whole seconds, so this rounds up.
		until := now.Add(min(time.Second<<min(rounds-1, 10), longestBackOff) + time.Second - 1).Truncate(time.Second)
		return &api.BackOff{Rounds: rounds, Until: metav1.NewTime(until), Message: "unit " + u.Name + ": " + u.Spec.LastRun.Message}
	}
	return hold
}

func (c census) crashed(u view.Unit) bool {
	return u.Spec.LastRun != nil && u.Spec.LastRun.Early && u.DeletionTimestamp == nil &&
		(u.Pod == nil || c.runsTemplate(u))
}
