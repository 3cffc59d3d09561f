//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/e2e"
)

// fleet grows one pool on simulated nodes. The two sizes cannot be measured in alternating rounds, so a bare patch is
// measured at each size, to show how much the API server itself has slowed down.
func fleet(t *testing.T, s *testCluster) {
	ns := e2e.NewNamespace(onFailure{t})
	m, bare := ns.Matchmaker(), newDummyUnit(t, ns)
	// The controller manager would mark the simulated nodes as not Ready, and evict their pods.
	controlPlane(t, "controller-manager").signal(unix.SIGSTOP)
	controlPlane(t, "scheduler").signal(unix.SIGSTOP)
	simulate(t, ns)
	server, etcd := controlPlane(t, "api"), controlPlane(t, "etcd")
	var controllers []process
	for _, pod := range ns.Controllers() {
		controllers = append(controllers, processOf(t, pod))
	}
	held := func() float64 { return max(controllers[0].anonymous(), controllers[1].anonymous()) }
	pool := probeWorkload("arena", 0, 0)
	ns.Create(pool)
	empty := held()

	type sample struct {
		patches, allocations series
		controller, server   float64
	}
	measure := func(size int32) (at sample) {
		resize(t, ns, pool, size)
		awaitIdleMachine(t)
		n := 0
		all := alternate(40, afterPause(bare.patch), afterPause(func() float64 {
			n++
			id, start := fmt.Sprint("match-", size, "-", n), time.Now()
			_, answered := allocate(t, m.Via(n), id)
			release(t, m.Via(n), id)
			time.Sleep(100 * time.Millisecond) // the next may get the same unit
			at.controller = max(at.controller, held())
			return answered.Sub(start).Seconds()
		}))
		at.patches, at.allocations, at.server = all[0], all[1], server.anonymous()
		return at
	}
	const small, large = 500, 5000
	before, after := measure(small), measure(large)
	s.addLatencies("allocation at 5,000 units, until the answer", millis, after.allocations, "at 500", before.allocations, atMost(1.3))
	s.addLatencies("a bare patch at 5,000 units", millis, after.patches, "at 500", before.patches, nil)
	s.addComparison("the controller's memory for each unit at 5,000", kibibytes, (after.controller-empty)/large, "at 500", (before.controller-empty)/small, atMost(1.5))
	s.addComparison("the controller's anonymous memory at 5,000 units", mebibytes, after.controller, "with none", empty, nil)
	s.addFigure("the API server's memory for each further unit", kibibytes, (after.server-before.server)/(large-small), nil)

	const writes = 500
	used := server.cpu() + etcd.cpu()
	for range writes {
		bare.patch()
	}
	s.addFigure(fmt.Sprintf("CPU of API server and etcd for a write, beside the watches of %d nodes", large/unitsPerNode), millis, (server.cpu()+etcd.cpu()-used)/writes, nil)
}
