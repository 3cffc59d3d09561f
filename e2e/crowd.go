//go:build e2e

package e2e

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Crowd is players who stay connected. Each sends a packet, waits for its answer, pauses for 50 ms
// and sends the next, so a busy machine slows them down but overflows no buffer.
type Crowd struct {
	// Units is where the players went when they joined.
	Units Tally

	t       testing.TB
	leaving atomic.Bool
	playing sync.WaitGroup
	mu      sync.Mutex
	score   Score
}

// Score is what a crowd went through.
type Score struct {
	Sent int
	// Lost counts packets without a right answer. A player gives up at its first.
	Lost int
	// Moved counts answers from another unit than before, or that saw another address than before.
	Moved int
	// Faults describes each loss and move.
	Faults []string
}

// Hold connects n players by each route. They play until Leave, Finish or the end of the test.
func Hold(t testing.TB, n int, routes ...Route) *Crowd {
	t.Helper()
	c := &Crowd{Units: Tally{}, t: t}
	t.Cleanup(func() { c.Leave() })
	for _, route := range routes {
		for range n {
			player, answer, err := route.Join()
			require.NoError(t, err, "join by %s", route)
			c.Units[answer.Unit]++
			c.playing.Go(func() { c.play(route, player, answer) })
		}
	}
	return c
}

func (c *Crowd) play(route Route, player *Player, before Answer) {
	defer player.Leave()
	// The last packet is sent after Leave was called, so it meets all that the test did until then.
	for i, last := 0, false; !last; i++ {
		time.Sleep(50 * time.Millisecond)
		last = c.leaving.Load()
		sent := time.Now()
		answer, err := player.Ask(strconv.Itoa(i))
		fault := func(what any) {
			c.score.Faults = append(c.score.Faults, fmt.Sprintf("%s %s from %s, on %v: %v", sent.Format("15:04:05.000"), route, player.Addr(), before, what))
		}
		c.mu.Lock()
		c.score.Sent++
		if err != nil {
			c.score.Lost++
			fault(err)
			last = true
		} else if answer != before {
			c.score.Moved++
			fault(fmt.Sprint("moved to ", answer))
			before = answer
		}
		c.mu.Unlock()
	}
}

// Hurt says whether a packet has been lost or a player moved so far.
func (c *Crowd) Hurt() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.score.Faults) > 0
}

// Leave has each player send one more packet and go.
func (c *Crowd) Leave() Score {
	c.leaving.Store(true)
	c.playing.Wait()
	return c.score
}

// Finish is Leave, and fails the test if a packet was lost or a player moved.
func (c *Crowd) Finish() {
	c.t.Helper()
	score := c.Leave()
	c.t.Logf("players %v sent %d packets: %d lost, %d moved", c.Units, score.Sent, score.Lost, score.Moved)
	assert.Empty(c.t, score.Faults[:min(len(score.Faults), 10)])
}
