package main

import (
	"cmp"
	"errors"
	"net"
	"os"

	"github.com/spf13/cobra"

	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node"
)

func agentCommand() *cobra.Command {
	var (
		domain   string
		metrics  string
		hooks    bool
		maxFlows int
		sockets  []string
		uplinks  []string
	)
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Serve the units of this node (run by the DaemonSet)",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c := nodeConfig()
			if c.Node == "" || c.Namespace == "" || c.Pod == "" {
				return errors.New("NODE_NAME, POD_NAMESPACE and POD_NAME must be set; the agent runs as the DaemonSet in deploy/zaroz.yaml")
			}
			c.ClusterDomain, c.SocketHooks, c.RuntimeSockets = domain, hooks, sockets
			c.MetricsAddress = metrics
			c.Datapath.MaxFlows, c.Datapath.Uplinks = maxFlows, uplinks
			ctx, stop := untilSignal(cmd)
			defer stop()
			return node.Run(ctx, c)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&domain, "cluster-domain", "cluster.local", "the cluster's DNS domain, for units' private names")
	flags.StringVar(&metrics, "metrics-address", net.JoinHostPort(cmp.Or(os.Getenv("NODE_IP"), "localhost"), "9747"),
		"where to serve /metrics and /healthz; empty for nowhere")
	flags.BoolVar(&hooks, "socket-hooks", true, "balance clients in pods and on the host; turn off under a service mesh")
	flags.IntVar(&maxFlows, "max-flows", lb.DefaultMaxFlows, "how many flows the node can hold")
	flags.StringSliceVar(&uplinks, "uplinks", nil, "name patterns of the interfaces that players arrive on (default: found by the agent)")
	flags.StringSliceVar(&sockets, "runtime-socket", node.RuntimeSockets, "the container runtime's socket on the node; the first that answers is used")
	return cmd
}
