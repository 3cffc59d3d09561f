package lb

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"zaroz.dev/zaroz/bpf"
	"zaroz.dev/zaroz/internal/bpfutil"
)

// SetUnit adds or changes a unit. If only InSet has changed, it takes two system calls and waits for
// no other kind of change. When it returns, the next new flow obeys.
func (d *Datapath) SetUnit(u Unit) error {
	o := unitOwner(u.ID)
	done, err := d.slots.updateInSet(o, u)
	if !done {
		err = d.rewriteUnit(o, u)
	}
	if err != nil {
		return fmt.Errorf("set unit %q: %w", u.Name, err)
	}
	return nil
}

func (d *Datapath) rewriteUnit(o owner, u Unit) error {
	if err := u.check(); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.setSinceOpen[o] = true
	d.noteAddresses(o, u.Addrs)
	slot, err := d.slots.beginUpdate(o, u)
	if err != nil {
		return err
	}
	e, groups := u.entries(o, slot)
	// In this order, a group never lists a slot whose backend or target is missing.
	if err := d.targets.setUnit(o, u); err != nil {
		return err
	}
	if err := d.slots.leaveGroups(slot, groups); err != nil {
		return err
	}
	if err := d.write(o, e); err != nil {
		return err
	}
	if err := d.slots.joinGroups(slot, groups); err != nil {
		return err
	}
	return d.slots.finishUpdate(o, u)
}

// DeleteUnit removes a unit, if it is there. Its flows are balanced again.
func (d *Datapath) DeleteUnit(id string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.removeOwner(unitOwner(id)); err != nil {
		return fmt.Errorf("delete unit %q: %w", id, err)
	}
	return nil
}

// InSet reports whether a unit is in the set, and whether the maps have it at all. Adopted units count too.
func (d *Datapath) InSet(id string) (inSet, known bool) { return d.slots.lookup(unitOwner(id)) }

// A bitmap has one bit for each unit of the node. The position of a unit's bit is its slot.
type bitmap bpf.ZarozSlots

const maxUnits = uint32(64 * len(bitmap{}.Bits))

func (b bitmap) has(slot uint32) bool { return b.Bits[slot/64]>>(slot%64)&1 == 1 }

func (b bitmap) with(slot uint32, on bool) bitmap {
	b.Bits[slot/64] &^= 1 << (slot % 64)
	if on {
		b.Bits[slot/64] |= 1 << (slot % 64)
	}
	return b
}

// slots gives each unit a slot, and keeps one bitmap of the units in the set and one for each group.
// For a new flow, the programs pick a slot that is both in the set and in the Service's group.
type slots struct {
	groups mirror[uint64, bitmap] // guarded by Datapath.mu

	mu      sync.Mutex
	inSet   mirror[uint32, bitmap] // Its only key is 0.
	units   mirror[owner, bpf.ZarozUnit]
	written map[owner]Unit // the units that are completely written to the maps
}

func (s *slots) adopt(all map[string]*pinnedMap) error {
	s.written = map[owner]Unit{}
	return errors.Join(s.groups.adopt(all, "zaroz_groups"), s.inSet.adopt(all, "zaroz_in_set"), s.units.adopt(all, "zaroz_units"))
}

// updateInSet applies u if it differs from the written unit in InSet at most, and reports whether it did.
func (s *slots) updateInSet(o owner, u Unit) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, ok := s.written[o]
	if last.InSet = u.InSet; !ok || !reflect.DeepEqual(last, u) {
		return false, nil
	}
	return true, s.write(o, s.units.entries[o], u.InSet)
}

// write sets a unit's bit first, since that is what new flows obey, and then its entry in zaroz_units.
func (s *slots) write(o owner, info bpf.ZarozUnit, inSet bool) error {
	if err := s.inSet.set(0, s.inSet.entries[0].with(info.Slot, inSet)); err != nil {
		return err
	}
	if info.InSet = inSet; inSet {
		info.LeftSet = 0
	} else if info.LeftSet == 0 {
		info.LeftSet = uint64(bpfutil.Now().Milliseconds())
	}
	return s.units.set(o, info)
}

// beginUpdate returns the slot of a unit whose entries are about to change, and gives a new unit a free one.
// A unit that leaves the set does so now. One that enters it does so only in finishUpdate.
func (s *slots) beginUpdate(o owner, u Unit) (uint32, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, known := s.units.entries[o]
	if !known {
		var used bitmap
		for _, other := range s.units.entries {
			used = used.with(other.Slot, true)
		}
		for used.has(info.Slot) {
			if info.Slot++; info.Slot == maxUnits {
				return 0, fmt.Errorf("the node has %d units, which is the most it can balance", maxUnits)
			}
		}
	}
	delete(s.written, o)
	return info.Slot, s.write(o, u.info(info), u.InSet && s.inSet.entries[0].has(info.Slot))
}

func (s *slots) finishUpdate(o owner, u Unit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written[o] = u.clone()
	return s.write(o, s.units.entries[o], u.InSet)
}

// beginRemoval takes the owner, if it is a unit, out of the set and out of every group.
func (s *slots) beginRemoval(o owner) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, known := s.units.entries[o]
	if !known {
		return nil
	}
	delete(s.written, o)
	if err := s.write(o, info, false); err != nil {
		return err
	}
	return s.leaveGroups(info.Slot, nil)
}

// finishRemoval frees the owner's slot, if it has one.
func (s *slots) finishRemoval(o owner) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.units.delete(o)
}

func (s *slots) lookup(o owner) (inSet, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, known := s.units.entries[o]
	return known && s.inSet.entries[0].has(info.Slot), known
}

func (s *slots) owners() []owner {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.units.entries))
}

func (s *slots) joinGroups(slot uint32, groups []uint64) (err error) {
	for _, group := range groups {
		err = errors.Join(err, s.groups.set(group, s.groups.entries[group].with(slot, true)))
	}
	return err
}

// leaveGroups takes a slot out of all groups but those in keep, and deletes the groups that this empties.
func (s *slots) leaveGroups(slot uint32, keep []uint64) (err error) {
	for group, members := range s.groups.entries {
		if slices.Contains(keep, group) {
			continue
		}
		if members = members.with(slot, false); members == (bitmap{}) {
			err = errors.Join(err, s.groups.delete(group))
		} else {
			err = errors.Join(err, s.groups.set(group, members))
		}
	}
	return err
}
