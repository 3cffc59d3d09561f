package players

import (
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// sessionPackets is enough packets at once to count as a player, and not as a query.
const sessionPackets = 10

func TestPlayerCountsUntilQuietAfter(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		r := newWatchedFixture(t)
		game, fast, slow, to := r.pod.udp(gamePort), r.outside.udp(0), r.outside.udp(0), r.pod.at(f, gamePort)
		r.send(1, slow, game, to)
		r.requirePlayers(1)
		r.elapse(12 * time.Second)
		r.requirePlayers(0, "it looked like a query")
		r.send(1, slow, game, to)
		r.send(sessionPackets, fast, game, to)
		r.elapse(quietAfter / 2)
		r.requirePlayers(2)

		r.send(1, slow, game, to)
		r.send(sessionPackets, game, fast, r.outside.at(f, portOf(fast)))
		r.elapse(quietAfter/2 + time.Second)
		r.requirePlayers(1, "what the server sends keeps nobody")

		shorter := r.pod.settings("pod")
		shorter.QuietAfter = 20 * time.Second
		require.NoError(t, r.Watch(shorter))
		r.requirePlayers(0)
	})
}

func TestUnreadDatagramsCount(t *testing.T) {
	r := newWatchedFixture(t)
	r.pod.udp(gamePort)
	_, err := r.outside.udp(0).WriteToUDPAddrPort([]byte("x"), r.pod.at(ipv4, gamePort))
	require.NoError(t, err)
	r.await(Count{Players: 1})
}

func TestServerBrowserNeverBecomesAPlayer(t *testing.T) {
	r := newWatchedFixture(t)
	game, browser := r.pod.udp(gamePort), r.outside.udp(0)
	for range 10 {
		for range 2 { // a challenge, and the query itself
			r.send(1, browser, game, r.pod.at(ipv4, gamePort))
			r.send(1, game, browser, r.outside.at(ipv4, portOf(browser)))
		}
		r.requirePlayers(1)
		r.elapse(6 * time.Second)
		r.requirePlayers(0)
		r.elapse(24 * time.Second)
	}
}

func TestFragmentsAndExtensionHeaders(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		r := newWatchedFixture(t)
		game, player := r.pod.udp(gamePort), r.outside.udp(0)
		raw, err := player.SyscallConn()
		require.NoError(t, err)
		require.NoError(t, raw.Control(func(fd uintptr) {
			require.NoError(t, unix.SetsockoptString(int(fd), unix.IPPROTO_IP, unix.IP_OPTIONS, "\x01\x01\x01\x01"))
			require.NoError(t, unix.SetsockoptString(int(fd), unix.IPPROTO_IPV6, unix.IPV6_DSTOPTS, "\x00\x00\x01\x04\x00\x00\x00\x00"))
		}))
		payload := make([]byte, 5000)
		for i := range payload {
			payload[i] = byte(i / 7) // Each fragment would seem to have other ports.
		}
		r.sendBytes(payload, player, r.pod.udp(metricsPort), r.pod.at(f, metricsPort))
		r.requirePlayers(0)
		r.sendBytes(payload, player, game, r.pod.at(f, gamePort))
		r.requirePlayers(1)
	})
}

func TestAnswersAreNotPlayers(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		r := newWatchedFixture(t)
		game, dns, master, backend := r.pod.udp(gamePort), r.outside.udp(53), r.outside.udp(27950), r.outside.udp(8125)
		resolver := r.pod.udp(0)
		client := r.pod.dial(net.Dialer{}, "udp", r.outside.at(f, 8125)).(*net.UDPConn)
		ask := func(from, peer *net.UDPConn) {
			r.send(1, from, peer, r.outside.at(f, portOf(peer)))
			r.send(2, peer, from, r.pod.at(f, portOf(from)))
			r.requirePlayers(0)
		}
		for range 10 {
			for range 10 {
				ask(resolver, dns)
				ask(client, backend)
			}
			ask(game, master)
			r.elapse(10 * time.Second)
			r.send(1, dns, resolver, r.pod.at(f, portOf(resolver)))
			r.requirePlayers(0, "a late answer")
		}
	})
}

func TestManyRequestsDoNotFillTheTable(t *testing.T) {
	r := newWatchedFixture(t)
	dns := r.outside.udp(53)
	for port := range 1000 {
		resolver := r.pod.udp(40000 + port)
		r.send(1, resolver, dns, r.outside.at(ipv4, 53))
		r.send(1, dns, resolver, r.pod.at(ipv4, portOf(resolver)))
		require.NoError(t, resolver.Close())
	}
	r.requirePlayers(0)
}

