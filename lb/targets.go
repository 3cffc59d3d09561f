package lb

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"slices"

	"github.com/vishvananda/netns"

	"zaroz.dev/zaroz/bpf"
)

// targetLinger is how many seconds a target stays after its last claim, so that this node still sends back the
// flows that other nodes offer to a unit that is gone. It also stays while the EndpointSlices list that unit as ready.
const targetLinger = 10

// targets gives an id to each address and port that a flow can be translated to, and keeps them in zaroz_targets
// and in the nftables rules. They come and go with pods and Services, and never change on a signal.
type targets struct {
	mirror[bpf.ZarozEndpoint, bpf.ZarozTarget]
	rules  *ruleTables
	ids    map[uint32]bool
	lastID uint32

	units    map[owner]Unit
	numbered map[owner][]groupPort // by Service

	claimed   map[owner][]bpf.ZarozEndpoint
	claimants map[bpf.ZarozEndpoint][]owner
	unclaimed map[bpf.ZarozEndpoint]uint32 // since when, in seconds
}

// A groupPort is a target port that a Service gives by number, and which every unit of a group therefore has.
type groupPort struct {
	group uint64
	port  uint16
}

// adoptedOwner claims what an earlier agent left, until Prune.
var adoptedOwner = hashID("adopted")

func (t *targets) open(network netns.NsHandle, all map[string]*pinnedMap, services map[bpf.ZarozEndpoint]bpf.ZarozService) (err error) {
	*t = targets{
		ids: map[uint32]bool{}, units: map[owner]Unit{}, numbered: map[owner][]groupPort{},
		claimed: map[owner][]bpf.ZarozEndpoint{}, claimants: map[bpf.ZarozEndpoint][]owner{}, unclaimed: map[bpf.ZarozEndpoint]uint32{},
	}
	if err := t.adopt(all, "zaroz_targets"); err != nil {
		return err
	}
	for _, target := range t.entries {
		t.ids[target.Id], t.lastID = true, max(t.lastID, target.Id)
	}
	t.addNumbered(services)
	t.claim(adoptedOwner, slices.Collect(maps.Keys(t.entries)))
	t.rules, err = openRuleTables(network, t.entries)
	return err
}

func (t *targets) addNumbered(services map[bpf.ZarozEndpoint]bpf.ZarozService) {
	for _, s := range services {
		port := groupPort{s.Route.Group, s.Route.Target}
		if port.port != 0 && s.Route.Kind != bpf.ZarozServiceKindPUBLIC_PORT && !slices.Contains(t.numbered[s.Owner], port) {
			t.numbered[s.Owner] = append(t.numbered[s.Owner], port)
		}
	}
}

func targetKey(addr netip.Addr, port uint16) bpf.ZarozEndpoint {
	return bpf.ZarozEndpoint{Addr: addr.As16(), Port: port}
}

func (t *targets) setUnit(o owner, u Unit) error {
	t.units[o] = u.clone()
	return t.write(t.claimForUnit(o))
}

func (t *targets) claimForUnit(o owner) []bpf.ZarozEndpoint {
	u := t.units[o]
	var keys []bpf.ZarozEndpoint
	for _, addr := range u.Addrs {
		for _, p := range u.Public {
			keys = append(keys, targetKey(addr, p.Port))
		}
		if u.Pool == "" {
			continue
		}
		for _, p := range u.Ports {
			keys = append(keys, targetKey(addr, p.Number))
		}
		group := groupID(u.Pool, familyOf(addr), 0, "")
		for _, ports := range t.numbered {
			for _, p := range ports {
				if p.group == group {
					keys = append(keys, targetKey(addr, p.port))
				}
			}
		}
	}
	return t.claim(o, keys)
}

// setService takes a Service and the entries that are about to be written for it.
func (t *targets) setService(o owner, s Service, e entries) error {
	var remotes []bpf.ZarozEndpoint
	for _, p := range s.Ports {
		for _, remote := range p.Remote {
			remotes = append(remotes, targetKey(remote.Addr.Addr(), remote.Addr.Port()))
		}
	}
	delete(t.numbered, o)
	t.addNumbered(e.services)
	keys := t.claim(o, remotes)
	for unit, u := range t.units {
		if u.Pool == s.Pool {
			keys = append(keys, t.claimForUnit(unit)...)
		}
	}
	return t.write(keys)
}

