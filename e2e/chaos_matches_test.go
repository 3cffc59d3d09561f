//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"os"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// poolClient is how a matchmaker allocates and releases the pool's units. Both calls are safe to repeat.
type poolClient interface {
	allocate(ctx context.Context, id string) (unit string, endpoints []api.PublicEndpoint, err error)
	release(ctx context.Context, id string) error
}

// byObjects creates and deletes Allocation objects.
type byObjects struct{ client.Client }

func (b byObjects) allocate(ctx context.Context, id string) (string, []api.PublicEndpoint, error) {
	// The Allocation goes away with a unit that is killed, and is then made again.
	a := &api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: id}, Spec: api.AllocationSpec{Workload: "pool"}}
	err := client.IgnoreAlreadyExists(b.Create(ctx, a))
	if err == nil {
		err = b.Get(ctx, client.ObjectKey{Name: id}, a)
	}
	if err == nil && a.Status.Phase != api.Allocated {
		err = fmt.Errorf("still pending: %s", a.Status.Message)
	}
	return a.Status.Unit, a.Status.PublicEndpoints, err
}

func (b byObjects) release(ctx context.Context, id string) error {
	return client.IgnoreNotFound(b.Delete(ctx, &api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: id}}))
}

// byHTTPS calls the HTTPS API of the controller's replicas in turn.
type byHTTPS struct{ Matchmaker }

func (b *byHTTPS) call(ctx context.Context, method, path, body string, want int) (Reply, error) {
	b.Matchmaker = b.Via(b.Replica + 1)
	reply, err := b.Try(ctx, method, path, body)
	if err == nil && reply.Status != want {
		err = fmt.Errorf("%d %s", reply.Status, reply.Body)
	}
	return reply, err
}

func (b *byHTTPS) allocate(ctx context.Context, id string) (string, []api.PublicEndpoint, error) {
	reply, err := b.call(ctx, http.MethodPost, "/workloads/pool/allocations?wait=2", fmt.Sprintf(`{"id": %q}`, id), http.StatusOK)
	return reply.Unit.Key, reply.Unit.PublicEndpoints, err
}

func (b *byHTTPS) release(ctx context.Context, id string) error {
	if reply, err := b.call(ctx, http.MethodDelete, "/allocations/"+id, "", http.StatusNoContent); reply.Status != http.StatusNotFound {
		return err
	}
	return nil
}

// retry repeats a call through outages, as a matchmaker would, and reports whether it succeeded. Its deadline is long
// because the watches of Kubernetes' own controllers back off for up to a minute after each outage, and no pod is
// replaced meanwhile.
func (c *chaos) retry(what string, call func(context.Context) error) bool {
	defer c.trace(what)()
	for deadline := time.Now().Add(3 * WaitTimeout); ; time.Sleep(200 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(c.t.Context(), 15*time.Second)
		err := call(ctx)
		cancel()
		if err == nil || time.Now().After(deadline) {
			return assert.NoError(c.t, err, what)
		}
	}
}

// makeMatches plays one match after another.
func (c *chaos) makeMatches(ctx context.Context, random *rand.Rand, maker string, pool poolClient) {
	for round := 0; ctx.Err() == nil && !c.t.Failed(); round++ {
		id := fmt.Sprintf("%s-%d", maker, round)
		var pod corev1.Pod
		var endpoints []api.PublicEndpoint
		allocated := c.retry("allocate "+id, func(call context.Context) (err error) {
			var unit string
			if unit, endpoints, err = pool.allocate(call, id); err != nil {
				return err
			}
			return c.ns.Client.Get(call, client.ObjectKey{Name: unit}, &pod)
		})
		if allocated {
			c.count("allocations by "+maker, 1)
			c.play(ctx, random, id, &Pod{Pod: &pod, t: c.t}, endpoints)
		}
		c.retry("release "+id, func(call context.Context) error { return pool.release(call, id) })
	}
}

// play runs a match. Unless the test ends the unit, the allocation must reach it, no other match may get it, and no
// player may lose a packet.
func (c *chaos) play(ctx context.Context, random *rand.Rand, id string, unit *Pod, endpoints []api.PublicEndpoint) {
	c.mu.Lock()
	assert.Empty(c.t, c.matches[unit.Name].id, "%s was given to %s too", unit.Name, id)
	c.matches[unit.Name] = runningMatch{id, time.Now()}
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.matches, unit.Name)
	}()
	holds := func() bool {
		var got struct{ ID string }
		content, err := os.ReadFile(unit.Path("allocation.json"))
		return c.hasEnded(unit) || err == nil && json.Unmarshal(content, &got) == nil && got.ID == id
	}
	failed := func(err error) bool {
		if err != nil && !c.hasEnded(unit) {
			assert.NoError(c.t, err, "a player of %s on %s", id, unit.Name)
		}
		return err != nil
	}
	if !assert.Eventually(c.t, holds, WaitTimeout, 20*time.Millisecond, "%s never reached %s", id, unit.Name) {
		return
	}

	assert.Len(c.t, endpoints, 2, "the public endpoints of %s", id)
	var players []*Player
	for _, e := range endpoints {
		network := map[string]Network{"game": UDP, "game-tcp": TCP}[e.Name]
		player, _, err := Route{Client, network, netip.AddrPortFrom(unit.Node().Addr(Families[random.IntN(2)]), uint16(e.Port))}.Join()
		if failed(err) {
			return
		}
		defer player.Leave()
		players = append(players, player)
	}
	for turns := 5 + random.IntN(80); turns > 0 && sleep(ctx, 100*time.Millisecond); turns-- {
		for _, player := range players {
			answer, err := player.Ask(id)
			if failed(err) || !assert.True(c.t, holds() && answer.Unit == unit.Name || c.hasEnded(unit), "%s lost %s", unit.Name, id) {
				return
			}
			c.count("packets in matches", 1)
		}
	}
}
