//go:build e2e && full

package e2e

import (
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// The range has room for exactly 250 units, so one number that is lost or out of place leaves a unit without ports.
func TestNoPublicPortIsLostOnAFullNode(t *testing.T) {
	const units, comeAndGo, batch, first = 250, 1000, 10, 12000
	ns := NewNamespace(t)
	awaitNoUnits(t)
	defer rollAgents(t)
	rollAgents(t, fmt.Sprintf("--public-port-range=%d-%d", first, first+3*units-1))

	pods := make([]*Pod, units)
	for started := 0; started < units+comeAndGo; started += batch {
		slots := pods[started%units:][:batch]
		var specs []*corev1.Pod
		for i, old := range slots {
			if old != nil {
				ns.Delete(old.Pod, client.GracePeriodSeconds(1))
			}
			spec := publicUnit(fmt.Sprint("unit-", started+i), 1)
			server := &spec.Spec.Containers[0]
			// So many game servers would keep two cores busy, so the test listens in their place.
			server.Command = []string{"sh", "-c", "trap exit TERM; echo >/zaroz/signals/ready; sleep 100000 & wait"}
			server.Ports[1].ContainerPort++
			server.Ports = append(server.Ports, corev1.ContainerPort{Name: "query", ContainerPort: GamePort + 2, Protocol: corev1.ProtocolUDP})
			spec.Annotations[api.PublicPortsAnnotation] += ", query"
			specs = append(specs, spec)
		}
		for _, old := range slots {
			if old != nil {
				awaitGone(ns, old.Name, &corev1.Pod{}) // The kubelet refuses a pod beyond its limit.
			}
		}
		copy(slots, ns.StartUnits(specs...))
	}

	owners, player := map[uint16]string{}, newQuakePeer(t, Client)
	for _, pod := range pods {
		game := publicAddr(pod, "game", IPv4)
		server := listenQuake(t, pod.Host(), GamePort)
		player.send(net.UDPAddrFromAddrPort(game), pod.Name)
		server.receive(pod.Name)
		for i, name := range []string{"game", "game-tcp", "query"} {
			port := publicAddr(pod, name, IPv4).Port()
			require.Equal(t, game.Port()+uint16(i), port)
			require.Empty(t, owners[port])
			owners[port] = pod.Name
		}
	}
}
