package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

func (s *simulation) condition(kind string) metav1.Condition {
	if c := meta.FindStatusCondition(s.w.Status.Conditions, kind); c != nil {
		return *c
	}
	return metav1.Condition{}
}

// fewest runs the simulation, and returns the least number of ready units of a build that it has seen.
func (s *simulation) fewest(build string, d time.Duration) int {
	least := s.serving(build)
	for end := s.now.Add(d); s.now.Before(end); least = min(least, s.serving(build)) {
		s.tick()
	}
	return least
}

func (u *server) servesOld() bool { return u.Free() && u.build == "good-1" }

// shapes are pools of four, each with how many units a rollout has to give up in it.
var shapes = map[string]struct {
	prepare func(*simulation)
	givesUp int
}{
	"with room":    {func(*simulation) {}, 0},
	"of spares":    {func(s *simulation) { s.w.Spec.Replicas, s.w.Spec.Spare = new(int32(0)), *amount("4") }, 0},
	"a full node":  {func(s *simulation) { s.slots = 4 }, 1},
	"a full quota": {func(s *simulation) { s.slots, s.byQuota = 4, true }, 1},
	"two at once": {func(s *simulation) {
		s.slots, s.w.Spec.Rollout = 4, api.Rollout{MaxSurge: amount("3"), MaxUnavailable: amount("2")}
	}, 2},
	"one writer": {func(s *simulation) { s.exclusive = true }, 1},
	"no surge":   {func(s *simulation) { s.w.Spec.Rollout.MaxSurge = amount("0") }, 1},
}

func TestGoodBuildReplacesThePool(t *testing.T) {
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			s := simulate(t, 4)
			shape.prepare(s)
			s.deploy("good-2")
			assert.Equal(t, 4-shape.givesUp, s.fewest("good-1", 12*time.Second), "nothing is replaced within minReadyTime")
			assert.Equal(t, 4-shape.givesUp, s.fewest("good", 90*time.Second))
			assert.Equal(t, 4, s.serving("good-2"), s)
			assert.Zero(t, s.startedOld, "no old unit is started in vain")
			assert.Nil(t, s.w.Status.Rollout)
			assert.Equal(t, metav1.ConditionTrue, s.condition(api.ConditionReady).Status)
			s.run(time.Minute)
			require.Len(t, s.w.Status.GoodTemplates, 1)
			assert.Equal(t, s.w.Status.Revision, s.w.Status.GoodTemplates[0].Revision)
		})
	}
}

func TestBadBuildReplacesNothing(t *testing.T) {
	for build, want := range map[string]struct{ reason, says string }{
		neverStarts: {api.StallNeverStarts, "ImagePullBackOff"},
		neverReady:  {api.StallNeverReady, "(startTimeout); see kubectl logs -n  unit-"},
		diesSoon:    {api.StallCrashing, "exit code 1; see kubectl logs -n  unit-"},
		exitsSoon:   {api.StallCrashing, "exit code 0; see kubectl logs -n  unit-"},
		quitsSoon:   {api.StallCrashing, "the program said shutdown"},
	} {
		for name, shape := range shapes {
			t.Run(build+" "+name, func(t *testing.T) {
				s := simulate(t, 4)
				shape.prepare(s)
				s.deploy(build)
				assert.Equal(t, 4-shape.givesUp, s.fewest("good-1", 10*time.Minute))
				assert.Equal(t, shape.givesUp, s.replaced)
				assert.Equal(t, 4, s.serving("good-1"), "what was given up has come back: %v", s)
				assert.Equal(t, api.ReasonStalled, s.condition(api.ConditionReady).Reason)
				assert.Equal(t, want.reason, s.condition(api.ConditionStalled).Reason)
				assert.Contains(t, s.condition(api.ConditionStalled).Message, want.says)
				assert.Zero(t, s.w.Status.Rollout.Share)

				s.exit(s.first((*server).servesOld), 0)
				s.run(2 * time.Minute)
				assert.Equal(t, 4, s.serving("good-1"), "the pool is kept whole: %v", s)

				survivor := s.first((*server).servesOld)
				s.deploy("good-1")
				s.run(10 * time.Second)
				assert.True(t, survivor.Free(), "putting the template back keeps its units")
				assert.Equal(t, 4, s.count((*server).member), s)
				assert.Nil(t, s.w.Status.Rollout)
				assert.Empty(t, s.condition(api.ConditionStalled))
			})
		}
	}
}

