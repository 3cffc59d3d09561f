//go:build !linux

package main

import "github.com/spf13/cobra"

func nodeCommands() []*cobra.Command { return nil }

func bindDoctor(command *cobra.Command) {
	command.RunE = func(*cobra.Command, []string) error { return errNoAgentPod }
}
