//go:build e2e

package e2e

import (
	"os/exec"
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
