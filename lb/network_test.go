package lb

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netns"

	"zaroz.dev/zaroz/bpf"
	"zaroz.dev/zaroz/internal/testenv/bpftest"
)

// A family indexes a pair.
type family int

const (
	ipv4 family = iota
	ipv6
)

func (f family) String() string { return [...]string{"IPv4", "IPv6"}[f] }

type pair [2]netip.Addr

// at returns a host's addresses in one of the numbered subnets.
func at(subnet, host int) pair {
	return pair{
		netip.AddrFrom4([4]byte{198, 18, byte(subnet), byte(host)}),
		netip.MustParseAddr(fmt.Sprintf("2001:db8:%d::%d", subnet, host)),
	}
}

func (p pair) port(f family, port uint16) netip.AddrPort { return netip.AddrPortFrom(p[f], port) }

func subnet(addr netip.Addr) netip.Prefix {
	if addr.Is4() {
		return netip.PrefixFrom(addr, 24)
	}
	return netip.PrefixFrom(addr, 64)
}

// The subnets. Node n has its pods in podNet+n.
const (
	lanNet     = 0
	podNet     = 10
	outsideNet = 100
	balanceNet = 200 // routed to the first node
	clusterNet = 255
)

const (
	servicePort = 7000
	nodePort    = 30700
	gamePort    = 7777
	publicPort  = 20431
)

var (
	clusterIP  = at(clusterNet, 10)
	balancerIP = at(balanceNet, 1)
	externalIP = at(balanceNet, 2)
	clientIP   = at(outsideNet, 2)
	everywhere = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}
)

// A network is a client, a router and some nodes behind it, with one Service over all their pods.
//
//	client ── router ──┬── node 1 ── pods
//	                   └── node 2 ── pods
type network struct {
	t              testing.TB
	client, router *host
	nodes          []*node
	service        Service
}

type node struct {
	*host
	dp     *Datapath
	net    *network
	number int
	addrs  pair
	config Config
	cgroup string
	pods   []*pod
	stop   func() // ends the agent
}

type pod struct {
	*host
	node  *node
	addrs pair
	unit  Unit
	game  *server
}

func arena() Service {
	return Service{
		Name: "games/arena", Pool: "games/arena",
		ClusterIPs: clusterIP[:], ExternalIPs: externalIP[:], LoadBalancerIPs: balancerIP[:],
		Ports: []ServicePort{
			{Protocol: TCP, Port: servicePort, NodePort: nodePort, Target: gamePort},
			{Protocol: UDP, Port: servicePort, NodePort: nodePort, Target: gamePort},
		},
	}
}

func newNetwork(t testing.TB, nodes int, options ...func(*Config)) *network {
	w := &network{t: t, client: newHost(t, ""), router: newHost(t, ""), service: arena()}
	forward := []string{"ipv4/ip_forward=1", "ipv6/conf/all/forwarding=1"}
	w.router.sysctl(forward...)
	w.router.bridge("lan", at(lanNet, 1))
	w.router.addVeth("outside", "", w.client, "eth0")
	w.router.address("outside", at(outsideNet, 1))
	w.client.address("eth0", clientIP)
	w.client.route(at(outsideNet, 1))

	for i := 1; i <= nodes; i++ {
		n := &node{net: w, number: i, addrs: at(lanNet, 10+i), cgroup: newCgroup(t)}
		n.host = newHost(t, n.cgroup)
		n.sysctl(forward...)
		w.router.addVeth(fmt.Sprint("node", i), "lan", n.host, "eth0")
		n.disableChecksumOffload("eth0")
		n.address("eth0", n.addrs)
		n.route(at(lanNet, 1))
		n.bridge("cni0", at(podNet+i, 1))
		w.router.route(n.addrs, at(podNet+i, 0))
		for peer := 1; peer <= nodes; peer++ {
			if peer != i {
				n.route(at(lanNet, 10+peer), at(podNet+peer, 0))
			}
		}
		n.config = Config{PinDir: filepath.Join(bpftest.NewBpffs(t), "zaroz"), CgroupRoot: n.cgroup, MaxFlows: 1024, Log: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))}
		n.config.UDPFastPath = *fastPathEverywhere
		for _, option := range options {
			option(&n.config)
		}
		w.nodes = append(w.nodes, n)
	}
	w.router.route(w.nodes[0].addrs, balancerIP)
	for _, n := range w.nodes {
		n.start(bpf.LoadZaroz)
		t.Cleanup(func() {
			n.stop()
			n.must(func() error { return Remove(n.config) })
		})
	}
	return w
}

// start does what an agent does.
func (n *node) start(loadSpec func() (*ebpf.CollectionSpec, error)) {
	n.open(loadSpec)
	n.replay()
	n.attach()
}

