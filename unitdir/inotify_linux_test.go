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

func TestAFloodIsReadInRounds(t *testing.T) {
	t.Parallel()
	u := newUnitIn(t, nativeWatcher(t), tmpfs(t))
	u.awaitIdle()
	// A starved writer would stop counting as a flood, so the unit is marked as one for good.
	u.limiter.SetLimit(rate.Inf)
	u.queue.mu.Lock()
	u.queue.floodedAt = time.Now().Add(time.Hour)
	u.queue.mu.Unlock()

	start := time.Now()
	stop := u.flood()
	eventually(t, "100 readings", func() bool { return len(u.history()) >= 100 })
	stop()
	applied := len(u.history())
	took := time.Since(start)
	// Each round and each repair finds at most two files for each of the three signals.
	require.LessOrEqual(t, applied, 6*int(took/floodInterval+took/repairDelay))
}

func TestFloodIsSlowedAndLosesNothing(t *testing.T) {
	t.Parallel()
	w := nativeWatcher(t)
	flooder, neighbour := newUnitIn(t, w, tmpfs(t)), newUnit(t, w)
	stop := flooder.flood()
	eventually(t, "the flood to be noticed", flooder.queue.flooding)
	for i := range 100 {
		neighbour.write(accepting, strconv.FormatBool(i%2 == 1))
		neighbour.await(Signals{Full: i%2 == 0})
	}
	require.False(t, neighbour.queue.flooding())

	stop()
	flooder.write(accepting, "false")
	flooder.write(busy, "")
	clockTick(t) // a starved agent's queue may overflow
	flooder.write(idle, "")
	flooder.await(Signals{Full: true, Activity: Idle, SaidBusy: true})
	eventually(t, "the flood to be over", func() bool { return !flooder.queue.flooding() })
	flooder.write(ready, "")
	flooder.await(Signals{Ready: true, Full: true, Activity: Idle, SaidBusy: true})
}

func TestOverflowLosesNothing(t *testing.T) {
	t.Parallel()
	w := nativeWatcher(t)
	flooder, neighbour := newUnitIn(t, w, tmpfs(t)), newUnit(t, w)
	flooder.awaitIdle()
	neighbour.awaitIdle()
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
		clockTick(t)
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
func TestManyIdleUnitsCostLittleAndLeaveNothing(t *testing.T) {
	if delegated(t) {
		return
	}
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
		u.awaitIdle()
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
	require.Empty(t, n.watches)
}
