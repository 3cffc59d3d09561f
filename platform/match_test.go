package platform

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
	"zaroz.dev/zaroz/node/record"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/view"
	"zaroz.dev/zaroz/unitdir"
)

// matchmaker calls one replica's HTTPS API with the role zaroz-matchmaker.
type matchmaker struct {
	apiFixture
	token string
}

type reply struct {
	Status                     int
	ID, Error, Reason, Message string
	Key, Continue              string
	Revision                   int64
	Joined                     bool
	Unit                       struct{ Key string }
	UserData                   json.RawMessage `json:"user_data"`
	Items                      []reply
}

// newMatchmaker returns a fixture with free units on n1, and their agent.
func newMatchmaker(t *testing.T, units ...string) (matchmaker, *agent) {
	f := newAPIFixture(newFixture(t))
	f.addUnits("n1", units...)
	return matchmaker{f, f.bind("zaroz-matchmaker")}, f.startAgent(0)
}

func (m matchmaker) onNewReplica() matchmaker {
	other := *m.fixture
	other.replica = m.newReplica()
	return matchmaker{newAPIFixture(&other), m.token}
}

func (m matchmaker) try(call, body string) (r reply) {
	method, path, _ := strings.Cut(call, " ")
	response := m.send("Bearer "+m.token, method, m.namespace+path, body)
	if r.Status = response.Code; r.Status != http.StatusNoContent {
		assert.NoError(m.t, json.Unmarshal(response.Body.Bytes(), &r))
	}
	return r
}

func (m matchmaker) must(status int, call, body string) reply {
	m.t.Helper()
	r := m.try(call, body)
	require.Equal(m.t, status, r.Status, "%s: %s", call, r.Message)
	return r
}

const post = "POST /workloads/arena/allocations"

func fill(r *record.Record) { r.Signals.Full = true }

func TestBackfillOverHTTPS(t *testing.T) {
	m, agent := newMatchmaker(t, "a")
	const original, put = `{"id": "m/1", "user_data": ["ann"]}`, "PUT /allocations/m/1/user-data"
	assert.EqualValues(t, 1, m.must(200, post, original).Revision)

	assert.EqualValues(t, 2, m.must(200, put+"?if=accepting&revision=1", `["ann", "<bob>"]`).Revision)
	assert.Equal(t, `["ann","<bob>"]`, agent.roster("a"))
	assert.Equal(t, "conflict", m.must(409, put+"?revision=1", `["ann", "cy"]`).Error)
	assert.Equal(t, "conflict", m.must(409, put+"?revision=7", `["ann", "cy"]`).Error)

	agent.change("a", fill) // The controller never learns of that.
	assert.Equal(t, "full", m.must(409, put+"?if=Accepting", `["ann", "cy"]`).Error)
	assert.EqualValues(t, 2, m.must(200, put+"?if=accepting&revision=1", `["ann","<bob>"]`).Revision, "a repeat")
	for _, r := range []reply{m.must(200, "GET /allocations/m/1", ""), m.must(200, post, original)} {
		assert.Equal(t, `["ann","<bob>"]`, string(r.UserData))
		assert.EqualValues(t, 2, r.Revision)
	}
	m.must(409, post, `{"id": "m/1", "user_data": ["ann", "<bob>"]}`)

	assert.EqualValues(t, 3, m.must(200, put, `null`).Revision, "without a condition")
	assert.Equal(t, "null", agent.roster("a"))
	for call, body := range map[string]string{
		put: "", put + "?": "{", put + "?if=full": "1", put + "?revision=0": "1", put + "?revison=3": "1", put + "?if=accepting;revision=3": "1",
	} {
		m.must(400, call, body)
	}
	m.must(413, put, `"`+strings.Repeat("x", api.MaxUserData)+`"`)
	m.must(404, "PUT /allocations/none/user-data", "1")
	m.must(405, "PUT /allocations/m/1", "1")
	assert.Equal(t, http.StatusForbidden, m.call(m.bind("zaroz-view"), "PUT", "/allocations/m/1/user-data", "1"))
}

