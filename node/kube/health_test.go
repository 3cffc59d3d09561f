package kube

import (
	"io"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/internal/apihealth"
)

func TestOfferThatWaitedOutAnOutage(t *testing.T) {
	for name, c := range map[string]struct {
		outage     bool
		after, age time.Duration
		want       bool
	}{
		"made before it":    {true, time.Second, 10 * time.Second, true},
		"made since":        {true, 2 * time.Second, time.Second, false},
		"skew, long after":  {true, 2 * time.Minute, time.Hour, false},
		"skew, without any": {false, 0, time.Hour, false},
	} {
		t.Run(name, func(t *testing.T) {
			client := &Client{Health: apihealth.New(slog.New(slog.DiscardHandler))}
			if c.outage {
				client.Health.Set(io.EOF)
			}
			client.Health.Set(nil)
			now := time.Now().Add(c.after)
			client.Now = func() time.Time { return now }
			require.Equal(t, c.want, client.outlivedOutage(now.Add(-c.age)))
		})
	}
}

func TestWatchesComeBackOneByOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Client{Health: apihealth.New(slog.New(slog.DiscardHandler))}
		c.Health.Set(io.EOF)
		var back atomic.Int32
		for range 250 {
			go func() {
				c.waitUntilReachable(t.Context(), false)
				back.Add(1)
			}()
		}
		time.Sleep(time.Minute)
		require.Zero(t, back.Load())
		c.Health.Set(nil)
		time.Sleep(resumeSpread / 2)
		require.InDelta(t, 125, back.Load(), 75)
		time.Sleep(resumeSpread)
		require.EqualValues(t, 250, back.Load())
	})
}

func TestOneSlowProbeIsAnOutageButCutsNoWatch(t *testing.T) {
	t.Parallel()
	c, next := scriptedAPI(t)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { c.zaroz.Get().Resource("units").MaxRetries(0).Do(t.Context()) })
	watch := next()
	running.Go(func() { c.Probe(t.Context()) })

	next() // This probe gets no answer.
	second := next()
	require.False(t, c.Health.Reachable())
	require.NoError(t, watch.Context().Err())

	second.WriteHeader(http.StatusInternalServerError)
	second.end()
	third := next()
	require.Eventually(t, func() bool { return watch.Context().Err() != nil }, time.Minute, time.Millisecond)
	third.end()
	require.Eventually(t, c.Health.Reachable, time.Minute, time.Millisecond)
}
