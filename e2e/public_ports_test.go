//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// passThrough has the game server learn its port as a stock image would.
func passThrough(c *corev1.Container) {
	c.Command, c.Args = []string{"sh", "-c", `exec arena -port "$(cat /zaroz/ports/game)"`}, nil
}

// hostPortPod is a game server that is no unit, with a hostPort for UDP.
func hostPortPod(name string, node Node, port uint16) *corev1.Pod {
	pod := PlainPod(name, node)
	pod.Spec.Containers[0].Ports[0].HostPort = int32(port)
	return pod
}

func TestPublicPortsKeepTheirPattern(t *testing.T) {
	t.Parallel()
	ns, w := NewNamespace(t), fragileWorkload("arena", 1)
	sidecar := ArenaContainer("-ready=false", "-drain=false", exitOnSIGTERM, fmt.Sprint("-port=", GamePort+1))
	sidecar.Name, sidecar.RestartPolicy = "query", new(corev1.ContainerRestartPolicyAlways)
	sidecar.Ports = []corev1.ContainerPort{{Name: "query", ContainerPort: GamePort + 1, Protocol: corev1.ProtocolUDP}}
	w.Spec.Template.Spec.InitContainers, w.Spec.PublicPorts = []corev1.Container{sidecar}, append(w.Spec.PublicPorts, "query")
	pod := startSingleUnit(ns, w)

	for _, f := range Families {
		game := publicAddr(pod, "game", f)
		next := withPort(game, int32(game.Port())+1)
		assert.Equal(t, []netip.AddrPort{game, next}, []netip.AddrPort{publicAddr(pod, "game-tcp", f), publicAddr(pod, "query", f)})
		awaitAll(t, []Route{{Client, UDP, game}, {Client, TCP, game}, {Client, UDP, next}}, pod.Name)
		assert.Equal(t, fmt.Sprintln(next.Port()), pod.Sh("cat /zaroz/ports/query"))
	}
}

func TestPassthroughServerListensOnItsPublicPort(t *testing.T) {
	t.Parallel()
	ns, w := NewNamespace(t), drainWorkload(1)
	w.Spec.PortPolicy = api.PortsPassthrough
	passThrough(&w.Spec.Template.Spec.Containers[0])

	probed := w.DeepCopy()
	probed.Spec.Template.Spec.Containers[0].ReadinessProbe = tcpProbe(GamePort)
	assert.ErrorContains(t, ns.Client.Create(t.Context(), probed), "a probe connects to the passthrough port game-tcp")

	pod := startSingleUnit(ns, w)
	allReach(t, publicRoutes(pod), pod.Name)
	Route{Node(1).Host(t), TCP, withPort(pod.GameAddr(IPv4), int32(publicAddr(pod, "game", IPv4).Port()))}.Await(t, pod.Name)
	crowd := connectPublicPlayers(t, pod)
	ns.Create(ArenaService("arena"))
	ns.AwaitEvent("arena", "leads to the passthrough port game")
	ns.awaitStatus("arena", "PROBLEM PassthroughPort")
	crowd.Finish()
}

// The other tests' units must not be given these hostPorts' numbers meanwhile, so this test runs alone.
func TestPublicPortGivesWayToALaterHostPort(t *testing.T) {
	ns, fixed := NewNamespace(t), publicUnit("passthrough", 1)
	fixed.Annotations[api.PortPolicyAnnotation] = "passthrough"
	passThrough(&fixed.Spec.Containers[0])
	pods := ns.StartUnits(publicUnit("mapped", 1), fixed)
	mapped, passthrough := pods[0], pods[1]
	first, second := publicAddr(mapped, "game", IPv4), publicAddr(passthrough, "game", IPv4)
	crowd := ConnectPlayers(t, 1, append(publicRoutes(mapped), publicRoutes(passthrough)...)...)

	ns.Start(hostPortPod("first", 1, first.Port()), hostPortPod("second", 1, second.Port()))
	Route{Client, UDP, first}.Await(t, "first")
	Route{Client, UDP, second}.Await(t, "second")
	ns.AwaitEvent("mapped", "is now a pod's hostPort")
	mapped.AwaitUnit(func(c *assert.CollectT, u *api.Unit) {
		require.Len(c, u.Status.PublicEndpoints, 2)
		assert.NotEqualValues(c, first.Port(), u.Status.PublicEndpoints[0].Port)
	})
	allReach(t, publicRoutes(mapped), "mapped")
	passthrough.AwaitReason(api.ReasonNoPublicPort)
	ns.awaitStatus("passthrough", "PROBLEM NoPublicPort", "only a new pod")
	crowd.Finish()
}

func TestOwnHostPortIsThePublicPort(t *testing.T) {
	t.Parallel()
	const hostPort = 19123
	ns, spec := NewNamespace(t), publicUnit("unit", 2)
	spec.Spec.Containers[0].Ports[0].HostPort = hostPort
	pod := ns.StartUnits(spec)[0]
	address := publicAddr(pod, "game", IPv4)
	assert.EqualValues(t, hostPort, address.Port())
	Route{Client, UDP, address}.Await(t, "unit")
}

