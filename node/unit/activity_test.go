package unit

import (
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/players"
)

var playing = players.Count{Players: 1, Playing: true}

// newTrafficNode returns once the cluster knows that the unit is idle by its traffic.
func newTrafficNode(t *testing.T, quietAfter string) (*testNode, api.ActivityState) {
	n := newNode(t)
	patch := client.MergeFrom(n.pod.DeepCopy())
	n.pod.Annotations = map[string]string{api.ActivityAnnotation: "traffic", api.QuietAfterAnnotation: quietAfter}
	require.NoError(t, n.cluster.Patch(t.Context(), n.pod, patch))
	return n, n.awaitActivity(api.Idle, api.ActivityByTraffic)
}

// setPlayers tells the agent what its Monitor would.
func (n *testNode) setPlayers(count players.Count) {
	n.players.count.Store(&count)
	n.agent.OnPlayers(string(n.pod.UID))
}

func (n *testNode) awaitActivity(want api.Activity, source api.ActivitySource) (state api.ActivityState) {
	n.Helper()
	n.awaitStatus(func(c *assert.CollectT, s api.Report) {
		state = s.ActivityState
		assert.Equal(c, want, s.Activity)
		assert.Equal(c, source, s.ActivitySource)
	})
	return state
}

// applyIdleAction asks for a drain as the controller does for a unit that it has seen idle.
func (n *testNode) applyIdleAction(seen api.ActivityState) {
	n.editSpec(func(s *api.UnitSpec) {
		s.Drain = &api.Drain{Reason: api.DrainStop, PodUID: n.pod.UID, Since: metav1.NowMicro(), If: &seen}
	})
}

func TestPlayersDecideUntilTheProgramDoes(t *testing.T) {
	n, _ := newTrafficNode(t, "1h")
	n.setPlayers(playing)
	n.awaitActivity(api.Busy, api.ActivityByTraffic)
	n.signal("idle", "")
	n.awaitActivity(api.Idle, "")

	n.offer("match")
	n.awaitFile("allocation.json", `"id":"match"`)
	n.stopAgent()
	n.startAgent()
	n.signal("accepting", "false")
	n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.False(c, s.Accepting) })
	n.awaitActivity("", "")

	n.startContainer("c2")
	n.awaitActivity(api.Busy, api.ActivityByTraffic)
}

func TestAllocationThatNobodyJoinsIsIdleAfterQuietAfter(t *testing.T) {
	n, _ := newTrafficNode(t, "2s")
	n.offer("match")
	n.awaitAnswer("match", api.Accepted)
	idle := n.awaitActivity(api.Idle, api.ActivityByTraffic)
	require.GreaterOrEqual(t, idle.ActivitySince.Sub(n.checkpointed().Answer.AllocatedAt.Time), 2*time.Second)
}

func TestPlayerWhoHasJustComeCounts(t *testing.T) {
	t.Run("an offer", func(t *testing.T) {
		n, _ := newTrafficNode(t, "1h")
		n.players.count.Store(&playing)
		n.offer("match")
		n.awaitAnswer("match", api.Declined)
	})
	t.Run("idleAction", func(t *testing.T) {
		n, idle := newTrafficNode(t, "1h")
		n.stopAgent()
		n.startAgent()
		n.awaitStatus(func(c *assert.CollectT, s api.Report) {
			assert.True(c, s.Activity == api.Idle && s.ActivitySince.After(idle.ActivitySince.Time), "the idle time begins again")
		})
		idle = n.awaitActivity(api.Idle, api.ActivityByTraffic)
		n.players.count.Store(&playing)
		n.applyIdleAction(idle)
		n.awaitActivity(api.Busy, api.ActivityByTraffic)
		n.eventually(func(c *assert.CollectT) { assert.NotNil(c, n.checkpointed().Spec.Drain) })
		require.Empty(t, n.checkpointed().Drain)
	})
}

func TestIdleActionWaitsForANewConnection(t *testing.T) {
	n, idle := newTrafficNode(t, "1h")
	n.setPlayers(players.Count{Players: 1, Connecting: true})
	n.applyIdleAction(idle)
	n.eventually(func(c *assert.CollectT) { assert.NotNil(c, n.checkpointed().Spec.Drain) })
	require.Empty(t, n.checkpointed().Drain)
	n.setPlayers(players.Count{})
	n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.True(c, s.DrainReason == api.DrainStop && s.Quiet) })
}

func TestBusyByTrafficOutlivesItsAgent(t *testing.T) {
	for name, loseCheckpoint := range map[string]bool{"with the checkpoint": false, "without it": true} {
		t.Run(name, func(t *testing.T) {
			n, _ := newTrafficNode(t, "1h")
			n.setPlayers(playing)
			busy := n.awaitActivity(api.Busy, api.ActivityByTraffic)
			n.stopAgent()
			if loseCheckpoint {
				require.NoError(t, os.RemoveAll(filepath.Join(n.stateDir, "units")))
			}
			n.startAgent()
			n.offer("match")
			n.awaitAnswer("match", api.Declined)
			if !loseCheckpoint {
				require.Equal(t, busy, n.awaitActivity(api.Busy, api.ActivityByTraffic))
			}
			n.setPlayers(players.Count{})
			n.awaitActivity(api.Idle, api.ActivityByTraffic)
			n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.True(c, s.Quiet) })
		})
	}
}

func TestQueriesCostNoWritesAfterTheFirst(t *testing.T) {
	n, idle := newTrafficNode(t, "1h")
	n.setPlayers(players.Count{Players: 1})
	n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.False(c, s.Quiet) })
	var writes atomic.Int32
	n.onWrite.Store(new(func(send func() (*http.Response, error)) (*http.Response, error) {
		writes.Add(1)
		return send()
	}))
	for i := range 11 {
		n.setPlayers(players.Count{Players: i % 2})
		n.eventually(func(c *assert.CollectT) { assert.Equal(c, i%2 == 1, n.agent.Served()[0].Record().Traffic.Queried) })
	}
	require.Zero(t, writes.Load())

	n.clockAhead.Store(int64(2 * time.Hour))
	n.setPlayers(players.Count{})
	n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.True(c, s.Quiet) })
	require.Equal(t, idle, n.awaitActivity(api.Idle, api.ActivityByTraffic))
}
