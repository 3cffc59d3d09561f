//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

// controlPort is the hostPort that a unit's public ports are compared with. It is next to their range.
const controlPort = 19999

// A pathPair is one client's way to one unit, through kube-proxy or a hostPort and through Zaroz.
type pathPair struct {
	kind          pathKind
	entry         Node
	unit          *Pod
	control, ours Route
}

type pathKind string

const (
	localPath   pathKind = "local"
	relayedPath pathKind = "relayed"
	insidePath  pathKind = "in-cluster"
	publicPath  pathKind = "public"
)

func (p pathPair) String() string {
	return fmt.Sprintf("%s path from %s to %s: %s beside %s", p.kind, p.entry.Name(), p.unit.Name, p.ours, p.control)
}

// sideBySide has a unit on each node. Each unit is behind ordinary Services and behind ours.
type sideBySide struct {
	ns    *Namespace
	units []*Pod
	pairs []pathPair
}

func newSideBySide(t *testing.T) *sideBySide {
	s := &sideBySide{ns: NewNamespace(t)}
	var clients []*Pod
	for _, n := range Nodes {
		spec := publicUnit("on-"+n.Name(), n)
		spec.Labels[api.WorkloadLabel] = spec.Name
		for _, protocol := range []corev1.Protocol{corev1.ProtocolUDP, corev1.ProtocolTCP} {
			server := &spec.Spec.Containers[0]
			server.Ports = append(server.Ports, corev1.ContainerPort{ContainerPort: GamePort, HostPort: controlPort, Protocol: protocol})
		}
		s.ns.Create(spec, PlainPod("client-"+n.Name(), n))
	}
	for _, n := range Nodes {
		s.units, clients = append(s.units, s.ns.Pod("on-"+n.Name())), append(clients, s.ns.Pod("client-"+n.Name()))
	}
	for _, unit := range s.units {
		s.addPairs(t, unit, clients)
	}
	for _, p := range s.pairs {
		awaitAll(t, []Route{p.control, p.ours}, p.unit.Name)
	}
	return s
}

// exposeTwice creates a Service of ours, and an ordinary one like it.
func (s *sideBySide) exposeTwice(spec *corev1.Service, name string) (control, ours *Service) {
	plain := spec.DeepCopy()
	spec.Name = name
	plain.Name, plain.Labels, plain.Spec.Selector = name+"-control", nil, spec.Labels
	return s.ns.Expose(plain), s.ns.Expose(spec)
}

func (s *sideBySide) addPairs(t *testing.T, unit *Pod, clients []*Pod) {
	control, ours := s.exposeTwice(ArenaService(unit.Name), unit.Name)
	portless := loadBalancer(unit.Name)
	portless.Spec.AllocateLoadBalancerNodePorts = new(false)
	controlBalancer, ourBalancer := s.exposeTwice(portless, unit.Name+"-balancer")

	for i, entry := range Nodes {
		add := func(kind pathKind, from Host, network Network, control, ours netip.AddrPort) {
			s.pairs = append(s.pairs, pathPair{kind, entry, unit, Route{from, network, control}, Route{from, network, ours}})
		}
		inside, other, outside := []Host{clients[i].Host(), entry.Host(t)}, Nodes[1-i], relayedPath
		if entry == unit.Node() {
			outside = localPath
		}
		for _, f := range Families {
			for network, name := range map[Network]string{TCP: "game-tcp", UDP: "game", Sendto: "game"} {
				hostPort, public := netip.AddrPortFrom(unit.Node().Addr(f), controlPort), publicAddr(unit, name, f)
				for _, from := range inside {
					add(insidePath, from, network, control.ClusterIP(f), ours.ClusterIP(f))
					add(insidePath, from, network, control.NodePort(other, f, network), ours.NodePort(other, f, network))
					add(publicPath, from, network, hostPort, public)
				}
				if network == Sendto {
					continue
				}
				for _, from := range []Host{Client, Far} {
					add(outside, from, network, control.NodePort(entry, f, network), ours.NodePort(entry, f, network))
					add(outside, from, network, controlBalancer.LoadBalancer(entry, f), ourBalancer.LoadBalancer(entry, f))
					if outside == localPath {
						add(publicPath, from, network, hostPort, public)
					}
				}
			}
		}
	}
}

// through returns the pairs that lead from outside to a node's own address, with another address in its place.
func (s *sideBySide) through(from Host, address func(Node, Family) netip.Addr) (pairs []pathPair) {
	for _, p := range s.pairs {
		for _, f := range Families {
			if !p.ours.From.inside && p.ours.To.Addr() == p.entry.Addr(f) {
				addr := address(p.entry, f)
				p.control = Route{from, p.control.Network, netip.AddrPortFrom(addr, p.control.To.Port())}
				p.ours = Route{from, p.ours.Network, netip.AddrPortFrom(addr, p.ours.To.Port())}
				pairs = append(pairs, p)
				break
			}
		}
	}
	return pairs
}

// inParallel returns what try returns for each pair.
func inParallel[T any](pairs []pathPair, try func(pathPair) T) []T {
	results := make([]T, len(pairs))
	var tries sync.WaitGroup
	for i, p := range pairs {
		tries.Go(func() { results[i] = try(p) })
	}
	tries.Wait()
	return results
}

