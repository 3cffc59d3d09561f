package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

// busyPool returns a pool of 20 units, in which so many have a match.
func busyPool(t *testing.T, matches int) *simulation {
	s := simulate(t, 20)
	for _, u := range s.servers[:matches] {
		s.allocate(u)
	}
	s.tick()
	return s
}

func TestBusyPoolIsReadyWhileMatchesEndAndBegin(t *testing.T) {
	s := busyPool(t, 16)
	for range 15 {
		s.exit(s.first(func(u *server) bool { return u.member() && u.Allocated() }), 0)
		s.tick()
		require.Equal(t, metav1.ConditionFalse, s.condition(api.ConditionAvailable).Status, s)
		require.NotEmpty(t, s.condition(api.ConditionAvailable).Reason)
		require.Equal(t, metav1.ConditionTrue, s.condition(api.ConditionReady).Status, s)
		require.Empty(t, s.condition(api.ConditionReconciling))
		if free := s.first(func(u *server) bool { return u.Free() }); free != nil {
			s.allocate(free)
		}
	}
}

func TestBusyPoolIsNotReadyWhenMoreIsAmiss(t *testing.T) {
	end := func(matches int) func(*simulation) {
		return func(s *simulation) {
			for _, u := range s.servers[:matches] {
				s.exit(u, 0)
			}
		}
	}
	for name, c := range map[string]struct {
		matches int
		change  func(*simulation)
		want    string
	}{
		"a start for every four matches": {20, end(4), api.ConditionReady},
		"one more":                       {20, end(5), "Starting"},
		"a pool with few matches":        {4, end(1), "Starting"},
		"a rollout":                      {16, func(s *simulation) { s.deploy("good-2") }, "Starting"},
		"a unit that finds no node": {16, func(s *simulation) {
			s.slots = 19
			end(1)(s)
			s.run(15 * time.Second)
		}, "Unschedulable"},
	} {
		s := busyPool(t, c.matches)
		c.change(s)
		s.tick()
		assert.Equal(t, c.want, s.condition(api.ConditionReady).Reason, name)
	}
}

func TestBusyPoolIsReadyOnlyOnceTheUnitsOfAnEditAre(t *testing.T) {
	s := busyPool(t, 20)
	// churn ends a match in each second, so that some unit is always starting.
	churn := func(d time.Duration, want metav1.ConditionStatus) {
		for range d / time.Second {
			s.exit(s.first(func(u *server) bool { return u.member() && u.Allocated() }), 0)
			s.tick()
			require.Equal(t, metav1.ConditionFalse, s.condition(api.ConditionAvailable).Status, s)
			require.Equal(t, want, s.condition(api.ConditionReady).Status, s)
			if free := s.first(func(u *server) bool { return u.Free() }); free != nil {
				s.allocate(free)
			}
		}
	}
	// grow adds a unit that is not ready until the test says so.
	grow := func() *server {
		s.edit(func(spec *api.WorkloadSpec) { *spec.Replicas++ })
		s.tick()
		u := s.servers[len(s.servers)-1]
		u.build = neverReady
		return u
	}
	first := grow()
	churn(2*editWindow, metav1.ConditionFalse)
	second := grow()
	first.agent.Signals.Ready = true
	s.touch()
	churn(2*editWindow, metav1.ConditionFalse)
	second.agent.Signals.Ready = true
	s.touch()
	churn(editWindow, metav1.ConditionTrue)
}

func TestBusyPoolIsNotReadyWhileTheUnitsOfAnEditAreMissing(t *testing.T) {
	s := busyPool(t, 20)
	s.edit(func(spec *api.WorkloadSpec) { *spec.Replicas++ })
	for _, want := range []string{"Starting", "Starting", failedCreate, failedCreate} {
		f := facts(nil, s.now)
		for _, u := range s.servers {
			f.Units = append(f.Units, u.Unit)
		}
		pool := ForPool(s.w, f)
		if want == failedCreate {
			pool.Refused("exceeded quota", 0)
			s.now = s.now.Add(editWindow)
		}
		s.w.Status = pool.Status
		require.Equal(t, want, s.condition(api.ConditionReady).Reason)
	}
}

func TestRefusedCreateIsTheReasonOfReconciling(t *testing.T) {
	pool := withOverlap(workload(1), nil, epoch)
	pool.Refused("exceeded quota", 0)
	for _, c := range pool.Status.Conditions {
		assert.Equal(t, c.Type != api.ConditionHeadroom, c.Reason == "FailedCreate", c.Type)
	}
	assert.Len(t, pool.Status.Conditions, 4)
}