func TestPoolIsRefilledWithTheOldBuildBeforeAnythingIsKnown(t *testing.T) {
	s := simulate(t, 0, func(spec *api.WorkloadSpec) { spec.Spare = *amount("2") })
	s.w.Spec.StartTimeout = api.Never
	s.deploy(neverReady)
	for range 10 {
		s.run(5 * time.Second)
		u := s.first((*server).servesOld)
		require.NotNil(t, u, s)
		s.allocate(u)
	}
	s.run(5 * time.Second)
	assert.Equal(t, 2, s.count((*server).servesOld))
	assert.Equal(t, string(api.ReasonWaitingForReady), s.condition(api.ConditionReady).Reason)
}

func TestBuildThatDiesAfterItsRolloutIsTakenBack(t *testing.T) {
	s := simulate(t, 2, func(spec *api.WorkloadSpec) { spec.Rollout.MaxSurge = amount("100%") })
	s.deploy(diesLater)
	s.run(20 * time.Second)
	require.Zero(t, s.serving("good-1"))
	s.run(20 * time.Second)
	assert.Equal(t, 2, s.fewest("good-1", 10*time.Minute), "a later try has to outlast the crash")
	assert.Equal(t, api.StallCrashing, s.condition(api.ConditionStalled).Reason)
}

func TestEmptyPoolStartsOnTheNewBuild(t *testing.T) {
	for build, serves := range map[string]string{"good-2": "good-2", diesSoon: "good-1", neverStarts: "good-1", neverReady: "good-1", tooLarge: "good-1"} {
		t.Run(build, func(t *testing.T) {
			s := simulate(t, 1)
			s.edit(func(spec *api.WorkloadSpec) { spec.Replicas = new(int32(0)) })
			s.run(time.Minute)
			s.deploy(build)
			s.edit(func(spec *api.WorkloadSpec) { spec.Replicas = new(int32(8)) })
			s.run(5 * time.Second)
			assert.Equal(t, 8, s.count(func(u *server) bool { return u.build == build }))
			s.run(2 * time.Minute)
			assert.Equal(t, 8, s.serving(serves), s)
		})
	}
}

func TestOneCrashOnlyDelaysARollout(t *testing.T) {
	s := simulate(t, 4)
	s.deploy("good-2")
	s.run(5 * time.Second)
	u := s.first(func(u *server) bool { return u.build == "good-2" })
	s.allocate(u)
	s.exit(u, 139)
	assert.Equal(t, 4, s.fewest("good-1", time.Minute))
	assert.Equal(t, api.StallCrashing, s.condition(api.ConditionStalled).Reason, "a crash in a match counts too")
	s.run(2 * time.Minute)
	assert.Equal(t, 4, s.serving("good-2"), s)
}

func TestRolloutWithoutRoomGoesOnIfMaxUnavailableIsRaised(t *testing.T) {
	s := simulate(t, 4)
	s.deploy(tooLarge)
	assert.Equal(t, 3, s.fewest("good-1", 5*time.Minute))
	assert.Equal(t, []any{4, 1, api.StallNoRoom}, []any{s.serving("good-1"), s.replaced, s.condition(api.ConditionStalled).Reason})
	s.edit(func(spec *api.WorkloadSpec) { spec.Rollout.MaxUnavailable = amount("2") })
	assert.Equal(t, 2, s.fewest("good-1", 5*time.Minute))
	assert.Equal(t, []int{4, 3}, []int{s.serving("good-1"), s.replaced})
}

