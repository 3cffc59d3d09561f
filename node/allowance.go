package node

import "time"

// allowance is a token bucket for the connections that the kubelet's probes open. It saves up one for each
// probe, since a look may fall on either side of it.
type allowance struct{ tokens float64 }

// probeSlack keeps a probe that comes a little early from counting as a player.
const probeSlack = 1.05

// covers says whether probes with these periods, in seconds, explain the connections accepted in elapsed.
func (a *allowance) covers(accepts float64, periods []int32, elapsed time.Duration) bool {
	left := a.tokens - accepts
	for _, period := range periods {
		// Over a long gap between looks, the slack would add up to hide players.
		left += probeSlack * min(elapsed, silence).Seconds() / float64(period)
	}
	a.tokens = max(0, min(left, float64(len(periods))))
	return left >= 0
}