func TestUDPLeavesFromThePublicPortOfAFullUnitWithNoAgent(t *testing.T) {
	ns, spec := NewNamespace(t), publicUnit("unit", 1)
	// The game server leaves these two to the test.
	ports := []corev1.ContainerPort{
		{Name: "mapped", ContainerPort: GamePort + 1, Protocol: corev1.ProtocolUDP},
		{Name: "own", ContainerPort: GamePort + 100, HostPort: 19125, Protocol: corev1.ProtocolUDP},
	}
	spec.Spec.Containers[0].Ports = append(spec.Spec.Containers[0].Ports, ports...)
	spec.Annotations[api.PublicPortsAnnotation] += ", mapped, own"
	pod := ns.StartUnits(spec)[0]
	pod.Signal("accepting", "false")
	pod.AwaitReason(api.ReasonNotAccepting)
	defer RemoveAgent(t, 1)()

	for _, port := range ports {
		server := listenQuake(t, pod.Host(), port.ContainerPort)
		for _, f := range Families {
			master := newQuakePeer(t, Client)
			server.send(master.address(f.addr(18, 0, 100)), "heartbeat")
			_, from := master.receive("heartbeat")
			require.Equal(t, publicAddr(pod, port.Name, f).String(), from.String(), port.Name)
			master.send(from, "getinfo")
			server.receive("getinfo")
		}
	}
}

func TestHostPortOnLoopbackIsNotThePublicPort(t *testing.T) {
	t.Parallel()
	const hostPort = 19124
	ns, spec := NewNamespace(t), publicUnit("unit", 2)
	port := &spec.Spec.Containers[0].Ports[0]
	port.HostPort, port.HostIP = hostPort, "127.0.0.1"
	address := publicAddr(ns.StartUnits(spec)[0], "game", IPv4)
	assert.NotEqualValues(t, hostPort, address.Port())
	Route{Client, UDP, address}.Await(t, "unit")
}

func TestUnitLeavesANodeWithoutRoomForItsPattern(t *testing.T) {
	ns := NewNamespace(t)
	awaitNoUnits(t)
	// Every other number is in use, so single ports fit and neighbours do not.
	listen := Node(2).Host(t).ListenConfig()
	for port := 20000; port <= 29999; port += 2 {
		socket, err := listen.ListenPacket(t.Context(), "udp4", net.JoinHostPort("", strconv.Itoa(port)))
		require.NoError(t, err)
		defer socket.Close()
	}
	single := ns.StartUnits(publicUnit("single", 2))[0]
	assert.EqualValues(t, 1, publicAddr(single, "game", IPv4).Port()%2)
	allReach(t, publicRoutes(single), "single")

	stuck := publicUnit("stuck", 2)
	stuck.Spec.Containers[0].Ports[1].ContainerPort++
	ns.Create(stuck)
	ns.AwaitEvent("stuck", "has no room on this node")
	ns.awaitStatus("stuck", "PROBLEM NoPublicPort", "has no room on this node")

	w := fragileWorkload("pool", 1)
	w.Spec.Template.Spec.Containers[0].Ports[1].ContainerPort++
	w.Spec.Template.Spec.Affinity = preferring(2)
	pod := startSingleUnit(ns, w)
	assert.Equal(t, Node(1), pod.Node())
	assert.Contains(t, pod.Annotations[api.PortFaultAnnotation], "On n2")
	require.NoError(t, ns.Get("stuck", stuck))
	assert.Equal(t, corev1.PodPending, stuck.Status.Phase)
}

func TestPublicHostReachesEveryPlace(t *testing.T) {
	ns, w := NewNamespace(t), ArenaWorkload(1)
	w.Spec.Template.Spec.NodeSelector = onlyOn(1)
	pod, m := startSingleUnit(ns, w), ns.Matchmaker()
	m.Allocate("match", "")
	annotate := func(value string) {
		Cluster(t, "kubectl", "annotate", "--overwrite", "node", "n1", api.PublicHostAnnotation+value)
	}
	awaitHost := func(host string) {
		t.Helper()
		pod.AwaitUnit(func(c *assert.CollectT, u *api.Unit) { assert.Equal(c, host, u.Status.PublicEndpoints[0].Host) })
		Eventually(t, func(c *assert.CollectT) {
			assert.Contains(c, pod.Read(c, "unit.json"), `"host":"`+host+`"`)
			var allocations api.AllocationList
			require.NoError(c, ns.Client.List(t.Context(), &allocations))
			assert.Equal(c, host, allocations.Items[0].Status.PublicEndpoints[0].Host)
			assert.Equal(c, host, m.Call(http.StatusOK, http.MethodGet, "/allocations/match", "").Unit.PublicEndpoints[0].Host)
		})
		ns.awaitStatus(pod.Name, host+":")
	}
	t.Cleanup(func() {
		patch := client.RawPatch("application/merge-patch+json", fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null}}}`, api.PublicHostAnnotation))
		node := &corev1.Node{}
		node.Name = "n1"
		assert.NoError(t, Kube.Patch(context.Background(), node, patch))
	})

	annotate("= Play.Example.COM. ")
	awaitHost("play.example.com")
	annotate("=udp://" + ns.Name)
	Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, Cluster(t, "kubectl", "describe", "node", "n1"), ns.Name+`" is a URL`)
	})
	awaitHost("play.example.com")
	annotate("-")
	awaitHost(Node(1).Addr(IPv4).String())
}

func TestRunningUnitsKeepTheirPortsUnderANewRange(t *testing.T) {
	ns := NewNamespace(t)
	old := ns.StartUnits(publicUnit("old", 1))[0]
	routes := publicRoutes(old)
	crowd := ConnectPlayers(t, 1, routes...)
	defer rollAgents(t)
	rollAgents(t, "--public-port-range=12000-12099", "--public-address-types=hostname")

	fresh := ns.StartUnits(publicUnit("new", 1))[0]
	assert.EqualValues(t, 120, publicAddr(fresh, "game", IPv4).Port()/100)
	allReach(t, publicRoutes(fresh), "new")
	old.AwaitUnit(func(c *assert.CollectT, u *api.Unit) { assert.Equal(c, "n1", u.Status.PublicEndpoints[0].Host) })
	assert.Equal(t, addressesOf(routes), addressesOf(publicRoutes(old)))
	allReach(t, routes, "old")
	crowd.Finish()
}
