package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"zaroz.dev/zaroz/internal/dev"
	"zaroz.dev/zaroz/node/ports"
)

func devCommand() *cobra.Command {
	options := dev.Options{Input: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, PortRange: ports.DefaultRange}
	command := &cobra.Command{
		Use:   "dev [flags] [-- COMMAND [ARG...]]",
		Short: "Run a program as a unit on this machine, with no cluster",
		Long: `Run a program against a real unit directory, named in ZAROZ_DIR, and print each
signal that it sends. Its exit code becomes ours. With no COMMAND, only serve the
directory, for a program that you start yourself.

Type or pipe in ` + dev.Help,
		Example: `  # Play the platform by hand
  zaroz dev -- node server.mjs

  # Take the program through one match
  printf '%s\n' 'allocate {"map": "harbor"}' 'drain stop' | zaroz dev -- ./server

  # Try a start script that reads its port from $ZAROZ_DIR/ports/game
  zaroz dev --public-port game=27960/udp --port-policy passthrough -- ./start.sh

  # Serve a directory for a debugger that sets ZAROZ_DIR=/tmp/unit
  zaroz dev --dir /tmp/unit`,
		DisableFlagsInUseLine: true,
		RunE: func(_ *cobra.Command, args []string) error {
			options.Command, options.Typed = args, term.IsTerminal(int(os.Stdin.Fd()))
			code, err := dev.Run(options)
			if err == nil && code != 0 {
				os.Exit(code)
			}
			return err
		},
	}
	flags := command.Flags()
	flags.SetInterspersed(false) // flags after COMMAND are the program's
	flags.StringVar(&options.UserData, "user-data", "", "the unit's user data: JSON, or @FILE")
	flags.StringArrayVarP(&options.Labels, "label", "l", nil, "a label, as key=value; may be repeated")
	flags.StringVar(&options.Readiness, "readiness", "signal", "signal, or pod for a program that never says ready")
	flags.StringVar(&options.IdleAction, "idle-action", "none", "none, or release to end a match once the program has been idle")
	flags.DurationVar(&options.IdleTimeout, "idle-timeout", 5*time.Minute, "how long the program must be idle for that")
	flags.DurationVar(&options.NoShowTimeout, "no-show-timeout", 0, "end a match that has not said busy after this long (default: never)")
	flags.StringArrayVarP(&options.PublicPorts, "public-port", "p", nil, "a public port, as NAME=CONTAINER_PORT/udp or /tcp; may be repeated")
	flags.StringVar(&options.PortPolicy, "port-policy", "mapped", "mapped, or passthrough for a program that listens on its public numbers")
	flags.Var(&options.PortRange, "public-port-range", "this machine's ports for public endpoints")
	flags.StringVar(&options.PublicHost, "public-host", dev.DefaultHost, "the host of the public endpoints")
	flags.StringVar(&options.Dir, "dir", "", "a new or empty directory to use as ZAROZ_DIR (default: a temporary one)")
	return command
}
