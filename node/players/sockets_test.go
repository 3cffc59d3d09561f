package players

import (
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/internal/testenv/bpftest"
)

// udp opens a socket for both families. Port 0 takes an ephemeral one.
func (h *host) udp(port int) (conn *net.UDPConn) {
	h.t.Helper()
	h.do(func() (err error) {
		conn, err = net.ListenUDP("udp", &net.UDPAddr{Port: port})
		return err
	})
	h.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func portOf(conn interface{ LocalAddr() net.Addr }) uint16 {
	return netip.MustParseAddrPort(conn.LocalAddr().String()).Port()
}

// send returns once each datagram has arrived at its socket.
func (r *fixture) send(n int, from, to *net.UDPConn, address netip.AddrPort) {
	r.t.Helper()
	for range n {
		r.sendBytes([]byte("x"), from, to, address)
	}
}

func (r *fixture) sendBytes(payload []byte, from, to *net.UDPConn, address netip.AddrPort) {
	r.t.Helper()
	var err error
	if from.RemoteAddr() != nil {
		_, err = from.Write(payload)
	} else {
		_, err = from.WriteToUDPAddrPort(payload, address)
	}
	require.NoError(r.t, err)
	require.NoError(r.t, to.SetReadDeadline(time.Now().Add(bpftest.Timeout)))
	_, err = to.Read(payload)
	require.NoError(r.t, err)
}

func (h *host) listen(port int) (l *net.TCPListener) {
	h.t.Helper()
	h.do(func() (err error) {
		l, err = net.ListenTCP("tcp", &net.TCPAddr{Port: port})
		return err
	})
	h.t.Cleanup(func() { _ = l.Close() })
	return l
}

func (h *host) dial(d net.Dialer, network string, to netip.AddrPort) (conn net.Conn) {
	h.t.Helper()
	d.Timeout, d.KeepAlive = bpftest.Timeout, -1
	h.do(func() (err error) {
		conn, err = d.Dial(network, to.String())
		return err
	})
	h.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// connect returns both ends of a new connection.
func (h *host) connect(d net.Dialer, l *net.TCPListener, to netip.Addr) (client, server *net.TCPConn) {
	h.t.Helper()
	conn := h.dial(d, "tcp", netip.AddrPortFrom(to, l.Addr().(*net.TCPAddr).AddrPort().Port()))
	server, err := l.AcceptTCP()
	require.NoError(h.t, err)
	h.t.Cleanup(func() { _ = server.Close() })
	return conn.(*net.TCPConn), server
}

// join connects a player from outside.
func (r *fixture) join(f family, l *net.TCPListener) (client, server *net.TCPConn) {
	r.t.Helper()
	return r.outside.connect(net.Dialer{}, l, r.pod.at(f, 0).Addr())
}

// kubelet dials as the kubelet does for its probes.
var kubelet = net.Dialer{Control: func(_, _ string, c syscall.RawConn) (err error) {
	_ = c.Control(func(fd uintptr) {
		err = unix.SetsockoptLinger(int(fd), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1, Linger: 1})
	})
	return err
}}
