//go:build bench

package bench

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/e2e"
)

// arrivals opens 1,000 UDP flows a second to the game servers, and records where each went.
type arrivals struct {
	t    *testing.T
	stop func()

	mu    sync.Mutex
	flows []arrival
	lost  int
}

type arrival struct {
	at   time.Time // when its first packet was sent
	unit string
}

// streak is how many flows in a row must miss one of two units to prove that it gets no more.
const streak = 40

func startArrivals(t *testing.T, route e2e.Route) *arrivals {
	ctx, cancel := context.WithCancel(t.Context())
	var flows sync.WaitGroup
	a := &arrivals{t: t, stop: func() { cancel(); flows.Wait() }}
	flows.Go(func() {
		for due := time.Now(); ctx.Err() == nil; due = due.Add(time.Millisecond) {
			pause(max(0, time.Until(due)), 1)
			flows.Go(func() { a.arrive(route) })
		}
	})
	return a
}

func (a *arrivals) arrive(route e2e.Route) {
	player, err := route.Dial()
	if !assert.NoError(a.t, err) {
		return
	}
	defer player.Leave()
	player.Timeout = time.Second
	at := time.Now()
	answer, err := player.Ask("hello")
	a.mu.Lock()
	defer a.mu.Unlock()
	if err != nil {
		a.lost++
		return
	}
	a.flows = append(a.flows, arrival{at, answer.Unit})
}

// since counts the flows that have reached the unit from time t on, and the flows that have gone elsewhere after the
// last of those.
func (a *arrivals) since(t time.Time, unit string) (reached, missed int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, flow := range a.flows {
		switch {
		case flow.at.Before(t):
		case flow.unit == unit:
			reached, missed = reached+1, 0
		default:
			missed++
		}
	}
	return reached, missed
}

// leaked makes the unit full, counts the flows that still reach it, and has it accept again.
func (a *arrivals) leaked(unit string, accept func(bool)) float64 {
	await := func(t time.Time, done func(reached, missed int) bool) (reached int) {
		require.Eventually(a.t, func() bool {
			var missed int
			reached, missed = a.since(t, unit)
			return done(reached, missed)
		}, e2e.WaitTimeout, 10*time.Millisecond)
		return reached
	}
	pause(10*time.Millisecond, time.Millisecond)
	said := time.Now()
	accept(false)
	leaked := await(said, func(_, missed int) bool { return missed >= streak })
	said = time.Now()
	accept(true)
	await(said, func(reached, _ int) bool { return reached > 0 })
	return float64(leaked)
}
