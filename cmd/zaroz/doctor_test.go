package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyZarozsImageCountsAsAnAgentsPod(t *testing.T) {
	defer func(args []string) { os.Args = args }(os.Args)
	t.Setenv("POD_NAME", "runner")
	for _, row := range []struct {
		program, node string
		want          bool
	}{{"/zaroz", "n1", true}, {"/zaroz", "", false}, {"/usr/local/bin/zaroz", "n1", false}} {
		os.Args = []string{row.program, "doctor"}
		t.Setenv("NODE_NAME", row.node)
		assert.Equal(t, row.want, inAgentPod(), row)
	}
}
