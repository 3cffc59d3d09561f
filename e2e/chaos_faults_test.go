//go:build e2e

package e2e

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// fault is one kind of failure. inject returns when the failure is over, or for a kill, as soon as the process is
// dead.
type fault struct {
	name   string
	inject func(*rand.Rand)
}

// shuffledFaults returns one round of faults, with every kind in it, in random order.
func (c *chaos) shuffledFaults(random *rand.Rand) []fault {
	kill := func(name string) fault {
		return fault{"kill " + name, func(random *rand.Rand) { c.killOne(random, c.victims(), name) }}
	}
	outage := func(how string) fault { return fault{"API " + how, func(random *rand.Rand) { c.outage(random, how) }} }
	faults := slices.Concat(
		slices.Repeat([]fault{kill(api.AgentName)}, 4),
		slices.Repeat([]fault{{"no label", c.replaceWithHostPath}}, 2),
		slices.Repeat([]fault{kill(api.ControllerName), kill("pool"), {"evictions", c.evictAll}}, 3),
		[]fault{
			outage("stop"), outage("drop"), outage("freeze"), {"upgrade", c.upgrade},
			{"short cordon", c.cordonAll}, {"long cordon", c.cordonOne}, {"no agent", c.removeAgent}, {"full /run", c.fillRun},
		})
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

// runningPool returns the pool's running pods that the test has not ended.
func (c *chaos) runningPool() (pool []*Pod) {
	var pods corev1.PodList
	require.NoError(c.t, c.ns.Client.List(c.t.Context(), &pods, client.MatchingLabels{api.WorkloadLabel: "pool"}))
	for i := range pods.Items {
		if p := (&Pod{Pod: &pods.Items[i], t: c.t}); p.Status.Phase == corev1.PodRunning && p.DeletionTimestamp == nil && !c.hasEnded(p) {
			pool = append(pool, p)
		}
	}
	return pool
}

// victims returns the pods of which one may be killed.
func (c *chaos) victims() []*Pod {
	victims := slices.DeleteFunc(systemPods(c.t), func(p *Pod) bool { return c.protectNode2 && p.Node() == 2 })
	// A replacement may have to wait for the pool's back-off and the scheduler's, so leave a unit for each matchmaker.
	if pool := c.runningPool(); len(pool) > matchmakers {
		victims = append(victims, pool...)
	}
	return victims
}

func (c *chaos) killOne(random *rand.Rand, victims []*Pod, prefix string) {
	candidates := slices.DeleteFunc(victims, func(p *Pod) bool { return !strings.HasPrefix(p.Name, prefix) })
	pick := random.IntN(1 << 20)
	if len(candidates) == 0 {
		return
	}
	p := candidates[pick%len(candidates)]
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.killIfRunning() {
		c.ended[p.Name] = true
		c.counts["killed: "+prefix]++
		c.logf("killed %s", p.Name)
	}
}

// replaceWithHostPath kills a unit of the pool while the namespace does not allow the CSI volume.
func (c *chaos) replaceWithHostPath(random *rand.Rand) {
	defer c.ns.AllowCSI()
	c.ns.label(api.UnitsLabel, "null")
	c.killOne(random, c.victims(), "pool")
	time.Sleep(3 * time.Second)
}

func (c *chaos) outage(random *rand.Rand, how string) {
	victims := c.victims()
	end := Outage(c.t, how)
	pause(c.t.Context(), random, 5*time.Second)
	c.killOne(random, victims, []string{api.AgentName, "pool", "nobody"}[random.IntN(3)])
	pause(c.t.Context(), random, 5*time.Second)
	end()
}

func (c *chaos) upgrade(*rand.Rand) {
	if !c.protectNode2 {
		Cluster(c.t, "kubectl", "-n", SystemNamespace, "rollout", "restart", "daemonset/"+api.AgentName)
		awaitSystem(c.t)
	}
}

// shieldDelay is how long after an allocation the agent may still be writing the label from before it.
const shieldDelay = 2 * time.Second

// evictAll tries to evict the lobby and the pool's units. The eviction of a unit with players must be refused. At most
// one other unit is evicted.
func (c *chaos) evictAll(*rand.Rand) {
	refused := func(p *Pod, err error) {
		assert.True(c.t, apierrors.IsTooManyRequests(err), "the eviction of %s, which has players, got: %v", p.Name, err)
		c.counts["evictions refused"]++
	}
	pool := c.runningPool()
	// While this is held, no match begins or ends.
	c.mu.Lock()
	defer c.mu.Unlock()
	refused(c.lobby, evict(c.lobby, nil))
	mayGo := len(pool) > matchmakers
	for _, p := range pool {
		match, played := c.matches[p.Name]
		if played && time.Since(match.since) > shieldDelay {
			awaitShield(c.ns, p, true) // An earlier fault or a busy machine may have held the agent up.
			refused(p, evict(p, nil))
		} else if !played && mayGo && evict(p, nil) == nil {
			// The unit may have been allocated in this very instant, and that match is then lost with it.
			c.ended[p.Name], mayGo = true, false
			c.counts["evictions granted"]++
			c.logf("evicted %s", p.Name)
		}
	}
}
