//go:build bench

package bench

import (
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// series holds the samples of one measurement. Times are in seconds.
type series []float64

// alternate takes one sample of each measurement in each round. The order is random in each round, so that no
// measurement always runs in the wake of the same other one.
func alternate(rounds int, measures ...func() float64) []series {
	all := make([]series, len(measures))
	for range rounds {
		for _, i := range rand.Perm(len(measures)) {
			all[i] = append(all[i], measures[i]())
		}
	}
	return all
}

func (s series) quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s))
	at := q * float64(len(s)-1)
	below := int(at)
	return sorted[below] + (at-float64(below))*(sorted[min(below+1, len(s)-1)]-sorted[below])
}

func (s series) median() float64 { return s.quantile(0.5) }
func (s series) p99() float64    { return s.quantile(0.99) }

func (s series) mean() float64 {
	var sum float64
	for _, sample := range s {
		sum += sample
	}
	return sum / float64(len(s))
}

// over divides round by round, which cancels out anything that slowed a whole round down.
func (s series) over(baseline series) (ratios series) {
	for i := range s {
		ratios = append(ratios, s[i]/baseline[i])
	}
	return ratios
}

// pause sleeps for least plus a random part of spread. It sleeps in the kernel, because Go's timers fire together on
// whole milliseconds, which would tie what follows to the benchmark's other timers.
func pause(least, spread time.Duration) {
	left := unix.NsecToTimespec(int64(least + rand.N(spread)))
	for interrupted := true; interrupted; {
		interrupted = unix.Nanosleep(&left, &left) == unix.EINTR
	}
}