func TestRacingBackfillsLoseNoEntry(t *testing.T) {
	m, agent := newMatchmaker(t, "a")
	m.must(200, post, `{"id": "m", "user_data": []}`)
	replicas := []matchmaker{m, m.onNewReplica()}
	var racing sync.WaitGroup
	for entry := range 8 {
		racing.Go(func() {
			for status := 409; status == 409; {
				var roster []int
				read := replicas[entry%2].try("GET /allocations/m", "")
				assert.NoError(t, json.Unmarshal(read.UserData, &roster))
				body, _ := json.Marshal(append(roster, entry))
				status = replicas[entry%2].try(fmt.Sprint("PUT /allocations/m/user-data?revision=", read.Revision), string(body)).Status
				assert.Contains(t, []int{200, 409}, status)
			}
		})
	}
	racing.Wait()
	var roster []int
	require.NoError(t, json.Unmarshal([]byte(agent.roster("a")), &roster))
	assert.ElementsMatch(t, []int{0, 1, 2, 3, 4, 5, 6, 7}, roster)
}

func TestRepeatedRequestIsComparedWithItsOriginalAfterAnEdit(t *testing.T) {
	m, agent := newMatchmaker(t, "a")
	m.must(200, post, `{"id": "m", "user_data": {"a": 1, "b": 2}}`)
	big := strings.Repeat("<>", 18_000) // The API server's JSON has six bytes for each of these.
	m.patch(&api.Allocation{ObjectMeta: m.meta("m")}, `spec: {userDataJSON: null, userData: ["`+big+`"]}`)
	m.await("the node has the edit", func() bool { return m.allocations()[0].Status.Revision == 2 })
	assert.Equal(t, `["`+big+`"]`, agent.roster("a"))
	assert.Equal(t, `["`+big+`"]`, string(m.must(200, post, `{"id": "m", "user_data": {"b": 2, "a": 1}}`).UserData))
}

func TestUserDataIsMeasuredWithoutTheAPIServersEscapes(t *testing.T) {
	m, agent := newMatchmaker(t, "a")
	data := `["` + strings.Repeat("<>", 18_000) + `"]`
	m.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: m}, spec: {workload: arena, userData: " + data + "}")
	m.converge()
	require.Empty(t, m.allocations()[0].Status.Message)
	m.await("the unit has it", func() bool { return agent.roster("a") == data })
}

func TestJoinElseStart(t *testing.T) {
	m, agent := newMatchmaker(t, "a", "b", "c")
	for unit, mode := range map[string]string{"a": "duel", "b": "duel", "c": "team"} {
		m.patch(m.unit(unit), "metadata: {labels: {mode: "+mode+"}}")
	}
	m.sync()
	join := func(id string) reply {
		return m.try(post, `{"id": "`+id+`", "join": true, "selectors": ["mode=none", {"mode": "duel"}, ""], "user_data": "`+id+`"}`)
	}
	first := join("first")
	require.Contains(t, []string{"a", "b"}, first.Unit.Key, "the selectors are tried in order")
	assert.False(t, first.Joined)

	agent.change(first.Unit.Key, func(r *record.Record) { r.Signals.Activity = unitdir.Idle })
	second := join("second")
	assert.Equal(t, []any{true, "first", `"first"`}, []any{second.Joined, second.ID, string(second.UserData)})
	assert.Empty(t, agent.change(first.Unit.Key, fill).Signals.Activity, "a join forgets an idle")

	third := join("third") // Only the node knows that the first match is full.
	assert.Equal(t, []any{false, "third"}, []any{third.Joined, third.ID})
	assert.Equal(t, first.Unit, join("first").Unit, "a repeat")
	assert.Len(t, m.allocations(), 2)

	m.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: object}, spec: {workload: arena, join: true}")
	m.converge()
	joined := &api.Allocation{}
	require.NoError(t, m.admin.Get(m.ctx, m.key("object"), joined))
	assert.Equal(t, []any{api.Joined, "third", third.Unit.Key}, []any{joined.Status.Phase, joined.Status.Joined, joined.Status.Unit})
	m.must(204, "DELETE /allocations/third", "")
	m.converge()
	assert.Len(t, m.allocations(), 1, "it goes with the match that it has joined")
	m.must(400, post, `{"selector": "a=b", "selectors": ["c=d"]}`)
}

