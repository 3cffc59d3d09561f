//go:build e2e

package e2e

import (
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func loadBalancer(workload string) *corev1.Service {
	service := ArenaService(workload)
	service.Spec.Type = corev1.ServiceTypeLoadBalancer
	return service
}

// outsideRoutes are the ways from outside through one node's node ports.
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

func (s *Service) through(n Node) func(Family) netip.AddrPort {
	return func(f Family) netip.AddrPort { return s.LoadBalancer(n, f) }
}

// awaitShut waits until a new flow gets no answer on any of the routes, whether it is refused or dropped. It tries
// them all at once, so that it can afford a timeout that a slow answer on a busy machine does not run into.
func awaitShut(t *testing.T, routes ...Route) {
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
