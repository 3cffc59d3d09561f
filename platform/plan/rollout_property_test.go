package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/unitdir"
)

// The simulation itself checks at each step that the pool stays within maxReplicas and its surge, that SIGTERM cuts no
// player early, and that a bad build replaces no healthy unit.
func TestPoolSettlesAfterRandomEditsCrashesAndBadBuilds(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 1))
			s := simulate(t, 4, func(spec *api.WorkloadSpec) { spec.MaxReplicas = new(int32(6)) })
			s.slots, s.byQuota, s.exclusive = oneOf(random, 0, 0, 6, 7), random.IntN(2) == 0, random.IntN(8) == 0
			for range 400 {
				disturb(s, random)
				s.tick()
			}
			calmDown(s)
			requireWhole(s)

			s.deploy("good-last")
			s.edit(func(spec *api.WorkloadSpec) { spec.Rollout.Limit, spec.Rollout.MaxUnavailable = nil, nil })
			calmDown(s)
			size := int(s.w.Status.DesiredReplicas)
			require.Equal(t, size, s.serving("good-last"), s)
			require.Equal(t, size, s.count((*server).member), s)
			require.True(t, meta.IsStatusConditionTrue(s.w.Status.Conditions, api.ConditionReady), s)
			s.run(keepTime)
			require.Len(t, s.servers, size, s)
			rested := s.now
			s.run(10 * time.Minute)
			require.False(t, s.lastMove.After(rested), "the pool does not come to rest")
		})
	}
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func amount(text string) *intstr.IntOrString { return new(intstr.Parse(text)) }

// disturb is what users, callers, players and programs do in one second.
func disturb(s *simulation, random *rand.Rand) {
	switch random.IntN(200) {
	case 0, 1:
		s.deploy(oneOf(random, "good-1", "good-2", "good-3"))
	case 2, 3:
		s.deploy(oneOf(random, append(badBuilds, diesLater)...))
	case 4, 5:
		s.edit(func(spec *api.WorkloadSpec) {
			spec.MaxReplicas = new(int32(1 + random.IntN(6)))
			spec.Replicas, spec.Spare = new(random.Int32N(*spec.MaxReplicas+1)), *amount(oneOf(random, "0", "0", "1", "2", "50%"))
			spec.OnDemand, spec.Scheduling = random.IntN(3) == 0, oneOf(random, "", api.Packed, api.Spread)
		})
	case 6, 7:
		s.edit(func(spec *api.WorkloadSpec) {
			spec.Rollout = api.Rollout{
				MaxSurge: amount(oneOf(random, "0", "1", "25%", "100%")), MaxUnavailable: amount(oneOf(random, "1", "2", "50%")),
				MinReadyTime: oneOf[api.Timeout](random, "", "20s"), Limit: amount(oneOf(random, "0%", "10%", "50%", "100%", "100%", "100%")),
				Allocated: oneOf(random, api.DrainAllocated, api.KeepAllocated),
			}
		})
	case 8, 9, 10, 11:
		s.waiting = random.IntN(4)
		s.touch()
	}
	running := slices.DeleteFunc(slices.Clone(s.servers), func(u *server) bool { return !u.Ready() })
	if len(running) == 0 {
		return
	}
	u := oneOf(random, running...)
	switch roll, signals := random.IntN(100), &u.agent.Signals; {
	case roll < 8 && u.Free():
		s.allocate(u)
		s.waiting = max(0, s.waiting-1)
	case roll >= 8 && roll < 16 && (u.InSet() || u.Allocated()):
		u.players++
	case roll == 16:
		u.players = 0
	case roll == 17 || roll == 18:
		signals.Activity, signals.ActivitySince, signals.SaidBusy = unitdir.Busy, s.now, true
	case roll == 19:
		signals.Full = true
	case roll >= 20 && roll < 25:
		s.release(u)
	case roll == 25 || roll == 26:
		s.exit(u, int32(roll-25))
	case roll == 27 && s.slots == 0:
		cordoned(&u.Unit)
		s.touch()
	}
	s.runAgent(u)
}

// calmDown ends every match, and gives the pool time.
func calmDown(s *simulation) {
	s.waiting = 0
	s.touch()
	for _, u := range s.servers {
		if u.Ready() {
			s.release(u)
		}
	}
	s.run(10 * time.Minute)
}

// requireWhole checks that the pool has its size in good units, if it has a good template to make them from.
func requireWhole(s *simulation) {
	size, good := int(s.w.Status.DesiredReplicas), s.w.Status.GoodTemplates
	require.LessOrEqual(s, s.count((*server).member), size+s.w.Spec.Rollout.Surge(size), s)
	if len(good) == 0 || !strings.Contains(good[0].Spec, `"good`) {
		return
	}
	// On a full node, a new try at a bad build may hold a slot for a while.
	for end := s.now.Add(3 * time.Minute); s.serving("good") < size && s.now.Before(end); {
		s.tick()
	}
	require.GreaterOrEqual(s, s.serving("good"), size, s)
}

// inBusyPools plays a rollout in pools whose matches begin and end all the while, so that their size keeps changing.
// check is called each second.
func inBusyPools(t *testing.T, builds []string, check, checkEnd func(*simulation)) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 2))
			s := simulate(t, 1+random.Int32N(3), func(spec *api.WorkloadSpec) {
				spec.Spare, spec.OnDemand, spec.MaxReplicas = *amount(oneOf(random, "0", "1", "2", "50%")), random.IntN(2) == 0, new(int32(6))
				spec.Rollout = api.Rollout{
					MaxSurge: amount(oneOf(random, "0", "25%")), MaxUnavailable: amount(oneOf(random, "1", "2")),
					MinReadyTime: oneOf[api.Timeout](random, "", "40s"), Allocated: oneOf(random, api.DrainAllocated, api.KeepAllocated),
				}
			})
			s.slots, s.byQuota = oneOf(random, 0, 6), random.IntN(2) == 0
			for second := range 900 {
				if second == 120 {
					s.deploy(oneOf(random, builds...))
				}
				playMatches(s, random)
				s.tick()
				check(s)
			}
			checkEnd(s)
		})
	}
}

func TestGoodBuildGetsThroughABusyPool(t *testing.T) {
	inBusyPools(t, []string{"good-2"},
		func(s *simulation) { require.Empty(s, s.condition(api.ConditionStalled), s) },
		func(s *simulation) { require.Zero(s, s.count((*server).servesOld), s) })
}

func TestBadBuildCostsABusyPoolNoMoreThanMaxUnavailable(t *testing.T) {
	inBusyPools(t, badBuilds,
		func(s *simulation) { require.LessOrEqual(s, s.replaced, s.w.Spec.Rollout.Unavailable(1), s) },
		func(s *simulation) {
			calmDown(s)
			requireWhole(s)
		})
}

// playMatches is what callers and an autoscaler do in one second.
func playMatches(s *simulation, random *rand.Rand) {
	switch roll := random.IntN(100); {
	case roll < 5:
		s.waiting = min(s.waiting+1, 3)
		s.touch()
	case roll == 5:
		replicas := random.Int32N(5)
		if replicas < *s.w.Spec.Replicas {
			s.replaced = 0 // The room that was made may go with the scale-down.
		}
		s.edit(func(spec *api.WorkloadSpec) { spec.Replicas = &replicas })
	}
	for _, u := range s.servers {
		if u.Free() && s.waiting > 0 {
			s.allocate(u)
			s.waiting--
		} else if u.Allocated() && u.Ready() && random.IntN(60) == 0 {
			s.release(u)
		}
	}
}
