package players

import (
	"encoding/binary"
	"math"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/bpf"
	"zaroz.dev/zaroz/internal/bpfutil"
)

const (
	maxPorts    = int(bpf.PlayersLimitPORTS)
	queryLinger = uint32(bpf.PlayersLimitQUERY_LINGER)
	tick        = time.Duration(1) << bpf.PlayersLimitTICK_SHIFT
)

// now reads the program's clock, in ticks.
func now() uint32 { return uint32(bpfutil.Now() / tick) }

func ticks(d time.Duration) uint32 { return uint32(min(d/tick+1, math.MaxInt32)) }

// within reports whether at most span has passed between then and at. A then of zero means never.
func within(then, span, at uint32) bool { return then != 0 && int32(at-then) <= int32(span) }

// table is a pod's map, in memory that is shared with its program. Reading it takes no system call.
type table bpf.PlayersPod

func mapTable(m *ebpf.Map) (*table, error) {
	memory, err := unix.MmapPtr(m.FD(), 0, nil, unsafe.Sizeof(table{}), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return (*table)(memory), nil
}

func (t *table) close() error { return unix.MunmapPtr(unsafe.Pointer(t), unsafe.Sizeof(*t)) }

func (t *table) configure(p Pod) {
	t.QuietAfter, t.Ignored, t.Probed = ticks(p.QuietAfter), portList(p.IgnorePorts), portList(p.ProbePorts)
	// The program asks whether a port is ignored only for a flow that it does not know.
	for i := range t.Flows {
		if f := &t.Flows[i]; slices.Contains(p.IgnorePorts, f.Port) {
			*f = bpf.PlayersFlow{}
		}
	}
}

func portList(ports []uint16) (list [maxPorts]uint16) {
	copy(list[:], slices.DeleteFunc(slices.Clone(ports), func(port uint16) bool { return port == 0 }))
	return list
}

// players returns the flows that count as players.
func (t *table) players(at uint32) (flows []bpf.PlayersFlow) {
	for i := range t.Flows {
		f := &t.Flows[i]
		if f.Kind < bpf.PlayersKindHANDSHAKE {
			continue
		}
		span := queryLinger
		if f.Kind == bpf.PlayersKindSESSION {
			span = t.QuietAfter
		}
		if key := atomic.LoadUint32(&f.Key); key != 0 && within(atomic.LoadUint32(&f.Last), span, at) {
			flows = append(flows, bpf.PlayersFlow{Key: key, Kind: f.Kind, Packets: f.Packets})
		}
	}
	return flows
}

// unsure reports whether a UDP flow that is not in the table could still count.
func (t *table) unsure(at uint32) bool {
	return within(atomic.LoadUint32(&t.Overflowed), max(t.QuietAfter, queryLinger), at) ||
		t.UnseenFor != 0 && within(t.WatchedSince, min(t.UnseenFor, t.QuietAfter), at)
}

// tcpKey returns a connection's key in the table. It must match the hash in parse, in bpf/src/players.c.
func (t *table) tcpKey(port uint16, peer netip.AddrPort) uint32 {
	hash := t.Seed
	mix := func(word uint64) { hash = (hash ^ hash>>32 ^ word) * 0x9e3779b97f4a7c15 }
	if address := peer.Addr().AsSlice(); peer.Addr().Is4() {
		mix(uint64(binary.NativeEndian.Uint32(address)))
	} else {
		mix(binary.NativeEndian.Uint64(address))
		mix(binary.NativeEndian.Uint64(address[8:]))
	}
	mix(unix.IPPROTO_TCP<<32 | uint64(peer.Port())<<16 | uint64(port))
	return uint32(hash>>32) | 1
}

// flowKind returns how the program has classified a flow, or UNUSED if the table does not have it.
func (t *table) flowKind(key uint32) bpf.PlayersKind {
	home := uint64(key) * uint64(bpf.PlayersLimitSLOTS-bpf.PlayersLimitSEARCH) >> 32
	for _, f := range t.Flows[home:][:bpf.PlayersLimitSEARCH] {
		if f.Key == key {
			return f.Kind
		}
	}
	return bpf.PlayersKindUNUSED
}

// isServerPort reports whether a connection with this local port may have come from outside. The pod's
// outgoing connections have ephemeral ports on which nothing has listened.
func (t *table) isServerPort(port uint16) bool {
	full := t.Listened[maxPorts-1] != 0
	return port < t.EphemeralMin || port > t.EphemeralMax || full || slices.Contains(t.Listened[:], port)
}

func (t *table) addListener(port uint16) {
	if end := slices.Index(t.Listened[:], 0); end >= 0 && !t.isServerPort(port) {
		t.Listened[end] = port
	}
}
