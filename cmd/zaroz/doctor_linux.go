package main

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node"
)

type checks []lb.Check

func (all checks) String() (text string) {
	for _, c := range all {
		text += fmt.Sprintf("%-4s  %-12s  %s\n", c.Result, c.Name, strings.ReplaceAll(c.Detail, "\n", "; "))
	}
	return text
}

// bindDoctor sets the command's flags and its RunE.
func bindDoctor(command *cobra.Command) {
	c, out := nodeConfig(), bindOutput(command)
	bindNodeFlags(command.Flags(), &c)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if c.Node == "" {
			return errNoAgentPod
		}
		self, _ := netip.ParseAddr(os.Getenv("NODE_IP")) // without it, one way to find an uplink is not tried
		found := checks(node.Doctor(command.Context(), c, self))
		if err := out.print(command, found); err != nil {
			return err
		}
		if slices.ContainsFunc(found, func(c lb.Check) bool { return c.Result == lb.Fail }) {
			return errors.New("this node lacks something that the agent needs")
		}
		return nil
	}
}