// newWaitingJoin has a caller wait to join the one match. open lets that match accept again, and returns the answer.
func newWaitingJoin(t *testing.T) (m matchmaker, open func() reply) {
	m, _ = newMatchmaker(t, "a")
	m.must(200, post, `{"id": "running"}`)
	m.report("a", func(r *api.Report) { r.InSet = false })
	m.sync()
	result := background(func() (reply, error) { return m.try(post+"?wait=60", `{"id": "waiting", "join": true}`), nil })
	m.await("the request waits", func() bool { return m.Waiting(m.key("arena"), nil) == 1 })
	return m, func() reply {
		m.report("a", func(r *api.Report) { r.InSet = true })
		r, _ := result()
		return r
	}
}

func TestWaitingCallerJoinsAMatchThatOpens(t *testing.T) {
	m, open := newWaitingJoin(t)
	assert.Equal(t, "running", open().ID)
	assert.Len(t, m.allocations(), 1)
}

func TestJoinWhoseRosterCannotBeReadIsNoSuccess(t *testing.T) {
	m, open := newWaitingJoin(t)
	m.intercept(http.MethodGet, "/allocations/running", failures["is lost"])
	assert.Equal(t, 503, open().Status)
}

func TestUntilBusy(t *testing.T) {
	m, agent := newMatchmaker(t, "a")
	assert.Equal(t, "a", m.must(202, post+"?until=busy", `{"id": "m"}`).Unit.Key)
	result := background(func() (reply, error) { return m.try(post+"?until=busy&wait=60", `{"id": "m"}`), nil })
	agent.change("a", func(r *record.Record) { r.Signals.Activity = unitdir.Busy })
	agent.change("a", func(r *record.Record) { r.Signals.Activity = unitdir.Idle })
	r, _ := result()
	assert.Equal(t, 200, r.Status, "a busy counts though it is over")
	m.must(200, "GET /allocations/m?until=busy", "")
	m.must(400, post+"?until=idle", "")
}

// endsCounted returns the counter of ends in the fixture's namespace, by reason.
func (f *fixture) endsCounted() map[string]float64 {
	registry := prometheus.NewRegistry()
	registry.MustRegister(f.allocator.Ends)
	families, err := registry.Gather()
	require.NoError(f.t, err)
	counts := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if m.GetLabel()[2].GetValue() == f.namespace {
				counts[m.GetLabel()[0].GetValue()] = m.GetCounter().GetValue()
			}
		}
	}
	return counts
}

func TestCountersOfEndsGoSomeTimeAfterTheirWorkload(t *testing.T) {
	m, _ := newMatchmaker(t, "a")
	m.must(200, post, `{"id": "m"}`)
	m.must(204, "DELETE /allocations/m", "")
	m.clock.Step(24 * time.Hour)
	assert.EqualValues(t, 1, m.endsCounted()["released"])

	require.NoError(t, m.admin.Delete(m.ctx, &corev1.Pod{ObjectMeta: m.meta("a")}, client.GracePeriodSeconds(0)))
	m.sync()
	assert.EqualValues(t, 1, m.endsCounted()["released"], "the last ends have yet to be scraped")
	m.clock.Step(time.Hour)
	assert.Empty(t, m.endsCounted())
}

