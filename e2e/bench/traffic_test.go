//go:build bench

package bench

import (
	"fmt"
	"net/netip"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"zaroz.dev/zaroz/e2e"
)

// Each route to the server has its own port there, so that none inherits the old connections of another.
const proxiedPort, directPort = e2e.GamePort + 1, e2e.GamePort + 2

// Many short rounds cancel more of the machine's noise than a few long ones.
const trafficRounds, trafficRound = 80, "20ms"

type load struct {
	name, what string
	network    e2e.Network
	unit       unit
}

var (
	udpLoad     = load{"udp", "64-byte UDP packets", e2e.UDP, in("k a second", 1e3)}
	connectLoad = load{"connect", "new TCP connections", e2e.TCP, in("k a second", 1e3)}
	loads       = []load{udpLoad, {"stream", "TCP throughput", e2e.TCP, in("Gbit/s", 1e9)}, connectLoad}
)

// lastCore runs both the client and the server, and so the whole path of a packet. The rate is then what one core can
// carry, and time that Zaroz adds cannot hide on an idle core. Both have the policy SCHED_BATCH, so that they do not
// preempt each other for each packet, which would hide it too.
var lastCore = strconv.Itoa(runtime.NumCPU() - 1)

func (l load) sent(t *testing.T, to netip.AddrPort, h *hooks, withZaroz bool) func() float64 {
	return func() float64 {
		h.set(withZaroz)
		out := e2e.Cluster(t, "client", "taskset", "-c", lastCore, "chrt", "--batch", "0", probePath, l.name, to.String(), trafficRound)
		rate, err := strconv.ParseFloat(strings.TrimSpace(out), 64)
		require.NoError(t, err)
		return rate
	}
}

// startServer starts the probe as a server on lastCore, and gives the players' host a route to the pod's own address.
func startServer(t *testing.T, ns *e2e.Namespace, spec *corev1.Pod, ports ...int) *e2e.Pod {
	args := []string{"serve"}
	for _, port := range ports {
		args = append(args, strconv.Itoa(port))
	}
	c := &withProbe(spec, args...).Spec.Containers[0]
	c.Env = append(c.Env, corev1.EnvVar{Name: "GOMAXPROCS", Value: "1"})
	pod := ns.Start(spec)[0]
	pod.Node().Run(t, "taskset", "-apc", lastCore, strconv.Itoa(pod.PID()))
	pod.Node().Run(t, "chrt", "--batch", "--all-tasks", "--pid", "0", strconv.Itoa(pod.PID()))
	e2e.Cluster(t, "client", "ip", "route", "replace", pod.Addr(e2e.IPv4).String(), "via", pod.Node().Addr(e2e.IPv4).String())
	return pod
}

// awaitServer waits until the server answers. It uses TCP, because conntrack could keep a UDP flow that came too early
// on the wrong path.
func awaitServer(t *testing.T, to netip.AddrPort) {
	require.Eventually(t, func() bool {
		return exec.Command("./cluster.sh", "client", "timeout", "1", probePath, "connect", to.String(), "1ms").Run() == nil
	}, e2e.WaitTimeout, e2e.WaitTimeout/600, "%s answers", to)
}

// proxyModes are those of kube-proxy on the nodes, in order.
var proxyModes = []string{"iptables", "nftables"}

// rivals are a Service of Zaroz's and one of kube-proxy's, over the same pods.
type rivals struct {
	ns           *e2e.Namespace
	ours, theirs *e2e.Service
}

func newRivals(ns *e2e.Namespace) rivals {
	spec := kubeProxyService("open")
	for i := range spec.Spec.Ports {
		spec.Spec.Ports[i].TargetPort = intstr.FromInt32(proxiedPort)
	}
	return rivals{ns, ns.Expose(e2e.ArenaService("arena")), ns.Expose(spec)}
}

// A contest is a server that both Services lead to.
type contest struct {
	rivals
	node   e2e.Node
	server *e2e.Pod
}

// on starts a server on the node whose kube-proxy has that mode.
func (r rivals) on(t *testing.T, mode string) contest {
	node := e2e.Nodes[slices.Index(proxyModes, mode)]
	require.Equal(t, mode, node.Run(t, "curl", "-fsS", "--noproxy", "*", "http://127.0.0.1:10249/proxyMode"))
	unit := e2e.ArenaPod("server-"+node.String(), node)
	unit.Labels["open"] = "true"
	server := startServer(t, r.ns, unit, e2e.GamePort, proxiedPort, directPort)
	server.AwaitReason("")
	awaitServer(t, r.ours.NodePort(node, e2e.IPv4, e2e.TCP))
	awaitServer(t, r.theirs.NodePort(node, e2e.IPv4, e2e.TCP))
	return contest{r, node, server}
}

