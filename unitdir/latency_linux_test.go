package unitdir

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// cpu returns the CPU time of the process so far.
func cpu(b *testing.B) time.Duration {
	var usage unix.Rusage
	require.NoError(b, unix.Getrusage(unix.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// measure times say until applied, at a pace that is no flood.
func measure(b *testing.B, say func(name, value string), applied <-chan time.Time) {
	var took []time.Duration
	cpuBefore := cpu(b)
	for i := 0; b.Loop(); i++ {
		time.Sleep(2 * time.Millisecond)
		start := time.Now()
		say(accepting, strconv.FormatBool(i%2 == 1))
		took = append(took, (<-applied).Sub(start))
	}
	slices.Sort(took)
	b.ReportMetric(100*(cpu(b)-cpuBefore).Seconds()/b.Elapsed().Seconds(), "%-of-a-core")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(took[len(took)/2].Microseconds()), "µs-median")
	b.ReportMetric(float64(took[len(took)*99/100].Microseconds()), "µs-p99")
}

// BenchmarkSignal times a signal from the program's call to Apply.
func BenchmarkSignal(b *testing.B) {
	b.Run("bare inotify loop", func(b *testing.B) {
		u, applied := program(b, tmpfs(b)), make(chan time.Time, 1)
		require.NoError(b, os.MkdirAll(u.signalPath(""), 0o755))
		fd, err := unix.InotifyInit1(unix.IN_NONBLOCK)
		require.NoError(b, err)
		_, err = unix.InotifyAddWatch(fd, u.signalPath(""), unix.IN_CLOSE_WRITE)
		require.NoError(b, err)
		events := os.NewFile(uintptr(fd), "inotify")
		defer func() { require.NoError(b, events.Close()) }()
		go func() {
			for buffer := make([]byte, 4096); ; {
				if _, err := events.Read(buffer); err != nil {
					return
				}
				_, _ = os.ReadFile(u.signalPath(accepting))
				_ = os.Remove(u.signalPath(accepting))
				applied <- time.Now()
			}
		}()
		measure(b, u.write, applied)
	})
	for _, name := range []string{"file", "socket", "open socket", "file beside a flood", "open socket beside a flood"} {
		b.Run(name, func(b *testing.B) {
			w, applied := nativeWatcher(b), make(chan time.Time, 1)
			u := newUnitIn(b, w, tmpfs(b))
			u.onApply(func(s Signals) error {
				if s.Full != u.Signals().Full {
					applied <- time.Now()
				}
				return nil
			})
			say := u.write
			way, flooded := strings.CutSuffix(name, " beside a flood")
			switch way {
			case "socket":
				say = u.send
			case "open socket":
				conn := u.dial("")
				say = func(name, value string) {
					_, err := fmt.Fprintf(conn, "POST /%s HTTP/1.1\r\nHost: unit\r\nContent-Length: %d\r\n\r\n%s", name, len(value), value)
					require.NoError(b, err)
					require.Equal(b, 204, statusOn(b, conn))
				}
			}
			if flooded {
				flood := exec.CommandContext(b.Context(), "sh", "-c", "while :; do echo >idle; echo >busy; done")
				flood.Dir = newUnitIn(b, w, tmpfs(b)).signalPath("")
				require.NoError(b, flood.Start())
				b.Cleanup(func() { _ = flood.Wait() }) // reports the kill
			}
			measure(b, say, applied)
		})
	}
}

// BenchmarkAllocation gives the CPU time for the files of an allocation, in a unit that has had matches before.
func BenchmarkAllocation(b *testing.B) {
	for _, matches := range []int{0, 50, recentVersions / 2} {
		b.Run(fmt.Sprint("after ", matches, " matches"), func(b *testing.B) {
			u := newUnitIn(b, nativeWatcher(b), tmpfs(b))
			u.changeView(withPorts(map[string]int{"game": 20000, "query": 20001}))
			u.skipChanges(2*matches, userDataFile, allocationFile)
			// The history keeps its length, however long the benchmark runs.
			u.files.histories[userDataFile].recent, u.files.histories[allocationFile].recent = 2*matches+1, 2*matches+1
			before := cpu(b)
			for i := int64(1); b.Loop(); i++ {
				u.changeView(allocate(i, fmt.Sprintf(`"%02000d"`, i)))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64((cpu(b)-before).Microseconds())/float64(b.N), "µs-of-CPU/op")
		})
	}
}
