package lb

import (
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
)

// An owner is a unit, a Service or a list of addresses, as the maps name it.
type owner = uint64

var (
	nodesOwner      = digest("nodes")
	interfacesOwner = digest("interfaces")
)

func unitOwner(id string) owner { return digest("unit", id) }

func serviceOwner(name string) owner { return digest("service", name) }

// digest names a thing in the maps. Every agent derives the same name, so none has to be stored.
// Flows hold these names: a change here needs a new flowVersion.
func digest(parts ...string) uint64 {
	text := make([]byte, 0, 256)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return binary.LittleEndian.Uint64(sum[:])
}

// groupOf names the units of a pool that have an address in a family and, if one is given, a port
// of that name.
func groupOf(pool string, family netip.Addr, protocol Protocol, portName string) uint64 {
	if portName == "" {
		return digest("group", pool, family.String())
	}
	return digest("group", pool, family.String(), protocol.String(), portName)
}
