package platform

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/allocation"
	"zaroz.dev/zaroz/platform/plan"
)

func (f *fixture) want(id string) *api.Allocation {
	return &api.Allocation{ObjectMeta: f.meta(""), Spec: api.AllocationSpec{Workload: "arena", ID: id, UserData: api.UserData{Text: `{"map":"harbor"}`}}}
}

// request asks for a unit as a call to the HTTPS API does, without a wait.
func (r *replica) request(id string) (*api.Allocation, error) {
	return r.allocator.Request(r.f.ctx, r.f.want(id), 0, nil)
}

func (r *replica) allocate(id string) *api.Allocation {
	r.f.t.Helper()
	al, err := r.request(id)
	require.NoError(r.f.t, err)
	require.Equal(r.f.t, api.Allocated, al.Status.Phase)
	return al
}

// offers returns the id that is offered to each unit that has an offer.
func (f *fixture) offers() map[string]string {
	offers := map[string]string{}
	for _, u := range f.units() {
		if u.Spec.Allocation != nil {
			offers[u.Name] = u.Spec.Allocation.ID
		}
	}
	return offers
}

func TestAcceptedOfferAllocatesTheUnit(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a")
	f.startAgent(0)

	al := f.allocate("match")
	assert.Equal(t, "a", al.Status.Unit)
	assert.EqualValues(t, 1, al.Status.Generation)
	assert.JSONEq(t, `{"map": "harbor"}`, string(f.unit("a").Spec.Allocation.JSON()))

	_, err := f.request("another")
	assert.ErrorIs(t, err, allocation.ErrNoCapacity)
	assert.Len(t, f.allocations(), 1)
}

func TestDeclinedOfferGoesToAnotherUnit(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a", "b")
	agent := f.startAgent(1)

	al := f.allocate("match")
	_, declined := agent.answers()
	require.Len(t, declined, 1)
	assert.NotEqual(t, declined[0], al.Status.Unit)
	assert.Equal(t, map[string]string{al.Status.Unit: "match"}, f.offers())
}

func TestUnansweredOfferGoesToAnotherNode(t *testing.T) {
	f := newFixture(t)
	f.addNode("n2")
	f.addUnits("n1", "busy", "a", "b")
	f.addUnits("n2", "c")
	f.report("busy", func(r *api.Report) { r.Activity = api.Busy })
	f.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: match}, spec: {workload: arena}")
	f.converge()
	first := f.offers()
	require.Contains(t, []map[string]string{{"a": "match"}, {"b": "match"}}, first, "the busiest node comes first")

	f.clock.Step(plan.OfferTimeout - time.Nanosecond)
	f.converge()
	require.Equal(t, first, f.offers())

	f.clock.Step(time.Nanosecond)
	f.converge()
	require.Equal(t, map[string]string{"c": "match"}, f.offers())
}

func TestRepeatedIDGetsTheSameUnit(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a", "b")
	agent, other := f.startAgent(0), f.newReplica()

	first := f.allocate("match")
	assert.Equal(t, first.Status, f.allocate("match").Status)
	assert.Equal(t, first.Status, other.allocate("match").Status)

	changed := f.want("match")
	changed.Spec.Text = `{"map":"dunes"}`
	_, err := other.allocator.Request(f.ctx, changed, 0, nil)
	assert.ErrorIs(t, err, allocation.ErrOtherRequest)
	accepted, _ := agent.answers()
	assert.Equal(t, map[string][]string{"match": {first.Status.Unit}}, accepted)
}

func TestReplicaThatLosesAUnitDoesNotOverwriteItsOffer(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a")
	f.startAgent(0)
	other := f.newReplica()

	f.before(http.MethodPatch, "/units/a", func() { other.allocate("winner") })
	_, err := f.request("loser")
	assert.ErrorIs(t, err, allocation.ErrNoCapacity)
	assert.Equal(t, map[string]string{"a": "winner"}, f.offers())
	assert.Len(t, f.allocations(), 1)
}