func TestEndsAreTold(t *testing.T) {
	m, agent := newMatchmaker(t, "a", "b", "c", "d", "e")
	for _, unit := range []string{"a", "b", "c", "d", "e"} {
		m.must(200, post, `{"id": "on-`+unit+`", "key": "`+unit+`"}`)
	}
	changes, err := testenv.Client(t).Watch(m.ctx, &api.AllocationList{}, client.InNamespace(m.namespace))
	require.NoError(t, err)
	defer changes.Stop()
	running, stop := context.WithCancel(m.ctx)
	stopped := background(func() (any, error) { return nil, m.loops["release"].Run(running) })
	defer func() {
		stop()
		_, err := stopped()
		assert.NoError(t, err)
	}()
	// Only that loop's triggers see a deletion. They have started once it has released this unit.
	m.create("apiVersion: zaroz.dev/v1, kind: Unit, metadata: {name: probe}, spec: {origin: pod}")
	m.report("probe", func(r *api.Report) { r.Allocation = &api.Answer{Token: "t", Name: "none", State: api.Ended} })
	m.await("the loop runs", func() bool { return m.unit("probe").Spec.Released == "t" })

	m.must(204, "DELETE /allocations/on-a", "")
	agent.change("b", func(r *record.Record) { r.EndMatch(api.EndNoShow) })
	require.NoError(t, m.admin.Delete(m.ctx, &corev1.Pod{ObjectMeta: m.meta("c")}, client.GracePeriodSeconds(0)))
	require.NoError(t, m.admin.Delete(m.ctx, &api.Allocation{ObjectMeta: m.meta("on-d")}))
	agent.change("e", func(r *record.Record) { r.Container.State = record.Exited })
	m.await("the node has reported the exit", func() bool { m.converge(); return m.unit("e").Status.Allocation.State == api.Ended })
	m.sync()
	m.must(404, "GET /allocations/on-e", "")
	crash := "status: {containerStatuses: [{name: server, lastState: {terminated: {exitCode: 3, containerID: 'containerd://c1'}}}]}"
	require.NoError(t, m.admin.Status().Patch(m.ctx, &corev1.Pod{ObjectMeta: m.meta("e")}, mergePatch(crash)))
	m.await("all have ended", func() bool { m.converge(); return len(m.allocations()) == 0 })

	last := map[string]string{}
	for len(last) < 5 {
		if event := <-changes.ResultChan(); event.Type == watch.Deleted {
			al := event.Object.(*api.Allocation)
			last[al.Name] = fmt.Sprint(al.Status.End)
		}
	}
	assert.Equal(t, map[string]string{"on-a": "released", "on-b": "no-show", "on-c": "lost", "on-d": "<nil>", "on-e": "failed, exit code 3"}, last)
	var events corev1.EventList
	m.await("each has its Event", func() bool {
		require.NoError(t, m.admin.List(m.ctx, &events, client.MatchingFields{"reason": api.EndedEvent}))
		return len(events.Items) == 5
	})
	assert.True(t, slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return e.Message == `match "on-e" on unit e ended: failed, exit code 3` }))
	assert.Equal(t, map[string]float64{"released": 2, "no-show": 1, "lost": 1, "failed": 1, "exited": 0, "drained": 0}, m.endsCounted())
}

func TestIDOfAMatchThatIsOverCanBeUsedAtOnce(t *testing.T) {
	m, agent := newMatchmaker(t, "a", "b")
	m.must(200, post, `{"id": "m", "key": "a"}`)
	agent.change("a", func(r *record.Record) { r.EndMatch(api.EndReleased) })
	m.await("the node has reported that", func() bool { return m.Units.Get(m.key("a")).Status.Allocation.State == api.Ended })
	assert.Equal(t, "b", m.must(200, post, `{"id": "m", "key": "b"}`).Unit.Key, "no leader runs")
}

func TestRefusalSaysWhy(t *testing.T) {
	m, _ := newMatchmaker(t, "a")
	assert.Equal(t, "no-match", m.must(429, post, `{"selector": "mode=duel"}`).Reason)
	m.must(200, post, "")
	assert.Equal(t, "key-taken", m.must(429, post, `{"key": "a"}`).Reason)
	assert.Equal(t, "in-use", m.must(429, post, "").Reason)
}

