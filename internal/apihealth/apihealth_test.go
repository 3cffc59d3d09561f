package apihealth

import (
	"context"
	"io"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOutageEndsContexts(t *testing.T) {
	tracker := New(slog.New(slog.DiscardHandler))
	before, stop := tracker.WhileReachable(t.Context())
	defer stop()
	require.False(t, tracker.Set(nil))
	require.NoError(t, before.Err())

	require.True(t, tracker.Set(io.EOF))
	require.False(t, tracker.Set(io.EOF))
	require.False(t, tracker.Reachable())
	<-before.Done()
	require.ErrorIs(t, context.Cause(before), ErrUnreachable)
	during, stop := tracker.WhileReachable(t.Context())
	defer stop()
	require.ErrorIs(t, context.Cause(during), ErrUnreachable)
	require.Zero(t, tracker.Recovered())

	require.True(t, tracker.Set(nil))
	after, stop := tracker.WhileReachable(t.Context())
	defer stop()
	require.NoError(t, after.Err())
	require.NotZero(t, tracker.Recovered())
}
