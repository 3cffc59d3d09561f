package unitdir

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/time/rate"
)

// flood writes signals as fast as it can until stop is called.
func (u *unit) flood() (stop func()) {
	done := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-done:
				return
			default:
				_ = os.WriteFile(u.signalPath([]string{idle, busy, accepting}[i%3]), []byte("true"), 0o644)
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		writer.Wait()
	})
	u.t.Cleanup(stop)
	return stop
}

func (u *unit) inSlowLane() bool {
	n := u.events.(*inotify)
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.units[u.Dir].lane == n.slow
}

func TestAFloodIsReadInRounds(t *testing.T) {
	u := newUnitIn(t, nativeWatcher(t), cappedFolder(t))
	u.rest()
	n := u.events.(*inotify)
	n.mu.Lock()
	// A starved writer would drop out of the slow lane, so the unit is held there.
	n.units[u.Dir].events = rate.NewLimiter(rate.Inf, 0)
	n.units[u.Dir].floodedAt = time.Now().Add(time.Hour)
	n.move(n.units[u.Dir], n.slow)
	n.slowTimer = time.AfterFunc(slowInterval, n.readSlow)
	n.mu.Unlock()

	start := time.Now()
	stop := u.flood()
	eventually(t, "100 readings", func() bool { return len(u.history()) >= 100 })
	stop()
	applied := len(u.history())
	took := time.Since(start)
	// Each round and each sweep finds at most two files for each of the three signals.
	require.LessOrEqual(t, applied, 6*int(took/floodRound+took/sweepDelay))
}

func TestFloodIsSetAsideAndLosesNothing(t *testing.T) {
	w := nativeWatcher(t)
	flooder, neighbour := newUnitIn(t, w, cappedFolder(t)), newUnit(t, w)
	stop := flooder.flood()
	eventually(t, "the slow lane", flooder.inSlowLane)
	for i := range 100 {
		neighbour.write(accepting, strconv.FormatBool(i%2 == 1))
		neighbour.await(Signals{Full: i%2 == 0})
	}
	require.False(t, neighbour.inSlowLane())

	stop()
	flooder.write(accepting, "false")
	flooder.write(busy, "")
	moment(t) // a starved agent's slow lane may overflow
	flooder.write(idle, "")
	flooder.await(Signals{Full: true, Activity: Idle, SaidBusy: true})
	eventually(t, "the fast lane", func() bool { return !flooder.inSlowLane() })
	require.False(t, flooder.flooding.Load())
	flooder.write(ready, "")
	flooder.await(Signals{Ready: true, Full: true, Activity: Idle, SaidBusy: true})
}

func TestOverflowLosesNothing(t *testing.T) {
	w := nativeWatcher(t)
	flooder, neighbour := newUnitIn(t, w, cappedFolder(t)), newUnit(t, w)
	flooder.rest()
	neighbour.rest()
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	require.NoError(t, err)
	queue, err := strconv.Atoi(strings.TrimSpace(string(limit)))
	require.NoError(t, err)

	func() {
		n := w.events.(*inotify)
		n.mu.Lock() // as if the agent got no CPU
		defer n.mu.Unlock()
		neighbour.write(busy, "")
		neighbour.write(idle, "")
		for i := range queue {
			flooder.write([]string{idle, busy}[i%2], "")
		}
		moment(t)
		neighbour.write(busy, "")
		neighbour.write(accepting, "false")
		flooder.write(idle, "")
	}()
	neighbour.await(Signals{Full: true, Activity: Busy, SaidBusy: true})
	flooder.await(Signals{Activity: Idle, SaidBusy: true})
}

func liveMemory() int64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc + m.StackInuse)
}

// More units than root has inotify instances by default.
func TestManyUnitsRestAndLeaveNothing(t *testing.T) {
	descriptors := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		require.NoError(t, err)
		return len(entries)
	}
	w := nativeWatcher(t)
	others, goroutines, open := goleak.IgnoreCurrent(), runtime.NumGoroutine(), descriptors()
	var units []*unit
	before := liveMemory()
	for range 250 {
		u := newUnit(t, w)
		u.write(ready, "")
		units = append(units, u)
	}
	for _, u := range units {
		u.await(Signals{Ready: true})
		u.rest()
	}
	eventually(t, "one goroutine for each socket", func() bool { return runtime.NumGoroutine() <= goroutines+len(units) })
	require.LessOrEqual(t, descriptors(), open+2*len(units))
	each := (liveMemory() - before) / int64(len(units))
	t.Logf("%d bytes of heap and stack for each unit", each)
	require.Less(t, each, int64(64<<10))

	for _, u := range units {
		u.stop()
	}
	goleak.VerifyNone(t, others)
	require.LessOrEqual(t, descriptors(), open)
	n := w.events.(*inotify)
	n.mu.Lock()
	defer n.mu.Unlock()
	require.Empty(t, n.units)
	require.Empty(t, n.fast.watches)
}