func (c contest) throughZaroz(t *testing.T, l load, h *hooks) func() float64 {
	return l.sent(t, c.ours.NodePort(c.node, e2e.IPv4, l.network), h, true)
}

func (c contest) throughKubeProxy(t *testing.T, l load, h *hooks) func() float64 {
	return l.sent(t, c.theirs.NodePort(c.node, e2e.IPv4, l.network), h, false)
}

func traffic(t *testing.T, s *testCluster) {
	rivals := newRivals(rowNamespace(t))
	for i, mode := range proxyModes {
		c := rivals.on(t, mode)
		h := hooksOf(t, c.node, c.server)
		awaitIdleMachine(t)

		for _, l := range loads {
			all := alternate(trafficRounds, c.throughZaroz(t, l, h), c.throughKubeProxy(t, l, h),
				l.sent(t, netip.AddrPortFrom(c.server.Addr(e2e.IPv4), directPort), h, false))
			what := fmt.Sprintf("%s, node with %s", l.what, mode)
			s.addRatios(what, l.unit, all[0], "kube-proxy", all[1], atLeast(0.98))
			s.addRatios(what, l.unit, all[0], "pod's address", all[2], atLeast(0.95))
		}
		if i == 0 {
			h.set(true)
			addBPFShare(s, "BPF time on the uplink for each of those UDP packets", hooksOf(t, c.node), c.throughZaroz(t, udpLoad, h))
		}
		h.set(true)
	}
}

// addBPFShare compares the kernel's timing of the BPF programs with the whole time that a packet takes. That is far
// steadier than a ratio of two rates.
func addBPFShare(s *testCluster, what string, h *hooks, rate func() float64) {
	var inBPF, whole series
	for range 20 {
		inBPF = append(inBPF, h.perPacket(func() { whole = append(whole, 1/rate()) }))
	}
	s.addComparison(what, nanos, inBPF.median(), "its whole way", whole.median(), nil)
}

// bystander measures traffic to a pod that is not a unit, on a node that has a unit and one of Zaroz's Services.
func bystander(t *testing.T, s *testCluster) {
	ns := rowNamespace(t)
	ours := ns.Expose(e2e.ArenaService("arena"))
	ns.StartUnits(withProbe(e2e.ArenaPod("unit", 1), serveGame...))
	server := startServer(t, ns, e2e.PlainPod("server", 1), directPort)
	awaitServer(t, ours.NodePort(1, e2e.IPv4, e2e.TCP))
	h, to := hooksOf(t, 1), netip.AddrPortFrom(server.Addr(e2e.IPv4), directPort)
	awaitIdleMachine(t)
	for _, l := range loads {
		all := alternate(trafficRounds, l.sent(t, to, h, true), l.sent(t, to, h, false))
		s.addRatios("unrelated "+l.what, l.unit, all[0], "no agent", all[1], atLeast(0.98))
	}
	addBPFShare(s, "BPF time for each unrelated UDP packet", h, udpLoad.sent(t, to, h, true))

	for _, l := range loads {
		// The clients come again for each load, since a silent flow ends after three minutes.
		h.set(true)
		visit(t, ours.NodePort(1, e2e.IPv4, e2e.UDP), recentClients)
		awaitIdleMachine(t)
		all := alternate(trafficRounds, l.sent(t, to, h, true), l.sent(t, to, h, false))
		s.addRatios("unrelated "+l.what+" beside 20,000 recent clients", l.unit, all[0], "no agent", all[1], atLeast(0.98))
	}
}

const recentClients = 20_000

// visit leaves confirmed flows from so many different ports.
func visit(t *testing.T, to netip.AddrPort, clients int) {
	packet := make([]byte, 64)
	for seen := map[string]bool{}; len(seen) < clients; {
		conn, err := e2e.Client.DialContext(t.Context(), "udp4", to.String())
		require.NoError(t, err)
		seen[conn.LocalAddr().String()] = true
		require.NoError(t, conn.SetDeadline(time.Now().Add(e2e.WaitTimeout)))
		for _, step := range []func([]byte) (int, error){conn.Write, conn.Read, conn.Write, conn.Read} {
			_, err := step(packet)
			require.NoError(t, err)
		}
		require.NoError(t, conn.Close())
	}
}
