package main

import (
	"github.com/spf13/cobra"

	"zaroz.dev/zaroz/node"
)

func servingCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "serving",
		Short:  "Succeed once this pod has taken its node over (the DaemonSet's startup probe)",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(*cobra.Command, []string) error { return node.Serving(nodeConfig()) },
	}
}
