package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"zaroz.dev/zaroz/internal/doctor"
	"zaroz.dev/zaroz/internal/doctor/probe"
)

// bindTrafficCheck adds the flags of doctor --traffic, and returns that check.
func bindTrafficCheck(command *cobra.Command, kube *kubeconfig) func(*output) error {
	flags := command.Flags()
	o := doctor.Options{Progress: func(step string) { command.PrintErrln(step) }}
	flags.Lookup("namespace").Usage = "the namespace for the pods of --traffic (default: Zaroz's own)"
	flags.StringSliceVar(&o.Nodes, "nodes", nil, "the nodes for --traffic, by name (default: all that should have an agent)")
	flags.StringVarP(&o.Selector, "selector", "l", "", "the nodes for --traffic, by label")
	flags.DurationVar(&o.Timeout, "timeout", 5*time.Minute, "how long --traffic may take in all")
	flags.DurationVar(&o.Patience, "patience", 15*time.Second, "how long --traffic waits for a path to work")
	return func(out *output) error {
		if min(o.Timeout, o.Patience) < time.Second {
			return errors.New("--timeout and --patience must be at least 1s")
		}
		config, _, err := kube.load()
		if err != nil {
			return err
		}
		c, err := newClient(config)
		if err != nil {
			return err
		}
		if o.SystemNamespace, err = kube.system(command.Context(), c); err != nil {
			return err
		}
		o.Namespace = cmp.Or(tidy(kube.overrides.Context.Namespace), o.SystemNamespace)
		ctx, stop := untilSignal(command)
		defer stop()
		context.AfterFunc(ctx, stop) // A second Ctrl-C does not wait for the cleanup.
		report, err := doctor.Run(ctx, c, config, o)
		return printChecks(command, out, report, err)
	}
}

func probeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "probe [UNIT]",
		Short:  "Send the flows that standard input asks for, and echo as UNIT (run by doctor --traffic)",
		Hidden: true,
		Args:   cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				if err := probe.Listen(args[0]); err != nil {
					return err
				}
			}
			return probe.Serve(command.InOrStdin(), command.OutOrStdout(), doctor.UnitDir)
		},
	}
}
