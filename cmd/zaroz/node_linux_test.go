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

func TestAgentRefusesBadFlags(t *testing.T) {
	for _, name := range []string{"NODE_NAME", "POD_NAMESPACE", "POD_NAME"} {
		t.Setenv(name, "set")
	}
	for flags, want := range map[string]string{
		"--public-port-range=25000-30000":       "--public-port-range 25000-30000 overlaps the node ports 30000-32767",
		"--service-node-port-range=20000-22767": "--public-port-range 20000-29999 overlaps the node ports 20000-22767",
		"--public-port-range=29999-20000":       "the lower number comes first",
		"--kubelet-dir=var/lib/kubelet":         "give an absolute path",
		"--public-address-types=ExternalDSN":    "did you mean ExternalDNS",
	} {
		command := agentCommand()
		command.SetArgs([]string{flags})
		command.SilenceErrors, command.SilenceUsage = true, true
		require.ErrorContains(t, command.Execute(), want)
	}
}
