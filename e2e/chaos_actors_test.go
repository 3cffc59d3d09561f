//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// signal flips one unit. What the agent acknowledged must hold until the next flip, whatever is killed.
func (c *chaos) signal(ctx context.Context, dice *rand.Rand, unit *Pod, routes []Route) {
	for ; ctx.Err() == nil; pause(ctx, dice, 100*time.Millisecond) {
		accepting := dice.IntN(2) == 0
		if status, _, _ := unit.Call(http.MethodPost, "/accepting", strconv.FormatBool(accepting)); status != http.StatusNoContent {
			c.count("signals unanswered", 1)
			continue
		}
		c.count("signals acknowledged", 1)
		for range 1 + dice.IntN(4) {
			pause(ctx, dice, time.Second)
			// One flow after another until the unit has had one, or has had a fair chance to.
			route, reached := routes[dice.IntN(len(routes))], false
			for tries := map[bool]int{true: flowsToSee(2), false: 4}[accepting]; tries > 0 && !reached; tries-- {
				tally := route.Survey(1)
				reached = tally[unit.Name] > 0
				assert.Subset(c.t, []string{"a1", "b1", "a2", "b2", Refused}, tally.Names(), "%s", route)
				c.count("new flows", 1)
			}
			assert.Equal(c.t, accepting, reached, "%s: %s said accepting=%v", route, unit.Name, accepting)
		}
	}
}

// persist repeats a call to the API server through outages, as a matchmaker would. Outages in a row
// keep every Node NotReady, and nothing is allocated on those. So the last two thirds of its time have no faults.
func (c *chaos) persist(what string, call func(context.Context) error) bool {
	late := time.AfterFunc(Patience, func() {
		c.overdue.Add(1)
		c.count("calls that paused the faults", 1)
	})
	defer func() {
		if !late.Stop() {
			c.overdue.Add(-1)
		}
	}()
	return assert.EventuallyWithT(c.t, func(e *assert.CollectT) {
		ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Second)
		defer cancel()
		assert.NoError(e, call(ctx))
	}, 3*Patience, 200*time.Millisecond, what)
}

// allocate plays matches. An accepted one must reach its unit, stay there, and share it with no other.
func (c *chaos) allocate(ctx context.Context, dice *rand.Rand, maker string) {
	for round := 0; ctx.Err() == nil && !c.t.Failed(); round++ {
		id := fmt.Sprintf("%s-%d", maker, round)
		allocation := &api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: id}, Spec: api.AllocationSpec{Workload: "pool"}}
		var pod corev1.Pod
		c.persist("allocate "+id, func(call context.Context) error {
			// It goes away with a unit that is killed, and is then asked for again.
			fresh := &api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: id}, Spec: api.AllocationSpec{Workload: "pool"}}
			if err := client.IgnoreAlreadyExists(c.ns.Client.Create(call, fresh)); err != nil {
				return err
			}
			if err := c.ns.Client.Get(call, client.ObjectKey{Name: id}, allocation); err != nil {
				return err
			}
			if allocation.Status.Phase != api.Allocated && ctx.Err() == nil {
				return fmt.Errorf("still pending: %s", allocation.Status.Message)
			} else if ctx.Err() != nil {
				return nil
			}
			return c.ns.Client.Get(call, client.ObjectKey{Name: allocation.Status.Unit}, &pod)
		})
		if pod.Name != "" {
			c.play(ctx, dice, id, &Pod{Pod: &pod, t: c.t})
		}
		c.persist("release "+id, func(call context.Context) error {
			return client.IgnoreNotFound(c.ns.Client.Delete(call, allocation))
		})
	}
}

func (c *chaos) play(ctx context.Context, dice *rand.Rand, id string, unit *Pod) {
	c.count("allocations", 1)
	c.mu.Lock()
	assert.Empty(c.t, c.holders[unit.Name], "%s was given to %s too", unit.Name, id)
	c.holders[unit.Name] = id
	c.mu.Unlock()

	holds := func() bool {
		var got struct{ ID string }
		content, err := os.ReadFile(unit.Path("allocation.json"))
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.killed[unit.Name] || err == nil && json.Unmarshal(content, &got) == nil && got.ID == id
	}
	assert.Eventually(c.t, holds, Patience, 20*time.Millisecond, "%s never reached %s", id, unit.Name)
	for range 1 + dice.IntN(8) {
		pause(ctx, dice, time.Second)
		assert.True(c.t, holds(), "%s lost %s", unit.Name, id)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.holders, unit.Name)
}
