package node

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strings"
	"time"

	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/cri"
	"zaroz.dev/zaroz/node/mounts"
	"zaroz.dev/zaroz/node/players"
	"zaroz.dev/zaroz/node/routes"
)

// Doctor makes the checks that an agent makes as it starts, but goes on after a failure. It takes no
// lock, and changes nothing on the node. self is the node's address.
func Doctor(ctx context.Context, c Config, self netip.Addr) []lb.Check {
	cgroup := lb.Check{Name: "cgroup", Result: lb.OK, Detail: "not needed: the socket hooks are off"}
	if c.SocketHooks {
		root, err := mounts.CgroupRoot(c.CgroupDir)
		c.Datapath.CgroupRoot, cgroup = root, lb.Checked("cgroup", "version 2 is at "+root, err)
	}
	return append([]lb.Check{
		c.checkAgent(),
		lb.Checked("mounts", "the node's processes are visible, and mounts under "+c.Dir+" reach the kubelet", mounts.CheckHost(c.Dir)),
		c.checkDriver(),
		checkRuntime(ctx, c.RuntimeSockets),
		cgroup,
		checkLimits("/proc"),
		checkKubeProxy(ctx, routes.KubeProxyConfigURL),
		c.checkNodePorts(ctx),
		lb.Checked("players", "the kernel lists TCP connections", players.Check()),
	}, lb.Inspect(c.Datapath, self)...)
}

func (c Config) checkAgent() lb.Check {
	conn, err := net.DialTimeout("unix", c.handover().Socket(), 5*time.Second)
	if err != nil {
		return lb.Check{Name: "agent", Result: lb.Warn, Detail: "none serves this node, so no signal is heard; if all else is ok, read its log"}
	}
	return lb.Checked("agent", "one serves this node", conn.Close())
}

func (c Config) checkDriver() lb.Check {
	if c.KubeletDir == "" {
		return lb.Check{Name: "csi", Result: lb.OK, Detail: "not checked without --kubelet-dir"}
	}
	err := c.KubeletDir.Check()
	if err == nil {
		var conn net.Conn
		if conn, err = net.DialTimeout("unix", c.KubeletDir.Socket(), 5*time.Second); err != nil {
			return lb.Check{Name: "csi", Result: lb.Warn, Detail: "no driver answers, so pods with the CSI volume can neither start nor finish: " + err.Error()}
		}
		err = conn.Close()
	}
	return lb.Checked("csi", "the driver answers on "+c.KubeletDir.Socket(), err)
}

func checkKubeProxy(ctx context.Context, url string) lb.Check {
	const name = "kube-proxy"
	config, err := routes.ReadKubeProxy(ctx, url)
	mode := cmp.Or(config.Mode, "iptables")
	switch {
	case err != nil:
		return lb.Check{Name: name, Result: lb.Warn, Detail: "it does not say its mode (" + err.Error() + "); make sure that it runs, in iptables or nftables mode"}
	case mode != "iptables" && mode != "nftables":
		return lb.Check{Name: name, Result: lb.Fail, Detail: "it runs in " + mode + " mode; switch it to iptables or nftables"}
	}
	return lb.Checked(name, "it runs in "+mode+" mode", nil)
}

func (c Config) checkNodePorts(ctx context.Context) lb.Check {
	const name = "node ports"
	addresses, err := routes.ParseNodePortAddresses(c.NodePortAddresses)
	if err == nil && addresses == nil {
		if addresses, err = routes.AskKubeProxy(ctx, routes.KubeProxyConfigURL); err != nil {
			return lb.Check{Name: name, Result: lb.Warn, Detail: "kube-proxy does not say which addresses have them (" + err.Error() + "); give the agent --nodeport-addresses"}
		}
	}
	return lb.Checked(name, "on these addresses: "+strings.Join(addresses, ", "), err)
}

func checkRuntime(ctx context.Context, sockets []string) lb.Check {
	runtime, err := cri.Dial(ctx, sockets)
	if err != nil {
		return lb.Checked("runtime", "", err)
	}
	return lb.Checked("runtime", runtime.Socket+" lists the node's containers", runtime.Close())
}
