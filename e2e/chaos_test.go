//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
)

// matchmakers is how many matches are played at a time.
const matchmakers = 2

// chaos is the state of one run of TestChaos.
type chaos struct {
	t    *testing.T
	ns   *Namespace
	seed uint64
	// lobby is a Workload's unit that has players throughout, and is never allocated.
	lobby *Pod
	// protectNode2 keeps the faults away from the agent and the controller on node 2.
	protectNode2 bool

	mu     sync.Mutex
	counts map[string]int
	// ended holds the pool's units that the test has killed or evicted. Their matches are allowed to fail.
	ended map[string]bool
	// matches gives the match on each of the pool's units.
	matches map[string]runningMatch
}

type runningMatch struct {
	id    string
	since time.Time
}

func (c *chaos) hasEnded(unit *Pod) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ended[unit.Name]
}

func (c *chaos) count(what string, n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[what] += n
}

// random returns an actor's own random numbers, so that its choices do not depend on the others' pace.
func (c *chaos) random(actor int) *rand.Rand { return rand.New(rand.NewPCG(c.seed, uint64(actor))) }

// sleep waits for d, and reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// pause sleeps for a random time.
func pause(ctx context.Context, random *rand.Rand, upTo time.Duration) {
	sleep(ctx, time.Duration(random.Int64N(int64(upTo))))
}

// TestChaos injects random faults while players, signals and allocations go on. It runs for the duration in the
// environment variable SOAK, with the seed in SEED.
func TestChaos(t *testing.T) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("SOAK"), "30s"))
	require.NoError(t, err, "SOAK")
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SEED"), "1"), 10, 64)
	require.NoError(t, err, "SEED")
	ns, fastBefore := NewNamespace(t), fastPackets(t)
	c := &chaos{t: t, ns: ns, seed: seed, counts: map[string]int{}, ended: map[string]bool{}, matches: map[string]runningMatch{}}

	// Players and signals are on four units that live throughout. Matches are on a pool whose units die.
	svc := ns.Expose(ArenaService("arena"))
	pool, lobby := fragileWorkload("pool", 4), fragileWorkload("lobby", 1)
	// The pool's first pods have the hostPath. Later ones have the CSI volume, unless a fault takes the label away.
	ns.Create(pool)
	ns.AwaitPool(pool)
	ns.AllowCSI()
	ns.Create(lobby)
	// After a long cordon the lobby drains for the rest of the run.
	Cluster(t, "kubectl", "-n", ns.Name, "patch", "workload/lobby", "--type=merge", "-p", `{"spec": {"drainTimeout": "1000h"}}`)
	units := ns.StartUnits(ArenaPod("a1", 1), WithCSI(ArenaPod("b1", 1)), ArenaPod("a2", 2), WithCSI(ArenaPod("b2", 2)))
	awaitAll(t, outsideRoutes(svc, 1), "a1", "b1")
	awaitAll(t, outsideRoutes(svc, 2), "a2", "b2")
	inPod := []Route{{units[0].Host(), Sendto, svc.ClusterIP(IPv4)}, {units[2].Host(), TCP, svc.ClusterIP(IPv6)}}
	awaitAll(t, slices.Concat(inPod, routesTo(inPod[0].From, svc.ClusterIP)), "a1", "b1", "a2", "b2")
	crowds := []*Crowd{ConnectPlayers(t, 2, slices.Concat(outsideRoutes(svc, 1), outsideRoutes(svc, 2), inPod)...)}
	// With node 1 full, these players are relayed to node 2.
	for _, value := range []string{"false", "true"} {
		units[0].Signal("accepting", value)
		units[1].Signal("accepting", value)
		if value == "false" {
			relayed := ConnectPlayers(t, 2, outsideRoutes(svc, 1)...)
			require.Subset(t, []string{"a2", "b2"}, relayed.Units.Names())
			crowds = append(crowds, relayed)
		}
	}
	c.lobby = ns.AwaitPool(lobby)[0]
	crowds = append(crowds, ConnectPlayers(t, 1, publicRoutes(c.lobby)...))
	c.lobby.AwaitUnit(func(e *assert.CollectT, u *api.Unit) { assert.False(e, u.Status.Quiet) })
	makers := [matchmakers]poolClient{byObjects{ns.Client}, &byHTTPS{ns.Matchmaker()}}

	ctx, stop := context.WithCancel(t.Context())
	var actors sync.WaitGroup
	defer actors.Wait()
	defer stop()
	for i, unit := range units {
		actors.Go(func() { c.signal(ctx, c.random(10+i), unit, outsideRoutes(svc, unit.Node())) })
	}
	for i, name := range []string{"objects", "https"} {
		actors.Go(func() { c.makeMatches(ctx, c.random(20+i), name, makers[i]) })
	}

	// A leak shows only in a process that lives long, so after its first third a soak stops killing those on node 2.
	soak, random, start := length >= 5*time.Minute, c.random(0), time.Now()
	var baseline map[Node]footprint
	for faults := []fault(nil); time.Since(start) < length && !t.Failed() && !slices.ContainsFunc(crowds, (*Crowd).HasFaults); faults = faults[1:] {
		if soak && baseline == nil && time.Since(start) > length/2 {
			baseline = c.footprints()
		}
		if len(faults) == 0 {
			faults = c.shuffledFaults(random)
		}
		c.awaitReadyNode()
		c.protectNode2 = soak && time.Since(start) > length/3
		c.logf("fault: %s", faults[0].name)
		faults[0].inject(random)
		c.count("fault: "+faults[0].name, 1)
		pause(ctx, random, 3*time.Second)
	}
	if baseline != nil && !t.Failed() {
		c.assertNoGrowth(baseline)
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
			assert.Nil(e, unit.Claim(), "%s stays reserved", unit.Name)
		}
	})
	for _, crowd := range crowds {
		crowd.Finish()
		c.count("packets", crowd.Leave().Sent)
	}
	if fastPathEverywhere() {
		c.count("packets on the fast path", int(fastPackets(t)-fastBefore))
		assert.Positive(t, c.counts["packets on the fast path"])
	}
	t.Logf("seed %d for %v: %v", seed, length, c.counts)
	for _, what := range []string{"packets", "signals acknowledged", "new flows", "allocations by objects", "allocations by https", "packets in matches"} {
		assert.Positive(t, c.counts[what], what)
	}
}
