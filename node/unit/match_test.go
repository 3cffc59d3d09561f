package unit

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/kube"
	"zaroz.dev/zaroz/node/players"
	"zaroz.dev/zaroz/node/record"
	"zaroz.dev/zaroz/unitdir"
)

// newMatch returns a node whose unit runs the match "match", and whose pod has these annotations.
func newMatch(t *testing.T, annotations map[string]string) *testNode {
	n := newEmptyNode(t)
	n.pod.Annotations = annotations
	n.start()
	n.offer("match")
	n.awaitAnswer("match", api.Accepted)
	return n
}

// backfill returns the node's answer.
func (n *testNode) backfill(b api.Backfill) (answer api.BackfillAnswer) {
	n.editAllocation("match", func(s *api.AllocationSpec) { s.Backfill = &b })
	n.awaitAllocation("match", func(c *assert.CollectT, s api.AllocationStatus) {
		found := api.FindBackfill(s.Backfills, b.ID)
		require.NotNil(c, found)
		answer = *found
	})
	return answer
}

func roster(id, data string) api.Backfill {
	return api.Backfill{ID: id, IfAccepting: true, UserData: api.UserData{Text: data}}
}

// passTime moves the agent's clock, and returns once the unit's loop has acted on that.
func (n *testNode) passTime(d time.Duration) {
	n.clockAhead.Add(int64(d))
	// The loop looks at its match before each report, so the second report follows a look at the new time.
	for _, accepting := range []string{"false", "true"} {
		n.signal("accepting", accepting)
		n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.Equal(c, accepting == "true", s.Accepting) })
	}
}

func (n *testNode) awaitEnd(want api.EndReason) {
	n.Helper()
	n.awaitStatus(func(c *assert.CollectT, s api.Report) {
		require.NotNil(c, s.Allocation)
		assert.Equal(c, want, s.Allocation.Reason)
	})
	require.Equal(n, "null", n.read("allocation.json"))
}

func TestUnitHasItsFilesBeforeItsMatchIsReported(t *testing.T) {
	n := newNode(t)
	var repair func()
	broken := make(chan struct{})
	n.onWrite.Store(new(func(send func() (*http.Response, error)) (*http.Response, error) {
		if repair == nil && n.agent.Served()[0].Record().PendingAccept.Container != "" {
			repair = n.breakCheckpoint()
			close(broken)
		}
		return send()
	}))
	n.offer("match")
	<-broken
	n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.True(c, s.AcceptedOffer().Undelivered) })
	require.Equal(t, "null", n.read("allocation.json"))

	repair()
	n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.False(c, s.AcceptedOffer().Undelivered) })
	require.Contains(t, n.read("allocation.json"), `"id":"match"`)
}

func TestOneOfSeveralOffersIsAccepted(t *testing.T) {
	n := newNode(t)
	n.stopAgent()
	ids := []string{"a", "b", "c"}
	for _, id := range ids {
		n.offer(id)
	}
	n.offer("resumed", func(s *api.AllocationSpec) { s.Candidate.Restored = true })
	n.startAgent()
	n.awaitAnswer("resumed", api.Declined)
	n.eventually(func(c *assert.CollectT) {
		var answers []string
		for _, id := range ids {
			if al := n.allocation(c, id); al.Status.Phase == api.Allocated {
				answers = append(answers, "accepted")
				assert.Contains(c, n.read("allocation.json"), `"id":"`+id+`"`)
			} else if !al.Offered() {
				answers = append(answers, "declined")
			}
		}
		assert.ElementsMatch(c, []string{"accepted", "declined", "declined"}, answers)
	})
}

func TestBackfillChangesOnlyTheUserData(t *testing.T) {
	n := newMatch(t, nil)
	before, err := os.Stat(n.path("allocation.json"))
	require.NoError(t, err)

	require.NoError(t, os.WriteFile(n.path("signals/idle"), nil, 0o644))
	require.Equal(t, api.BackfillAnswer{ID: "1", Result: api.BackfillAccepted, Revision: 2}, n.backfill(roster("1", `["ann"]`)))
	require.Equal(t, `["ann"]`, n.read("user-data.json"))
	require.Empty(t, n.checkpointed().Signals.Activity, "a new roster forgets an idle")

	require.NoError(t, os.WriteFile(n.path("signals/accepting"), []byte("false"), 0o644))
	require.Equal(t, api.BackfillFull, n.backfill(roster("2", `["ann","bob"]`)).Result)
	require.Equal(t, `["ann"]`, n.read("user-data.json"))
	require.Equal(t, `["ann"]`, string(n.allocation(t, "match").Roster()))

	n.editAllocation("match", func(s *api.AllocationSpec) { s.Text = `["cy"]` })
	n.awaitAllocation("match", func(c *assert.CollectT, s api.AllocationStatus) { assert.EqualValues(c, 3, s.Revision) })
	require.Equal(t, `["cy"]`, n.read("user-data.json"))
	require.Empty(t, n.allocation(t, "match").Status.UserData, "the spec has the roster again")
	after, err := os.Stat(n.path("allocation.json"))
	require.NoError(t, err)
	require.True(t, os.SameFile(before, after))
}

