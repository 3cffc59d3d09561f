//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// WaitTimeout bounds each wait for something that must happen. It is long because no test judges speed.
const WaitTimeout = 60 * time.Second

// Eventually repeats check until its assertions on c hold. After WaitTimeout it ends the test with the last failures.
func Eventually(t testing.TB, check func(c *assert.CollectT), msgAndArgs ...any) {
	t.Helper()
	require.EventuallyWithT(t, check, WaitTimeout, 100*time.Millisecond, msgAndArgs...)
}
