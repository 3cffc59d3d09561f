package unitdir

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestFilesAreConsumed(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		for text, want := range acceptingValues {
			u.send(accepting, strconv.FormatBool(!want))
			u.write(accepting, text)
			u.await(Signals{Full: !want})
			u.Flush()
			require.NoFileExists(t, u.signalPath(accepting))
		}
	})
}

func TestBadFileIsLoggedAndChangesNothing(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		u.send(accepting, "false")
		u.write(accepting, "maybe\n")
		u.awaitLog(`accepting takes true or false, not \"maybe\"`)
		u.write("raedy\nlevel=ERROR", "")
		u.awaitLog(`ignored an unknown signal" name="raedy\nlevel=ERROR"`)
		require.Len(t, u.history(), 1)
	})
}

func TestFileIsNotReadBeforeItsValue(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		u.send(accepting, "false")
		created := time.Now()
		f, err := os.Create(u.signalPath(accepting))
		require.NoError(t, err)
		u.Flush()
		u.restart()
		_, err = f.WriteString("false")
		require.NoError(t, err)
		require.NoError(t, f.Close())
		// Without close events a writer is only given so long.
		stalled := !u.events.catchUp() && time.Since(created) > emptyDelay/2

		eventually(t, "the value", func() bool { return len(u.history()) > 1 && u.Signals().Full })
		for _, s := range u.history() {
			require.True(t, s.Full || stalled)
		}
	})
}

func TestLastOfABurstWins(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u, random := newUnit(t, w), rand.New(rand.NewPCG(1, 2))
		u.send(busy, "")
		want := Signals{Activity: Busy, SaidBusy: true}
		for burst := range rounds(120, 300) {
			for range 1 + random.IntN(40) {
				if random.IntN(2) == 0 {
					want.Full = !want.Full
					u.write(accepting, strconv.FormatBool(!want.Full))
				} else {
					want.Activity = []Activity{Idle, Busy}[random.IntN(2)]
					u.write(string(want.Activity), "\n")
				}
			}
			if u.events.catchUp() {
				u.Flush()
				require.Equal(t, want, withoutTimes(u.Signals()), "burst %d", burst)
			}
			u.await(want)
		}
		u.awaitIdle()
		u.await(want)
	})
}

func TestRewritingFalseNeverReadsAsTrue(t *testing.T) {
	t.Parallel()
	u := newUnitIn(t, nativeWatcher(t), tmpfs(t))
	for range rounds(10_000, 50_000) {
		u.write(accepting, "false")
	}
	u.await(Signals{Full: true})
	for _, s := range u.history() {
		require.True(t, s.Full)
	}
}

func TestOneFileIsOneApply(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		u.write(".tmp", "false")
		require.NoError(t, os.Rename(u.signalPath(".tmp"), u.signalPath(accepting)))
		u.await(Signals{Full: true})
		u.restart()
		u.awaitIdle()
		require.Len(t, u.history(), 1)
	})
}

func TestValueWrittenIntoAConsumedFileCounts(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		u.write(accepting, "true")
		eventually(t, "the first value", func() bool { return len(u.history()) > 0 })
		u.awaitIdle()
		// This is where an open lands that looked the name up just before the move.
		require.NoError(t, os.WriteFile(u.base+"/spent/accepting", []byte("false"), 0o644))
		u.await(Signals{Full: true})
	})
}

func TestTemporaryFileCanBeRenamed(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		u.write(".tmp", "false")
		u.write("accepting.new", "true")
		u.awaitLog("accepting.new")
		require.NoError(t, os.Rename(u.signalPath(".tmp"), u.signalPath(accepting)))
		u.await(Signals{Full: true})
		require.NoError(t, os.Rename(u.signalPath("accepting.new"), u.signalPath(accepting)))
		u.await(Signals{})
		require.NotContains(t, u.logged.String(), ".tmp")
	})
}

func TestUnknownFilesAreRemovedInTheEnd(t *testing.T) {
	t.Parallel()
	u := newUnit(t, nativeWatcher(t))
	u.write("players", "")
	require.NoError(t, os.MkdirAll(u.signalPath("a/b"), 0o755))
	u.awaitLog("players")
	clockTick(t)
	u.write("players", "12") // as when the file is found between its creation and its first write
	u.awaitIdle()
	left, err := os.ReadDir(u.signalPath(""))
	require.NoError(t, err)
	require.Empty(t, left)
	require.Equal(t, 1, strings.Count(u.logged.String(), "players"))
}

