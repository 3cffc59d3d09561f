//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Patience bounds each wait for something that must happen. It is long because it judges no speed.
const Patience = 60 * time.Second

// Eventually repeats check until its assertions on c hold, and else ends the test with the last ones.
func Eventually(t testing.TB, check func(c *assert.CollectT), msgAndArgs ...any) {
	t.Helper()
	require.EventuallyWithT(t, check, Patience, 100*time.Millisecond, msgAndArgs...)
}
