package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"zaroz.dev/zaroz/internal/suggest"
)

// suggestOnTypos makes a mistyped command or flag fail with one line. Left alone, cobra prints
// several lines, or the help and no error.
func suggestOnTypos(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range append([]*cobra.Command{root}, root.Commands()...) {
		switch {
		case command.HasSubCommands():
			command.Args, command.SuggestionsMinimumDistance = unknownCommand, 2
			command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
		case command.Name() == "help":
			command.Args = func(_ *cobra.Command, args []string) error {
				found, rest, err := root.Find(args)
				return cmp.Or(err, unknownCommand(found, rest))
			}
		}
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		// After a mistyped command, its flags are unknown too.
		return cmp.Or(unknownCommand(command, command.Flags().Args()), suggestFlag(command, err))
	})
}

func unknownCommand(parent *cobra.Command, args []string) error {
	if len(args) == 0 || !parent.HasSubCommands() {
		return nil
	}
	if names := parent.SuggestionsFor(args[0]); len(names) > 0 {
		return fmt.Errorf("unknown command %.64q: did you mean %s?", args[0], names[0])
	}
	return fmt.Errorf("unknown command %.64q: see %s --help", args[0], parent.CommandPath())
}

// suggestFlag adds the nearest flag to the error for an unknown one. Cobra suggests only commands.
func suggestFlag(command *cobra.Command, err error) error {
	var unknown *pflag.NotExistError
	if !errors.As(err, &unknown) {
		return err
	}
	var names []string
	command.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	// A long flag that was typed with one dash arrives as a row of short ones.
	word := cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName())
	return fmt.Errorf("%w: %s", err, cmp.Or(suggest.Hint("did you mean --%s?", word, names), "see "+command.CommandPath()+" --help"))
}
