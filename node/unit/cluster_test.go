package unit

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
)

func TestAllocationAndRelease(t *testing.T) {
	n := newNode(t)
	n.signal("idle", "")
	n.offer("first")
	n.awaitFile("allocation.json", `"id":"first"`)
	require.Equal(t, `"teams"`, n.read("user-data.json"))
	require.Empty(t, n.checkpointed().Signals.Activity, "an idle from before the allocation must not end the match")

	n.end("first")
	n.awaitFile("allocation.json", "null")
	n.offer("second")
	n.awaitFile("allocation.json", `"generation":2`)
}

func TestUnitThatIsNotFreeDeclines(t *testing.T) {
	for name, prepare := range map[string]func(*testNode){
		"full":          func(n *testNode) { n.signal("accepting", "false") },
		"busy":          func(n *testNode) { n.signal("busy", "") },
		"no checkpoint": func(n *testNode) { n.breakCheckpoint() },
		"the offer has waited out an outage": func(n *testNode) {
			n.setOutage(io.EOF)
			n.setOutage(nil)
			n.clockAhead.Store(int64(5 * time.Second))
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			prepare(n)
			n.offer("match")
			n.awaitAnswer("match", api.Declined)
			require.Equal(t, "null", n.read("allocation.json"))
		})
	}
}

func TestAcceptanceThatFailedGivesNoMatch(t *testing.T) {
	n := newNode(t)
	failed := n.failWrites(false)
	n.offer("withdrawn")
	n.eventually(func(c *assert.CollectT) { assert.NotZero(c, n.agent.Served()[0].Record().PendingAccept) })
	<-failed
	require.Equal(t, "null", n.read("allocation.json"))

	require.NoError(t, n.cluster.Delete(t.Context(), n.allocation(t, "withdrawn")))
	n.offer("next")
	n.onWrite.Store(nil)
	n.awaitFile("allocation.json", `"id":"next"`)
	require.Contains(t, n.read("allocation.json"), `"generation":1`)
}

func TestAcceptanceThatLandedCountsOnceThoughItsReplyWasLost(t *testing.T) {
	n := newNode(t)
	n.failWrites(true)
	n.offer("match")
	n.awaitFile("allocation.json", `"id":"match"`)
	n.onWrite.Store(nil)
	n.signal("busy", "")
	n.awaitStatus(func(c *assert.CollectT, s api.Report) {
		assert.Equal(c, api.Busy, s.Activity)
		assert.EqualValues(c, 1, s.Allocations)
	})
	require.Contains(t, n.read("allocation.json"), `"generation":1`)
}
