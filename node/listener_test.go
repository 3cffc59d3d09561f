package node

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"

	"zaroz.dev/zaroz/api"
)

// podNetwork moves the test into a network of its own, and returns a process in it.
func podNetwork(t *testing.T) int {
	isolate(t)
	lo, err := netlink.LinkByName("lo")
	require.NoError(t, err)
	require.NoError(t, netlink.LinkSetUp(lo))
	addr, err := netlink.ParseAddr("192.0.2.1/32")
	require.NoError(t, err)
	require.NoError(t, netlink.AddrAdd(lo, addr))
	return sleeper(t).Process.Pid
}

func TestTrafficIsReadFromThePodsOwnNetwork(t *testing.T) {
	tap := tap{pid: podNetwork(t)}
	defer tap.close()
	expect := func(datagrams, accepted float64, connected bool) {
		t.Helper()
		got, gotConnected, err := tap.read()
		require.NoError(t, err)
		require.Equal(t, datagrams, got.datagrams)
		require.Equal(t, accepted, got.accepted)
		require.Equal(t, connected, gotConnected)
	}
	closing := func(c interface{ Close() error }, err error) {
		require.NoError(t, err)
		t.Cleanup(func() { _ = c.Close() })
	}
	expect(0, 0, false)

	for i, address := range []string{"[::1]:7777", "127.0.0.1:7777"} {
		udp, err := net.ListenPacket("udp", address)
		closing(udp, err)
		_, err = udp.WriteTo([]byte("x"), udp.LocalAddr())
		require.NoError(t, err)
		expect(float64(i), 0, false) // it has passed the link, and the program is yet to take it
		_, _, err = udp.ReadFrom(make([]byte, 1))
		require.NoError(t, err)
		expect(float64(i+1), 0, false)
		expect(float64(i+1), 0, false)
	}

	tcp, err := net.Listen("tcp", ":7777")
	closing(tcp, err)
	closing(net.Dial("tcp", "127.0.0.1:7777"))
	closing(tcp.Accept())
	expect(2, 1, false)
	closing(net.Dial("tcp", "192.0.2.1:7777"))
	closing(tcp.Accept())
	expect(2, 2, true)
}

func TestListenerHearsEachKindOfPlayer(t *testing.T) {
	pid, now, rec := podNetwork(t), time.Now(), &record{Pod: pod{Dials: []int32{10}}}
	var l listener
	defer l.rest()
	// looks returns at which of its looks the verdict turned.
	looks := func(n int) (turns []int) {
		for i := range n {
			if now = now.Add(listenInterval); l.turned(now) {
				turns = append(turns, i)
			}
		}
		return turns
	}
	udp, err := net.ListenPacket("udp", "192.0.2.1:7777")
	require.NoError(t, err)
	defer udp.Close()
	tcp, err := net.Listen("tcp", "192.0.2.1:7777")
	require.NoError(t, err)
	defer tcp.Close()
	datagram := func() {
		_, err := udp.WriteTo([]byte("x"), udp.LocalAddr())
		require.NoError(t, err)
		_, _, err = udp.ReadFrom(make([]byte, 1))
		require.NoError(t, err)
	}
	connect := func() (hangUp func()) {
		client, err := net.Dial("tcp", tcp.Addr().String())
		require.NoError(t, err)
		server, err := tcp.Accept()
		require.NoError(t, err)
		return func() { _, _ = client.Close(), server.Close() }
	}

	require.True(t, l.silent(rec, pid, now))
	require.Empty(t, looks(5))

	datagram()
	require.Equal(t, []int{0, 3}, looks(6), "a datagram")

	for range 10 {
		connect()()
		require.Empty(t, looks(5), "a probe every 10 s")
	}

	for range 3 {
		connect()()
	}
	require.Equal(t, []int{0, 3}, looks(6), "more connections than probes")

	hangUp := connect()
	require.Equal(t, []int{0}, looks(10), "a connection that says nothing")
	hangUp()
	require.Equal(t, []int{2}, looks(6))

	datagram()
	rec.Drain = api.DrainReplace
	require.False(t, l.silent(rec, pid, now), "the look after the notice is not put off")

	l.rest()
	require.Empty(t, looks(5), "nobody looks")
	require.False(t, new(listener).silent(rec, 0, now), "a pod that cannot be heard is not silent")
}
