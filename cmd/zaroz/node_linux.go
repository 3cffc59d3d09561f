package main

import (
	"cmp"
	"errors"
	"log/slog"
	"net"
	"os"
	"path"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node"
	"zaroz.dev/zaroz/node/ports"
	"zaroz.dev/zaroz/node/routes"
)

// nodeCommands returns the commands that run on a node, in the agent's pod.
func nodeCommands() []*cobra.Command {
	return []*cobra.Command{agentCommand(), uninstallCommand(), {
		Use:    "serving",
		Short:  "Succeed once this pod has taken its node over (the DaemonSet's startup probe)",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(*cobra.Command, []string) error { return node.Serving(nodeConfig()) },
	}}
}

// nodeConfig holds what the DaemonSet fixes: the environment, and where the node's folders are mounted.
func nodeConfig() node.Config {
	return node.Config{
		Node: os.Getenv("NODE_NAME"), Namespace: os.Getenv("POD_NAMESPACE"), Pod: os.Getenv("POD_NAME"),
		Dir:       path.Dir(api.UnitsPath),
		CgroupDir: "/host/cgroup",
		Datapath:  lb.Config{PinDir: "/sys/fs/bpf/zaroz"},
		Log:       slog.Default(),
	}
}

// bindNodeFlags adds the flags that agent and doctor share.
func bindNodeFlags(flags *pflag.FlagSet, c *node.Config) {
	flags.BoolVar(&c.SocketHooks, "socket-hooks", true, "balance clients in pods and on the host; turn off under a service mesh")
	flags.StringSliceVar(&c.Datapath.Uplinks, "uplinks", nil, "name patterns of the interfaces that players arrive on (default: found by the agent)")
	flags.StringSliceVar(&c.NodePortAddresses, "nodeport-addresses", nil, `the ranges of the node's addresses that have node ports, or "primary" (default: as kube-proxy says)`)
	flags.Var(&c.KubeletDir, "kubelet-dir", "the kubelet's --root-dir, such as /var/lib/kubelet; turns the CSI driver on")
	flags.StringSliceVar(&c.RuntimeSockets, "runtime-socket", node.RuntimeSockets, "the container runtime's socket on the node; the first that answers is used")
}

func agentCommand() *cobra.Command {
	c := nodeConfig()
	command := &cobra.Command{
		Use:   "agent",
		Short: "Serve the units of this node (run by the DaemonSet)",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if c.Node == "" || c.Namespace == "" || c.Pod == "" {
				return errors.New("NODE_NAME, POD_NAMESPACE and POD_NAME must be set; the agent runs as the DaemonSet in deploy/zaroz.yaml")
			}
			ctx, stop := untilSignal(command)
			defer stop()
			return node.Run(ctx, c)
		},
	}
	flags := command.Flags()
	bindNodeFlags(flags, &c)
	flags.StringVar(&c.ClusterDomain, "cluster-domain", "cluster.local", "the cluster's DNS domain, for units' private names")
	flags.StringVar(&c.MetricsAddress, "metrics-address", net.JoinHostPort(cmp.Or(os.Getenv("NODE_IP"), "localhost"), "9747"),
		"where to serve /metrics and /healthz; empty for nowhere")
	c.Public.Range, c.NodePortRange = ports.DefaultRange, ports.DefaultNodePortRange
	flags.Var(&c.Public.Range, "public-port-range", "the node's ports for public endpoints")
	flags.Var(&c.NodePortRange, "service-node-port-range", "the API server's flag of this name, which --public-port-range must not overlap")
	flags.StringSliceVar(&c.Public.AddressTypes, "public-address-types", routes.DefaultAddressTypes,
		"the types of the node's addresses that serve as the host of public endpoints, best first")
	flags.IntVar(&c.Datapath.MaxFlows, "max-flows", lb.DefaultMaxFlows, "how many flows the node can hold")
	flags.BoolVar(&c.Datapath.UDPFastPath, "udp-fast-path", false,
		"take most of the players' datagrams past netfilter; rules that limit, count or mark each packet then miss them")
	return command
}

func uninstallCommand() *cobra.Command {
	c, hold := nodeConfig(), false
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove Zaroz's programs, pins and mounts from this node, which cuts its players",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if c.Node == "" {
				return errors.New("uninstall runs in the agents' place on each node: follow the steps in docs/install.md")
			}
			ctx, stop := untilSignal(command)
			defer stop()
			return node.Uninstall(ctx, c, func() {
				c.Log.Info("Zaroz has been removed from this node")
				if hold {
					<-ctx.Done()
				}
			})
		},
	}
	command.Flags().BoolVar(&hold, "hold", false, "afterwards keep running until stopped, as a DaemonSet's pod must")
	return command
}
