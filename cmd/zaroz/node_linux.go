package main

import (
	"log/slog"
	"os"
	"path"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node"
)

// nodeCommands are the commands that run on a node, in the agent's pod.
func nodeCommands() []*cobra.Command {
	return []*cobra.Command{agentCommand(), uninstallCommand(), servingCommand()}
}

// nodeConfig says where the DaemonSet mounts the node's folders.
func nodeConfig() node.Config {
	klog.SetSlogLogger(slog.Default())
	return node.Config{
		Node: os.Getenv("NODE_NAME"), Namespace: os.Getenv("POD_NAMESPACE"), Pod: os.Getenv("POD_NAME"),
		Dir:       path.Dir(api.UnitsPath),
		CgroupDir: "/host/cgroup",
		Datapath:  lb.Config{PinDir: "/sys/fs/bpf/zaroz"},
		Log:       slog.Default(),
	}
}