func TestLinkedFileIsASignalEachTime(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		require.NoError(t, os.WriteFile(u.base+"/full", []byte("false"), 0o644))
		for range 3 {
			require.NoError(t, os.Link(u.base+"/full", u.signalPath(accepting)))
			u.await(Signals{Full: true})
			u.send(accepting, "true")
			u.Flush()
			require.NoFileExists(t, u.signalPath(accepting))
		}
	})
}

func TestFlushAppliesAFileJustWritten(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		for range 20 {
			u := newUnit(t, w)
			u.write(shutdown, "")
			u.Flush()
			require.True(t, u.Signals().Shutdown)
		}
	})
}

func TestFileAndSocketKeepTheirOrder(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		for i := range 50 {
			u.write(accepting, []string{"", "true"}[i%2])
			u.write(busy, "")
			u.send(accepting, "false")
			u.send(idle, "")
			require.Equal(t, Signals{Full: true, Activity: Idle, SaidBusy: true}, withoutTimes(u.Signals()))
		}
		u.write(accepting, "")
		u.send(accepting, "false")
		calls := len(u.history())
		u.awaitIdle()
		u.restart()
		u.awaitIdle()
		require.Len(t, u.history(), calls, "a file was replayed over the request that followed it")
	})
}

func TestFilesWrittenWhileNobodyWatched(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		u.stop()
		u.write(busy, "")
		clockTick(t)
		u.write(idle, "")
		u.write(accepting, "false")
		u.write(ready, "")
		u.start()
		require.Equal(t, Signals{Ready: true, Full: true, Activity: Idle, SaidBusy: true}, withoutTimes(u.Signals()))

		u.stop()
		u.write(accepting, "")
		u.write(idle, "")
		u.write(busy, "")
		u.start()
		u.await(Signals{Ready: true, Activity: Busy, SaidBusy: true})
	})
}

func TestFailedApply(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		u.onApply(failApply)
		r := u.call(http.MethodPost, "/shutdown", "")
		require.Equal(t, http.StatusInternalServerError, r.status)
		require.Contains(t, r.body, `"error":"not-applied"`)
		require.ErrorIs(t, u.ClearActivity(time.Now()), errApply)
		require.Zero(t, u.Signals())
		u.onApply(nil)
		u.await(Signals{Shutdown: true})

		u.onApply(failApply)
		u.write(ready, "")
		u.Flush()
		u.stop()
		u.onApply(nil)
		u.start()
		require.Equal(t, Signals{Ready: true, Shutdown: true}, withoutTimes(u.Signals()), "the next agent finds the file")
	})
}

// The agent's Apply updates the load balancer before it writes the checkpoint, so a state takes effect even
// though Apply fails.
func TestSignalsBuildOnOneThatFailed(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		var inForce atomic.Value
		u.onApply(func(s Signals) error {
			inForce.Store(withoutTimes(s))
			return errApply
		})
		post := func(name, value string) {
			require.Equal(t, http.StatusInternalServerError, u.call(http.MethodPost, "/"+name, value).status)
		}
		post(accepting, "false")
		post(ready, "")
		require.Equal(t, Signals{Ready: true, Full: true}, inForce.Load())

		u.write(idle, "")
		u.write(accepting, "true")
		eventually(t, "a file to get past one that failed", func() bool { return inForce.Load() == Signals{Ready: true, Activity: Idle} })
		post(accepting, "false")
		u.repair()
		want := Signals{Ready: true, Full: true, Activity: Idle}
		require.Equal(t, want, inForce.Load())

		u.onApply(nil)
		u.await(want)
		u.restart()
		require.Equal(t, want, withoutTimes(u.Signals()), "the next agent replays no file")
	})
}

func TestSlowApplyHoldsUpNobodyElse(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		slow, neighbour := newUnit(t, w), newUnit(t, w)
		resume := slow.stall()
		slow.write(accepting, "false")

		neighbour.write(ready, "")
		neighbour.await(Signals{Ready: true})
		slow.changeView(drain)
		slow.SetReachable(false)
		slow.AllocationDelay()
		require.Zero(t, slow.Signals())
		require.Contains(t, slow.call(http.MethodGet, "/state", "").body, "replace")

		resume()
		slow.await(Signals{Ready: true, Full: true})
	})
}

func TestLogIsBounded(t *testing.T) {
	t.Parallel()
	start := time.Now()
	u := newUnit(t, nativeWatcher(t))
	for i := range 300 {
		u.call(http.MethodPost, fmt.Sprintf("/%s%d", strings.Repeat("x", 2000), i), "")
		u.write(accepting, "maybe")
	}
	lines := strings.Split(strings.TrimSpace(u.logged.String()), "\n")
	require.LessOrEqual(t, float64(len(lines)), logBurst+logPerSecond*time.Since(start).Seconds())
	require.Less(t, len(lines[0]), 300)
}
