package lb

import (
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
)

// An owner is the ID of whatever an entry in the maps belongs to: a unit, a Service or a list of addresses.
type owner = uint64

var (
	nodesOwner      = hashID("nodes")
	interfacesOwner = hashID("interfaces")
)

func unitOwner(id string) owner { return hashID("unit", id) }

func serviceOwner(name string) owner { return hashID("service", name) }

// hashID derives an ID for the maps. Every agent derives the same one, so none has to be stored.
// Flows contain these IDs, so a change here needs a new flowVersion.
func hashID(parts ...string) uint64 {
	text := make([]byte, 0, 256)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return binary.LittleEndian.Uint64(sum[:])
}

// groupID identifies a group: the units of a pool that have an address in the family and, unless
// portName is empty, a port of that name.
func groupID(pool string, family netip.Addr, protocol Protocol, portName string) uint64 {
	if portName == "" {
		return hashID("group", pool, family.String())
	}
	return hashID("group", pool, family.String(), protocol.String(), portName)
}
