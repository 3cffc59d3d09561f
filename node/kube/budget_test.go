package kube

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func TestBudgetBoundsTheBytes(t *testing.T) {
	const size, length = 66 << 10, 10 * time.Minute
	for name, turns := range map[string][]urgency{"routine": {routine}, "urgent": {urgent}, "a shield": {routine, mandatory}} {
		t.Run(name, func(t *testing.T) {
			b, sent := newBudget(), 0
			for now := noon; now.Sub(noon) < length; now = now.Add(10 * time.Millisecond) {
				if b.take(write{bytes: size, urgency: turns[sent%len(turns)]}, now) == 0 {
					sent++
				}
			}
			allowed := byteBurst + byteRate*int(length.Seconds())
			require.GreaterOrEqual(t, sent*size, allowed-size)
			require.LessOrEqual(t, sent*size, allowed+byteDebt+size)
		})
	}
}

func TestWhatCannotWaitPassesAnEmptyBudget(t *testing.T) {
	b, large := newBudget(), write{bytes: byteBurst/2 + byteRate}
	require.Zero(t, b.take(large, noon))
	require.Zero(t, b.take(large, noon))
	wait := b.take(large, noon)
	require.InDelta(t, 2, wait.Seconds(), 0.01)

	large.urgency = urgent
	require.Zero(t, b.take(large, noon))
	require.Positive(t, b.take(large, noon))
	require.Zero(t, b.take(write{urgency: mandatory}, noon))
	b.refund(large, noon)
	require.Zero(t, b.take(write{}, noon.Add(wait)))
}
