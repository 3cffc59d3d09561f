package players

import (
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestConnectionCountsWhileItIsOpen(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		r := newWatchedFixture(t)
		r.requirePlayers(0)
		// The second port is an ephemeral one, like those of the pod's own connections.
		low, high := r.pod.listen(gamePort), r.pod.listen(0)
		_, closed := r.join(f, low)
		reset, _ := r.join(f, high)
		left, waiting := r.join(f, high)
		r.requirePlayers(3)

		require.NoError(t, low.Close())
		require.NoError(t, high.Close())
		r.elapse(5 * time.Hour)
		r.requirePlayers(3, "silent players, and no listener")

		require.NoError(t, closed.CloseWrite())
		require.NoError(t, left.CloseWrite())
		r.elapse(time.Minute)
		r.requirePlayers(3, "each can still send one way")

		require.NoError(t, closed.Close())
		require.NoError(t, reset.SetLinger(0))
		require.NoError(t, reset.Close())
		require.NoError(t, waiting.Close())
		r.elapse(time.Minute)
		r.await(Count{})
	})
}

func TestConnectionThatTimesOutStopsCounting(t *testing.T) {
	r := newWatchedFixture(t)
	_, server := r.join(ipv4, r.pod.listen(gamePort))
	r.elapse(time.Minute)
	r.requirePlayers(1)

	r.node.nft("add table inet t; add chain inet t c { type filter hook forward priority 0; policy drop; }")
	raw, err := server.SyscallConn()
	require.NoError(t, err)
	require.NoError(t, raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, 1) }))
	require.NoError(t, err)
	_, err = server.Write([]byte("x"))
	require.NoError(t, err)
	_, err = server.Read(make([]byte, 1))
	require.ErrorIs(t, err, unix.ETIMEDOUT)
	r.elapse(11 * time.Second)
	r.requirePlayers(0)
}

func TestUnfinishedHandshakeDoesNotStay(t *testing.T) {
	r := newWatchedFixture(t)
	r.outside.do(func() error {
		_, err := net.Dial("tcp", r.pod.at(ipv4, gamePort).String())
		require.ErrorIs(t, err, unix.ECONNREFUSED)
		return nil
	})
	r.requirePlayers(0, "refused")

	// The client's part of the handshake is held back, and later completes it.
	r.node.nft("add table inet t; add chain inet t c { type filter hook forward priority 0; }; add rule inet t c tcp dport 7777 tcp flags & syn == 0 drop")
	l := r.pod.listen(gamePort)
	client := r.outside.dial(net.Dialer{}, "tcp", r.pod.at(ipv4, gamePort))
	r.elapse(6 * time.Second)
	r.requirePlayers(0, "half open")
	r.elapse(20 * time.Second)
	r.requirePlayers(0, "half open")

	r.node.nft("delete table inet t")
	_, err := client.Write([]byte("x"))
	require.NoError(t, err)
	server, err := l.Accept()
	require.NoError(t, err)
	defer server.Close()
	r.requirePlayers(1)
}

func TestProbeIsDistinguishedFromPlayersWithTheNodesAddress(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		r := newWatchedFixture(t)
		r.node.nft(`add table inet t; add chain inet t c { type nat hook postrouting priority 100; }; add rule inet t c iifname "veth2" masquerade`)
		game, pod := r.pod.listen(gamePort), r.pod.at(f, 0).Addr()
		_, probe := r.node.connect(kubelet, game, pod)
		r.requirePlayers(0, "a probe")

		_, masqueraded := r.outside.connect(kubelet, game, pod)
		require.Equal(t, probe.RemoteAddr().(*net.TCPAddr).IP, masqueraded.RemoteAddr().(*net.TCPAddr).IP)
		r.requirePlayers(1, "a masqueraded player")
		r.node.connect(net.Dialer{}, game, pod)
		r.requirePlayers(2, "a proxy on the node")
		r.node.connect(kubelet, r.pod.listen(gamePort+1), pod)
		r.requirePlayers(3, "a port that is not probed")
		r.elapse(time.Minute)
		r.requirePlayers(3, "the probe is still open")
	})
}

func TestOtherConnectionsAreNotPlayers(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		r := newWatchedFixture(t)
		game, database := r.pod.listen(gamePort), r.outside.listen(5432)
		r.join(f, r.pod.listen(metricsPort))
		r.pod.connect(net.Dialer{}, game, netip.IPv6Loopback())
		r.pod.connect(net.Dialer{}, game, r.pod.at(f, 0).Addr())
		r.pod.connect(net.Dialer{}, database, r.outside.at(f, 0).Addr())
		r.pod.connect(net.Dialer{LocalAddr: &net.TCPAddr{Port: 800}}, database, r.outside.at(f, 0).Addr())
		r.requirePlayers(0)
		r.join(f, game)
		r.elapse(time.Minute)
		r.requirePlayers(1)
	})
}

func TestWatchFindsEarlierConnections(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		r := newFixture(t)
		low, high := r.pod.listen(gamePort), r.pod.listen(0)
		r.join(f, low)
		r.join(f, high)
		r.join(f, r.pod.listen(metricsPort))
		r.pod.connect(net.Dialer{}, r.outside.listen(50051), r.outside.at(f, 0).Addr())
		require.NoError(t, low.Close())
		r.watch()
		require.NoError(t, high.Close())
		r.requirePlayers(2)
	})
}
