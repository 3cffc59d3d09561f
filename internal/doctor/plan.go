package doctor

import (
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/internal/doctor/probe"
)

// The names of the checks.
const (
	install      = "install"
	setup        = "setup"
	podToPod     = "pod to pod"
	hostToPod    = "host to pod"
	outside      = "outside"
	relayed      = "relayed"
	publicPort   = "public port"
	fromPod      = "from a pod"
	fromHost     = "from a host"
	connectedUDP = "connected UDP"
	fullPool     = "full pool"
	keptFlows    = "kept flows"
)

var checkOrder = []string{install, setup, podToPod, hostToPod, outside, relayed, publicPort, fromPod, fromHost, connectedUDP, fullPool, keptFlows}

// node is a node under test.
type node struct {
	name       string
	unit, host *pod
	public     map[probe.Socket]uint16
}

func (n *node) addr(family corev1.IPFamily) netip.Addr {
	for _, ip := range n.unit.Status.HostIPs {
		if addr := inFamily(family, ip.IP); addr.IsValid() {
			return addr
		}
	}
	return netip.Addr{}
}

func (n *node) unitAddr(family corev1.IPFamily) netip.Addr {
	for _, ip := range n.unit.Status.PodIPs {
		if addr := inFamily(family, ip.IP); addr.IsValid() {
			return addr
		}
	}
	return netip.Addr{}
}

// inFamily returns the first address of a family, or the zero address.
func inFamily(family corev1.IPFamily, addresses ...string) netip.Addr {
	for _, text := range addresses {
		if addr, err := netip.ParseAddr(text); err == nil && addr.Is4() == (family == corev1.IPv4Protocol) {
			return addr
		}
	}
	return netip.Addr{}
}

type ring []*node

func (r ring) at(i int) *node { return r[(i+len(r))%len(r)] }

// trial is one probe, and what came of it.
type trial struct {
	check string
	// path is the check whose flows a trial of fullPool or keptFlows repeats. For the others, it is check.
	path string
	// node is the one whose handling of the flow is tested.
	node   string
	family corev1.IPFamily
	from   *pod
	probe.Probe
	probe.Result
	// skipped says why the trial was not made.
	skipped string
}

func (t *trial) failed() bool { return t.skipped == "" && !t.OK }

// protocol is TCP or UDP.
func (t *trial) protocol() probe.Socket {
	if t.Socket == probe.ConnectedUDP {
		return probe.UDP
	}
	return t.Socket
}

// planPaths returns the trials for a pool in which every unit has room.
func planPaths(nodes ring, s services) (trials []*trial) {
	for i, n := range nodes {
		for _, family := range s.zaroz.Spec.IPFamilies {
			add := func(check string, from *pod, p probe.Probe) {
				p.Expect, p.Flow = probe.Answer, fmt.Sprint(check, family, p.Socket)
				t := &trial{check: check, path: check, node: n.name, family: family, from: from, Probe: p}
				switch {
				case len(nodes) == 1 && check != fromPod && check != fromHost && check != connectedUDP:
					t.skipped = "it takes a second node"
				case !p.To.IsValid() || !n.unitAddr(family).IsValid() || from.Spec.HostNetwork && !n.addr(family).IsValid():
					t.skipped = "a node or its pods have no address of that family"
				}
				trials = append(trials, t)
			}
			at := netip.AddrPortFrom
			clusterIP := func(s *corev1.Service) netip.Addr { return inFamily(family, s.Spec.ClusterIPs...) }
			toService := func(socket probe.Socket) probe.Probe {
				return probe.Probe{Socket: socket, To: at(clusterIP(s.zaroz), probe.Port), Control: at(clusterIP(s.control), probe.Port)}
			}
			add(connectedUDP, n.unit, toService(probe.ConnectedUDP))
			for _, socket := range []probe.Socket{probe.TCP, probe.UDP} {
				add(fromPod, n.unit, toService(socket))
				add(fromHost, n.host, toService(socket))
				toNext := probe.Probe{Socket: socket, To: at(nodes.at(i+1).unitAddr(family), probe.Port)}
				add(podToPod, n.unit, toNext)
				add(hostToPod, n.host, toNext)

				// The socket hooks leave another node's ports alone, so these flows arrive there like a player's.
				client := nodes.at(i - 1)
				p := probe.Probe{Socket: probe.ConnectedUDP, Unit: n.unit.Name}
				p.Control = at(n.addr(family), nodePort(s.control, socket))
				if socket == probe.TCP {
					p.Socket = socket
				}
				if client.addr(family).IsValid() {
					p.To = at(n.addr(family), n.public[socket])
				}
				add(publicPort, client.host, p)
				p.To, p.Direct = at(p.To.Addr(), nodePort(s.zaroz, socket)), true
				add(outside, client.host, p)
			}
		}
	}
	return trials
}

// follow returns a trial that repeats t for another check. It is skipped unless t has passed.
func (t *trial) follow(check string, expect probe.Expect) *trial {
	next := *t
	next.check, next.Expect, next.Result, next.Unit, next.Direct = check, expect, probe.Result{}, "", false
	if t.failed() {
		next.skipped = "a check above has failed"
	}
	return &next
}

// planRelays returns the trials through the nodes whose units are full.
func planRelays(done []*trial, full func(node string) bool) (trials []*trial) {
	for _, t := range done {
		if t.check != outside || !full(t.node) {
			continue
		}
		relay := t.follow(relayed, probe.Answer)
		relay.path, relay.Flow, relay.NotUnit = relayed, relayed+t.Flow, t.Unit
		trials = append(trials, relay)
	}
	return trials
}

// planFullPool returns the trials for a pool in which every unit is full: those of new flows, and those of old ones.
func planFullPool(done []*trial) (refused, kept []*trial) {
	for _, t := range done {
		// The failure of a path has been reported once, which is enough.
		if !t.OK || t.check == podToPod || t.check == hostToPod {
			continue
		}
		old, fresh := t.follow(keptFlows, probe.SameUnit), t.follow(fullPool, probe.Refusal)
		old.Control, fresh.Control, fresh.NotUnit = netip.AddrPort{}, netip.AddrPort{}, ""
		if kept = append(kept, old); t.check != publicPort && t.check != relayed {
			refused = append(refused, fresh)
		}
	}
	return refused, kept
}