func TestRefusalBlamesNodesThatDoNotAnswer(t *testing.T) {
	f := newAPIFixture(newFixture(t))
	f.addUnits("n1", "a")
	m := matchmaker{f, f.bind("zaroz-matchmaker")}
	done := make(chan reply, 1)
	go func() { done <- m.try(post, "") }()
	m.await("it has given up", func() bool {
		// The clock moves on only while an offer is open, so the request cannot expire before it has made one.
		if all := m.allocations(); len(all) == 1 && all[0].Offered() {
			m.clock.Step(time.Second)
		}
		return len(done) == 1
	})
	assert.Equal(t, "nodes-not-answering", (<-done).Reason)
	assert.Empty(t, m.allocations())
}

func TestListsArePagedFromTheStores(t *testing.T) {
	m, _ := newMatchmaker(t, "a", "b", "c", "d", "e", "free")
	for _, unit := range []string{"a", "b", "c", "d", "e"} {
		m.must(200, post, `{"id": "on-`+unit+`", "key": "`+unit+`", "user_data": "secret"}`)
	}
	m.patch(m.unit("b"), "metadata: {labels: {mode: duel}}")
	m.report("c", func(r *api.Report) { r.InSet, r.Accepting = false, false })
	m.sync()
	m.hook.Store(&hook{http.MethodGet, "/zaroz.dev/", func(send sender) (*http.Response, error) {
		assert.Fail(t, "a list has read from the API server")
		return send()
	}})
	pages := func(query string) (all []string) {
		for next := ""; ; {
			page := m.must(200, "GET "+query+"&continue="+next, "")
			var names []string
			for _, item := range page.Items {
				names = append(names, item.ID+item.Key)
				assert.Empty(t, item.UserData)
			}
			if all, next = append(all, strings.Join(names, " ")), page.Continue; next == "" {
				return all
			}
		}
	}
	for query, want := range map[string][]string{
		"/allocations?limit=2":                {"on-a on-b", "on-c on-d", "on-e"},
		"/allocations?limit=2&accepting=True": {"on-a on-b", "on-d on-e"},
		"/allocations?selector=mode%3Dduel":   {"on-b"},
		"/allocations?workload=other":         {""},
		"/units?workload=arena&limit=4":       {"a b c d", "e free"},
		"/units?accepting=false":              {"c"},
	} {
		assert.Equal(t, want, pages(query), query)
	}
	for _, query := range []string{"limit=0", "accepting=maybe", "selector=a%3D%3D%3Db", "continue=xyz", "worklaod=arena"} {
		m.must(400, "GET /allocations?"+query, "")
	}
}

func TestListFindsAWorkloadAsItIsSpelled(t *testing.T) {
	m, _ := newMatchmaker(t)
	m.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: a}, spec: {workload: DeathMatch}")
	m.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: b}, spec: {workload: arena}")
	m.sync()
	for _, workload := range []string{"DeathMatch", "Arena"} {
		assert.Len(t, m.must(200, "GET /allocations?workload="+workload, "").Items, 1, workload)
	}
}

func TestSelectorsFindAMatch(t *testing.T) {
	m, _ := newMatchmaker(t, "a", "b")
	const ulid = "01JQ8Z3V5N6R7T8W9X0Y1Z2A3B"
	unit := m.must(200, post, `{"id": "`+ulid+`"}`).Unit.Key
	m.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: named}, spec: {workload: arena}")
	m.converge()
	var found api.AllocationList
	for _, id := range []string{ulid, "named"} {
		require.NoError(t, m.admin.List(m.ctx, &found, client.MatchingFields{"spec.id": id}, client.MatchingLabels{api.WorkloadLabel: "arena"}))
		assert.Len(t, found.Items, 1, id)
	}
	var units api.UnitList
	require.NoError(t, m.admin.List(m.ctx, &units, client.MatchingFields{"status.allocation.id": ulid}))
	require.Len(t, units.Items, 1)
	assert.Equal(t, unit, units.Items[0].Name)
}

// newPoolMatch returns the one unit of a Workload, which runs the match m.
func newPoolMatch(t *testing.T, spec string) (matchmaker, *agent, string) {
	m, agent := newMatchmaker(t)
	m.addWorkload(spec + template)
	return m, agent, m.must(200, post, `{"id": "m"}`).Unit.Key
}

