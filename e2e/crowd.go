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

// Crowd is a group of players who stay connected. Each sends a packet, waits for the answer, and pauses for 50 ms
// before the next, so a busy machine slows the players down but overflows no buffer.
type Crowd struct {
	// Units counts the players by the unit that they reached when they joined.
	Units FlowCounts

	t       testing.TB
	leaving atomic.Bool
	playing sync.WaitGroup
	mu      sync.Mutex
	stats   CrowdStats
}

// CrowdStats counts what happened to a crowd's packets.
type CrowdStats struct {
	Sent int
	// Lost counts the packets that got no correct answer. A player gives up after its first.
	Lost int
	// Moved counts the answers in which the unit, or the address that the unit saw, had changed.
	Moved int
	// Faults describes each loss and move.
	Faults []string
}

// ConnectPlayers connects n players by each route. They play until Leave, Finish or the end of the test.
func ConnectPlayers(t testing.TB, n int, routes ...Route) *Crowd {
	t.Helper()
	c := &Crowd{Units: FlowCounts{}, t: t}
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
	// The last packet is sent after Leave was called, so it tests everything that the test did until then.
	for i, last := 0, false; !last; i++ {
		time.Sleep(50 * time.Millisecond)
		last = c.leaving.Load()
		sent := time.Now()
		answer, err := player.Ask(strconv.Itoa(i))
		fault := func(what any) {
			c.stats.Faults = append(c.stats.Faults, fmt.Sprintf("%s %s from %s, on %v: %v", sent.Format("15:04:05.000"), route, player.Addr(), before, what))
		}
		c.mu.Lock()
		c.stats.Sent++
		if err != nil {
			c.stats.Lost++
			fault(err)
			last = true
		} else if answer != before {
			c.stats.Moved++
			fault(fmt.Sprint("moved to ", answer))
			before = answer
		}
		c.mu.Unlock()
	}
}

// HasFaults reports whether a packet has been lost or a player moved so far.
func (c *Crowd) HasFaults() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.stats.Faults) > 0
}

// Leave has each player send one more packet and go.
func (c *Crowd) Leave() CrowdStats {
	c.leaving.Store(true)
	c.playing.Wait()
	return c.stats
}

// Finish calls Leave, and fails the test if a packet was lost or a player was moved.
func (c *Crowd) Finish() {
	c.t.Helper()
	stats := c.Leave()
	c.t.Logf("players %v sent %d packets: %d lost, %d moved", c.Units, stats.Sent, stats.Lost, stats.Moved)
	assert.Empty(c.t, stats.Faults[:min(len(stats.Faults), 10)])
}
