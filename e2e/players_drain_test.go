//go:build e2e

package e2e

import (
	"net/netip"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

// tcpWorkload runs a TCP server that answers as the game server does, on the game's port and on 9090 and 9091. On the
// drain notice it closes the game's listener and keeps serving its connections. SIGTERM ends it at once.
func tcpWorkload() *api.Workload {
	const script = `
const fs = require('fs'), net = require('net'), os = require('os'), readline = require('readline')
const listen = port => net.createServer(s => {
  s.on('error', () => {})
  readline.createInterface({input: s}).on('error', () => {})
    .on('line', line => s.write(os.hostname() + ' ' + s.remoteAddress + ':' + s.remotePort + ' ' + line + '\n'))
}).listen(port, '0.0.0.0')
const [, , game] = [9090, 9091, 7777].map(listen)
game.on('listening', () => fs.writeFileSync('/zaroz/signals/ready', ''))
setInterval(() => JSON.parse(fs.readFileSync('/zaroz/state.json')).draining && game.listening && game.close(), 100)
process.on('SIGTERM', () => process.exit())`
	w := ArenaWorkload(1)
	w.Spec.Template.Spec.Containers = []corev1.Container{{
		Name: "server", Image: NodeImage, Args: []string{"-e", script},
		Ports: []corev1.ContainerPort{{Name: "game", ContainerPort: GamePort}, {Name: "http-metrics", ContainerPort: 9090}},
	}}
	return w
}

func TestDrainKeepsPlayersOfAClosedListener(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := tcpWorkload()
	pod := startSingleUnit(ns, w)
	route := Route{Client, TCP, publicAddr(pod, "game", IPv4)}
	crowd, silent := ConnectPlayers(t, 2, route), mustJoin(t, route)
	awaitPlayers(pod, 3)

	drainSingleUnit(ns, w, pod)
	Eventually(t, func(c *assert.CollectT) { assert.NotContains(c, pod.Sh("netstat -ltn"), ":7777") }, "the listener closes")
	crowd.Finish()
	awaitPlayers(pod, 1)
	time.Sleep(12 * time.Second)
	exchange(t, silent)
	silent.Leave()
	awaitGone(ns, pod.Name, &api.Unit{})
}

func TestDrainKeepsAServerThatStopsReading(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(1, exitOnSIGTERM, "-drain=false")
	setQuietAfter(w, 8*time.Second)
	pod := startSingleUnit(ns, w)
	player := mustJoin(t, Route{Client, UDP, publicAddr(pod, "game", IPv4)})
	exchange(t, player)
	pid := strconv.Itoa(pod.PID())
	signal := func(name string) { Cluster(t, "node", pod.Node().String(), "kill", name, pid) }

	signal("-STOP")
	scaleToZero(ns, w)
	const packets = 60
	require.NoError(t, player.conn.SetDeadline(time.Now().Add(2*WaitTimeout)))
	for range packets {
		_, err := player.conn.Write([]byte("unread\n"))
		require.NoError(t, err)
		time.Sleep(250 * time.Millisecond)
	}
	require.True(t, pod.Running(), "the server was ended under its player")
	awaitNotice(pod, api.DrainScaleDown)
	signal("-CONT")
	for range packets {
		_, err := player.answers.ReadString('\n')
		require.NoError(t, err)
	}
	exchange(t, player)
	awaitGone(ns, pod.Name, &api.Unit{})
}

func TestDrainKeepsAPlayerWhoPauses(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(1, exitOnSIGTERM, "-drain=false")
	pod := startSingleUnit(ns, w)
	player := mustJoin(t, Route{Client, UDP, publicAddr(pod, "game", IPv6)})
	exchange(t, player)
	drainSingleUnit(ns, w, pod)
	time.Sleep(12 * time.Second)
	exchange(t, player)

	ns.Edit(w, func() { setQuietAfter(w, time.Second) })
	awaitGone(ns, pod.Name, &api.Unit{})
}

func TestDrainDoesNotWaitForScrapers(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := tcpWorkload()
	w.Spec.Template.Annotations = map[string]string{api.IgnorePortsAnnotation: "9091"}
	pod := startSingleUnit(ns, w)
	for _, port := range []uint16{9090, 9091} {
		mustJoin(t, Route{ControlPlane, TCP, netip.AddrPortFrom(pod.Addr(IPv4), port)})
	}
	awaitPlayers(pod, 0)
	scaleToZero(ns, w)
	awaitGone(ns, pod.Name, &api.Unit{})
}

func TestProbesAndOwnRequestsAreNoPlayers(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(1, exitOnSIGTERM, "-drain=false")
	w.Spec.Template.Spec.Containers[0].ReadinessProbe = tcpProbe(GamePort)
	w.Spec.Template.Spec.Containers[0].LivenessProbe = tcpProbe(GamePort)
	backend := ns.Start(PlainPod("backend", 1))[0]
	pod := startSingleUnit(ns, w)
	Route{ControlPlane, TCP, backend.GameAddr(IPv4)}.Await(t, "backend")
	for _, network := range []Network{TCP, UDP} {
		exchange(t, mustJoin(t, Route{pod.Host(), network, backend.GameAddr(IPv4)}))
	}
	awaitPlayers(pod, 0)

	// This player comes from the same address as the kubelet's probes, and goes to the same port.
	player := mustJoin(t, Route{pod.Node().Host(t), TCP, pod.GameAddr(IPv4)})
	awaitPlayers(pod, 1)
	drainSingleUnit(ns, w, pod)
	time.Sleep(8 * time.Second)
	exchange(t, player)
	player.Leave()
	awaitGone(ns, pod.Name, &api.Unit{})
}
