//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// quakePrefix begins each packet of Quake III's protocol that belongs to no connection.
const quakePrefix = "\xff\xff\xff\xff"

// A quakePeer is a master server or a client of a game on Quake III's engine.
type quakePeer struct {
	t    *testing.T
	conn net.PacketConn
}

func newQuakePeer(t *testing.T, host Host) quakePeer { return listenQuake(t, host, 0) }

func listenQuake(t *testing.T, host Host, port int32) quakePeer {
	conn, err := host.ListenConfig().ListenPacket(t.Context(), "udp", fmt.Sprint(":", port))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return quakePeer{t, conn}
}

// address returns where others reach the peer, given an address of its host.
func (p quakePeer) address(host netip.Addr) net.Addr {
	return net.UDPAddrFromAddrPort(netip.AddrPortFrom(host, p.conn.LocalAddr().(*net.UDPAddr).AddrPort().Port()))
}

func (p quakePeer) send(to net.Addr, text string) {
	_, err := p.conn.WriteTo([]byte(quakePrefix+text), to)
	require.NoError(p.t, err)
}

// receive reads the next packet, which must be of the given kind.
func (p quakePeer) receive(kind string) (text string, from net.Addr) {
	p.t.Helper()
	packet := make([]byte, 1500)
	require.NoError(p.t, p.conn.SetReadDeadline(time.Now().Add(WaitTimeout)))
	n, from, err := p.conn.ReadFrom(packet)
	require.NoError(p.t, err, "waiting for %s", kind)
	text, ok := strings.CutPrefix(string(packet[:n]), quakePrefix+kind)
	require.True(p.t, ok, "%q is no %s", text, kind)
	return text, from
}

// ask returns the answer to a request, which must come from the address that was asked.
func (p quakePeer) ask(server net.Addr, request, answerKind string) string {
	p.t.Helper()
	p.send(server, request)
	text, from := p.receive(answerKind)
	require.Equal(p.t, server.String(), from.String())
	return text
}
