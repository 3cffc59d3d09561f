package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"zaroz.dev/zaroz/internal/suggest"
)

// suggestCommands has a mistyped command or flag answered with one line. Cobra would print several, or
// the help and no error.
func suggestCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range append([]*cobra.Command{root}, root.Commands()...) {
		switch {
		case command.HasSubCommands():
			command.Args = noSuchCommand
			command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
		case command.Name() == "help":
			command.Args = func(_ *cobra.Command, args []string) error {
				found, rest, err := root.Find(args)
				return cmp.Or(err, noSuchCommand(found, rest))
			}
		}
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		// After a mistyped command, its flags are unknown too.
		return cmp.Or(noSuchCommand(command, command.Flags().Args()), suggestFlag(command, err))
	})
}

func noSuchCommand(parent *cobra.Command, args []string) error {
	if len(args) == 0 || !parent.HasSubCommands() {
		return nil
	}
	var names []string
	for _, command := range parent.Commands() {
		if !command.Hidden {
			names = append(names, command.Name())
		}
	}
	return suggest.Unknown("command", args[0], names)
}
