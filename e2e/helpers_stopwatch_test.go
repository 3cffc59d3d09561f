//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// unreachableWithin is how soon after the start of an outage a caller is promised its 503.
const unreachableWithin = 5 * time.Second

// stopwatch checks a timeout that the product promises, without judging the machine's speed. It leaves out the
// time in which a server or the test was ready to run and got no CPU. So it is exact on a quiet machine, and
// lenient on a busy one.
type stopwatch struct {
	t       *testing.T
	tasks   []string // the task folders in /proc of the test and the servers
	started time.Time
	starved time.Duration
}

func startStopwatch(t *testing.T, servers ...*Pod) *stopwatch {
	s := &stopwatch{t: t, tasks: []string{"/proc/self/task"}}
	for _, server := range servers {
		s.tasks = append(s.tasks, server.Node().Path(fmt.Sprintf("/proc/%d/task", server.PID())))
	}
	s.starved, s.started = s.starvedSoFar(), time.Now()
	return s
}

// starvedSoFar adds up how long each thread has waited for a CPU, and how long the hypervisor has withheld one.
func (s *stopwatch) starvedSoFar() time.Duration {
	machine, err := procfs.NewDefaultFS()
	require.NoError(s.t, err)
	stat, err := machine.Stat()
	require.NoError(s.t, err)
	sum := time.Duration(stat.CPUTotal.Steal * float64(time.Second))
	for _, dir := range s.tasks {
		tasks, err := procfs.NewFS(dir)
		require.NoError(s.t, err)
		threads, err := tasks.AllProcs()
		require.NoError(s.t, err)
		for _, thread := range threads {
			if times, err := thread.Schedstat(); err == nil { // The thread may have ended.
				sum += time.Duration(times.WaitingNanoseconds)
			}
		}
	}
	return sum
}

// assertWithin fails the test if more than limit has passed since the start.
func (s *stopwatch) assertWithin(limit time.Duration, what string) {
	s.t.Helper()
	elapsed := time.Since(s.started)
	starved := max(s.starvedSoFar()-s.starved, 0)
	s.t.Logf("%s after %v, with %v of waiting for a CPU", what, elapsed.Round(time.Millisecond), starved.Round(time.Millisecond))
	assert.LessOrEqual(s.t, elapsed-starved, limit, what)
}
