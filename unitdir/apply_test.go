package unitdir

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestResetForgetsTheOldProcess(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		u.send(accepting, "false")
		u.write(ready, "")
		u.write(busy, "")
		u.write(shutdown, "")
		require.NoError(t, u.Reset(clockTick(t)))
		require.Equal(t, Signals{Shutdown: true}, u.Signals())

		calls := len(u.history())
		require.NoError(t, u.Reset(time.Now()))
		u.awaitIdle()
		u.restart()
		require.Len(t, u.history(), calls)
	})
}

func TestResetKeepsWhatTheNewProcessRepeated(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		for _, name := range []string{ready, busy, idle} {
			u.send(name, "")
		}
		u.send(accepting, "false")
		began := clockTick(t)
		u.write(ready, "")
		u.send(idle, "")
		u.restart()

		require.NoError(t, u.Reset(began))
		require.Equal(t, Signals{Ready: true, Activity: Idle}, withoutTimes(u.Signals()))
		require.True(t, u.Signals().ActivitySince.After(began), "the idle timeout starts afresh")
	})
}

func TestResetDatesFilesThatWaitedForTheAgent(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		u.stop()
		u.write(ready, "")
		began := clockTick(t)
		u.write(accepting, "false")
		u.start()
		require.NoError(t, u.Reset(began))
		require.Equal(t, Signals{Full: true}, withoutTimes(u.Signals()))
	})
}

func TestClearActivity(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		u.write(idle, "")
		accepted := clockTick(t)
		require.NoError(t, u.ClearActivity(accepted))
		u.awaitIdle()
		u.restart()
		require.Zero(t, u.Signals())

		u.write(busy, "")
		require.NoError(t, u.ClearActivity(accepted))
		require.Equal(t, Busy, u.Signals().Activity)
	})
}

func TestAllocationDelay(t *testing.T) {
	t.Parallel()
	u := newUnit(t, nativeWatcher(t))
	require.Zero(t, u.AllocationDelay())
	holdsBack := func(cause func()) {
		t.Helper()
		start := time.Now()
		cause()
		wait := u.AllocationDelay()
		require.GreaterOrEqual(t, wait+time.Since(start), allocationHold-time.Millisecond)
		time.Sleep(wait + time.Millisecond)
		require.Zero(t, u.AllocationDelay())
	}

	holdsBack(func() {
		start := time.Now()
		u.onApply(func(Signals) error {
			if u.AllocationDelay()+time.Since(start) < allocationHold {
				t.Error("an allocation could land while Apply makes the unit ready")
			}
			return nil
		})
		u.send(ready, "")
		u.onApply(nil)
	})
	u.changeView(allocate(1, ""))
	holdsBack(func() { u.changeView(release) })
	u.changeView(allocate(2, ""))
	holdsBack(func() {
		u.changeView(release)
		u.restart()
	})
	holdsBack(func() {
		require.NoError(t, u.Reset(time.Now()))
		u.send(ready, "")
		u.restart()
	})
}

func TestReadyInALoopDoesNotPutOffAllocation(t *testing.T) {
	t.Parallel()
	u := newUnit(t, nativeWatcher(t))
	eventually(t, "the hold to end", func() bool {
		u.send(ready, "")
		return u.AllocationDelay() == 0
	})
}

// Forgetting must give the state that the later signals alone would have given.
func TestSinceEqualsReplay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOf(rapid.SampledFrom([]string{ready, accepting, idle, busy})).Draw(t, "names")
		cut := rapid.IntRange(0, len(names)).Draw(t, "cut")
		var all, later Signals
		for i, name := range names {
			g := signal{name, rapid.Bool().Draw(t, strconv.Itoa(i)), time.Unix(int64(i), 0)}
			if all = all.with(g); i >= cut {
				later = later.with(g)
			}
		}
		got := all.since(time.Unix(int64(cut), 0))
		require.False(t, got.ActivitySince.Before(later.ActivitySince), "an idle timeout would end early")
		got.ActivitySince = later.ActivitySince
		require.Equal(t, later, got)
	})
}

func TestSignalBuildsOnTheOwnersState(t *testing.T) {
	t.Parallel()
	u := newUnit(t, nativeWatcher(t))
	u.send(ready, "")
	u.lock.Lock()
	u.owned = Signals{Full: true}
	u.lock.Unlock()
	u.send(idle, "")
	require.Equal(t, Signals{Full: true, Activity: Idle}, withoutTimes(u.Signals()))
}
