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
	grow := func(by int32) func(*simulation) {
		return func(s *simulation) { s.edit(func(spec *api.WorkloadSpec) { spec.Replicas = new(20 + by) }) }
	}
	for name, c := range map[string]struct {
		matches int
		change  func(*simulation)
		want    string
	}{
		"a start for every four matches": {16, grow(4), api.ConditionReady},
		"one more":                       {16, grow(5), "Starting"},
		"a pool with few matches":        {3, grow(1), "Starting"},
		"a rollout":                      {16, func(s *simulation) { s.deploy("good-2") }, "Starting"},
		"a unit that finds no node": {16, func(s *simulation) {
			s.slots = 20
			grow(1)(s)
			s.run(5 * time.Second)
		}, "Unschedulable"},
	} {
		s := busyPool(t, c.matches)
		c.change(s)
		s.tick()
		assert.Equal(t, c.want, s.condition(api.ConditionReady).Reason, name)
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
