//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
)

// matchmakers is how many matches are played at a time.
const matchmakers = 2

// chaos is one seeded run. Players, signals and allocations go on while faults are injected.
type chaos struct {
	t    *testing.T
	ns   *Namespace
	seed uint64
	// overdue is how many matchmakers have waited so long that the faults pause for them.
	overdue atomic.Int32

	mu     sync.Mutex
	counts map[string]int
	// killed holds the pool's units whose process the test has ended, and with it any match.
	killed map[string]bool
	// holders gives the allocation that each of the pool's units was given to.
	holders map[string]string
}

func (c *chaos) count(what string, n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[what] += n
}

// dice returns an actor's own random numbers, so that its choices do not depend on the others' pace.
func (c *chaos) dice(actor int) *rand.Rand { return rand.New(rand.NewPCG(c.seed, uint64(actor))) }

func pause(ctx context.Context, dice *rand.Rand, upTo time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(time.Duration(dice.Int64N(int64(upTo)))):
	}
}

// TestChaos runs for the duration in SOAK with the seed in SEED.
func TestChaos(t *testing.T) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("SOAK"), "30s"))
	require.NoError(t, err, "SOAK")
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SEED"), "1"), 10, 64)
	require.NoError(t, err, "SEED")
	ns := NewNamespace(t)
	c := &chaos{t: t, ns: ns, seed: seed, counts: map[string]int{}, killed: map[string]bool{}, holders: map[string]string{}}

	// Players and signals are on four units that live throughout. Matches are on a pool whose units die.
	svc := ns.Expose(ArenaService("arena"))
	ns.CreateYAML(`{apiVersion: zaroz.dev/v1, kind: Workload, metadata: {name: pool}, spec: {replicas: 4, template: {spec: {
  terminationGracePeriodSeconds: 2, containers: [{name: server, image: "` + ArenaImage + `"}]}}}}`)
	units := ns.StartUnits(ArenaPod("a1", 1), ArenaPod("b1", 1), ArenaPod("a2", 2), ArenaPod("b2", 2))
	awaitAll(t, outsideRoutes(svc, 1), "a1", "b1")
	awaitAll(t, outsideRoutes(svc, 2), "a2", "b2")
	inPod := []Route{{units[0].Host(), Sendto, svc.ClusterIP(IPv4)}, {units[2].Host(), TCP, svc.ClusterIP(IPv6)}}
	awaitAll(t, inPod, "a1", "b1", "a2", "b2")
	crowds := []*Crowd{Hold(t, 2, slices.Concat(outsideRoutes(svc, 1), outsideRoutes(svc, 2), inPod)...)}
	// With node 1 full, these players are relayed to node 2.
	for _, value := range []string{"false", "true"} {
		units[0].Signal("accepting", value)
		units[1].Signal("accepting", value)
		if value == "false" {
			crowds = append(crowds, Hold(t, 2, outsideRoutes(svc, 1)...))
		}
	}

	ctx, stop := context.WithCancel(t.Context())
	var actors sync.WaitGroup
	defer actors.Wait()
	defer stop()
	for i, unit := range units {
		actors.Go(func() { c.signal(ctx, c.dice(10+i), unit, outsideRoutes(svc, unit.Node())) })
	}
	for i := range matchmakers {
		actors.Go(func() { c.allocate(ctx, c.dice(20+i), fmt.Sprint("maker", i)) })
	}

	// A leak shows only in a process that lives long, so a soak spares node 2's after its first third.
	soak, dice, start := length >= 5*time.Minute, c.dice(0), time.Now()
	var baseline map[string]int
	for time.Since(start) < length && !t.Failed() && !slices.ContainsFunc(crowds, (*Crowd).Hurt) {
		if soak && baseline == nil && time.Since(start) > length/2 {
			baseline = c.footprint()
		}
		if c.overdue.Load() > 0 {
			time.Sleep(time.Second)
			continue
		}
		c.inject(dice, soak && time.Since(start) > length/3)
		pause(ctx, dice, 3*time.Second)
	}
	if baseline != nil && !t.Failed() {
		c.stayedFlat(baseline)
	}
	stop()
	actors.Wait()

	awaitSystem(t)
	for _, unit := range units {
		writeSignal(t, unit, "accepting", "false")
		unit.AwaitReason(api.ReasonNotAccepting)
	}
	Eventually(t, func(e *assert.CollectT) {
		var list api.UnitList
		require.NoError(e, ns.Client.List(t.Context(), &list))
		for _, unit := range list.Items {
			assert.Nil(e, unit.Spec.Allocation, "%s stays reserved", unit.Name)
		}
	})
	for _, crowd := range crowds {
		crowd.Finish()
		c.count("packets", crowd.Leave().Sent)
	}
	t.Logf("seed %d for %v: %v", seed, length, c.counts)
	for _, what := range []string{"packets", "signals acknowledged", "allocations"} {
		assert.Positive(t, c.counts[what], what)
	}
}
