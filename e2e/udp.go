//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net"
	"net/netip"

	"golang.org/x/sys/unix"
)

// unconnected talks to one address with sendto, and fails on an answer from any other.
type unconnected struct {
	*net.UDPConn
	to netip.AddrPort
}

func (r Route) listen(ctx context.Context, port int) (net.Conn, error) {
	network := "udp6"
	if r.Network == Sendto && r.To.Addr().Is4() {
		network = "udp4"
	}
	conn, err := r.From.ListenConfig().ListenPacket(ctx, network, fmt.Sprint(":", port))
	if err != nil {
		return nil, err
	}
	udp := conn.(*net.UDPConn)
	raw, err := udp.SyscallConn()
	if err != nil {
		return nil, err
	}
	// Without these options an unconnected socket reports no refusal. An IPv4 socket rejects the second one.
	return &unconnected{udp, r.To}, raw.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.SOL_IP, unix.IP_RECVERR, 1)
		_ = unix.SetsockoptInt(int(fd), unix.SOL_IPV6, unix.IPV6_RECVERR, 1)
	})
}

func (u *unconnected) Write(b []byte) (int, error) { return u.WriteToUDPAddrPort(b, u.to) }

func (u *unconnected) Read(b []byte) (int, error) {
	n, from, err := u.ReadFromUDPAddrPort(b)
	if err == nil && netip.AddrPortFrom(from.Addr().Unmap(), from.Port()) != u.to {
		return 0, fmt.Errorf("sent to %s and got an answer from %s", u.to, from)
	}
	return n, err
}
