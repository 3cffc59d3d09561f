package platform

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/plan"
)

// newFirstRelease returns a fixture whose unit a has an agent of the first release, and whose Allocation match has got
// that many of that release's four writes.
func newFirstRelease(t *testing.T, writes int) (matchmaker, *agent) {
	f := newAPIFixture(newFixture(t))
	f.addUnits("n1", "a")
	f.report("a", func(r *api.Report) { r.WatchesAllocations = false })
	f.converge()
	unit, since := f.unit("a"), f.clock.Now().UTC().Format("2006-01-02T15:04:05.000000Z")
	f.create(fmt.Sprintf(`apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: match},
  spec: {workload: arena, userDataJSON: '["ann"]', candidate: {unit: a, version: "%s", token: t, since: "%s"}}`, unit.ResourceVersion, since))
	if writes >= 2 {
		f.patch(unit, fmt.Sprintf(`{metadata: {finalizers: [zaroz.dev/drain]},
  spec: {allocation: {token: t, name: match, id: match, podUID: "%s", since: "%s", userDataJSON: '["ann"]'}}}`, unit.Status.PodUID, since))
	}
	if writes >= 3 {
		f.report("a", func(r *api.Report) {
			r.Allocations, r.Allocation = 1, &api.Answer{Token: "t", ID: "match", State: api.Accepted, Generation: 1}
		})
	}
	if writes >= 4 {
		require.NoError(t, f.admin.Status().Patch(f.ctx, &api.Allocation{ObjectMeta: f.meta("match")}, mergePatch("status: {phase: Allocated, unit: a, generation: 1}")))
	}
	f.converge()
	return matchmaker{f, f.bind("zaroz-matchmaker")}, f.startAgent(0)
}

func TestMatchOfTheFirstReleaseGoesOn(t *testing.T) {
	for _, writes := range []int{3, 4} {
		t.Run(fmt.Sprint(writes, " writes"), func(t *testing.T) {
			m, agent := newFirstRelease(t, writes)
			assert.Equal(t, "a", m.must(200, post, `{"id": "match", "user_data": ["ann"]}`).Unit.Key)
			m.must(429, post, "")
			assert.Contains(t, m.must(503, "PUT /allocations/match/user-data", "1").Message, "upgraded")

			m.report("a", func(r *api.Report) { r.WatchesAllocations = true })
			m.sync()
			assert.EqualValues(t, 2, m.must(200, "PUT /allocations/match/user-data?revision=1", `["ann","bob"]`).Revision)
			assert.Equal(t, `["ann","bob"]`, agent.roster("a"))
			m.must(204, "DELETE /allocations/match", "")
			m.awaitFree("a")
			assert.Empty(t, m.unit("a").Finalizers)
		})
	}
}

func TestMatchOnAnAgentOfTheFirstReleaseCanBeReleased(t *testing.T) {
	m, _ := newFirstRelease(t, 4)
	require.NoError(t, m.admin.Delete(m.ctx, &m.allocations()[0]))
	m.converge()
	require.Nil(t, m.unit("a").Spec.Allocation)

	m.report("a", func(r *api.Report) { r.Allocation = nil })
	m.sync()
	assert.Contains(t, m.must(429, post, "").Message, "upgraded", "that agent would not see an offer")
}

func TestOfferOfTheFirstReleaseGoesToAnotherUnit(t *testing.T) {
	for _, writes := range []int{1, 2} {
		t.Run(fmt.Sprint(writes, " writes"), func(t *testing.T) {
			m, _ := newFirstRelease(t, writes)
			m.addUnits("n1", "b")
			m.converge()
			before := m.unit("a").ResourceVersion
			require.Equal(t, map[string]string{"a": "match"}, m.offers(), "a replica of that release may be at work on it")

			m.clock.Step(plan.OfferTimeout)
			m.converge()
			assert.Equal(t, map[string]string{"b": "match"}, m.offers())
			assert.Nil(t, m.unit("a").Spec.Allocation)
			assert.NotEqual(t, before, m.unit("a").ResourceVersion, "neither the offer nor its answer can be written any more")
		})
	}
}
