//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestDemo is not parallel, because the example has a fixed node port.
func TestDemo(t *testing.T) {
	out, err := exec.Command("make", "-C", "..", "demo").CombinedOutput()
	require.NoError(t, err, "%s", out)
	for _, shown := range []string{`arena-\S+\s+\d+ players`, `"in_set": false`, `NotAccepting`, `none was lost`} {
		assert.Regexp(t, shown, string(out))
	}
}

// A cluster of another name leaves the tests' own alone.
func TestDemoThatFailsEarlyClaimsNoCluster(t *testing.T) {
	t.Parallel()
	demo := exec.Command("make", "-C", "..", "demo")
	demo.Env = append(os.Environ(), "KEEP=1", "CLUSTER_NODES=0", "CLUSTER_NAME=never", "CLUSTER_DIR="+filepath.Join(t.TempDir(), "none"))
	out, err := demo.CombinedOutput()
	require.Error(t, err, "%s", out)
	assert.Regexp(t, `(?s)CLUSTER_NODES is '0'.*No cluster was started`, string(out))
	assert.NotContains(t, string(out), "still up")
}
