package node

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// sleeper starts a process in the test's namespaces.
func sleeper(t *testing.T) *exec.Cmd {
	cmd := exec.Command("sleep", "600")
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return cmd
}

func TestExitIsHeard(t *testing.T) {
	p := processes{byContainer: map[string]process{}}
	exits := make(chan string, 2)
	dying, living := sleeper(t), sleeper(t)
	p.watch("dying", dying.Process.Pid, func() { exits <- "dying" })
	p.watch("living", living.Process.Pid, func() { exits <- "living" })
	require.NoError(t, dying.Process.Kill())
	require.Equal(t, "dying", <-exits)
	p.close()
	require.Empty(t, exits)
}
