package lb

import (
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"sync"

	"github.com/cilium/ebpf"

	"zaroz.dev/zaroz/bpf"
	"zaroz.dev/zaroz/internal/bpfutil"
)

// slots gives each unit a bit, and keeps the bitmaps: one of the units in the set, and one for each
// group. The programs pick among the bits that both have.
type slots struct {
	inSetMap, unitsMap, groupsMap *ebpf.Map

	// groups is guarded by the Datapath's lock.
	groups map[uint64]bitmap

	mu         sync.Mutex
	open, used bitmap
	byOwner    map[owner]*holder
	settled    map[string]*holder // by ID: the units whose entries are all written
}

type holder struct {
	owner owner
	label bpf.ZarozUnit // as in the kernel
	unit  *Unit         // while settled
}

type bitmap bpf.ZarozSlots

func (b bitmap) has(slot uint32) bool { return b.Bits[slot/64]>>(slot%64)&1 == 1 }

func (b bitmap) with(slot uint32, on bool) bitmap {
	b.Bits[slot/64] &^= 1 << (slot % 64)
	if on {
		b.Bits[slot/64] |= 1 << (slot % 64)
	}
	return b
}

func (b bitmap) firstFree() (uint32, bool) {
	for i, word := range b.Bits {
		if free := bits.TrailingZeros64(^word); free < 64 {
			return uint32(i*64 + free), true
		}
	}
	return 0, false
}

func adoptSlots(all map[string]*ebpf.Map) (*slots, error) {
	s := &slots{
		inSetMap: all["zaroz_in_set"], unitsMap: all["zaroz_units"], groupsMap: all["zaroz_groups"],
		groups: map[uint64]bitmap{}, byOwner: map[owner]*holder{}, settled: map[string]*holder{},
	}
	var (
		key     uint64
		label   bpf.ZarozUnit
		members bitmap
	)
	units, groups := s.unitsMap.Iterate(), s.groupsMap.Iterate()
	for units.Next(&key, &label) {
		s.byOwner[key] = &holder{owner: key, label: label}
		s.used = s.used.with(label.Slot, true)
	}
	for groups.Next(&key, &members) {
		s.groups[key] = members
	}
	return s, errors.Join(units.Err(), groups.Err(), s.inSetMap.Lookup(uint32(0), &s.open))
}

// flip applies u if nothing but InSet differs from what was set before, and tells whether that is so.
func (s *slots) flip(u Unit) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.settled[u.ID]
	if h == nil || !u.sameButForInSet(h.unit) {
		return false, nil
	}
	return true, s.show(h, h.label, u.InSet)
}

// show writes the unit's bit, which packets obey, and then its label.
func (s *slots) show(h *holder, label bpf.ZarozUnit, inSet bool) error {
	if open := s.open.with(label.Slot, inSet); open != s.open {
		if err := s.inSetMap.Put(uint32(0), &open); err != nil {
			return fmt.Errorf("write zaroz_in_set: %w", err)
		}
		s.open = open
	}
	if inSet {
		label.LeftSet = 0
	} else if label.LeftSet == 0 {
		label.LeftSet = uint64(bpfutil.Now().Milliseconds())
	}
	if label.InSet = inSet; label != h.label || s.byOwner[h.owner] == nil {
		if err := s.unitsMap.Put(&h.owner, &label); err != nil {
			return fmt.Errorf("write zaroz_units: %w", err)
		}
		h.label = label
	}
	return nil
}

// begin returns the slot of a unit whose entries are about to change. If the unit is leaving the
// set, it does so now; it enters only in finish.
func (s *slots) begin(o owner, u Unit) (uint32, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.byOwner[o]
	if h == nil {
		slot, ok := s.used.firstFree()
		if !ok {
			return 0, fmt.Errorf("the node has %d units, which is the most it can balance", len(s.byOwner))
		}
		h = &holder{owner: o, label: bpf.ZarozUnit{Slot: slot}}
	}
	delete(s.settled, u.ID)
	slot := h.label.Slot
	if err := s.show(h, u.label(h.label), u.InSet && s.open.has(slot)); err != nil {
		return 0, err
	}
	s.byOwner[o], s.used = h, s.used.with(slot, true)
	return slot, nil
}

func (s *slots) finish(o owner, u Unit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.byOwner[o]
	h.unit = u.clone()
	s.settled[u.ID] = h
	return s.show(h, h.label, u.InSet)
}

// leave takes the owner, if it is a unit, out of the set and of every group.
func (s *slots) leave(o owner) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.byOwner[o]
	if h == nil {
		return nil
	}
	if h.unit != nil {
		delete(s.settled, h.unit.ID)
	}
	if err := s.show(h, h.label, false); err != nil {
		return err
	}
	return s.leaveGroups(h.label.Slot, nil)
}

// release frees the slot of an owner that has left.
func (s *slots) release(o owner) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.byOwner[o]
	if h == nil {
		return nil
	}
	if err := ignoreMissing(s.unitsMap.Delete(&o)); err != nil {
		return fmt.Errorf("write zaroz_units: %w", err)
	}
	delete(s.byOwner, o)
	s.used = s.used.with(h.label.Slot, false)
	return nil
}

func (s *slots) inSet(o owner) (inSet, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.byOwner[o]
	return h != nil && s.open.has(h.label.Slot), h != nil
}

func (s *slots) owners() []owner {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.byOwner))
}

func (s *slots) joinGroups(slot uint32, groups []uint64) error {
	for _, group := range groups {
		if err := s.setMember(group, slot, true); err != nil {
			return err
		}
	}
	return nil
}

func (s *slots) leaveGroups(slot uint32, except []uint64) error {
	for group := range s.groups {
		if slices.Contains(except, group) {
			continue
		}
		if err := s.setMember(group, slot, false); err != nil {
			return err
		}
	}
	return nil
}

func (s *slots) setMember(group uint64, slot uint32, member bool) error {
	members := s.groups[group].with(slot, member)
	if members == s.groups[group] {
		return nil
	}
	if members == (bitmap{}) {
		if err := ignoreMissing(s.groupsMap.Delete(&group)); err != nil {
			return fmt.Errorf("write zaroz_groups: %w", err)
		}
		delete(s.groups, group)
		return nil
	}
	if err := s.groupsMap.Put(&group, &members); err != nil {
		return fmt.Errorf("write zaroz_groups: %w", err)
	}
	s.groups[group] = members
	return nil
}
