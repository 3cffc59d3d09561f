package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
)

func main() {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	klog.SetSlogLogger(slog.Default())
	if err := rootCommand(os.Stdout).Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "zaroz:", err)
		os.Exit(1)
	}
}

func rootCommand(out io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use:           "zaroz",
		Short:         "Let a program say that it is full, and have the kernel act on it at once",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetOut(out)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("On your machine:", devCommand(), statusCommand(), doctorCommand(), convertCommand())
	group("In the cluster:", append(nodeCommands(), controllerCommand())...)
	root.AddCommand(versionCommand(), probeCommand())
	suggestOnTypos(root)
	return root
}

// untilSignal returns a context that SIGINT and SIGTERM end.
func untilSignal(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
}
