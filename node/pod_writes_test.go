package node

import (
	"io"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/node/players"
)

func TestShieldIsRaisedWhileProbesFail(t *testing.T) {
	a, next := scriptedAPI(t)
	a.Log, a.players = slog.New(slog.DiscardHandler), &players.Monitor{}
	a.cluster.reach.set(false)
	r := newReporter(newUnit(a, *serving(full, func(r *record) { r.Pod.Unit, r.Pod.Shield = "u1", "false" })))
	again := make(chan time.Duration)
	go func() {
		wait, _ := r.tell(t.Context())
		again <- wait
	}()
	call := next()
	patch, err := io.ReadAll(call.Body)
	require.NoError(t, err)
	require.Contains(t, string(patch), `"zaroz.dev/shielded":"true"`)
	call.WriteHeader(http.StatusInternalServerError)
	call.end()
	require.Positive(t, <-again)
}

func TestACheckpointAloneCausesNoWriteThatCannotBeTakenBack(t *testing.T) {
	for restored, want := range map[bool]int{true: 0, false: 1} {
		rec := serving(full, func(r *record) { r.Pod.Replicated, r.Pod.Restored = true, restored })
		r := &reporter{unit: &unit{}}
		require.Len(t, r.guardWrites(rec, nil), want, "the deletion cost may be the user's")
		rec.Signals.Shutdown = true
		require.Len(t, r.podWrites(rec), want, "the pod's owner may be unknown")
	}
}
