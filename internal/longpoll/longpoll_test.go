package longpoll

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestParseWait(t *testing.T) {
	for text, want := range map[string]time.Duration{"": 0, "0": 0, "0.5": time.Second / 2, "5s": 5 * time.Second, "61": Max, "1e30": Max} {
		got, err := ParseWait(" " + text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{"soon", "-1", "NaN", "5m"} {
		_, err := ParseWait(text)
		require.ErrorContains(t, err, `not "`+text+`"`)
	}
}
