package unitdir

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestLongWaitsEndTogetherAndNeverLate(t *testing.T) {
	ends := map[time.Time]bool{}
	for i := range 100 {
		now := time.Unix(0, 0).Add(time.Duration(i) * 100 * time.Millisecond)
		require.Equal(t, 5*time.Second, alignTimeout(5*time.Second, now))
		wait := alignTimeout(time.Minute, now)
		require.LessOrEqual(t, wait, time.Minute)
		require.Greater(t, wait, 58*time.Second)
		ends[now.Add(wait)] = true
	}
	require.Len(t, ends, 5)
}