func TestRacingReplicasGiveEachUnitOutOnce(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a", "b", "c", "d", "e", "f")
	agent, replicas := f.startAgent(0), []*replica{f.replica, f.newReplica()}
	granted := map[string]string{} // by unit
	race := func(ids ...string) {
		var results []func() (*api.Allocation, error)
		for i, id := range ids {
			results = append(results, background(func() (*api.Allocation, error) { return replicas[i%2].request(id) }))
		}
		for i, result := range results {
			if al, err := result(); err != nil {
				assert.ErrorIs(t, err, allocation.ErrNoCapacity)
			} else {
				assert.Contains(t, []string{"", ids[i]}, granted[al.Status.Unit], "%s is given out twice", al.Status.Unit)
				granted[al.Status.Unit] = ids[i]
			}
		}
	}

	race("same", "same", "same", "same")
	require.Len(t, granted, 1)
	race("0", "1", "2", "3", "4", "5", "6", "7", "8", "9")
	assert.Len(t, granted, 6)
	assert.Equal(t, granted, f.offers())
	assert.Len(t, f.allocations(), 6)
	accepted, _ := agent.answers()
	for unit, id := range granted {
		assert.Equal(t, []string{unit}, accepted[id])
	}
}

func TestRepeatingAfterAFailedWriteTakesOneUnit(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a", "b", "c", "d", "e", "f", "spare")
	agent, want := f.startAgent(0), map[string]string{}
	for _, write := range [][2]string{{http.MethodPost, "/allocations"}, {http.MethodPatch, "/units/"}, {http.MethodPatch, "/status"}} {
		for failure, handle := range failures {
			id := fmt.Sprint(write, " ", failure)
			f.intercept(write[0], write[1], handle)
			_, err := f.request(id)
			require.ErrorIs(t, err, context.DeadlineExceeded, id)

			unit := f.allocate(id).Status.Unit
			want[unit] = id
			accepted, _ := agent.answers()
			assert.Equal(t, []string{unit}, accepted[id], id)
			assert.Equal(t, want, f.offers(), id)
		}
	}
}

func TestLeaderCleansUpAfterARequestThatDied(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a")
	f.intercept(http.MethodPatch, "/units/a", failures["lands but times out"])
	_, err := f.request("match")
	require.Error(t, err)
	f.converge()
	require.Equal(t, map[string]string{"a": "match"}, f.offers())

	f.clock.Step(allocation.Overtime + time.Second)
	f.converge()
	assert.Empty(t, f.offers())
	assert.Empty(t, f.allocations())
}

func TestReleaseFreesTheUnit(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a")
	f.startAgent(0)

	require.NoError(t, f.allocator.Release(f.ctx, f.allocate("first")))
	require.Empty(t, f.offers(), "a release over HTTPS does not wait for the leader")

	second := f.allocate("second")
	assert.EqualValues(t, 2, second.Status.Generation)
	require.NoError(t, f.admin.Delete(f.ctx, second))
	f.converge()
	assert.Empty(t, f.offers())
	assert.Empty(t, f.unit("a").Finalizers)

	f.allocate("third")
	f.report("a", func(r *api.Report) { r.Allocation.State = api.Ended })
	f.converge()
	assert.Empty(t, f.allocations(), "an Allocation goes when its match ends")
	assert.Empty(t, f.offers())
}

func TestWaitingRequest(t *testing.T) {
	f := newFixture(t)
	f.startAgent(0)
	wait := func(abandoned <-chan struct{}) func() (*api.Allocation, error) {
		result := background(func() (*api.Allocation, error) {
			return f.allocator.Request(f.ctx, f.want("match"), time.Minute, abandoned)
		})
		f.await("the request waits", func() bool { return len(f.allocations()) == 1 })
		return result
	}

	abandoned := make(chan struct{})
	result := wait(abandoned)
	close(abandoned)
	_, err := result()
	require.ErrorIs(t, err, allocation.ErrNoCapacity)
	require.Empty(t, f.allocations(), "the caller has gone")

	f.sync()
	result = wait(nil)
	f.await("the wait is over", func() bool {
		f.clock.Step(time.Minute)
		return len(f.allocations()) == 0
	})
	_, err = result()
	require.ErrorIs(t, err, allocation.ErrNoCapacity)

	f.sync()
	result = wait(nil)
	f.addUnits("n1", "a")
	al, err := result()
	require.NoError(t, err)
	assert.Equal(t, "a", al.Status.Unit)
}

func TestPendingAllocationSaysWhatItWaitsFor(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a")
	f.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: match}, spec: {workload: arena, selector: {matchLabels: {map: dunes}}}")
	f.converge()
	assert.Equal(t, "no free unit matches the selector", f.allocations()[0].Status.Message)
	assert.Empty(t, f.offers())

	f.patch(f.unit("a"), "metadata: {labels: {map: dunes}}")
	f.converge()
	assert.Equal(t, map[string]string{"a": "match"}, f.offers())
}
