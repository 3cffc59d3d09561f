package main

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/internal/status"
)

func statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status [WORKLOAD | UNIT | MATCH]",
		Short: "Say why units are or are not getting players, and what to do",
		Long: `Say why units are or are not getting players, and what to do.

For a workload, show its units, its allocations and the Services that lead to them.
With no name, show the namespace's workloads and their problems. The name of a pod,
Service, Deployment, StatefulSet or Job works too. For a match's id, show its unit
and where its logs are, or how it ended.`,
		Example: `  # What is wrong in this namespace?
  zaroz status -n games

  # Follow a rollout
  zaroz status arena --watch

  # A player complains about this match
  zaroz status match-17

  # One unit, even if a workload has the same name
  zaroz status unit/arena-x7k2p -o json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return fmt.Errorf("give one name, not %d: zaroz status NAME, workload/NAME, unit/NAME or allocation/ID", len(args))
			}
			return nil
		},
	}
	kube, out := bindKubeconfig(command), bindOutput(command)
	watch := command.Flags().BoolP("watch", "w", false, "keep looking, and print the answer again when it changes")

	command.RunE = func(command *cobra.Command, args []string) error {
		c, namespace, err := kube.connect()
		if err != nil {
			return err
		}
		system, err := kube.system(command.Context(), c)
		if err != nil {
			return err
		}
		question := strings.Join(args, "")
		ask := func(ctx context.Context) (*status.Report, error) {
			facts, err := status.Gather(ctx, c, namespace, system, question)
			if err != nil {
				return nil, err
			}
			return facts.Explain(question)
		}
		report, err := ask(command.Context())
		if err != nil {
			return err
		}
		if err := out.print(command, report); err != nil || !*watch {
			return err
		}
		return watchStatus(command, out, report, ask)
	}
	command.ValidArgsFunction = func(command *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if c, namespace, err := kube.connect(); err == nil && len(args) == 0 {
			system, _ := kube.system(command.Context(), c) // Gather meets the same error.
			if facts, err := status.Gather(command.Context(), c, namespace, system, ""); err == nil {
				names = facts.Names()
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	complete(command, "namespace", func() (names []string) {
		var all corev1.NamespaceList
		if c, _, err := kube.connect(); err == nil && c.List(command.Context(), &all) == nil {
			for _, namespace := range all.Items {
				names = append(names, namespace.Name)
			}
		}
		return names
	})
	return command
}

// watchStatus prints each new report or error. It keeps going through an outage, and while a unit is missing.
func watchStatus(command *cobra.Command, out *output, last any, ask func(context.Context) (*status.Report, error)) error {
	ctx, stop := untilSignal(command)
	defer stop()
	for pause := time.Second; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		began := time.Now()
		report, err := ask(ctx)
		// A big namespace or a struggling API server is asked less often.
		pause = min(max(time.Second, 4*time.Since(began)), 30*time.Second)
		switch {
		case err != nil && ctx.Err() == nil && last != err.Error():
			command.PrintErrln("zaroz:", err)
			last = err.Error()
		case err == nil && !reflect.DeepEqual(last, report):
			if *out == "text" {
				fmt.Fprintf(command.OutOrStdout(), "\n--- %s\n", began.Format(time.TimeOnly))
			}
			if err := out.print(command, report); err != nil {
				return err
			}
			last = report
		}
	}
}
