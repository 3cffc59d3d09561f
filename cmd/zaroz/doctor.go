package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"zaroz.dev/zaroz/internal/doctor"
)

var errNoAgentPod = errors.New("run the check of a node in its agent's pod: see zaroz doctor --help")

func doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check a cluster's settings, its traffic, or one of its nodes",
		Long: `Check an install, and give the remedy for what is wrong. The exit code is 1 if a check fails.

Wherever kubectl works, it reads the cluster's settings: its platform, kernels, network
plugin, autoscaler and load balancer. That changes nothing, and works before an install.

With --traffic, it starts two small pods on each node, sends flows over every path, fills
the units, and removes what it has made. The pods go into Zaroz's own namespace, unless you
pass --namespace.

In an agent's pod, it checks that the node has what the agent needs. That changes nothing,
and is safe beside the running agent. Give it the agent's flags.`,
		Example: `  # The cluster's settings
  zaroz doctor

  # The traffic of the whole cluster, or of two nodes
  zaroz doctor --traffic
  zaroz doctor --traffic --nodes node-a,node-b

  # One node, beside a running agent
  kubectl -n zaroz-system exec zaroz-agent-x7k2p -- /zaroz doctor

  # In a copy of an agent's pod that keeps crashing
  kubectl -n zaroz-system debug zaroz-agent-x7k2p --copy-to=doctor --container=agent \
    --same-node --share-processes=false --profile=general -- /zaroz doctor
  kubectl -n zaroz-system logs doctor
  kubectl -n zaroz-system delete pod doctor`,
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	// Each check refuses the others' flags, which it would otherwise ignore.
	const anyCheck, cluster, traffic, node = "any", "cluster", "traffic", "node"
	owners := map[string]string{}
	claimNew := func(owner string) {
		flags.VisitAll(func(f *pflag.Flag) { owners[f.Name] = cmp.Or(owners[f.Name], owner) })
	}
	kube := bindKubeconfig(command)
	owners["namespace"] = traffic
	claimNew(cluster)
	checkTraffic := bindTrafficCheck(command, kube)
	claimNew(traffic)
	out := bindOutput(command)
	withTraffic := flags.Bool("traffic", false, "send flows through the cluster")
	claimNew(anyCheck)
	checkNode := bindNodeCheck(command, out)
	claimNew(node)
	command.RunE = func(*cobra.Command, []string) error {
		given := map[string]string{}
		flags.Visit(func(f *pflag.Flag) { given[owners[f.Name]] = f.Name })
		switch {
		case given[node] != "" && (*withTraffic || given[cluster] != ""):
			return fmt.Errorf("--%s is for the check of a node, and does not go with --%s", given[node], cmp.Or(given[cluster], "traffic"))
		case *withTraffic:
			return checkTraffic(out)
		case given[traffic] != "":
			return fmt.Errorf("--%s needs --traffic", given[traffic])
		case given[node] != "" || inAgentPod() && given[cluster] == "":
			return checkNode()
		}
		return checkCluster(command, kube, out)
	}
	return command
}

// inAgentPod goes by the path in Zaroz's image too, because many other pods have this variable, such as those of a CI.
func inAgentPod() bool { return os.Args[0] == "/zaroz" && os.Getenv("NODE_NAME") != "" }

// checkCluster is doctor without --traffic, outside an agent's pod.
func checkCluster(command *cobra.Command, kube *kubeconfig, out *output) error {
	config, _, err := kube.load()
	if err != nil {
		return err
	}
	c, err := newClient(config)
	if err != nil {
		return err
	}
	system, err := kube.system(command.Context(), c)
	if err != nil {
		return err
	}
	report, err := doctor.Inspect(command.Context(), c, config, system)
	return printChecks(command, out, report, err)
}

func printChecks(command *cobra.Command, out *output, report doctor.Report, err error) error {
	if len(report) > 0 {
		err = errors.Join(out.print(command, report), err)
	}
	if err == nil && report.Failed() {
		return errors.New("a check has failed")
	}
	return err
}
