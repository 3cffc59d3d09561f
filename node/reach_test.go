package node

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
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
			var r reach
			r.set(!c.outage)
			r.set(true)
			now := time.Now().Add(c.after)
			require.Equal(t, c.want, r.outlived(now.Add(-c.age), now))
		})
	}
}

func TestWatchesComeBackOneByOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r reach
		r.set(false)
		var back atomic.Int32
		for range 250 {
			go func() {
				r.await(t.Context())
				back.Add(1)
			}()
		}
		time.Sleep(time.Minute)
		require.Zero(t, back.Load())
		r.set(true)
		time.Sleep(resumeSpread / 2)
		require.InDelta(t, 125, back.Load(), 75)
		time.Sleep(resumeSpread)
		require.EqualValues(t, 250, back.Load())
	})
}

func TestOneSlowProbeIsAnOutageButCutsNoWatch(t *testing.T) {
	a, next := scriptedAPI(t)
	a.units, a.routes = &roster{}, &routes{changed: newBell()}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { a.cluster.zaroz.Get().Resource("units").MaxRetries(0).Do(t.Context()) })
	watch := next()
	running.Go(func() { a.probeAPI(t.Context()) })

	next() // This probe gets no answer.
	second := next()
	require.False(t, a.cluster.reach.ok())
	require.NoError(t, watch.Context().Err())

	second.WriteHeader(http.StatusInternalServerError)
	second.end()
	third := next()
	require.Eventually(t, func() bool { return watch.Context().Err() != nil }, time.Minute, time.Millisecond)
	third.end()
	require.Eventually(t, a.cluster.reach.ok, time.Minute, time.Millisecond)
}
