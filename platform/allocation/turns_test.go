package allocation

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	testingclock "k8s.io/utils/clock/testing"

	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

func TestOnlyANodesSilenceCountsAgainstAWaitingCaller(t *testing.T) {
	const s = time.Second
	goesOn := context.Canceled
	for name, c := range map[string]struct {
		// Each is how long ago it began. A silence of 0 is none.
		waited, silence time.Duration
		answersOthers   bool
		want            error
	}{
		"a long queue":                  {waited: 50 * s, want: goesOn},
		"a stall after a long wait":     {waited: 50 * s, silence: 4 * s, want: goesOn},
		"a new caller of a silent node": {waited: s, silence: 20 * s, want: goesOn},
		"one late answer among others":  {waited: 50 * s, silence: Overtime, answersOthers: true, want: goesOn},
		"a long silence":                {waited: 50 * s, silence: Overtime, want: ErrNoAnswer},
		"too long a queue":              {waited: MaxQueueTime + s, want: ErrOverloaded},
	} {
		clock := testingclock.NewFakeClock(time.Now())
		a, waiting := New(&cluster.Cluster{Clock: clock}), &turn{node: "n1"}
		if c.answersOthers {
			a.noteAnswer(waiting, clock.Now())
		}
		if c.silence > 0 {
			a.noteTimeout(waiting)
			clock.Step(c.silence - plan.OfferTimeout)
		}
		waiting.since = clock.Now().Add(-c.waited)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		assert.Equal(t, c.want, a.awaitTurn(ctx, waiting, patience{silence: Overtime, atMost: waiting.since.Add(MaxQueueTime)}), name)
	}
}
