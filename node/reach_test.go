package node

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOfferThatWaitedOutAnOutage(t *testing.T) {
	for name, c := range map[string]struct {
		outage     bool
		after, age time.Duration
		want       bool
	}{
		"made before it":    {true, time.Second, 10 * time.Second, true},
		"made since":        {true, 2 * time.Second, time.Second, false},
		"skew, long after":  {true, 2 * time.Minute, time.Hour, false},
		"skew, without any": {false, 0, time.Hour, false},
	} {
		t.Run(name, func(t *testing.T) {
			var r reach
			r.set(!c.outage)
			r.set(true)
			now := time.Now().Add(c.after)
			require.Equal(t, c.want, r.outlived(now.Add(-c.age), now))
		})
	}
}