func TestOnlyFreeUnitsMakeRoom(t *testing.T) {
	for name, prepare := range map[string]func(*simulation){
		"all are allocated": func(s *simulation) {
			for _, u := range s.servers {
				s.allocate(u)
			}
		},
		"maxUnavailable is 0": func(s *simulation) { s.w.Spec.Rollout.MaxUnavailable = amount("0") },
	} {
		s := simulate(t, 2)
		s.slots = 2
		prepare(s)
		s.deploy("good-2")
		assert.Equal(t, 2, s.fewest("good-1", 5*time.Minute), name)
		assert.Equal(t, "Unschedulable", s.condition(api.ConditionReady).Reason, name)
	}
}

func TestRolloutEndsInAPoolThatNeverHadRoomForAll(t *testing.T) {
	s := simulate(t, 3)
	s.slots = 3
	s.edit(func(spec *api.WorkloadSpec) { spec.Replicas = new(int32(5)) })
	s.run(time.Minute)
	s.deploy("good-2")
	assert.Equal(t, 2, s.fewest("good", 2*time.Minute))
	assert.Equal(t, 3, s.serving("good-2"), s)
}

func TestLimit(t *testing.T) {
	s := simulate(t, 20, func(spec *api.WorkloadSpec) { spec.Rollout.Limit = amount("10%") })
	mix := func(change func(*api.WorkloadSpec)) string {
		s.edit(change)
		s.run(2 * time.Minute)
		return fmt.Sprint(s.serving("good-1"), " old, ", s.serving("good-2"), " new, ", s.count((*server).member), " in all")
	}
	limit := func(text string) func(*api.WorkloadSpec) {
		return func(spec *api.WorkloadSpec) { spec.Rollout.Limit = amount(text) }
	}
	size := func(n int32) func(*api.WorkloadSpec) { return func(spec *api.WorkloadSpec) { spec.Replicas = &n } }
	s.deploy("good-2")
	assert.Equal(t, "18 old, 2 new, 20 in all", mix(limit("10%")))
	assert.Equal(t, []any{metav1.ConditionTrue, api.ReasonAtLimit, int32(10)},
		[]any{s.condition(api.ConditionReady).Status, s.condition(api.ConditionReady).Reason, s.w.Status.Rollout.Share})
	assert.Equal(t, "36 old, 4 new, 40 in all", mix(size(40)))
	assert.Equal(t, "9 old, 1 new, 10 in all", mix(size(10)))
	assert.Equal(t, "5 old, 5 new, 10 in all", mix(limit("50%")))
	assert.Equal(t, "5 old, 5 new, 10 in all", mix(limit("0%")), "a pause")
	assert.Equal(t, "7 old, 5 new, 12 in all", mix(size(12)))
	assert.Equal(t, "0 old, 12 new, 12 in all", mix(limit("100%")))

	s.deploy("good-1")
	assert.Equal(t, "2 old, 10 new, 12 in all", mix(limit("10%")))
	s.deploy("good-2")
	assert.Equal(t, "0 old, 12 new, 12 in all", mix(limit("10%")), "the limit does not hold back the template that worked")
}

func TestAllocatedUnitsAreKeptUntilTheirRelease(t *testing.T) {
	for policy, notice := range map[api.AllocatedPolicy]api.DrainReason{"": api.DrainReplace, api.KeepAllocated: ""} {
		s := simulate(t, 3, func(spec *api.WorkloadSpec) { spec.Rollout.Allocated = policy })
		u := s.servers[0]
		s.allocate(u)
		s.deploy("good-2")
		s.run(time.Minute)
		assert.Equal(t, notice, u.Status.DrainReason)
		assert.Equal(t, 3, s.serving("good-2"))
		s.release(u)
		s.run(5 * time.Second)
		assert.Len(t, s.servers, 3)
		assert.Nil(t, s.w.Status.Rollout)
	}
}

func TestMatchesOnDemandDrainOnlyForAProvenBuild(t *testing.T) {
	for build, notice := range map[string]api.DrainReason{"good-2": api.DrainReplace, diesSoon: ""} {
		s := simulate(t, 1, func(spec *api.WorkloadSpec) { spec.OnDemand, spec.MaxReplicas = true, new(int32(9)) })
		u := s.servers[0]
		s.allocate(u)
		s.w.Spec.Replicas = new(int32(0))
		s.deploy(build)
		s.run(time.Minute)
		assert.Equal(t, notice, u.Status.DrainReason, build)
	}
}

