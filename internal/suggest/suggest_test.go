package suggest

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestUnknown(t *testing.T) {
	choices := []string{"help", "allocate", "release"}
	for word, want := range map[string]string{
		"alocate": "allocate", "al": "allocate", "RELAESE": "release", "hlep": "help",
		"": "", "x": "", "hold": "", "restart": "", "launch": "",
	} {
		require.Equal(t, want, Nearest(word, choices), word)
	}
	require.Empty(t, Nearest("public-port", []string{"dir", "help", "label", "readiness", "user-data"}))
	require.Empty(t, Nearest("help", nil))
	require.EqualError(t, Unknown("command", "quit", choices), `unknown command "quit" (one of: help, allocate, release)`)
	require.EqualError(t, Unknown("command", "hel\np", choices), `unknown command "hel\np": did you mean help? (one of: help, allocate, release)`)
}
