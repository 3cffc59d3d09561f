//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func fastPathEverywhere() bool { return slices.Contains(AgentFlags, FastPathFlag) }

func fastPackets(t require.TestingT) (sum uint64) {
	for _, n := range Nodes {
		sum += n.Stats(t).Counters["fast_path_packets"]
	}
	return sum
}

// playsOn checks that players keep their unit, and their address there, beyond the first packets. Only those
// later ones can take the fast path.
func playsOn(t *testing.T, pairs []pathPair) {
	t.Helper()
	before := fastPackets(t)
	for i, err := range inParallel(pairs, func(p pathPair) error {
		player, first, err := p.ours.Join()
		if err != nil {
			return err
		}
		defer player.Leave()
		for i := range 10 {
			if answer, err := player.Ask(fmt.Sprint(i)); err != nil {
				return err
			} else if answer != first {
				return fmt.Errorf("moved from %v to %v", first, answer)
			}
		}
		return nil
	}) {
		assert.NoError(t, err, "%s", pairs[i])
	}
	if fastPathEverywhere() && slices.ContainsFunc(pairs, func(p pathPair) bool { return p.kind == localPath && p.ours.Network == UDP }) {
		assert.Greater(t, fastPackets(t), before, "packets on the fast path")
	}
}

func TestFastPlayersAreCountedAndCanBeBanned(t *testing.T) {
	defer rollAgents(t)
	rollAgents(t, FastPathFlag)
	ns := NewNamespace(t)
	service := ns.Expose(ArenaService("arena"))
	unit := ns.StartUnits(publicUnit("a", 1))[0]
	var players []*Player
	for _, f := range Families {
		// Waiting with UDP would leave players behind.
		Route{Client, TCP, service.NodePort(1, f, TCP)}.Await(t, "a")
		for _, route := range []Route{{Client, UDP, service.NodePort(1, f, UDP)}, {Client, UDP, publicAddr(unit, "game", f)}} {
			players = append(players, mustJoin(t, route))
		}
	}
	awaitFast := func() {
		for _, player := range players {
			Eventually(t, func(c *assert.CollectT) {
				before := fastPackets(c)
				for range 10 {
					_, err := player.Ask("hello")
					require.NoError(c, err)
				}
				assert.Greater(c, fastPackets(c), before+10, "both directions are fast")
			})
		}
	}
	awaitFast()
	awaitPlayers(unit, int32(len(players)))

	t.Run("a ban", func(t *testing.T) {
		awaitFast()
		firewall(`chain ban { type filter hook prerouting priority raw; meta l4proto != udp accept;
			ip saddr 198.18.0.100 drop; ip6 saddr 2001:db8:18::100 drop; }`)(t, nil)
		time.Sleep(time.Second)
		for _, player := range players {
			player.Timeout = answerTimeout / 4
			_, err := player.Ask("banned")
			assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
		}
	})
	awaitFast()
}