func TestPodStaysUntilItsExitIsInTheAllocation(t *testing.T) {
	m, agent, unit := newPoolMatch(t, "")
	agent.change(unit, func(r *record.Record) { r.Container.State = record.Exited })
	m.await("the node has reported the exit", func() bool { return m.unit(unit).Status.Allocation.State == api.Ended })
	exit := "status: {phase: Succeeded, containerStatuses: [{name: server, state: {terminated: {exitCode: 0}}}]}"
	require.NoError(t, m.admin.Status().Patch(m.ctx, &corev1.Pod{ObjectMeta: m.meta(unit)}, mergePatch(exit)))
	for range 4 { // The loop of units is quicker than that of Allocations.
		m.sync()
		_, err := m.reconcile("unit", unit)
		require.NoError(t, err)
	}
	require.NotNil(t, m.unit(unit).Spec.LastRun)
	m.converge()
	assert.EqualValues(t, 1, m.endsCounted()["exited"])
	assert.False(t, slices.ContainsFunc(m.pods(), func(pod corev1.Pod) bool { return pod.Name == unit }))
}

func TestUnitIsReplacedAfterANoShow(t *testing.T) {
	m, agent, unit := newPoolMatch(t, "noShowTimeout: 1h, ")
	require.Equal(t, "1h", m.pods()[0].Annotations[api.NoShowTimeoutAnnotation])
	noShows := func() (count float64) {
		registry := prometheus.NewRegistry()
		registry.MustRegister(noShowGauges{m.Cluster})
		families, err := registry.Gather()
		require.NoError(t, err)
		for _, metric := range families[0].GetMetric() {
			if metric.GetLabel()[1].GetValue() == m.namespace {
				count += metric.GetGauge().GetValue()
			}
		}
		return count
	}
	m.sync()
	m.clock.Step(view.NoShowHint - time.Second)
	assert.Zero(t, noShows())
	m.clock.Step(time.Second)
	assert.EqualValues(t, 1, noShows())

	drain := agent.change(unit, func(r *record.Record) {
		r.Pod.Unit = "the Workload's"
		r.EndMatch(api.EndNoShow)
	}).Drain
	m.report(unit, func(r *api.Report) { r.DrainReason, r.InSet, r.Quiet = drain, false, true })
	m.await("the unit has had SIGTERM", func() bool { m.converge(); return slices.Contains(m.endPods(), unit) })
	m.await("the match has ended", func() bool { m.converge(); return len(m.allocations()) == 0 })
	assert.Len(t, m.pods(), 1)
}

func TestIdleActionReleaseReachesRunningPods(t *testing.T) {
	m, _, unit := newPoolMatch(t, "")
	require.NotContains(t, m.pods()[0].Annotations, api.ReleaseAfterAnnotation)
	m.patch(&api.Workload{ObjectMeta: m.meta("arena")}, "spec: {idleAction: release, idleTimeout: 0s}")
	m.converge()
	require.Len(t, m.pods(), 1)
	assert.Equal(t, []string{unit, "0s"}, []string{m.pods()[0].Name, m.pods()[0].Annotations[api.ReleaseAfterAnnotation]})
}

// noShowGauges collects that gauge, whether or not the replica leads.
type noShowGauges struct{ *cluster.Cluster }

func (noShowGauges) Describe(chan<- *prometheus.Desc) {}

func (c noShowGauges) Collect(out chan<- prometheus.Metric) { gauges(c).collectNoShows(out) }

func TestCallerCountsAsDemandUntilItsUnitShowsTheMatch(t *testing.T) {
	f := newFixture(t)
	f.addWorkload("replicas: 1, " + template)
	f.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: match}, spec: {workload: arena}")
	waiting := func() int {
		f.converge()
		return f.Waiting(f.key("arena"), f.UnitsOf(f.key("arena")))
	}
	assert.Equal(t, 1, waiting())
	require.Len(t, f.offers(), 1)

	f.startAgent(0)
	f.await("the node has reported the match", func() bool { return f.units()[0].Claim() != nil })
	assert.Zero(t, waiting())
}
