//go:build e2e

package e2e

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Family is an IP family.
type Family int

// These are the IP families.
const (
	IPv4 Family = 4
	IPv6 Family = 6
)

// Families lists both families, for tests that run in each.
var Families = []Family{IPv4, IPv6}

func (f Family) String() string { return fmt.Sprintf("IPv%d", int(f)) }

// addr returns 198.a.b.c, or the IPv6 address 2001:db8:a:b::c that the test cluster pairs with it.
func (f Family) addr(a, b, c int) netip.Addr {
	if f == IPv6 {
		return netip.MustParseAddr(fmt.Sprintf("2001:db8:%d:%d::%d", a, b, c))
	}
	return netip.AddrFrom4([4]byte{198, byte(a), byte(b), byte(c)})
}

func (f Family) pick(addresses []string) netip.Addr {
	for _, address := range addresses {
		if addr := netip.MustParseAddr(address); addr.Is6() == (f == IPv6) {
			return addr
		}
	}
	return netip.Addr{}
}

// Node is a node's number.
type Node int

// Nodes lists the test cluster's nodes.
var Nodes = []Node{1, 2}

// NodeNamed returns the node of that Kubernetes name, or 0.
func NodeNamed(name string) Node {
	n, _ := strconv.Atoi(strings.TrimPrefix(name, "n"))
	return Node(n)
}

// Name returns the name of the Node object.
func (n Node) Name() string { return "n" + n.String() }

// String returns the number, as cluster.sh takes it.
func (n Node) String() string { return strconv.Itoa(int(n)) }

// Addr is the node's address on its uplink, eth0.
func (n Node) Addr(f Family) netip.Addr { return f.addr(18, 0, 10+int(n)) }

// Run runs a command on the node, as root, and returns its output.
func (n Node) Run(t testing.TB, command ...string) string {
	t.Helper()
	return Cluster(t, append([]string{"node", n.String()}, command...)...)
}

// Path returns the path under which the test can open a file of the node. The path is not valid after a reboot.
func (n Node) Path(path string) string {
	// The process that created the node's mount namespace is inside it. If the node is down, the path leads nowhere.
	pid, _ := os.ReadFile(filepath.Join(clusterDir, n.Name()+".pid"))
	return filepath.Join("/proc", strings.TrimSpace(string(pid)), "root", path)
}

// Pins returns the paths of the BPF objects that the node's agent has pinned under a pattern, such as config-*/*.
func (n Node) Pins(t require.TestingT, pattern string) []string {
	paths, err := filepath.Glob(n.Path("/sys/fs/bpf/zaroz/" + pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	return paths
}

// MapPins returns the paths of all the datapath's maps.
func (n Node) MapPins(t require.TestingT) []string {
	return append(n.Pins(t, "config-*/*"), n.Pins(t, "flows-*/*")...)
}

// Host makes sockets as a process on the node would.
func (n Node) Host(t testing.TB) Host {
	t.Helper()
	return n.hostOf(t, 1)
}

// hostOf makes sockets in the node's cgroup, and in the network namespace of its process pid.
func (n Node) hostOf(t testing.TB, pid int) Host {
	t.Helper()
	cgroups, err := os.ReadFile(filepath.Join(clusterDir, n.Name()+".cgroups"))
	require.NoError(t, err)
	v2, _, _ := strings.Cut(string(cgroups), "\n")
	return hostInCgroup(t, n.Path(fmt.Sprintf("/proc/%d/ns/net", pid)), filepath.Join(v2, "system"))
}
