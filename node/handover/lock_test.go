package handover

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOldAgentTakesTheNodeBackFromAFailedSuccessor(t *testing.T) {
	dir, log := Dir(t.TempDir()), slog.New(slog.DiscardHandler)
	old, err := dir.TakeOver(t.Context(), log)
	require.NoError(t, err)

	stopped, stop := context.WithCancel(t.Context())
	stop()
	_, err = dir.TakeOver(stopped, log)
	require.ErrorIs(t, err, context.Canceled)

	listener, err := net.Listen("unix", dir.Socket())
	require.NoError(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == StepDownPath {
			assert.NoError(t, old.Unlock())
		}
	})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	successor, err := dir.TakeOver(t.Context(), log)
	require.NoError(t, err)
	require.False(t, old.Locked())
	back := make(chan error)
	go func() { back <- StandBy(t.Context(), old) }()
	require.NoError(t, successor.Close())
	require.NoError(t, <-back)
	require.True(t, old.Locked())
}
