//go:build e2e

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// overSmallMTU plays from Far, through each node and in each family. In every case the unit has not yet learned the
// path's MTU to the player.
func overSmallMTU(t *testing.T, network Network, play func(t *testing.T, player *Player, unit *Pod)) {
	ns := NewNamespace(t)
	service := ns.Expose(loadBalancer("arena"))
	unit := ns.StartUnits(ArenaPod("unit", 1))[0] // It sees a relayed player under another address, and so learns the MTU again.
	for _, n := range Nodes {
		for _, f := range Families {
			t.Run(fmt.Sprint(n.Name(), "/", f), func(t *testing.T) {
				route := Route{Far, network, service.LoadBalancer(n, f)}
				route.Await(t, "unit")
				player, err := route.Dial()
				require.NoError(t, err)
				defer player.Leave()
				play(t, player, unit)
			})
		}
	}
}

// payload returns text in which no part repeats, so that a fragment in the wrong place shows.
func payload(size int) string {
	var b strings.Builder
	for i := 0; b.Len() < size; i++ {
		b.WriteString(strconv.Itoa(i))
	}
	return b.String()[:size]
}

func TestLargeDatagramsCrossASmallMTU(t *testing.T) {
	t.Parallel()
	overSmallMTU(t, UDP, func(t *testing.T, player *Player, _ *Pod) {
		// Between a bridge and an overlay, the kernel cuts the unit's IPv6 fragments anew, to the overlay's MTU. They are
		// then lost under kube-proxy too.
		if strings.HasSuffix(t.Name(), "n2/IPv6") {
			needPlainRoutes(t)
		}
		// IPv6 routers do not fragment, so each end loses a datagram to learning the MTU.
		player.Timeout = 500 * time.Millisecond
		Eventually(t, func(c *assert.CollectT) {
			_, err := player.Ask(payload(4000))
			assert.NoError(c, err)
		})
		player.Timeout = answerTimeout
		for range 20 {
			_, err := player.Ask(payload(4000))
			require.NoError(t, err)
		}
	})
}

func TestLargeTransferCrossesASmallMTU(t *testing.T) {
	t.Parallel()
	overSmallMTU(t, TCP, func(t *testing.T, player *Player, unit *Pod) {
		var answer Answer
		for i := range 100 {
			var err error
			answer, err = player.Ask(payload(50_000 + i))
			require.NoError(t, err)
		}
		path := unit.Node().Run(t, "nsenter", "--net", "--target", strconv.Itoa(unit.PID()), "ip", "route", "get", answer.Seen.Addr().String())
		assert.Contains(t, path, "mtu 1280", "the unit has received the router's ICMP error")
	})
}

func TestLargeDatagramsInsideTheCluster(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	service := ns.Expose(loadBalancer("arena"))
	unit := ns.StartUnits(publicUnit("unit", 1))[0]
	for _, host := range []Host{Client, Node(1).Host(t), ns.Start(PlainPod("client", 2))[0].Host()} {
		for _, f := range Families {
			for _, route := range []Route{{host, Sendto, service.LoadBalancer(2, f)}, {host, Sendto, publicAddr(unit, "game", f)}} {
				route.Await(t, "unit")
				player, err := route.Dial()
				require.NoError(t, err)
				_, err = player.Ask(payload(4000))
				// IPv6 routers do not fragment, so an overlay's smaller MTU has to be learned first.
				if f == IPv6 && errors.Is(err, syscall.EMSGSIZE) {
					player.Leave()
					player, err = route.Dial()
					require.NoError(t, err)
					_, err = player.Ask(payload(4000))
				}
				assert.NoError(t, err, "as a flow's first packet, by %s", route)
				player.Leave()
			}
		}
	}
}

