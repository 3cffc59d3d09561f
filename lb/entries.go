package lb

import (
	"errors"
	"net/netip"
	"slices"

	"zaroz.dev/zaroz/bpf"
)

// entries is all that one owner wants in the maps. bpf/src/config.h and flow_table.h explain each map.
type entries struct {
	live      map[uint64]owner
	addresses map[bpf.ZarozAddressKey]bpf.ZarozAddress
	ranges    map[bpf.ZarozRange]owner
	backends  map[bpf.ZarozBackendKey]bpf.ZarozBackend
	services  map[bpf.ZarozEndpoint]bpf.ZarozService
	ports     map[uint16]bpf.ZarozPortUse
}

func newEntries() entries {
	return entries{
		live:      map[uint64]owner{},
		addresses: map[bpf.ZarozAddressKey]bpf.ZarozAddress{},
		ranges:    map[bpf.ZarozRange]owner{},
		backends:  map[bpf.ZarozBackendKey]bpf.ZarozBackend{},
		services:  map[bpf.ZarozEndpoint]bpf.ZarozService{},
		ports:     map[uint16]bpf.ZarozPortUse{},
	}
}

func addressKey(role bpf.ZarozRole, addr netip.Addr) bpf.ZarozAddressKey {
	return bpf.ZarozAddressKey{Addr: addr.As16(), Role: role}
}

func (e entries) addAddress(o owner, role bpf.ZarozRole, addr netip.Addr) {
	e.addresses[addressKey(role, addr)] = bpf.ZarozAddress{Owner: o}
}

func (e entries) addRange(o owner, list uint64, r netip.Prefix) {
	const listBits = 32 + 64 // In the key, Pad and List come before the address.
	bits := listBits + 128 - r.Addr().BitLen() + r.Bits()
	e.ranges[bpf.ZarozRange{Bits: uint32(bits), List: list, Addr: r.Masked().Addr().As16()}] = o
}

func (e entries) addFrontend(o owner, name string, addr netip.Addr, p Protocol, port uint16, route bpf.ZarozRoute) {
	service := bpf.ZarozService{Route: route, Owner: o}
	setCString(service.Name[:], name)
	e.services[bpf.ZarozEndpoint{Addr: addr.As16(), Port: port, Protocol: uint8(p)}] = service

	if route.Kind == bpf.ZarozServiceKindCLUSTER_IP {
		e.ports[port] |= bpf.ZarozPortUseUSE_INSIDE
	} else {
		e.ports[port] |= bpf.ZarozPortUseUSE_OUTSIDE
	}
}

// setCString fills a zeroed C string with as much of text as fits.
func setCString(to []int8, text string) {
	for i := range min(len(text), len(to)-1) {
		to[i] = int8(text[i])
	}
}

// tables has the maps that entries are written to.
type tables struct {
	live      table[uint64, owner]
	addresses table[bpf.ZarozAddressKey, bpf.ZarozAddress]
	ranges    table[bpf.ZarozRange, owner]
	backends  table[bpf.ZarozBackendKey, bpf.ZarozBackend]
	services  table[bpf.ZarozEndpoint, bpf.ZarozService]
	ports     portUses
	removal   *pinnedMap
}

func (t *tables) adopt(maps map[string]*pinnedMap) error {
	t.removal = maps["zaroz_removal"]
	itself := func(o owner) owner { return o }
	return errors.Join(
		t.ports.adopt(maps["zaroz_ports"].Map),
		t.live.adopt(maps, "zaroz_live", itself),
		t.addresses.adopt(maps, "zaroz_addresses", func(a bpf.ZarozAddress) owner { return a.Owner }),
		t.ranges.adopt(maps, "zaroz_ranges", itself),
		t.backends.adopt(maps, "zaroz_backends", func(b bpf.ZarozBackend) owner { return b.Owner }),
		t.services.adopt(maps, "zaroz_services", func(s bpf.ZarozService) owner { return s.Owner }),
	)
}

func (t *tables) owners() []owner {
	return slices.Concat(t.live.owners(), t.addresses.owners(), t.ranges.owners(), t.backends.owners(), t.services.owners())
}

// write replaces the owner's entries with e. It adds an entry before any that refers to it, and removes it
// after them, so neither a packet nor the agent that follows a crash finds a dangling reference.
func (t *tables) write(o owner, e entries) error {
	for _, step := range []func() error{
		func() error { return t.ports.add(e.ports) },
		func() error { return t.live.put(o, e.live) },
		func() error { return t.addresses.put(o, e.addresses) },
		func() error { return t.ranges.put(o, e.ranges) },
		func() error { return t.backends.put(o, e.backends) },
		func() error { return t.services.put(o, e.services) },
		func() error { return t.services.trim(o, e.services) },
		func() error { return t.backends.trim(o, e.backends) },
		func() error { return t.ranges.trim(o, e.ranges) },
		func() error { return t.addresses.trim(o, e.addresses) },
		func() error { return t.trimLive(o, e.live) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// trimLive also tells the programs of a removal. Otherwise they look a flow's backend up only once a second.
func (t *tables) trimLive(o owner, want map[uint64]owner) error {
	before := len(t.live.entries)
	err := t.live.trim(o, want)
	if len(t.live.entries) < before {
		err = errors.Join(err, t.removal.Put(uint32(0), nowSeconds()))
	}
	return err
}
