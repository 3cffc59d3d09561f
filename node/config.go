package node

import (
	"fmt"
	"log/slog"
	"path/filepath"

	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/cri"
	"zaroz.dev/zaroz/node/csi"
	"zaroz.dev/zaroz/node/handover"
	"zaroz.dev/zaroz/node/ports"
	"zaroz.dev/zaroz/node/routes"
)

// RuntimeSockets is the default of Config.RuntimeSockets.
var RuntimeSockets = cri.Sockets

// Config holds an agent's settings.
type Config struct {
	// Node is the node that the agent serves. Namespace and Pod name the agent's own pod.
	Node, Namespace, Pod string
	ClusterDomain        string
	// Dir holds units/ and state/. It is the node's /run/zaroz.
	Dir string
	// RuntimeSockets are paths on the node. The first that speaks CRI is used.
	RuntimeSockets []string
	// KubeletDir turns the CSI driver on, unless it is empty.
	KubeletDir csi.KubeletDir
	// CgroupDir is where the node's /sys/fs/cgroup is mounted.
	CgroupDir   string
	SocketHooks bool
	// MetricsAddress serves /metrics and /healthz, unless it is empty.
	MetricsAddress string
	// Datapath needs neither CgroupRoot nor Log.
	Datapath lb.Config
	// NodePortAddresses is nil if kube-proxy is to be asked.
	NodePortAddresses []string
	// Public holds the settings for public endpoints, as they were typed. Its range must stay clear of NodePortRange.
	Public        routes.Public
	NodePortRange ports.Range
	Log           *slog.Logger
}

// check refuses bad settings, and tidies the others.
func (c *Config) check() (err error) {
	if c.NodePortAddresses, err = routes.ParseNodePortAddresses(c.NodePortAddresses); err != nil {
		return fmt.Errorf("--nodeport-addresses: %w", err)
	}
	if c.Public.AddressTypes, err = routes.ParseAddressTypes(c.Public.AddressTypes); err != nil {
		return fmt.Errorf("--public-address-types: %w", err)
	}
	if c.Public.Range.Overlaps(c.NodePortRange) {
		return fmt.Errorf("--public-port-range %v overlaps the node ports %v: choose another range, "+
			"or set --service-node-port-range if the API server has another value for it", c.Public.Range, c.NodePortRange)
	}
	return nil
}

func (c Config) stateDir() string { return filepath.Join(c.Dir, "state") }

func (c Config) playersDir() string { return filepath.Join(c.Datapath.PinDir, "players") }

func (c Config) handover() handover.Dir { return handover.Dir(c.stateDir()) }
