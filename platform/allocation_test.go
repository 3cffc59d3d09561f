package platform

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/record"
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

// offers returns the id of each unit that an Allocation holds or is offered to.
func (f *fixture) offers() map[string]string {
	offers := map[string]string{}
	for _, al := range f.allocations() {
		if al.Offered() || al.Status.Phase == api.Allocated {
			offers[al.Spec.Candidate.Unit] = al.ID()
		}
	}
	return offers
}

// awaitFree runs the leader's loops until a unit has been released.
func (r *replica) awaitFree(name string) {
	r.f.await(name+" is free", func() bool {
		r.converge()
		return r.View.Unit(r.Units.Get(r.f.key(name))).Free()
	})
}

func TestAcceptedOfferAllocatesTheUnit(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a")
	agent, before := f.startAgent(0), f.writes.Load()

	al := f.allocate("match")
	assert.EqualValues(t, 1, f.writes.Load()-before, "the controller's only write is the one that creates the Allocation")
	assert.Equal(t, "a", al.Status.Unit)
	assert.EqualValues(t, 1, al.Status.Generation)
	assert.JSONEq(t, `{"map": "harbor"}`, agent.roster("a"))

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

func TestNodeDeclinesTheReplicaThatComesSecond(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a")
	f.startAgent(0)
	other := f.newReplica()

	f.before(http.MethodPost, "/allocations", func() { other.allocate("winner") })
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
	f.addUnits("n1", "a", "b", "c", "d", "e", "f", "g", "h")
	agent, want := f.startAgent(0), map[string]string{}
	// The patch is the one that replaces a candidate that has declined.
	for declines, method := range []string{http.MethodPost, http.MethodPatch} {
		for failure, handle := range failures {
			id := fmt.Sprint(method, " ", failure)
			agent.change("a", func(*record.Record) { agent.declines = declines })
			f.intercept(method, "/allocations", handle)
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

func TestRequestSucceedsOnlyOnceTheUnitHasItsFiles(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a", "b")
	agent := f.startAgent(0)
	agent.setMute(true) // A node reports a match in the Unit only after it has written the files.
	abandoned := make(chan struct{})
	result := background(func() (*api.Allocation, error) { return f.allocator.Request(f.ctx, f.want("match"), 0, abandoned) })
	f.await("the node has accepted", func() bool { all := f.allocations(); return len(all) == 1 && !all[0].Pending() })
	close(abandoned)
	_, err := result()
	require.ErrorIs(t, err, allocation.ErrNoAnswer)

	agent.setMute(false)
	unit := f.allocate("match").Status.Unit
	accepted, _ := agent.answers()
	assert.Equal(t, map[string][]string{"match": {unit}}, accepted)
}

func TestRequestFailsIfItsMatchEndsBeforeTheUnitHasItsFiles(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a")
	f.startAgent(0).setMute(true)
	result := background(func() (*api.Allocation, error) { return f.request("match") })
	f.await("the node has accepted", func() bool { all := f.allocations(); return len(all) == 1 && !all[0].Pending() })
	require.NoError(t, f.allocator.Release(f.ctx, &f.allocations()[0]))
	_, err := result()
	assert.True(t, errors.Is(err, allocation.ErrEndedEarly) || errors.Is(err, allocation.ErrNoCapacity), "the second, if it never saw the acceptance: %v", err)
}

func TestLeaderCleansUpAfterARequestThatDied(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a")
	f.intercept(http.MethodPost, "/allocations", failures["lands but times out"])
	_, err := f.request("match")
	require.Error(t, err)
	f.converge()
	require.Equal(t, map[string]string{"a": "match"}, f.offers())

	f.clock.Step(allocation.Overtime / 2)
	f.converge()
	assert.Empty(t, f.offers(), "a node that comes back now must not accept")

	f.clock.Step(allocation.Overtime)
	f.converge()
	assert.Empty(t, f.allocations())
}

func TestReleaseFreesTheUnit(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a")
	agent := f.startAgent(0)

	require.NoError(t, f.allocator.Release(f.ctx, f.allocate("first")))
	second := f.allocate("second") // A release over HTTPS does not wait for the leader.
	assert.EqualValues(t, 2, second.Status.Generation)
	require.NoError(t, f.admin.Delete(f.ctx, second))
	f.awaitFree("a")
	assert.Empty(t, agent.roster("a"))

	f.allocate("third")
	agent.change("a", func(r *record.Record) { r.EndMatch(api.EndReleased) })
	f.awaitFree("a")
	assert.Empty(t, f.allocations(), "an Allocation goes when its match ends")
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
