package main

import (
	"errors"

	"github.com/spf13/cobra"

	"zaroz.dev/zaroz/node"
)

func uninstallCommand() *cobra.Command {
	var hold bool
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove Zaroz's programs, pins and mounts from this node, which cuts its players",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c := nodeConfig()
			if c.Node == "" {
				return errors.New("uninstall runs in the agents' place on each node: follow the steps in docs/install.md")
			}
			ctx, stop := untilSignal(cmd)
			defer stop()
			return node.Uninstall(ctx, c, func() {
				c.Log.Info("Zaroz has been removed from this node")
				if hold {
					<-ctx.Done()
				}
			})
		},
	}
	cmd.Flags().BoolVar(&hold, "hold", false, "afterwards keep running until stopped, as a DaemonSet's pod must")
	return cmd
}
