package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"zaroz.dev/zaroz/api"
)

func byTraffic(u *Unit) { u.Status.ActivitySource = api.ActivityByTraffic }

func TestIdleByTrafficShortensOnlyTheDrainOfIdleAction(t *testing.T) {
	w := workload(1, func(s *api.WorkloadSpec) { s.IdleAction = api.IdleStop })
	// next returns the first step that is no edit of the spec.
	next := func(traits ...trait) string {
		u := unit("u", append([]trait{idle, byTraffic}, traits...)...)
		step := ForUnit(u, w, epoch)
		for ; step.Action == Edit; step = ForUnit(u, w, epoch) {
			u.Spec = step.Spec
		}
		return describeStep(step)
	}
	const waits = "rest 1h0m0s"
	for _, reason := range []api.DrainReason{api.DrainReplace, api.DrainScaleDown, api.DrainStop, api.DrainDestroy} {
		assert.Equal(t, waits, next(drainRequested(reason, 0), noticeGiven(reason)), reason)
		assert.Equal(t, "delete pod", next(drainRequested(reason, 0), noticeGiven(reason), quiet), reason)
	}
	for reason, want := range map[api.DrainReason]string{
		api.DrainReplace: waits, api.DrainScaleDown: waits, api.DrainStop: "delete pod", api.DrainDestroy: "delete pod",
	} {
		assert.Equal(t, want, next(allocated, drainRequestedIf(reason), noticeGiven(reason)), reason)
		assert.Equal(t, want, next(noticeGiven(reason)), "%s, obeyed while it was taken back", reason)
	}
}