func TestUnusualHeadersAreTranslated(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	service := ns.Expose(loadBalancer("arena"))
	ns.StartUnits(ArenaPod("unit", 1))
	for name, option := range map[string]struct {
		family      Family
		level, name int
		value       string
	}{
		"no UDP checksum":          {IPv4, unix.SOL_SOCKET, unix.SO_NO_CHECK, "\x01\x01\x01\x01"},
		"IPv4 options":             {IPv4, unix.SOL_IP, unix.IP_OPTIONS, "\x01\x01\x01\x01\x01\x01\x01\x00"},
		"IPv6 destination options": {IPv6, unix.SOL_IPV6, unix.IPV6_DSTOPTS, "\x00\x00\x01\x04\x00\x00\x00\x00"},
	} {
		for _, n := range Nodes {
			route := Route{Far, UDP, service.LoadBalancer(n, option.family)}
			route.Await(t, "unit")
			player, err := route.Dial()
			require.NoError(t, err)
			raw, err := player.conn.(syscall.Conn).SyscallConn()
			require.NoError(t, err)
			require.NoError(t, raw.Control(func(fd uintptr) {
				require.NoError(t, unix.SetsockoptString(int(fd), option.level, option.name, option.value))
			}))
			answer, err := player.Ask("hello")
			if assert.NoError(t, err, "%s by %s", name, route) && n == 1 {
				assert.Equal(t, player.Addr(), answer.Seen, "%s went by kube-proxy", name)
			}
			player.Leave()
		}
	}
}

func TestReusedPortIsANewFlow(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	service := ns.Expose(loadBalancer("arena"))
	pods := ns.StartUnits(ArenaPod("a", 1), ArenaPod("b", 1))
	for _, n := range Nodes {
		route := Route{Client, TCP, service.LoadBalancer(n, IPv4)}
		route.Await(t, "a", "b")
		dialer := net.Dialer{Control: Client.control, Timeout: answerTimeout, LocalAddr: &net.TCPAddr{Port: 5000}}
		for i := range 4 {
			open, full := pods[i%2], pods[1-i%2]
			full.Signal("accepting", "false")
			conn, err := dialer.Dial("tcp", route.To.String())
			require.NoError(t, err)
			answer, err := (&Player{answerTimeout, conn, bufio.NewReader(conn)}).Ask("hello")
			require.NoError(t, conn.(*net.TCPConn).SetLinger(0)) // frees the port at once
			require.NoError(t, conn.Close())
			require.NoError(t, err)
			assert.Equal(t, open.Name, answer.Unit)
			acceptAgain(ns, full)
		}
	}
}

func TestNetworkPolicyStillApplies(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	service := ns.Expose(loadBalancer("arena"))
	unit := ns.StartUnits(ArenaPod("unit", 1))[0]
	route := Route{Client, TCP, service.LoadBalancer(1, IPv4)}
	route.Await(t, "unit")

	// A CNI enforces a NetworkPolicy with a rule like this one.
	Node(1).Run(t, "nft", fmt.Sprintf(`add table ip %s; add chain ip %[1]s policy_check { type filter hook forward priority 0; };
		add rule ip %[1]s policy_check ip saddr 198.18.0.100 ip daddr %s meta l4proto tcp reject with tcp reset`, ns.Name, unit.Addr(IPv4)))
	defer Node(1).Run(t, "nft", "delete table ip "+ns.Name)
	route.Reaches(t, Refused)
	Route{Far, TCP, route.To}.Reaches(t, "unit")
}

func TestUplinkAppearsAndChangesItsAddress(t *testing.T) {
	ns := NewNamespace(t)
	port := ns.Expose(ArenaService("arena")).NodePort(1, IPv4, TCP).Port()
	unit := ns.StartUnits(ArenaPod("unit", 1))[0]

	Cluster(t, "client", "ip", "link", "add", "eth1", "up", "type", "veth", "peer", "name", "eth1", "netns", namespaceOf("n1"))
	defer Cluster(t, "client", "ip", "link", "delete", "eth1")
	Cluster(t, "client", "ip", "address", "add", "198.18.202.100/24", "dev", "eth1")
	for _, host := range []int{1, 2} {
		address := IPv4.addr(18, 202, host)
		Node(1).Run(t, "sh", "-ec", fmt.Sprintf("ip -4 address flush eth1; ip address add %s/24 dev eth1; ip link set eth1 up", address))
		route := Route{Client, TCP, netip.AddrPortFrom(address, port)}
		Eventually(t, func(c *assert.CollectT) {
			player, answer, err := route.join(time.Second)
			require.NoError(c, err)
			defer player.Leave()
			assert.Equal(c, player.Addr(), answer.Seen, "kube-proxy would hide the player's address")
		})
		unit.Signal("accepting", "false")
		route.Reaches(t, Refused)
		unit.Signal("accepting", "true")
	}
}
