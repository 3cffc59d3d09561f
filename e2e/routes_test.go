//go:build e2e

package e2e

import (
	"net/netip"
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

// awaitShut waits until no new flow gets an answer, be it refused or dropped.
func awaitShut(t *testing.T, routes ...Route) {
	t.Helper()
	for _, route := range routes {
		Eventually(t, func(c *assert.CollectT) {
			player, answer, err := route.join(300 * time.Millisecond)
			if !assert.Error(c, err, "%s reached %s", route, answer.Unit) {
				player.Leave()
			}
		})
	}
}