func TestRolloutFieldsMakeNoRevision(t *testing.T) {
	assert.Equal(t, revision, Revision(workload(1, func(s *api.WorkloadSpec) {
		s.Spare, s.OnDemand, s.Scheduling, s.Restart, s.NoShowTimeout = *amount("10%"), true, api.Packed, api.RestartOnFailure, "1m"
		s.Rollout = api.Rollout{MaxSurge: amount("1"), MaxUnavailable: amount("2"), MinReadyTime: "1s", Limit: amount("3%"), Allocated: api.KeepAllocated}
	})))
}

func TestPoolIsNotReadyWhileItsOnlyUnitIsOnTrial(t *testing.T) {
	s := simulate(t, 1)
	s.slots = 1
	s.deploy(diesSoon)
	for range 300 {
		s.tick()
		require.Equal(t, metav1.ConditionFalse, s.condition(api.ConditionReady).Status, s)
	}
	assert.Equal(t, 1, s.serving("good-1"))
}

func TestUnitsLeaveACordonWhileARolloutStands(t *testing.T) {
	for build, limit := range map[string]string{diesSoon: "100%", "good-2": "0%"} {
		s := simulate(t, 4, func(spec *api.WorkloadSpec) { spec.Rollout.Limit = amount(limit) })
		s.deploy(build)
		s.run(30 * time.Second)
		leaving := slices.Clone(s.servers[:2])
		for _, u := range leaving {
			cordoned(&u.Unit)
		}
		s.touch()
		assert.Equal(t, 4, s.fewest("good-1", 3*time.Minute), build)
		assert.False(t, leaving[0].member() || leaving[1].member(), s)
	}
}

func TestUnitsThatHaveLastedOutweighAFailure(t *testing.T) {
	for lasted, stalls := range map[int]bool{survivorsPerFailure - 1: true, survivorsPerFailure: false} {
		units := append(several(lasted), unit("old", old), unit("failed", starting, ended(api.PhaseFailed)))
		assert.Equal(t, stalls, withOverlap(workload(9), units, epoch).Status.Rollout.Stall != nil, "%d have lasted", lasted)
	}
}

func TestNoUnitMakesRoomOnANodeThatTheNewPodCannotUse(t *testing.T) {
	for fits, want := range map[bool]string{true: "replace? a", false: ""} {
		f := facts([]Unit{unit("a", old), unit("new", pending, unschedulable)}, epoch)
		f.Fits = func(string) bool { return fits }
		pool := ForPool(workload(1), f)
		assert.Equal(t, want, describePool(pool))
		assert.Equal(t, fits, pool.Status.Rollout.Stall == nil)
	}
}

func TestStallPointsOnlyToLogsThatExist(t *testing.T) {
	for _, build := range []string{diesSoon, exitsSoon} {
		s := simulate(t, 2)
		s.slots = 2
		s.deploy(build)
		s.run(30 * time.Minute)
		failed := s.first(func(u *server) bool { return u.Ended() && u.Pod != nil })
		require.NotNil(t, failed, build)
		assert.Contains(t, s.condition(api.ConditionStalled).Message, failed.LogsCommand())
		s.run(keepTime)
		assert.NotContains(t, s.condition(api.ConditionStalled).Message, "kubectl logs")
		assert.Contains(t, s.condition(api.ConditionStalled).Message, "unit "+failed.Name+": exit code")
	}
}

func TestStallSaysIfItCannotTryAgain(t *testing.T) {
	for name, shape := range shapes {
		for _, build := range []string{diesSoon, neverStarts} {
			s := simulate(t, 4)
			shape.prepare(s)
			s.deploy(build)
			s.run(5 * time.Minute)
			message := s.condition(api.ConditionStalled).Message
			assert.Equal(t, shape.givesUp > 0, strings.Contains(message, "edit the template"), "%s: %s", name, message)
		}
	}
}

