//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// FreshCluster replaces any cluster with a new one that runs this checkout's build, and removes it when
// the test ends. It takes the place of [Run].
func FreshCluster(t testing.TB) {
	t.Helper()
	clusterDir = strings.TrimSpace(Cluster(t, "dir"))
	t.Cleanup(func() { assert.NoError(t, showScript("down")) })
	require.NoError(t, showScript("up"))
	require.NoError(t, showScript("install"))
	require.NoError(t, connect())
}