func (n *node) open(loadSpec func() (*ebpf.CollectionSpec, error)) {
	n.t.Helper()
	err := n.do(func() (err error) {
		n.dp, err = open(n.config, loadSpec)
		return err
	})
	require.NoError(n.t, err, "%+v", err)
	n.stop = func() {
		n.stop = func() {}
		require.NoError(n.t, n.dp.Close())
	}
}

func (n *node) replay() {
	nodes := Nodes{Self: n.addrs[:], NodePortRanges: everywhere}
	for _, peer := range n.net.nodes {
		if peer != n {
			nodes.Peers = append(nodes.Peers, peer.addrs[:]...)
		}
	}
	require.NoError(n.t, n.dp.SetNodes(nodes))
	require.NoError(n.t, n.dp.SetService(n.view()))
	for _, p := range n.pods {
		require.NoError(n.t, n.dp.SetUnit(p.unit))
	}
}

func (n *node) attach() {
	n.must(n.dp.Attach)
	ctx, cancel := context.WithCancel(context.Background())
	done, closeDatapath := make(chan struct{}), n.stop
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if assert.NoError(n.t, netns.Set(n.ns)) {
			assert.NoError(n.t, n.dp.Run(ctx))
		}
	}()
	n.stop = func() {
		cancel()
		<-done
		closeDatapath()
	}
}

// view is the Service as the EndpointSlices would show it to this node.
func (n *node) view() Service {
	s := n.net.service
	s.Ports = append([]ServicePort(nil), s.Ports...)
	for _, peer := range n.net.nodes {
		for _, p := range peer.pods {
			for f := range p.addrs {
				for i := range s.Ports {
					e := Endpoint{ID: p.unit.ID, Addr: p.addrs.port(family(f), gamePort), Node: peer.addrs[f], InSet: p.unit.InSet}
					if peer != n {
						s.Ports[i].Remote = append(s.Ports[i].Remote, e)
					} else if e.InSet {
						s.Ports[i].Advertised = append(s.Ports[i].Advertised, e)
					}
				}
			}
		}
	}
	return s
}

// publish tells every node the Service and its endpoints.
func (w *network) publish() {
	for _, n := range w.nodes {
		require.NoError(w.t, n.dp.SetService(n.view()))
	}
}

// newPod makes a pod that is no unit.
func (n *node) newPod(number int) *pod {
	p := &pod{host: newHost(n.t, n.cgroup), node: n, addrs: at(podNet+n.number, number)}
	veth := fmt.Sprint("veth", number)
	n.addVeth(veth, "cni0", p.host, "eth0")
	n.disableChecksumOffload(veth)
	p.address("eth0", p.addrs)
	p.route(at(podNet+n.number, 1))
	return p
}

// addUnit starts a game server in a new pod, and puts it in the set.
func (n *node) addUnit(name string) *pod { return n.runUnit(name, n.newPod(10+len(n.pods))) }

func (n *node) runUnit(name string, p *pod) *pod {
	p.game = p.serve(name, gamePort)
	p.unit = Unit{ID: "uid-" + name, Name: "games/" + name, Pool: "games/arena", Addrs: p.addrs[:], Run: "1"}
	n.pods = append(n.pods, p)
	p.setInSet(true)
	// Without TCX, the veth loses packets while it gets its programs.
	eventually(n.t, "the agent has found the unit's veth", func() bool {
		n.dp.attachMu.Lock()
		defer n.dp.attachMu.Unlock()
		return !n.config.UDPFastPath || !n.dp.attached.Load() || n.dp.veths.has(unitOwner(p.unit.ID))
	})
	return p
}

// update changes a unit on its own node only.
func (p *pod) update(change func(*Unit)) {
	change(&p.unit)
	require.NoError(p.t, p.node.dp.SetUnit(p.unit))
}

// setInSet puts a unit in the set or takes it out, and tells the other nodes.
func (p *pod) setInSet(inSet bool) {
	p.update(func(u *Unit) { u.InSet = inSet })
	p.node.net.publish()
}

func (p *pod) expose(port uint16) {
	p.update(func(u *Unit) { u.Public = []PublicPort{{TCP, port, gamePort}, {UDP, port, gamePort}} })
}

func (n *node) stats() Stats {
	stats, err := n.dp.Stats()
	require.NoError(n.t, err)
	return stats
}

func (n *node) counter(name string) uint64 {
	counters := n.stats().Counters
	require.Contains(n.t, counters, name)
	return counters[name]
}

// sweep expires flows as if some seconds had passed.
func (n *node) sweep(later uint32) flowCounts {
	c, err := n.dp.sweep(nowSeconds() + later)
	require.NoError(n.t, err)
	return c
}
