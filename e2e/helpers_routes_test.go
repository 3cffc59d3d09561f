//go:build e2e

package e2e

import (
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"zaroz.dev/zaroz/api"
)

// outsideRoutes returns the routes from Client to one node's node ports, for both protocols and families.
func outsideRoutes(svc *Service, n Node) (routes []Route) {
	for _, f := range Families {
		for _, network := range []Network{UDP, TCP} {
			routes = append(routes, Route{Client, network, svc.NodePort(n, f, network)})
		}
	}
	return routes
}

// routesTo returns a route for TCP and for UDP in each family.
func routesTo(from Host, to func(Family) netip.AddrPort) (routes []Route) {
	for _, f := range Families {
		routes = append(routes, Route{from, TCP, to(f)}, Route{from, Sendto, to(f)})
	}
	return routes
}

// through returns the Service's load-balancer addresses that lead through node n, in the form that routesTo takes.
func (s *Service) through(n Node) func(Family) netip.AddrPort {
	return func(f Family) netip.AddrPort { return s.LoadBalancer(n, f) }
}

// awaitUnreachable waits until a new flow gets no answer on any of the routes, whether it is refused or dropped. It tries
// them all at once, so that it can afford a timeout that a slow answer on a busy machine does not run into.
func awaitUnreachable(t *testing.T, routes ...Route) {
	t.Helper()
	Eventually(t, func(c *assert.CollectT) {
		reached := make([]string, len(routes))
		var tries sync.WaitGroup
		for i, route := range routes {
			tries.Go(func() {
				if player, answer, err := route.join(2 * time.Second); err == nil {
					player.Leave()
					reached[i] = answer.Unit
				}
			})
		}
		tries.Wait()
		for i, unit := range reached {
			assert.Empty(c, unit, "%s reaches a unit", routes[i])
		}
	})
}

// publicAddr waits until the unit has the named public endpoint, and returns its address.
func publicAddr(pod *Pod, name string, f Family) netip.AddrPort {
	pod.t.Helper()
	var i int
	unit := pod.AwaitUnit(func(c *assert.CollectT, unit *api.Unit) {
		i = slices.IndexFunc(unit.Status.PublicEndpoints, func(e api.PublicEndpoint) bool { return e.Name == name })
		assert.GreaterOrEqual(c, i, 0, "the public endpoint %s", name)
	})
	return netip.AddrPortFrom(pod.Node().Addr(f), uint16(unit.Status.PublicEndpoints[i].Port))
}

// publicRoutes returns the routes from Client to a unit's public ports "game" and "game-tcp".
func publicRoutes(pod *Pod) (routes []Route) {
	for _, f := range Families {
		routes = append(routes, Route{Client, UDP, publicAddr(pod, "game", f)}, Route{Client, TCP, publicAddr(pod, "game-tcp", f)})
	}
	return routes
}

func addressesOf(routes []Route) (addresses []netip.AddrPort) {
	for _, route := range routes {
		addresses = append(addresses, route.To)
	}
	return addresses
}

func awaitAll(t testing.TB, routes []Route, units ...string) {
	t.Helper()
	for _, route := range routes {
		route.Await(t, units...)
	}
}

func allReach(t testing.TB, routes []Route, units ...string) {
	t.Helper()
	for _, route := range routes {
		route.Reaches(t, units...)
	}
}