func TestRosterOutlivesItsAgent(t *testing.T) {
	for name, loseCheckpoint := range map[string]bool{"with the checkpoint": false, "without it": true} {
		t.Run(name, func(t *testing.T) {
			n := newMatch(t, nil)
			n.backfill(roster("1", `["ann"]`))
			before, err := os.Stat(n.path("user-data.json"))
			require.NoError(t, err)
			n.stopAgent()
			if loseCheckpoint {
				require.NoError(t, os.RemoveAll(filepath.Join(n.stateDir, "units")))
			}
			n.startAgent()
			require.Equal(t, api.BackfillAnswer{ID: "join", Result: api.BackfillAccepted, Revision: 2}, n.backfill(roster("join", "")))
			after, err := os.Stat(n.path("user-data.json"))
			require.NoError(t, err)
			require.True(t, os.SameFile(before, after))
		})
	}
}

func TestMatchWhoseAllocationVanishesGoesOnUntilItIsReleased(t *testing.T) {
	n := newMatch(t, nil)
	n.backfill(roster("1", `["ann"]`))
	require.NoError(t, n.cluster.Delete(t.Context(), n.allocation(t, "match")))
	n.offer("intruder")
	n.awaitAnswer("intruder", api.Declined)

	n.offer("match", func(s *api.AllocationSpec) { s.Candidate.Restored, s.UserData = true, api.UserData{} })
	n.awaitAllocation("match", func(c *assert.CollectT, s api.AllocationStatus) {
		assert.Equal(c, []any{api.Allocated, int64(1), int64(2), `["ann"]`}, []any{s.Phase, s.Generation, s.Revision, s.UserData})
	})
	require.Equal(t, `["ann"]`, n.read("user-data.json"))

	n.editSpec(func(s *api.UnitSpec) { s.Released = "match" })
	n.awaitFile("allocation.json", "null")
}

func TestEndIsSeenThoughItsAllocationIsGoneByThen(t *testing.T) {
	n := newMatch(t, nil)
	held, goOn := make(chan struct{}, 1), make(chan struct{})
	n.onWrite.Store(new(func(send func() (*http.Response, error)) (*http.Response, error) {
		select {
		case held <- struct{}{}:
		default:
		}
		<-goOn
		return send()
	}))
	n.signal("busy", "")
	<-held
	n.end("match")
	n.offer("next")
	reporter := kube.NewReporter(n.agent.config.Kube, n.agent.objects, n.agent.allocations, nil, n.agent.Served()[0].Record().Pod, nil)
	n.eventually(func(c *assert.CollectT) {
		offers, _ := reporter.Offers()
		assert.True(c, slices.ContainsFunc(offers, (*api.Allocation).Offered), "the watch is past the deletion")
	})
	n.signal("idle", "")
	close(goOn)
	n.awaitFile("allocation.json", `"id":"next"`)
}

