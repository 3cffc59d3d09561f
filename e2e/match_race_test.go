//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
)

// seatsProgram says that it is full once its roster has so many entries. It prints the roster that it has when the agent
// has taken that signal.
const seatsProgram = `
const { watch, existsSync, readFileSync, writeFileSync } = require("node:fs");
const read = () => readFileSync("/zaroz/user-data.json", "utf8").trim();
const print = () => existsSync("/zaroz/signals/accepting") ? setTimeout(print, 1) : console.log(read());
let full = false;
watch("/zaroz", () => {
  if (full || (JSON.parse(read()) || []).length < %d) return;
  full = true;
  writeFileSync("/zaroz/signals/accepting", "false");
  print();
});
writeFileSync("/zaroz/signals/ready", "");`

// seating is the matchmakers' record of what was acknowledged.
type seating struct {
	mu      sync.Mutex
	matches map[string][]string // the entries of each match
	units   map[string]string   // by match
	// The matchmakers pause when count has reached limit.
	count, limit atomic.Int32
}

// seat tries once to put a player into a match, and reports whether that was acknowledged. A try whose outcome is
// unknown may still have added the player.
func (s *seating) seat(ctx context.Context, m Matchmaker, player string) bool {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	match, err := m.Try(ctx, http.MethodPost, allocatePath, fmt.Sprintf(`{"id": %q, "join": true, "user_data": [%q]}`, player, player))
	if err != nil || match.Status != http.StatusOK {
		return false
	}
	var roster []string
	if !assert.NoError(m.t, json.Unmarshal(match.UserData, &roster), match.Body) {
		return false
	}
	if !slices.Contains(roster, player) {
		body, _ := json.Marshal(append(roster, player)) // Strings always encode.
		reply, err := m.Try(ctx, http.MethodPut, fmt.Sprintf("/allocations/%s/user-data?if=accepting&revision=%d", match.ID, match.Revision), string(body))
		if err != nil || reply.Status != http.StatusOK {
			return false
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.Contains(m.t, []string{"", match.Unit.Key}, s.units[match.ID], "%s has two units", match.ID)
	s.matches[match.ID], s.units[match.ID] = append(s.matches[match.ID], player), match.Unit.Key
	s.count.Add(1)
	return true
}

func TestRacingMatchmakersLoseNoEntryAndOverfillNoUnit(t *testing.T) {
	const matches, seats, racers = 10, 16, 8
	ns, w := NewNamespace(t), ArenaWorkload(matches)
	w.Spec.Template.Spec.Containers[0].Image, w.Spec.Template.Spec.Containers[0].Args = NodeImage, []string{"-e", fmt.Sprintf(seatsProgram, seats)}
	m := ns.Matchmaker()
	ns.Create(w)
	pool := ns.AwaitPool(w)
	defer awaitSystem(t)

	s := &seating{matches: map[string][]string{}, units: map[string]string{}}
	ctx, stop := context.WithCancel(t.Context())
	var racing sync.WaitGroup
	defer racing.Wait()
	defer stop()
	for racer := range racers {
		racing.Go(func() {
			for try, seated := racer, 0; ctx.Err() == nil; try++ {
				if s.count.Load() < s.limit.Load() && s.seat(ctx, m.Via(try), fmt.Sprintf("p%d-%d", racer, seated)) {
					seated++
				} else {
					time.Sleep(20 * time.Millisecond)
				}
			}
		})
	}
	// The kills go by progress, so each one meets calls that are under way.
	for i, victim := range []func() *Pod{
		func() *Pod { return Node(1).Agent(t) }, func() *Pod { return ns.Controllers()[0] },
		func() *Pod { return Node(2).Agent(t) }, func() *Pod { return ns.Controllers()[1] },
	} {
		pod := victim()
		s.limit.Store(int32(30*i + 30))
		require.Eventually(t, func() bool { return s.count.Load() >= int32(30*i+10) }, 3*WaitTimeout, time.Millisecond)
		pod.Kill()
	}
	s.limit.Store(math.MaxInt32)
	require.Eventually(t, func() bool {
		return !slices.ContainsFunc(pool, func(pod *Pod) bool { return strings.Count(pod.Read(t, "user-data.json"), ",")+1 < seats })
	}, 3*WaitTimeout, 200*time.Millisecond, "all matches fill up")
	for _, pod := range pool {
		pod.AwaitReason(api.ReasonNotAccepting)
	}
	stop()
	racing.Wait()

	final := map[string][]string{}
	for _, pod := range pool {
		var roster []string
		require.NoError(t, json.Unmarshal([]byte(pod.Read(t, "user-data.json")), &roster))
		final[pod.Name] = roster
		var whenFull []string
		Eventually(t, func(c *assert.CollectT) { assert.NoError(c, json.Unmarshal([]byte(pod.Log(c)), &whenFull)) })
		assert.Equal(t, whenFull, roster, "%s got players while it was full", pod.Name)
	}
	assert.LessOrEqual(t, len(s.matches), matches)
	for id, entries := range s.matches {
		assert.Subset(t, final[s.units[id]], entries, "the match %s", id)
	}
}
