//go:build e2e

package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestOrdinaryServiceIsUnaffected(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	ours := ns.Expose(ArenaService("arena"))
	spec := ArenaService("plain")
	spec.Labels, spec.Spec.Selector = nil, map[string]string{"app": "plain"}
	spec.Spec.Type = corev1.ServiceTypeLoadBalancer
	plain := ns.Expose(spec)
	backend := PlainPod("plain", 1)
	backend.Labels["app"] = "plain"
	pods := ns.Start(backend, ArenaPod("unit", 1))
	inPod, onNode := pods[1].Host(), Node(2).Host(t)

	var routes []Route
	for _, f := range Families {
		for _, network := range []Network{TCP, UDP, Sendto} {
			routes = append(routes,
				Route{Client, network, plain.NodePort(1, f, network)},
				Route{Client, network, plain.NodePort(2, f, network)},
				Route{Far, network, plain.LoadBalancer(1, f)},
				Route{Client, network, plain.ExternalIP(2, f)},
				Route{inPod, network, plain.ClusterIP(f)},
				Route{onNode, network, plain.ClusterIP(f)})
		}
	}
	awaitAll(t, routes, "plain")
	crowd := ConnectPlayers(t, 1, routes...)

	toOurs := Route{Client, UDP, ours.NodePort(1, IPv4, UDP)}
	toOurs.Await(t, "unit")
	pods[1].Signal("accepting", "false")
	toOurs.Await(t, Refused)
	allReach(t, routes, "plain")
	crowd.Finish()
}