// fate opens a flow, and returns the unit that it reached, Refused or "kept out".
func (r Route) fate(timeout time.Duration) string {
	player, answer, err := r.join(timeout)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return Refused
	case err != nil:
		return "kept out"
	}
	player.Leave()
	return answer.Unit
}

// compare checks that every client fares the same on both sides, and returns the pairs on which they got in. The
// network has to let everybody in, or else must keep somebody out, so that a shape cannot pass by doing nothing.
func compare(t *testing.T, pairs []pathPair, keepsSomeOut bool) (open []pathPair) {
	t.Helper()
	timeout := answerTimeout
	if keepsSomeOut {
		timeout /= 4
	}
	for i, fates := range inParallel(pairs, func(p pathPair) [2]string {
		ours := make(chan string)
		go func() { ours <- p.ours.fate(timeout) }()
		return [2]string{p.control.fate(timeout), <-ours}
	}) {
		p := pairs[i]
		assert.Equal(t, fates[0], fates[1], "%s", p)
		if fates[0] == p.unit.Name {
			open = append(open, p)
		} else if !keepsSomeOut {
			assert.Fail(t, "the control does not get in", "%s", p)
		}
	}
	t.Logf("%d of %d pairs get in", len(open), len(pairs))
	assert.NotEmpty(t, open)
	assert.Equal(t, keepsSomeOut, len(open) < len(pairs), "somebody is kept out")
	return open
}

// refusesWhenFull checks that Zaroz serves the paths from outside. With no controller, kube-proxy never learns that
// the units are full, and nor does a relaying node until the packet comes back.
func (s *sideBySide) refusesWhenFull(t *testing.T, pairs []pathPair) {
	t.Helper()
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(p pathPair) bool { return p.kind != localPath && p.kind != relayedPath })
	for _, unit := range s.units {
		unit.Signal("accepting", "false")
		defer unit.Signal("accepting", "true")
	}
	for i, fate := range inParallel(pairs, func(p pathPair) string { return p.ours.fate(answerTimeout) }) {
		assert.Equal(t, Refused, fate, "%s", pairs[i])
	}
}

// awaitAttached waits until the units see the addresses of their local players, which kube-proxy would hide.
func awaitAttached(t *testing.T, pairs []pathPair) {
	t.Helper()
	for _, p := range pairs {
		if p.kind == localPath {
			Eventually(t, func(c *assert.CollectT) {
				player, answer, err := p.ours.join(time.Second)
				require.NoError(c, err)
				defer player.Leave()
				assert.Equal(c, player.Addr(), answer.Seen)
			}, "%s", p)
		}
	}
}

// joinFromAFreePort is Join for a player whom the unit sees at its own port. Netfilter gives a flow another port if an
// earlier one, which it has masqueraded, still holds that. Only conntrack knows of such a change.
func (r Route) joinFromAFreePort() (*Player, Answer, error) {
	for range 10 {
		player, answer, err := r.Join()
		if err != nil || answer.Seen.Port() == player.Addr().Port() {
			return player, answer, err
		}
		player.Leave()
	}
	return nil, Answer{}, errors.New("no player keeps its port")
}

// survives checks that players on each of our paths keep their unit, and their address there, through an event.
func (s *sideBySide) survives(t *testing.T, pairs []pathPair, join func(Route) (*Player, Answer, error), event func()) {
	t.Helper()
	players, answers := make([]*Player, len(pairs)), make([]Answer, len(pairs))
	for i, p := range pairs {
		var err error
		players[i], _, err = join(p.ours)
		require.NoError(t, err, "%s", p)
		defer players[i].Leave()
		answers[i], err = players[i].Ask("before")
		require.NoError(t, err, "%s", p)
	}
	for _, unit := range s.units {
		unit.Signal("accepting", "false")
		defer unit.Signal("accepting", "true")
	}
	event()
	for i, player := range players {
		answer, err := player.Ask("after")
		require.NoError(t, err, "%s", pairs[i])
		assert.Equal(t, answers[i], answer, "%s", pairs[i])
	}
}

// forgetFlows removes the players' flows from conntrack on both nodes. kube-proxy masquerades its flows to random ports, and
// a node forgets those when its address moves. The other node would take a later flow from such a port for the old one.
func forgetFlows(t *testing.T) {
	onNodes(t, fmt.Sprintf(`for family in ipv4 ipv6; do for protocol in tcp udp; do
		conntrack -D -f $family -p $protocol --reply-port-src %d 2>&1 | grep 'flow entries have been deleted'
	done; done`, GamePort), "")
}

// The test cluster runs kube-proxy in iptables mode on one node and in nftables mode on the other.
func TestEveryClientFaresAsWithKubeProxy(t *testing.T) {
	s := newSideBySide(t)
	// Without a controller, the EndpointSlices stay as they are.
	scaleController(t, 0)
	defer scaleController(t, 2)
	for _, shape := range networkShapes {
		t.Run(shape.name, func(t *testing.T) {
			forgetFlows(t)
			pairs := slices.Concat(s.pairs, shape.build(t, s))
			open := compare(t, pairs, shape.keepsSomeOut)
			playsOn(t, open)
			s.refusesWhenFull(t, open)
		})
	}
}

func scaleController(t *testing.T, replicas int) {
	Cluster(t, "kubectl", "-n", SystemNamespace, "scale", "deployment", api.ControllerName, fmt.Sprint("--replicas=", replicas))
	awaitSystem(t)
}
