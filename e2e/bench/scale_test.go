//go:build bench

package bench

import (
	"fmt"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/e2e"
)

// These are the usual size. The large size is ten times as much.
const usualUnits, usualServices, usualFlows = largePool / 10, 10, 1000

// size is one of the two nodes that are compared.
type size struct {
	t     *testing.T
	hooks *hooks
	unit  *signaller
	flows []net.Conn

	perPacket, perSignal series
}

// scale has the large size on node 1 and the usual one on node 2. Services are on every node, so
// they come and go between the rounds.
func scale(t *testing.T, s *testCluster) {
	largeNS, ns := s.grow(t, largePool), rowNamespace(t)
	pool := probeWorkload("arena", 2, usualUnits)
	ns.Create(pool)
	usual := newSize(t, ns, ns.AwaitPool(pool)[0], usualFlows)
	large := newSize(t, largeNS, largeNS.Pod(largeNS.Units(t)[0].Name), 10*usualFlows)
	services := otherServices(t, ns)

	for range 3 {
		services(usualServices - 2)
		usual.measure()
		services(10*usualServices - 2)
		large.measure()
	}
	s.addRatios("BPF time for a packet at ten times the size", nanos, large.perPacket, "usual size", usual.perPacket, atMost(1.2))
	s.addLatencies("signal to map at ten times the size", micros, large.perSignal, "usual size", usual.perSignal, atMost(1.2))
	s.addFigure("the agent's anonymous memory at that size", mebibytes, large.hooks.agent.anonymous(), nil)
	s.addFigure("BPF maps at that size", mebibytes, mapBytes(t, 1), nil)
}

func newSize(t *testing.T, ns *e2e.Namespace, unit *e2e.Pod, flows int) *size {
	node, service := unit.Node(), ns.Expose(e2e.ArenaService("arena"))
	awaitServer(t, service.NodePort(node, e2e.IPv4, e2e.TCP))
	z := &size{t: t, hooks: hooksOf(t, node), unit: signallerFor(t, unit)}
	z.open(service.NodePort(node, e2e.IPv4, e2e.UDP), flows)
	// The datapath confirms a flow once its packets have gone on for two seconds.
	z.play()
	time.Sleep(2 * time.Second)
	z.play()
	return z
}

func (z *size) open(to netip.AddrPort, flows int) {
	for range flows {
		conn, err := e2e.Client.DialContext(z.t.Context(), "udp4", to.String())
		require.NoError(z.t, err)
		z.t.Cleanup(func() { _ = conn.Close() })
		z.flows = append(z.flows, conn)
	}
}

// play sends a few packets on each flow. A flow's first packet in each second costs more than the others, and this
// gives both sizes the same share of such packets.
func (z *size) play() {
	const packets = 4
	packet := make([]byte, 64)
	for _, flow := range z.flows {
		require.NoError(z.t, flow.SetDeadline(time.Now().Add(e2e.WaitTimeout)))
		for _, step := range []func([]byte) (int, error){flow.Write, flow.Read} {
			for range packets {
				_, err := step(packet)
				require.NoError(z.t, err)
			}
		}
	}
}

func (z *size) measure() {
	awaitIdleMachine(z.t)
	z.perPacket = append(z.perPacket, z.hooks.perPacket(z.play))
	z.perSignal = append(z.perSignal, alternate(300, z.unit.byFile)[0]...)
}

// otherServices returns a function that sets the number of Services for workloads without units.
func otherServices(t *testing.T, ns *e2e.Namespace) func(n int) {
	var services []*corev1.Service
	return func(n int) {
		for ; len(services) > n; services = services[:len(services)-1] {
			ns.Delete(services[len(services)-1])
		}
		for len(services) < n {
			services = append(services, ns.Expose(e2e.ArenaService(fmt.Sprint("other-", len(services)))).Service)
		}
		e2e.Eventually(t, func(c *assert.CollectT) {
			for _, node := range e2e.Nodes {
				assert.Equal(c, n+2, servicesIn(t, node))
			}
		})
	}
}
