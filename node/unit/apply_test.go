package unit

import (
	"errors"
	"io"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/players"
)

func TestSignalIsInForceBeforeItsAnswerAndNeedsNoCluster(t *testing.T) {
	n := newNode(t)
	n.failWrites(false)
	n.setOutage(io.EOF)
	n.signal("accepting", "false")
	require.False(t, n.inSet())
	require.True(t, n.checkpointed().Signals.Full)

	require.NoError(t, os.WriteFile(n.path("signals/accepting"), []byte("true"), 0o644))
	n.eventually(func(c *assert.CollectT) { assert.True(c, n.inSet()) })
	n.signal("busy", "")

	n.onWrite.Store(nil)
	n.setOutage(nil)
	n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.Equal(c, api.Busy, s.Activity) })
}

func TestSignalStandsWhenTheDatapathFails(t *testing.T) {
	n := newNode(t)
	n.datapath.err.set(errors.New("the map is full"))
	require.Equal(t, http.StatusInternalServerError, n.post("accepting", "false"))
	n.awaitStatus(func(c *assert.CollectT, s api.Report) {
		assert.False(c, s.Accepting)
		assert.Contains(c, s.Fault, "cannot be written")
	})
	_, behind := n.agent.Count()
	require.Equal(t, 1, behind)

	n.datapath.err.set(nil)
	n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.Empty(c, s.Fault) })
	require.False(t, n.inSet())
	require.True(t, n.checkpointed().Signals.Full)
}

func TestDrainIsNeitherShownNorConfirmedBeforeItsCheckpoint(t *testing.T) {
	n := newNode(t)
	repair := n.breakCheckpoint()
	n.editSpec(func(s *api.UnitSpec) { s.Drain = &api.Drain{Reason: api.DrainScaleDown, PodUID: n.pod.UID} })
	var status api.Report
	n.awaitStatus(func(c *assert.CollectT, s api.Report) {
		status = s
		assert.Equal(c, api.ReasonDraining, s.Reason)
	})
	require.False(t, n.inSet())
	require.Empty(t, status.DrainReason)
	require.Contains(t, n.read("state.json"), `"draining":false`)

	repair()
	n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.Equal(c, api.DrainScaleDown, s.DrainReason) })
	require.Contains(t, n.read("state.json"), `"reason":"scale_down"`)
}

func TestNumberOfPlayersIsWrittenAtIntervals(t *testing.T) {
	n := newNode(t)
	setPlayers := func(count int) { n.setPlayers(players.Count{Players: count}) }
	awaitPlayers := func(count int32) {
		n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.Equal(c, &count, s.Players) })
	}
	n.clockAhead.Store(int64(time.Hour))
	setPlayers(1)
	awaitPlayers(1)

	// With the clock set back, the interval does not end by itself.
	n.clockAhead.Store(0)
	failed := n.failWrites(false)
	setPlayers(2)
	require.Never(t, func() bool { return len(failed) > 0 }, 300*time.Millisecond, 20*time.Millisecond)

	n.onWrite.Store(nil)
	n.clockAhead.Store(int64(2 * time.Hour))
	setPlayers(3)
	awaitPlayers(3)
}