func TestPlayerToWhomTheServerSpokeFirst(t *testing.T) {
	r := newWatchedFixture(t)
	game, player := r.pod.udp(34197), r.outside.udp(0) // The game's port is in the ephemeral range.
	for range sessionPackets {
		r.send(1, game, player, r.outside.at(ipv4, portOf(player)))
		r.send(1, player, game, r.pod.at(ipv4, 34197))
	}
	r.elapse(quietAfter / 2)
	r.requirePlayers(1)
}

func TestOtherDatagramsAreNotPlayers(t *testing.T) {
	r := newWatchedFixture(t)
	game, player := r.pod.udp(gamePort), r.outside.udp(0)
	r.send(sessionPackets, player, r.pod.udp(metricsPort), r.pod.at(ipv4, metricsPort))
	r.send(sessionPackets, r.pod.udp(0), game, netip.AddrPortFrom(netip.IPv6Loopback(), gamePort))
	r.send(sessionPackets, r.node.udp(0), game, netip.AddrPortFrom(ipv4.addr(r.pod.subnet, 255), gamePort))
	r.requirePlayers(0)

	r.send(sessionPackets, player, game, r.pod.at(ipv4, gamePort))
	r.requirePlayers(1)
	ignoring := r.pod.settings("pod")
	ignoring.IgnorePorts = nil
	for port := range uint16(64) {
		ignoring.IgnorePorts = append(ignoring.IgnorePorts, gamePort-63+port)
	}
	require.NoError(t, r.Watch(ignoring))
	r.send(sessionPackets, player, game, r.pod.at(ipv4, gamePort))
	r.requirePlayers(0)

	ignoring.IgnorePorts = append(ignoring.IgnorePorts, 1)
	require.ErrorContains(t, r.Watch(ignoring), "the limit is 64")
	require.True(t, r.Count("pod").Unsure)
}

func TestFloodStaysInItsPod(t *testing.T) {
	r := newWatchedFixture(t)
	other := r.addHost()
	require.NoError(t, r.Watch(other.settings("other")))
	game, player := r.pod.udp(gamePort), r.outside.udp(0)
	r.send(sessionPackets, player, game, r.pod.at(ipv4, gamePort))
	r.send(sessionPackets, player, other.udp(gamePort), other.at(ipv4, gamePort))
	stranger := r.outside.udp(0)
	for port := range uint16(1000) {
		_, err := stranger.WriteToUDPAddrPort([]byte("x"), r.pod.at(ipv4, 20000+port))
		require.NoError(t, err)
	}
	r.send(1, stranger, game, r.pod.at(ipv4, gamePort))
	require.Equal(t, Count{Players: 1}, r.number("other"))
	r.elapse(6 * time.Second)
	require.Equal(t, Count{Players: 1, Unsure: true}, r.number("pod"))
	r.elapse(quietAfter)
	r.requirePlayers(0)
}

func TestWatchAllowsForEarlierDatagrams(t *testing.T) {
	for name, c := range map[string]struct {
		newContainerAge time.Duration
		received        bool
		unsure          time.Duration
	}{
		"an old pod":                  {0, true, quietAfter},
		"an old pod that got nothing": {0, false, 0},
		"a new container":             {time.Hour, true, 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t)
			r.newContainerAge = c.newContainerAge
			if game := r.pod.udp(gamePort); c.received {
				r.send(1, r.outside.udp(0), game, r.pod.at(ipv6, gamePort))
			}
			r.watch()
			r.elapse(c.unsure / 3)
			require.Equal(t, Count{Unsure: c.received}, r.Count("pod"))
			r.elapse(c.unsure)
			r.requirePlayers(0)
		})
	}
}

func TestSpectatorOfAStreamCounts(t *testing.T) {
	r := newWatchedFixture(t)
	game, spectator := r.pod.udp(gamePort), r.outside.udp(0)
	for range 2 {
		for range 5 {
			r.send(1, game, spectator, r.outside.at(ipv4, portOf(spectator)))
			r.elapse(time.Second)
		}
		r.send(1, spectator, game, r.pod.at(ipv4, gamePort))
	}
	r.requirePlayers(1)
}
