package node

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestProbesAreToldFromPlayers(t *testing.T) {
	for name, c := range map[string]struct{ probes, players []int32 }{
		"nobody":                 {nil, nil},
		"a player":               {nil, []int32{4}},
		"a probe":                {[]int32{10}, nil},
		"several probes":         {[]int32{1, 3, 10, 10}, nil},
		"a player and a probe":   {[]int32{10}, []int32{4}},
		"a player, rapid probes": {[]int32{1, 1}, []int32{3}},
	} {
		t.Run(name, func(t *testing.T) {
			var a allowance
			const step, warmUp = int32(listenInterval / time.Second), 30
			for now, heard := step, int32(0); now < 600; now += step {
				var accepts int32
				for _, period := range slices.Concat(c.probes, c.players) {
					accepts += now/period - (now-step)/period
				}
				if !a.covers(float64(accepts), c.probes, listenInterval) {
					heard = now
				}
				if now > warmUp {
					require.Equal(t, c.players == nil, time.Duration(now-heard)*time.Second >= silence, "after %d s", now)
				}
			}
		})
	}
}