func TestUnitThatWasGivenUpComesBackIfItsSuccessorStopsBeingReady(t *testing.T) {
	s := simulate(t, 1)
	s.slots = 1
	s.deploy(hangsSoon)
	s.run(2 * time.Minute)
	assert.Equal(t, 1, s.serving("good-1"), s)
	assert.Equal(t, api.StallNeverReady, s.condition(api.ConditionStalled).Reason)
}

func TestFirstTemplateThatNeverWorkedIsNotKept(t *testing.T) {
	for build, takes := range map[string]time.Duration{neverStarts: 5 * time.Second, neverReady: time.Minute} {
		s := &simulation{T: t, now: epoch, w: workload(10, func(spec *api.WorkloadSpec) { spec.Rollout.Limit = amount("10%") })}
		s.deploy(build)
		s.run(time.Minute)
		s.deploy("good-1")
		s.run(takes)
		assert.Equal(t, 10, s.serving("good-1"), s)
	}
}

func TestNextCanaryReplacesTheLastOne(t *testing.T) {
	s := simulate(t, 10, func(spec *api.WorkloadSpec) { spec.Rollout.Limit = amount("10%") })
	s.deploy("good-2")
	s.run(time.Minute)
	s.allocate(s.first(func(u *server) bool { return u.build == "good-2" }))
	s.deploy("good-3")
	s.run(time.Minute)
	assert.Equal(t, []int{9, 0, 1}, []int{s.serving("good-1"), s.serving("good-2"), s.serving("good-3")})
}

func TestKeptUnitsCountTowardsMaxReplicas(t *testing.T) {
	s := simulate(t, 8, func(spec *api.WorkloadSpec) { spec.Rollout.Allocated = api.KeepAllocated })
	for _, u := range s.servers[:4] {
		s.allocate(u)
	}
	s.deploy("good-2")
	s.run(2 * time.Minute)
	s.edit(func(spec *api.WorkloadSpec) { spec.Replicas, spec.MaxReplicas = new(int32(4)), new(int32(4)) })
	s.run(time.Minute)
	assert.Equal(t, []int{4, 1}, []int{s.serving("good-1"), s.serving("good-2")}, s)
}

func TestRoomThatNoNewUnitHasTaken(t *testing.T) {
	waits := unit("waits", pending, unschedulable)
	for name, c := range map[string]struct {
		units []Unit
		stall string
	}{
		"one still waits":            {[]Unit{waits, unit("earlier")}, api.StallNoRoom},
		"but another has come up":    {[]Unit{waits, unit("since", readyFor(time.Minute+time.Second))}, ""},
		"one has ended by itself":    {[]Unit{unit("new", ended(api.PhaseStopped))}, api.StallCrashing},
		"one went with a scale-down": {[]Unit{unit("new", noticeGiven(api.DrainScaleDown), ended(api.PhaseStopped))}, ""},
	} {
		w, asked := workload(3), epoch.Add(-time.Minute)
		w.Status.Rollout = &api.RolloutStatus{Room: &api.Room{Units: []string{"gone"}, AskedAt: metav1.NewMicroTime(asked), FreedAt: &metav1.Time{Time: asked}}}
		stall := withOverlap(w, append(c.units, unit("a", old, allocated)), epoch).Status.Rollout.Stall
		assert.Equal(t, c.stall, cmp.Or(stall, &api.Stall{}).Reason, name)
	}
}

func TestEndOfAMatchLeavesTheNewUnitItsPlace(t *testing.T) {
	s := simulate(t, 0, func(spec *api.WorkloadSpec) { spec.Spare, spec.Rollout.MaxSurge = *amount("1"), amount("0") })
	playing := s.servers[0]
	s.allocate(playing)
	s.run(time.Minute)
	s.deploy("good-2")
	s.run(8 * time.Second)
	trial := s.first(func(u *server) bool { return u.build == "good-2" })
	s.release(playing)
	s.run(15 * time.Second)
	assert.True(t, trial.Free(), s)
	assert.Nil(t, s.w.Status.Rollout, s)
}
