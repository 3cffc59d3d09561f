package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNodeCommandsSayWhereTheyBelong(t *testing.T) {
	t.Setenv("NODE_NAME", "")
	for line, want := range map[string]string{"agent": "runs as the DaemonSet", "uninstall": "docs/install.md"} {
		_, err := execute(t, line)
		require.ErrorContains(t, err, want, line)
	}
}
