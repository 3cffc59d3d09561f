package plan

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"zaroz.dev/zaroz/api"
)

func TestDemand(t *testing.T) {
	for name, c := range map[string]struct {
		spare    string
		onDemand bool
		inUse    int
		waiting  int
		want     string
	}{
		"a percentage is at least 1":      {"20%", false, 0, 0, "start 1"},
		"and is rounded up":               {"20%", false, 11, 0, "start 3"},
		"callers are served in one start": {"2", false, 0, 12, "start 14"},
		"up to maxReplicas":               {"2", false, 15, 12, "start 5"},
		"a fixed pool ignores them":       {"0", false, 0, 12, ""},
		"on demand":                       {"0", true, 1, 3, "start 3"},
		"and no demand":                   {"0", true, 0, 0, ""},
	} {
		w := workload(0, func(s *api.WorkloadSpec) {
			s.Spare, s.OnDemand, s.MaxReplicas = *amount(c.spare), c.onDemand, new(int32(20))
		})
		f := facts(several(c.inUse, allocated), epoch)
		f.Waiting = c.waiting
		assert.Equal(t, c.want, describePool(ForPool(w, f)), name)
	}
}

func TestUnitOutlastsTheCallerThatItWasStartedFor(t *testing.T) {
	s := simulate(t, 0, func(spec *api.WorkloadSpec) { spec.OnDemand, spec.MaxReplicas = true, new(int32(9)) })
	for _, s.waiting = range []int{2, 0} {
		s.touch()
		s.tick()
	}
	s.run(demandHold)
	assert.Equal(t, 2, s.serving("good"))
	s.run(demandHold / 2)
	assert.Empty(t, s.servers)
	assert.Equal(t, 2, s.serial)
}

func TestScaleDownFollowsScheduling(t *testing.T) {
	on := func(node string) trait { return func(u *Unit) { u.Pod.Spec.NodeName = node } }
	units := []Unit{
		unit("a1", on("a")), unit("a2", on("a")), unit("a3", on("a")), unit("b1", on("b")), unit("c1", on("c")),
		unit("b2", on("b")), unit("c2", on("c")), unit("match", on("d"), allocated),
	}
	loads := map[string]int{"a": 4, "b": 3, "c": 3, "d": 1}
	for scheduling, want := range map[api.Scheduling][]string{"": {"a1", "a2", "a3"}, api.Packed: {"b1", "b2", "c1"}, api.Spread: {"a1", "a2", "b1"}} {
		f := facts(slices.Clone(units), epoch)
		f.Load = func(node string) int { return loads[node] }
		var drained []string
		for _, d := range ForPool(workload(5, func(s *api.WorkloadSpec) { s.Scheduling = scheduling }), f).Drains {
			drained = append(drained, d.Unit.Name)
		}
		assert.Equal(t, want, drained, scheduling)
	}
}

func TestPoolScaledToZeroSaysWhatKeepsIt(t *testing.T) {
	s := simulate(t, 0, func(spec *api.WorkloadSpec) { spec.Spare = *amount("2") })
	assert.Contains(t, s.condition(api.ConditionReady).Message, "set maxReplicas: 0")
	s.edit(func(spec *api.WorkloadSpec) { spec.MaxReplicas = new(int32(0)) })
	s.run(5 * time.Second)
	assert.Empty(t, s.servers)
	assert.Empty(t, s.condition(api.ConditionReady).Message)
}

func TestCallerWhoIsAboutToBeServedDoesNotHoldThePool(t *testing.T) {
	f := facts(several(5), epoch)
	f.Waiting = 1
	w := workload(0, func(s *api.WorkloadSpec) { s.Spare = *amount("2") })
	w.Status.DesiredReplicas = 5
	assert.Len(t, ForPool(w, f).Drains, 2)
}
