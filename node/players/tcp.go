package players

import (
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/bpf"
)

// To list one namespace's connections the kernel walks those of the whole node, so it is done sparingly.
var (
	// relistAfter is the least time between two lists of a pod that has players.
	relistAfter = ticks(500 * time.Millisecond)
	// relistLatest is the most. It finds the connections that timed out, which takes no packet.
	relistLatest = ticks(10 * time.Second)
)

// connections is a list of a pod's TCP players, as it was at one time.
type connections struct {
	at   uint32
	open map[uint32]bool
	// opening says that a handshake was under way.
	opening bool
	err     error
}

// stale reports whether to list the connections again. An empty list is kept only while it is certain.
func (c *connections) stale(t *table, at uint32) bool {
	changed := atomic.LoadUint32(&t.TcpChanged)
	switch {
	case c.at == 0:
		return true
	case c.err != nil:
		return at-c.at >= relistAfter
	case len(c.open) > 0:
		// The program sees a packet before the socket does, so a list of the same moment may lack its effect.
		return at-c.at >= relistLatest || at-c.at >= relistAfter && within(changed, 1, c.at)
	}
	return c.unsettled(t)
}

// unsettled reports whether a handshake may end in a connection that the list lacks. One that was
// answered with a SYN cookie has no socket until then.
func (c *connections) unsettled(t *table) bool {
	return c.opening || within(atomic.LoadUint32(&t.Answered), queryLinger, c.at)
}

func readConnections(ns *namespace, t *table, at uint32) connections {
	c := connections{at: at, open: map[uint32]bool{}}
	var sockets procfs.NetTCP
	c.err = ns.read(func(proc procfs.FS) (err error) {
		sockets, err = tcpSockets(proc)
		return err
	})
	for _, s := range sockets {
		port, peer := uint16(s.LocalPort), netip.AddrPortFrom(address(s.RemAddr), uint16(s.RemPort))
		// A socket that the pod has closed has no inode. One that it has only shut for writing does.
		halfOpen := (s.St == unix.BPF_TCP_FIN_WAIT1 || s.St == unix.BPF_TCP_FIN_WAIT2) && s.Inode != 0
		open := s.St == unix.BPF_TCP_ESTABLISHED || s.St == unix.BPF_TCP_CLOSE_WAIT || halfOpen
		inside := s.RemAddr.IsLoopback() || s.RemAddr.Equal(s.LocalAddr)
		if !open && s.St != unix.BPF_TCP_SYN_RECV || inside || !t.serves(port) || slices.Contains(t.Ignored[:], port) {
			continue
		}
		key := t.tcpKey(port, peer)
		if kind := t.kind(key); kind == bpf.PlayersKindPROBE || kind == bpf.PlayersKindREQUEST {
			continue
		}
		if open {
			c.open[key] = true
		} else {
			c.opening = true
		}
	}
	return c
}

//nolint:staticcheck // The successor of these calls needs kernel modules, and a thread in the namespace.
func tcpSockets(proc procfs.FS) (procfs.NetTCP, error) {
	v4, err4 := proc.NetTCP()
	v6, err6 := proc.NetTCP6()
	return append(v4, v6...), errors.Join(err4, unlessNoIPv6(err6))
}

func unlessNoIPv6(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func address(ip net.IP) netip.Addr {
	a, _ := netip.AddrFromSlice(ip)
	return a.Unmap()
}
