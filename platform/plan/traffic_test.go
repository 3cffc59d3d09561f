package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

func byTraffic(u *Unit) { u.Status.ActivitySource = api.ActivityByTraffic }

func TestIdleByTrafficCutsNoPlayerWhoLogsIn(t *testing.T) {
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
		assert.Equal(t, waits, next(allocated, drainRequested(reason, 0), noticeGiven(reason), players(1)), reason)
		assert.Equal(t, "delete pod", next(allocated, drainRequested(reason, 0), noticeGiven(reason), players(0)), reason)
	}
	for reason, want := range map[api.DrainReason]string{
		api.DrainReplace: waits, api.DrainScaleDown: waits, api.DrainStop: "delete pod", api.DrainDestroy: "delete pod",
	} {
		assert.Equal(t, want, next(allocated, drainRequestedIf(reason), noticeGiven(reason)), reason)
		assert.Equal(t, want, next(noticeGiven(reason)), "%s, obeyed while it was taken back", reason)
	}
}

func TestSparesByTrafficNeedAUnitToStayFree(t *testing.T) {
	uncounted := func(u *Unit) { u.Status.ActivityState = api.ActivityState{} }
	for name, c := range map[string]struct {
		// Each round, the oldest spare is taken and a new one starts.
		spare       int32
		round       time.Duration
		fresh, then trait
		want        int
	}{
		"a connection to each pod":     {1, 5 * time.Second, quiet, busy, 6},
		"a scrape once a minute":       {1, 70 * time.Second, quiet, busy, 6},
		"players who take their time":  {1, 2 * time.Minute, quiet, busy, 40},
		"quick players, enough spares": {4, 30 * time.Second, quiet, busy, 43},
		"a matchmaker":                 {1, time.Second, quiet, allocated, 40},
		"players that nobody counts":   {1, 2 * time.Minute, uncounted, full, 40},
	} {
		t.Run(name, func(t *testing.T) {
			w := workload(1, func(s *api.WorkloadSpec) { s.Spare.IntVal, s.Activity = c.spare, api.ActivityByTraffic })
			var units []Unit
			look := func(at time.Duration) Pool {
				pool := withOverlap(w, units, epoch.Add(at))
				w.Status = pool.Status
				return pool
			}
			for round := range 40 {
				at := time.Duration(round) * c.round
				units = append(units, several(look(at).Start, created(at), runningFor(-at), idleFor(-at), byTraffic, c.fresh)...)
				// Nothing but the plan's own wait brings the controller back before the next spare is taken.
				if wait := look(at).After; wait > 0 && wait <= c.round {
					look(at + wait)
				}
				if round < len(units) {
					c.then(&units[round])
				}
			}
			assert.Len(t, units, c.want)
			if headroom := meta.FindStatusCondition(w.Status.Conditions, api.ConditionHeadroom); c.want == 6 {
				assert.Equal(t, api.ReasonNeverFree, headroom.Reason)
				assert.Contains(t, headroom.Message, api.IgnorePortsAnnotation)
			}
		})
	}
}

func TestStaleIdleEndsNoDrain(t *testing.T) {
	w := workload(1, func(s *api.WorkloadSpec) { s.IdleAction = api.IdleStop })
	for state, want := range map[view.NodeState]bool{view.Cordoned: true, view.AgentDown: false, view.Silent: false} {
		u := unit("u", idle, allocated, drainRequested(api.DrainReplace, 0), noticeGiven(api.DrainReplace), nodeIs(state, time.Second))
		assert.Equal(t, want, ForUnit(u, w, epoch).Action == DeletePod, state)
	}
}
