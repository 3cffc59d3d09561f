package routes

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/internal/testenv/checkpointtest"
	"zaroz.dev/zaroz/lb"
)

// opensWhole loads a sample, and checks that nothing in it was dropped or changed.
func opensWhole[T any](t *testing.T, name string) *T {
	content, err := os.ReadFile("testdata/checkpoint/v1/" + name)
	require.NoError(t, err)
	state, saved := checkpointtest.RoundTrip[T](t, content)
	require.JSONEq(t, string(content), string(saved))
	return state
}

func TestCheckpointVersion1(t *testing.T) {
	require.Len(t, opensWhole[lb.Service](t, "service.json").Ports[0].Remote, 1)
	require.Equal(t, "203.0.113.7", opensWhole[topology](t, "topology.json").host())
}
