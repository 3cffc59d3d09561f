package main

import (
	"errors"

	"github.com/spf13/cobra"
)

var errNoAgentPod = errors.New("run doctor from the agent's pod on the node: see zaroz doctor --help")

func doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check that this node has what the agent needs",
		Long: `Check that this node has what the agent needs, and give the remedy for what it lacks.

It changes nothing, and is safe beside a running agent. Run it in the agent's pod, with
the agent's flags. The exit code is 1 if a check fails.`,
		Example: `  # Beside a running agent
  kubectl -n zaroz-system exec zaroz-agent-x7k2p -- /zaroz doctor

  # In a copy of an agent's pod that keeps crashing
  kubectl -n zaroz-system debug zaroz-agent-x7k2p --copy-to=doctor --container=agent \
    --same-node --share-processes=false --profile=general -- /zaroz doctor
  kubectl -n zaroz-system logs doctor
  kubectl -n zaroz-system delete pod doctor`,
		Args: cobra.NoArgs,
	}
	bindDoctor(command)
	return command
}
