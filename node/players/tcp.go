package players

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/bpf"
)

// To list one namespace's connections the kernel walks those of the whole node, so lists are spaced out.
var (
	minListInterval  = ticks(250 * time.Millisecond) // for a pod that has connections
	busyListInterval = ticks(2 * time.Second)        // for a pod whose table has players, so that its Count is not zero anyway
	maxListInterval  = ticks(10 * time.Second)       // finds the connections that timed out, which no packet shows
)

// connections is a snapshot of a pod's TCP players, by their keys in the table.
type connections struct {
	at   uint32
	open map[uint32]bool
	// opening says that a handshake was under way.
	opening bool
	err     error
}

// stale reports whether to list the connections again. A Count of zero is never based on a list that
// may be out of date.
func (c *connections) stale(t *table, at uint32, busy bool) bool {
	changed := atomic.LoadUint32(&t.TcpChanged)
	switch {
	case c.at == 0:
		return true
	case busy && at-c.at < busyListInterval:
		return false
	case c.err != nil:
		return at-c.at >= minListInterval
	case len(c.open) > 0:
		// The program sees a packet before the socket does, so a list of the same moment may lack its effect.
		return at-c.at >= maxListInterval || at-c.at >= minListInterval && within(changed, 1, c.at)
	}
	return c.handshakePending(t)
}

// handshakePending reports whether a handshake may end in a connection that the list lacks. A handshake
// that was answered with a SYN cookie has no socket until it ends.
func (c *connections) handshakePending(t *table) bool {
	return c.opening || within(atomic.LoadUint32(&t.Answered), queryLinger, c.at)
}

func readConnections(ns *namespace, t *table, at uint32) connections {
	c := connections{at: at, open: map[uint32]bool{}}
	var sockets []*netlink.Socket
	c.err = ns.run(func() (err error) {
		sockets, err = tcpSockets()
		return err
	})
	for _, s := range sockets {
		port, peer := s.ID.SourcePort, netip.AddrPortFrom(address(s.ID.Destination), s.ID.DestinationPort)
		// A socket that the pod has closed has no inode. One that it has only shut for writing does.
		halfClosed := (s.State == netlink.TCP_FIN_WAIT1 || s.State == netlink.TCP_FIN_WAIT2) && s.INode != 0
		open := s.State == netlink.TCP_ESTABLISHED || s.State == netlink.TCP_CLOSE_WAIT || halfClosed
		inside := peer.Addr().IsLoopback() || peer.Addr() == address(s.ID.Source)
		if !open && s.State != netlink.TCP_SYN_RECV || inside || !t.isServerPort(port) || slices.Contains(t.Ignored[:], port) {
			continue
		}
		key := t.tcpKey(port, peer)
		if kind := t.flowKind(key); kind == bpf.PlayersKindPROBE || kind == bpf.PlayersKindREQUEST {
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

// tcpSockets lists the sockets of the calling thread's namespace. Reading /proc/net/tcp takes twenty times as long.
func tcpSockets() ([]*netlink.Socket, error) {
	v4, err4 := netlink.SocketDiagTCP(unix.AF_INET)
	v6, err6 := netlink.SocketDiagTCP(unix.AF_INET6)
	if err := errors.Join(err4, err6); err != nil {
		return nil, fmt.Errorf("list TCP sockets, which takes the kernel's tcp_diag: %w", err)
	}
	return append(v4, v6...), nil
}

// Check returns an error if this kernel cannot list a pod's connections.
func Check() error {
	_, err := tcpSockets()
	return err
}

func address(ip net.IP) netip.Addr {
	a, _ := netip.AddrFromSlice(ip)
	return a.Unmap()
}
