package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
)

func TestLastFiveFailedPodsStayForAnHour(t *testing.T) {
	s := simulate(t, 1)
	for range 7 {
		s.exit(s.first((*server).member), 1)
		s.run(2 * time.Minute)
	}
	kept := func() (names []string) {
		for _, u := range s.servers {
			if u.Ended() && u.Pod != nil {
				names = append(names, u.Name)
			}
		}
		return names
	}
	assert.Equal(t, []string{"unit-3", "unit-4", "unit-5", "unit-6", "unit-7"}, kept())
	assert.Nil(t, s.w.Status.BackOff)
	s.run(57 * time.Minute)
	assert.Equal(t, []string{"unit-7"}, kept())
	s.run(2 * time.Minute)
	assert.Len(t, s.servers, 1)
}

func TestKeptPodCountsOnceForTheBackOff(t *testing.T) {
	s := simulate(t, 0)
	s.edit(func(spec *api.WorkloadSpec) { spec.Replicas = new(int32(1)) })
	s.run(5 * time.Second)
	s.exit(s.servers[0], 1)
	s.run(10 * time.Second)
	require.EqualValues(t, 1, s.w.Status.BackOff.Rounds)
	s.allocate(s.first((*server).member))
	s.run(time.Second)
	assert.Nil(t, s.w.Status.BackOff)
	s.exit(s.first((*server).member), 0)
	s.run(5 * time.Minute)
	assert.Nil(t, s.w.Status.BackOff)
}

func TestFailedRunSaysWhy(t *testing.T) {
	match := func(u *Unit) { u.Status.Allocation = &api.Answer{Token: "t", ID: "m1", State: api.Ended} }
	probe := func(u *Unit) { u.ProbeFailure = "container server failed its liveness probe" }
	for want, traits := range map[string][]trait{
		`Failed: exit code 1, during allocation "m1"`: {match, exited(1)},
		`Stopped: exit code 0`:                        {match, exited(0)},
		`Failed: container server failed its liveness probe, and was killed (exit code 0)`: {probe, exited(0)},
	} {
		run := ForUnit(unit("u", traits...), workload(1), epoch).Spec.LastRun
		assert.Equal(t, want, string(run.Phase)+": "+run.Message)
	}
}

func TestFailedPodIsStoppedAndNotDeleted(t *testing.T) {
	u := unit("u", runningFor(time.Hour), ended(api.PhaseFailed))
	assert.Equal(t, StopPod, ForUnit(u, workload(1), epoch).Action)
	assert.Equal(t, DeletePod, ForUnit(u, workload(1), epoch.Add(containerExitWait)).Action, "unless its kubelet does not end it")
}

func TestRestartOnFailure(t *testing.T) {
	w, now := workload(0, func(s *api.WorkloadSpec) { s.Restart = api.RestartOnFailure }), epoch
	var last *api.Run
	crash := func(after time.Duration, traits ...trait) Unit {
		now = now.Add(after)
		u := unit(now.String(), append(traits, request)...)
		u.Spec.LastRun = last
		u.Spec = ForUnit(u, w, now).Spec
		last = u.Spec.LastRun
		return u
	}
	var pauses []time.Duration
	for range 11 {
		u := crash(time.Minute, exited(1))
		require.False(t, u.Spec.Stopped)
		phase, message := Phase(u)
		require.Equal(t, api.PhaseFailed, phase)
		require.Contains(t, message, "exit code 1; it starts again at")
		pause := ForUnit(u, w, now).After
		now, pauses = now.Add(pause), append(pauses, pause/time.Second)
		require.Equal(t, DeletePod, ForUnit(u, w, now).Action)
		podless(&u)
		require.Equal(t, StartPod, ForUnit(u, w, now).Action)
	}
	assert.Equal(t, []time.Duration{1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300}, pauses)

	u := crash(time.Minute, exited(1))
	RequestStart(u.Unit, now.Add(time.Second))
	assert.Equal(t, DeletePod, ForUnit(u, w, now.Add(time.Second)).Action, "whoever asks for it does not wait")
	assert.Equal(t, time.Second, ForUnit(crash(time.Hour, exited(1)), w, now).After, "a long run resets the pause")

	assert.True(t, crash(time.Minute, exited(0)).Spec.Stopped)
	assert.True(t, crash(time.Minute, shutdown, exited(1)).Spec.Stopped)
	assert.True(t, crash(time.Minute, stopped, drainRequested(api.DrainStop, 0), exited(1)).Spec.Stopped)
	w.Spec.Restart = ""
	assert.True(t, crash(time.Minute, exited(1)).Spec.Stopped)
}

func TestExitIsEarlyUntilAUnitHasBeenReadyForAWhile(t *testing.T) {
	for name, c := range map[string]struct {
		trait trait
		early bool
	}{
		"after a long load, before ready": {starting, true},
		"just after ready":                {readyFor(earlyExit - time.Second), true},
		"later":                           {readyFor(earlyExit), false},
		"after its readiness has gone":    {func(u *Unit) { u.Status.Ready, u.Status.ReadySince = false, nil }, false},
	} {
		assert.Equal(t, c.early, ForUnit(unit("u", c.trait, exited(0)), workload(1), epoch).Spec.LastRun.Early, name)
	}
}
