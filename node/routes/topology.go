package routes

import (
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/kubenet"
)

// peerGrace is how long a node without an agent's pod is remembered. Its datapath keeps working while
// that pod is replaced.
const peerGrace = 10 * time.Minute

// peers are the other nodes, by name. They come from the EndpointSlices of the agents' own headless
// Service, which costs the API server far less than a watch on all Nodes from every node.
type peers map[string]peer

type peer struct {
	Addrs []netip.Addr `json:"addrs"`
	// Missing is when the node's agent left the slices.
	Missing time.Time `json:"missing,omitzero"`
}

// next returns the peers of self that the slices list, and those of p that left a short while ago.
func (p peers) next(from map[types.UID]*discoveryv1.EndpointSlice, self string, now time.Time) peers {
	next := peers{}
	for _, slice := range from {
		for _, e := range slice.Endpoints {
			if name := ptr.Deref(e.NodeName, self); name != self {
				next[name] = peer{Addrs: sortedSet(append(next[name].Addrs, kubenet.Addrs(e.Addresses...)...))}
			}
		}
	}
	for name, old := range p {
		if old.Missing.IsZero() {
			old.Missing = now
		}
		if _, listed := next[name]; !listed && now.Sub(old.Missing) < peerGrace {
			next[name] = old
		}
	}
	return next
}

// addr returns a node's address in the family of like, or the zero address.
func (p peers) addr(node string, like netip.Addr) netip.Addr {
	for _, addr := range p[node].Addrs {
		if addr.Is4() == like.Is4() {
			return addr
		}
	}
	return netip.Addr{}
}

func sortedSet(addrs []netip.Addr) []netip.Addr {
	slices.SortFunc(addrs, netip.Addr.Compare)
	return slices.Compact(addrs)
}

// topology is what the agent knows of its own node and the others.
type topology struct {
	Self      nodeAddrs         `json:"self"`
	Peers     peers             `json:"peers,omitempty"`
	NodePorts NodePortAddresses `json:"node_port_addresses,omitempty"`
	Public    *publicHost       `json:"public,omitempty"`
}

type nodeAddrs struct {
	Internal []netip.Addr `json:"internal,omitempty"`
	External []netip.Addr `json:"external,omitempty"`
}

func readNode(n *corev1.Node) nodeAddrs {
	var addrs nodeAddrs
	for _, a := range n.Status.Addresses {
		switch a.Type {
		case corev1.NodeInternalIP:
			addrs.Internal = append(addrs.Internal, kubenet.Addrs(a.Address)...)
		case corev1.NodeExternalIP:
			addrs.External = append(addrs.External, kubenet.Addrs(a.Address)...)
		default:
		}
	}
	return addrs
}

// host returns the node's address for public endpoints. A checkpoint of the first release has only the addresses.
func (t topology) host() string {
	if addrs := slices.Concat(t.Self.External, t.Self.Internal); t.Public == nil && len(addrs) > 0 {
		return addrs[0].String()
	}
	return ptr.Deref(t.Public, publicHost{}).Host
}

func (t topology) nodes() lb.Nodes {
	nodes := lb.Nodes{Self: t.Self.Internal, External: t.Self.External}
	if len(nodes.Self) == 0 {
		nodes.Self = t.Self.External // the kubelet then gives hostNetwork pods that address
	}
	for _, p := range t.Peers {
		nodes.Peers = append(nodes.Peers, p.Addrs...)
	}
	nodes.Peers = sortedSet(nodes.Peers)
	nodes.NodePortRanges = t.nodePortRanges(nodes.Self)
	return nodes
}
