package platform

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/record"
	"zaroz.dev/zaroz/platform/allocation"
	"zaroz.dev/zaroz/platform/plan"
)

// A burst in these tests has more callers than may wait for one node at a time.
const (
	perNode = 16
	callers = perNode + 4
)

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

// burst starts the callers, and returns a function that waits until all have succeeded.
func (f *fixture) burst(call func(i int) (*api.Allocation, error)) func() []*api.Allocation {
	var results []func() (*api.Allocation, error)
	for i := range callers {
		results = append(results, background(func() (*api.Allocation, error) { return call(i) }))
	}
	return func() (all []*api.Allocation) {
		for _, result := range results {
			al, err := result()
			require.NoError(f.t, err)
			all = append(all, al)
		}
		return all
	}
}

// starvedBurst is a burst whose first writes the API server takes a while over. It returns how many writes there were.
func (r *replica) starvedBurst(underWay int, delay time.Duration, call func(i int) (*api.Allocation, error)) ([]*api.Allocation, int) {
	f := r.f
	r.sync()
	before := r.writes.Load()
	r.stalled.Lock()
	results := f.burst(call)
	f.await("each caller writes or waits", func() bool { return int(r.writes.Load()-before)+r.allocator.Queued() == callers })
	assert.EqualValues(f.t, underWay, r.writes.Load()-before)
	f.clock.Step(delay)
	r.stalled.Unlock()
	return results(), int(r.writes.Load() - before)
}

func TestBurstWaitsInTheControllerAndRepeatsNoWrite(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", numbered("u", callers)...)
	f.startAgent(0)

	matches, writes := f.starvedBurst(perNode, allocation.Overtime-time.Second, func(i int) (*api.Allocation, error) { return f.request(fmt.Sprint(i)) })
	assert.Equal(t, callers, writes)
	timeLeft := map[time.Duration]int{}
	for _, al := range matches {
		timeLeft[al.Spec.Expires.Sub(f.clock.Now())]++
	}
	assert.Equal(t, map[time.Duration]int{time.Second: perNode, allocation.Overtime: callers - perNode}, timeLeft, "the wait for a turn does not count")

	other := f.newReplica() // It has yet to see a slow answer.
	_, writes = other.starvedBurst(perNode, 2*allocation.Overtime, func(i int) (*api.Allocation, error) {
		_, err := other.allocator.Backfill(f.ctx, matches[i], api.Backfill{UserData: api.UserData{Text: "1"}}, allocation.Overtime, nil)
		return nil, err
	})
	assert.Equal(t, callers, writes)

	// Each slow answer has closed a place, of which a node gets a quarter, and each quick one has opened one.
	_, writes = other.starvedBurst(perNode-(perNode-(callers-perNode))/4, 0, func(i int) (*api.Allocation, error) { return nil, other.allocator.Release(f.ctx, matches[i]) })
	assert.Equal(t, 2*callers, writes)
}

func TestBurstOfLookupsWaitsInTheController(t *testing.T) {
	f := newFixture(t)
	f.stalled.Lock()
	results := f.burst(func(int) (*api.Allocation, error) {
		al, _, err := f.allocator.Lookup(f.ctx, f.namespace, "stalled")
		return al, err
	})
	f.await("the last callers wait", func() bool { return f.allocator.Queued() == callers-perNode })
	f.stalled.Unlock()
	assert.Equal(t, make([]*api.Allocation, callers), results())
}

func TestBurstJoinsAMatchWithOneWriteEach(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a", "b")
	f.startAgent(0)
	f.allocate("match")

	matches, writes := f.starvedBurst(1, 2*plan.OfferTimeout, func(i int) (*api.Allocation, error) {
		want := f.want(fmt.Sprint(i))
		want.Spec.Join = true
		return f.allocator.Request(f.ctx, want, 0, nil)
	})
	assert.Equal(t, callers, writes)
	for _, al := range matches {
		assert.Equal(t, "match", al.ID())
	}
}

// addSilentNode gives n1 a unit for each caller, and has allocations prefer it to n2. Its agent answers nothing.
func (f *fixture) addSilentNode(unitsOnOther int) *agent {
	f.addNode("n2")
	f.addUnits("n1", append(numbered("silent", callers), "busy")...)
	f.report("busy", func(r *api.Report) { r.Activity = api.Busy })
	f.addUnits("n2", numbered("other", unitsOnOther)...)
	agent := f.startAgent(0)
	agent.change("busy", func(*record.Record) { agent.silentNode = "n1" })
	return agent
}

func TestSilentNodeHoldsUpOnlyItsOwnCallers(t *testing.T) {
	f := newFixture(t)
	agent := f.addSilentNode(1)
	results := f.burst(func(i int) (*api.Allocation, error) { return f.request(fmt.Sprint(i)) })
	f.await("each caller has an offer or waits", func() bool { return len(f.offers())+f.allocator.Queued() == callers })
	assert.Len(t, f.offers(), perNode)

	assert.Equal(t, "other0", f.allocate("late").Status.Unit)

	agent.change("busy", func(*record.Record) { agent.silentNode = "" })
	results()
	assert.EqualValues(t, callers+1, f.writes.Load())
}

func TestQueuedAllocationsLeaveASilentNodeWithoutAnOffer(t *testing.T) {
	f := newFixture(t)
	f.addSilentNode(callers)
	for _, name := range numbered("match", callers) {
		f.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: " + name + "}, spec: {workload: arena}")
	}
	f.converge()
	require.Len(t, f.offers(), perNode)
	require.Equal(t, callers-perNode, f.allocator.Queued())

	f.converge() // The node's time starts when the leader sees an offer.
	f.clock.Step(plan.OfferTimeout)
	byOffers := map[int64]int{}
	f.await("all have a unit", func() bool {
		f.converge()
		clear(byOffers)
		for _, al := range f.allocations() {
			if al.Pending() {
				return false
			}
			byOffers[al.Generation-1]++
		}
		return true
	})
	assert.Equal(t, map[int64]int{2: perNode, 1: callers - perNode}, byOffers)
}

func TestCallerLeavesTheQueueWithoutAWrite(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", numbered("u", perNode+1)...)
	f.stalled.Lock()
	defer f.stalled.Unlock()
	for _, id := range numbered("match", perNode) {
		background(func() (*api.Allocation, error) { return f.request(id) })
	}
	f.await("the node's places are taken", func() bool { return f.writes.Load() == perNode })
	queue := func(abandoned <-chan struct{}) func() (*api.Allocation, error) {
		result := background(func() (*api.Allocation, error) {
			return f.allocator.Request(f.ctx, f.want("late"), time.Minute, abandoned)
		})
		f.await("the caller waits", func() bool { return f.allocator.Queued() == 1 })
		return result
	}

	abandoned := make(chan struct{})
	result := queue(abandoned)
	close(abandoned)
	_, err := result()
	assert.ErrorIs(t, err, allocation.ErrNoCapacity)

	result = queue(nil) // That takes the unit which the first had reserved.
	f.await("it gives up", func() bool {
		f.clock.Step(allocation.MaxQueueTime)
		return f.allocator.Queued() == 0
	})
	_, err = result()
	assert.ErrorIs(t, err, allocation.ErrOverloaded)
	assert.EqualValues(t, perNode, f.writes.Load())
}
