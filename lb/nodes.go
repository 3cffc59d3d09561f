package lb

import (
	"fmt"
	"net/netip"
	"slices"

	"zaroz.dev/zaroz/bpf"
)

// Nodes is what the cluster says of this node and the others.
type Nodes struct {
	// Self holds the node's internal addresses, by which its peers know it. The first of each family
	// is the source of relayed flows.
	Self []netip.Addr `json:"self,omitempty"`
	// External holds its external addresses, which may be on no interface.
	External []netip.Addr `json:"external,omitempty"`
	// Peers holds the internal addresses of every other agent's node.
	Peers []netip.Addr `json:"peers,omitempty"`
}

// SetNodes replaces what is known of the nodes.
func (d *Datapath) SetNodes(n Nodes) error {
	if err := checkAddrs(n.Self, n.External, n.Peers); err != nil {
		return fmt.Errorf("set nodes: %w", err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.setSinceOpen[nodesOwner] = true
	if !slices.Equal(n.Self, d.nodes.Self) {
		d.syncRequests.Notify()
	}
	d.nodes = Nodes{slices.Clone(n.Self), slices.Clone(n.External), slices.Clone(n.Peers)}
	if err := d.write(nodesOwner, n.entries(d.offUplink)); err != nil {
		return fmt.Errorf("set nodes: %w", err)
	}
	return nil
}

func (n Nodes) entries(offUplink []netip.Addr) entries {
	e := newEntries()
	for _, addr := range slices.Concat(n.Self, n.External) {
		e.addAddress(nodesOwner, bpf.ZarozRoleNODE, addr)
	}
	for _, addr := range n.Peers {
		e.addAddress(nodesOwner, bpf.ZarozRolePEER, addr)
	}
	for _, addr := range slices.Backward(n.Self) {
		// No program would see the replies to this address. Without a relay source, flows are refused instead of lost.
		if slices.Contains(offUplink, addr) {
			continue
		}
		key := bpf.ZarozAddressKey{Addr: familyOf(addr).As16(), Role: bpf.ZarozRoleRELAY_SOURCE}
		e.addresses[key] = bpf.ZarozAddress{Addr: addr.As16(), Owner: nodesOwner}
	}
	return e
}

// setInterfaces replaces the addresses found on the node's links. offUplink has those of Nodes.Self
// whose packets arrive on a link that is no uplink.
func (d *Datapath) setInterfaces(addrs, offUplink []netip.Addr) error {
	e := newEntries()
	for _, addr := range addrs {
		e.addAddress(interfacesOwner, bpf.ZarozRoleNODE, addr)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(offUplink) > 0 && !slices.Equal(offUplink, d.offUplink) {
		d.config.Log.Warn("The node's address is not on an Ethernet uplink, so new flows are refused instead of relayed from it", "addresses", offUplink)
	}
	d.offUplink = offUplink
	if err := d.write(interfacesOwner, e); err != nil || !d.setSinceOpen[nodesOwner] {
		return err
	}
	return d.write(nodesOwner, d.nodes.entries(offUplink))
}
