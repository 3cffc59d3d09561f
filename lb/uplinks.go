package lb

import (
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// isUplink reports whether a link leads to clients or other nodes.
func (l nodeLink) isUplink(patterns []string, self []netip.Addr, attached bool) bool {
	if !l.ethernet {
		return false
	}
	if len(patterns) > 0 {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(pattern, l.name)
			return matched
		})
	}
	// The bridge or bond above it sees the same packets.
	if l.hasMaster {
		return false
	}
	// An attached link stays an uplink even if it loses its address or route, so that its flows survive.
	if attached || l.defaultRoute || slices.ContainsFunc(l.addrs, func(p netip.Prefix) bool { return slices.Contains(self, p.Addr()) }) {
		return true
	}
	switch l.kind {
	case "device", "bond", "team", "vlan":
		return true
	case "veth", "macvlan", "ipvlan":
		// The node's end of a pod's veth has no subnet: it has no address, or a /32 or /128.
		return slices.ContainsFunc(l.addrs, func(p netip.Prefix) bool { return !p.IsSingleIP() })
	}
	return false
}

// syncUplinks brings the node's addresses and the tc programs up to date with its links. Unless reread is set it
// uses the cached links, because a node with many pods has many. The caller holds attachMu.
func (d *Datapath) syncUplinks(reread bool) (err error) {
	if reread || d.links == nil {
		if d.links, err = readLinks(); err != nil {
			return err
		}
	}
	stale, err := attachedUplinks(d.config.PinDir)
	if err != nil {
		return err
	}
	d.mu.Lock()
	self := d.nodes.Self
	d.mu.Unlock()
	var uplinks []nodeLink
	var addrs, offUplink []netip.Addr
	for _, l := range d.links {
		uplink := l.isUplink(d.config.Uplinks, self, slices.Contains(stale, l.index))
		if uplink {
			uplinks = append(uplinks, l)
		}
		for _, p := range l.addrs {
			// In IPVS mode, kube-proxy puts the addresses of all Services on this link.
			if l.name != "kube-ipvs0" {
				addrs = append(addrs, p.Addr())
			}
			// Packets for an address on loopback or a dummy arrive on some other link.
			if !uplink && l.name != "lo" && l.kind != "dummy" && slices.Contains(self, p.Addr()) {
				offUplink = append(offUplink, p.Addr())
			}
		}
	}
	if err := d.setInterfaces(addrs, offUplink); err != nil {
		return err
	}

	var errs []error
	names := []string{}
	for _, l := range uplinks {
		stale = slices.DeleteFunc(stale, func(index int) bool { return index == l.index })
		if err := d.attachUplink(l.index); err == nil {
			names = append(names, l.name)
		} else if !errors.Is(err, unix.ENODEV) {
			errs = append(errs, fmt.Errorf("attach to %s: %w", l.name, err))
		}
	}
	for _, index := range stale {
		if err := detachUplink(d.config.PinDir, index); err != nil {
			errs = append(errs, fmt.Errorf("detach from link %d: %w", index, err))
		}
	}
	switch {
	case d.uplinks != nil && slices.Equal(names, d.uplinks):
	case len(names) == 0:
		d.config.Log.Warn("No Ethernet link is an uplink, so traffic from outside is left to kube-proxy; name the uplinks", "patterns", d.config.Uplinks)
	default:
		d.config.Log.Info("Balancing traffic from outside", "uplinks", names)
	}
	d.uplinks = names
	return errors.Join(errs...)
}