func TestMatchOfTheFirstReleaseIsTakenOver(t *testing.T) {
	n := newNode(t)
	n.stopAgent()
	// This is a Unit as that release leaves it. Its checkpoint is in the tests of package record.
	require.NoError(t, os.RemoveAll(filepath.Join(n.stateDir, "units")))
	n.editSpec(func(s *api.UnitSpec) {
		s.Allocation = &api.Offer{Token: "match", Name: "match", ID: "match", PodUID: n.pod.UID, UserData: api.UserData{Text: `"teams"`}}
	})
	accept := func(object client.Object, status string) {
		object.SetNamespace(n.pod.Namespace)
		require.NoError(t, n.cluster.Status().Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"status": `+status+`}`))))
	}
	accept(&api.Unit{ObjectMeta: metav1.ObjectMeta{Name: n.pod.Name}}, `{"allocations": 4, "allocation": {"token": "match", "id": "match", "state": "Accepted", "generation": 4}}`)
	n.offer("match", func(s *api.AllocationSpec) { s.Candidate.Node, s.Candidate.PodUID = "", "" })
	accept(n.allocation(t, "match"), `{"phase": "Allocated", "generation": 4}`)
	n.startAgent()
	n.offer("intruder")
	n.awaitAnswer("intruder", api.Declined)
	require.Equal(t, `"teams"`, n.read("user-data.json"))

	n.editAllocation("match", func(s *api.AllocationSpec) { s.Candidate.Node, s.Candidate.PodUID = n.pod.Spec.NodeName, n.pod.UID })
	require.EqualValues(t, 2, n.backfill(roster("1", `["ann"]`)).Revision)
	require.Contains(t, n.read("allocation.json"), `"generation":4`)
	n.end("match")
	n.awaitFile("allocation.json", "null")
}

func TestIdleUnitIsReleased(t *testing.T) {
	n := newMatch(t, map[string]string{api.ReleaseAfterAnnotation: "1h"})
	n.signal("idle", "")
	n.passTime(30 * time.Minute)
	require.Contains(t, n.read("allocation.json"), "match")
	n.backfill(roster("join", ""))
	n.passTime(time.Hour)
	require.Contains(t, n.read("allocation.json"), "match", "players are on their way")

	n.signal("idle", "") // By the agent's clock, that is more than an hour ago.
	n.awaitEnd(api.EndReleased)
	n.end("match")
	n.clockAhead.Store(0)
	n.offer("next")
	n.awaitFile("allocation.json", `"generation":2`)
}

func TestMatchToWhichNobodyComesEnds(t *testing.T) {
	for name, c := range map[string]struct {
		count players.Count
		busy  bool
		ends  bool
	}{
		"nobody":   {ends: true},
		"a query":  {count: players.Count{Players: 1}, ends: true},
		"a player": {count: players.Count{Players: 1, Playing: true}},
		"busy":     {busy: true},
	} {
		t.Run(name, func(t *testing.T) {
			n := newMatch(t, map[string]string{api.NoShowTimeoutAnnotation: "1h"})
			if n.players.count.Store(&c.count); c.busy {
				n.signal("busy", "")
				n.signal("idle", "")
			}
			n.passTime(30 * time.Minute)
			require.Contains(t, n.read("allocation.json"), "match")
			if !c.ends {
				n.players.count.Store(nil) // They have come and gone.
			}
			if n.passTime(time.Hour); c.ends {
				n.awaitEnd(api.EndNoShow)
			} else {
				require.Contains(t, n.read("allocation.json"), "match")
			}
		})
	}
}

func TestPodCarriesTheIDOfItsMatch(t *testing.T) {
	n := newMatch(t, nil)
	awaitMarks := func(label, annotation string) {
		n.eventually(func(c *assert.CollectT) {
			pod := &corev1.Pod{}
			require.NoError(c, n.cluster.Get(t.Context(), client.ObjectKeyFromObject(n.pod), pod))
			assert.Equal(c, []string{label, annotation}, []string{pod.Labels[api.AllocationKey], pod.Annotations[api.AllocationKey]})
			assert.Equal(c, annotation, n.agent.Served()[0].Record().Pod.MatchID)
		})
	}
	awaitMarks("match", "match")
	require.NotContains(t, n.read("unit.json"), api.AllocationKey)
	n.end("match")
	awaitMarks("", "")

	n.offer("next", func(s *api.AllocationSpec) { s.ID = "Match #2" })
	awaitMarks("", "Match #2")
	n.agent.Served()[0].OnExit("c1")
	n.end("next")
	n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.Nil(c, s.Allocation) })
	require.Equal(t, record.Exited, n.checkpointed().Container.State)
	n.passTime(0)
	awaitMarks("", "Match #2")
}

func TestOnlyBusyCountsFromBeforeTheFiles(t *testing.T) {
	for said, want := range map[string]unitdir.Activity{"idle": "", "busy": unitdir.Busy} {
		t.Run(said, func(t *testing.T) {
			n := newNode(t)
			var once sync.Once
			n.onWrite.Store(new(func(send func() (*http.Response, error)) (*http.Response, error) {
				if n.agent.Served()[0].Record().PendingAccept.Container != "" {
					once.Do(func() { n.signal(said, "") }) // The acceptance is on its way.
				}
				return send()
			}))
			n.offer("match")
			n.awaitFile("allocation.json", `"id":"match"`)
			require.Equal(t, want, n.checkpointed().Signals.Activity)
		})
	}
}

// A controller of the first release replaces a candidate's unit, and leaves the fields that it does not know.
func TestMatchOfAnotherUnitIsNotTaken(t *testing.T) {
	n := newNode(t)
	n.offer("other", func(s *api.AllocationSpec) { s.Candidate.Unit = "other" })
	n.offer("own")
	n.awaitAnswer("own", api.Accepted)
	require.True(t, n.allocation(t, "other").Offered())
}