// remove drops the claims of a unit or a Service. A Service's numbered ports stay with each unit until that changes.
func (t *targets) remove(o owner) error {
	delete(t.units, o)
	delete(t.numbered, o)
	return t.write(t.claim(o, nil))
}

// claim replaces an owner's claims, and returns the targets that this may concern.
func (t *targets) claim(o owner, keys []bpf.ZarozEndpoint) (concerned []bpf.ZarozEndpoint) {
	concerned = slices.Concat(t.claimed[o], keys)
	for _, key := range t.claimed[o] {
		if t.claimants[key] = slices.DeleteFunc(t.claimants[key], func(other owner) bool { return other == o }); len(t.claimants[key]) == 0 {
			delete(t.claimants, key)
			t.unclaimed[key] = nowSeconds()
		}
	}
	for _, key := range keys {
		if !slices.Contains(t.claimants[key], o) {
			t.claimants[key] = append(t.claimants[key], o)
		}
		delete(t.unclaimed, key)
	}
	if t.claimed[o] = keys; keys == nil {
		delete(t.claimed, o)
	}
	return concerned
}

// unitOf returns the local unit that a target leads to, or 0 if there is none. Pods with the node's own address may
// share a port, and nothing then says which of them listens.
func (t *targets) unitOf(key bpf.ZarozEndpoint) owner {
	claimants := slices.DeleteFunc(slices.Clone(t.claimants[key]), func(o owner) bool { return o == adoptedOwner })
	if len(claimants) == 0 {
		return t.entries[key].Unit
	}
	if units := slices.DeleteFunc(claimants, func(o owner) bool { return t.units[o].ID == "" }); len(units) == 1 {
		return units[0]
	}
	return 0
}

// publicUDP returns the public port that leads to a unit's UDP port, or 0.
func (t *targets) publicUDP(key bpf.ZarozEndpoint, unit owner) uint16 {
	u, known := t.units[unit]
	if !known && slices.Contains(t.claimants[key], adoptedOwner) {
		return t.entries[key].PublicUdp
	}
	for _, p := range u.Public {
		if p.Protocol == UDP && p.Port == key.Port {
			return p.NodePort
		}
	}
	return 0
}

// write brings the given targets up to date. The rules get a target first, so that no tag is ever unknown to them.
func (t *targets) write(keys []bpf.ZarozEndpoint) error {
	before, after := targetMap{}, targetMap{}
	for _, key := range keys {
		old, known := t.entries[key]
		target := bpf.ZarozTarget{Id: old.Id, Unit: t.unitOf(key)}
		target.PublicUdp = t.publicUDP(key, target.Unit)
		if _, done := after[key]; done || known && target == old || !known && t.claimants[key] == nil {
			continue
		}
		if known {
			before[key] = old
		} else {
			target.Id = t.nextID()
		}
		after[key] = target
	}
	if len(after) == 0 {
		return nil
	}
	if err := t.rules.change(t.entries, before, after); err != nil {
		return err
	}
	var err error
	for key, target := range after {
		t.ids[target.Id] = true
		err = cmp.Or(err, t.set(key, target))
	}
	return err
}

func (t *targets) nextID() uint32 {
	for {
		if t.lastID = t.lastID%uint32(bpf.ZarozTagTAG_TARGET_MASK) + 1; !t.ids[t.lastID] {
			return t.lastID
		}
	}
}

// collect deletes the targets that have long been unclaimed, unless they are still in use.
func (t *targets) collect(now uint32, inUse func(key bpf.ZarozEndpoint, id uint32) bool) error {
	gone := targetMap{}
	for key, since := range t.unclaimed {
		if target, known := t.entries[key]; !known {
			delete(t.unclaimed, key)
		} else if since+targetLinger < now && !inUse(key, target.Id) {
			gone[key] = target
		}
	}
	if len(gone) == 0 {
		return nil
	}
	err := t.rules.change(t.entries, gone, nil)
	if err != nil {
		return err
	}
	for key, target := range gone {
		delete(t.ids, target.Id)
		delete(t.unclaimed, key)
		err = errors.Join(err, t.delete(key))
	}
	return err
}
