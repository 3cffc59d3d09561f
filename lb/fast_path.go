package lb

import (
	"errors"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/bpf"
)

// This file is the agent's part of the fast path, which bpf/src/shortcut.h explains.

var attachedToVeths = attachments{linkPrefix: "veth-", filterHandle: 0x5a54}

// vethPrograms are on the node's end of a unit's veth, by hook.
var vethPrograms = map[string]string{"ingress": "zaroz_from_unit", "egress": "zaroz_to_unit"}

// veths are the links of the units that have the fast path.
type veths struct {
	mirror[owner, uint32]
	// attached says of each veth that this agent has tried whether it has the programs.
	attached map[unitVeth]bool
}

// A unitVeth names its unit too, because a veth that the CNI moves to the node may get the index of an earlier one.
type unitVeth struct {
	unit  owner
	index int
}

func (d *Datapath) openFastPath(spec *ebpf.CollectionSpec) error {
	if err := d.veths.adopt(d.pins.maps, "zaroz_veths"); err != nil {
		return err
	}
	if !d.config.UDPFastPath {
		for _, name := range vethPrograms {
			delete(spec.Programs, name)
		}
		return nil
	}
	shortcuts := d.pins.maps["zaroz_shortcuts"]
	return errors.Join(spec.Variables["zaroz_fast_path"].Set(true), shortcuts.beginUse(shortcuts.spec.MaxEntries))
}

// noteAddresses has Run look for a unit's veth if its addresses are about to change. The caller holds mu.
func (d *Datapath) noteAddresses(o owner, addrs []netip.Addr) {
	if d.config.UDPFastPath && !slices.Equal(d.targets.units[o].Addrs, addrs) {
		d.syncRequests.Notify()
	}
}

// unitVeths returns the index of each unit's veth. Units on the node's own network, or on another kind of link,
// have none.
func (d *Datapath) unitVeths(links []nodeLink) (map[owner]int, error) {
	if !d.config.UDPFastPath {
		return nil, nil
	}
	behind, err := addressesBehindVeths(links)
	d.mu.Lock()
	defer d.mu.Unlock()
	indexes := map[owner]int{}
	for o, u := range d.targets.units {
		for _, addr := range u.Addrs {
			if index, found := behind[addr.Unmap()]; found {
				indexes[o] = index
			}
		}
	}
	return indexes, err
}

// syncVeths puts the programs on the units' veths among the given links, and takes them off all others. It waits for
// the unit, since a clsact qdisc on a new veth could fail the CNI's own setup. The caller holds attachMu.
func (d *Datapath) syncVeths(links []nodeLink) error {
	wanted, err := d.unitVeths(links)
	if err != nil {
		return err
	}
	stale, err := attachedToVeths.links(d.config.PinDir)
	if err != nil {
		return err
	}
	attached := map[unitVeth]bool{}
	for o, index := range wanted {
		stale = slices.DeleteFunc(stale, func(other int) bool { return other == index })
		veth := unitVeth{o, index}
		attached[veth] = d.attachVeth(veth)
		err = errors.Join(err, d.veths.set(o, uint32(index)))
	}
	d.veths.attached = attached
	for _, o := range slices.Collect(maps.Keys(d.veths.entries)) {
		if wanted[o] == 0 {
			err = errors.Join(err, d.veths.delete(o))
		}
	}
	for _, index := range stale {
		err = errors.Join(err, attachedToVeths.detachLink(d.config.PinDir, index))
	}
	return err
}

// attachVeth reports whether the veth has the programs. It only warns of a failure, because the unit's packets can
// still take the ordinary way.
func (d *Datapath) attachVeth(veth unitVeth) bool {
	done, tried := d.veths.attached[veth]
	if done {
		return true
	}
	err := d.attachLink(attachedToVeths, veth.index, vethPrograms)
	if err != nil && !tried && !errors.Is(err, unix.ENODEV) {
		d.config.Log.Warn("A unit gets no fast path, because its veth does not take the programs", "link", veth.index, "error", err)
	}
	return err == nil
}

// sweepShortcuts deletes the shortcuts that are not in use. The programs add one again with the next probe.
func (d *Datapath) sweepShortcuts(now uint32) error {
	m := d.pins.maps["zaroz_shortcuts"]
	return eachEntry(m.Map, func(key *bpf.ZarozTuple, s *bpf.ZarozShortcut) error {
		d.mu.Lock()
		live := d.live.has(s.Backend)
		d.mu.Unlock()
		if live && time.Duration(s.Until)+sweepInterval > time.Duration(now)*time.Second {
			return nil
		}
		return ignoreMissing(m.Delete(key))
	})
}
