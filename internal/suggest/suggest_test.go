package suggest

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestUnknown(t *testing.T) {
	choices := []string{"help", "allocate", "release"}
	for word, want := range map[string]string{"alocate": "allocate", "al": "allocate", "RELAESE": "release", "hlep": "help"} {
		require.Equal(t, want, Nearest(word, choices))
	}
	require.EqualError(t, Unknown("command", "hel\np", choices), `unknown command "hel\np": did you mean help? (one of: help, allocate, release)`)
}
