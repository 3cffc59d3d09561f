//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPublicEndpointsReachTheirUnitInOrOutOfTheSet(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	pods := ns.StartUnits(publicUnit("unit", 1), publicUnit("near", 1), publicUnit("away", 2))
	unit := pods[0]

	udp, tcp := publicAddr(unit, "game", IPv4).Port(), publicAddr(unit, "game-tcp", IPv4).Port()
	for _, port := range []uint16{udp, tcp} {
		assert.True(t, 20000 <= port && port <= 29999, "port %d", port)
	}
	var file struct {
		Endpoints json.RawMessage `json:"public_endpoints"`
	}
	require.NoError(t, json.Unmarshal([]byte(unit.Read(t, "unit.json")), &file))
	assert.JSONEq(t, fmt.Sprintf(`[{"name": "game", "protocol": "UDP", "host": "198.18.0.11", "port": %d},
		{"name": "game-tcp", "protocol": "TCP", "host": "198.18.0.11", "port": %d}]`, udp, tcp), string(file.Endpoints))

	var routes []Route
	for _, host := range []Host{Client, Far, unit.Host(), pods[1].Host(), pods[2].Host(), Node(1).Host(t), Node(2).Host(t)} {
		for _, f := range Families {
			udp := netip.AddrPortFrom(Node(1).Addr(f), udp)
			routes = append(routes, Route{host, TCP, withPort(udp, int32(tcp))}, Route{host, UDP, udp}, Route{host, Sendto, udp})
		}
	}
	allReach(t, routes, "unit")
	crowd := ConnectPlayers(t, 1, routes...)
	unit.Signal("accepting", "false")
	allReach(t, routes, "unit")
	crowd.Finish()

	ns.Delete(unit.Pod)
	Route{Client, TCP, netip.AddrPortFrom(Node(1).Addr(IPv4), tcp)}.Await(t, Refused)
}

func TestOneSocketTalksToTheServiceAndToThePublicEndpoint(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	service := ns.Expose(loadBalancer("arena"))
	unit := ns.StartUnits(publicUnit("unit", 1))[0]
	for _, host := range []Host{Client, Node(1).Host(t), Node(2).Host(t)} {
		for _, f := range Families {
			route := Route{host, Sendto, service.LoadBalancer(1, f)}
			route.Await(t, "unit")
			player, err := route.Dial()
			require.NoError(t, err)
			socket := player.conn.(*unconnected)
			for _, socket.to = range slices.Repeat([]netip.AddrPort{route.To, publicAddr(unit, "game", f)}, 3) {
				_, err := player.Ask("hello")
				assert.NoError(t, err)
			}
			player.Leave()
		}
	}
}
