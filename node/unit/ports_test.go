package unit

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/ports"
	"zaroz.dev/zaroz/unitdir"
)

// newPortsNode returns a node without pods whose agent gives out the ports from first to last.
func newPortsNode(t *testing.T, first, last uint16) *testNode {
	n := newEmptyNode(t)
	n.portRange = ports.Range{First: first, Last: last}
	n.launchAgent()
	return n
}

// voicePod has TCP and UDP on one number, and a query port beside it. All three are public.
func (n *testNode) voicePod(name string) *corev1.Pod {
	pod := &corev1.Pod{Spec: *n.pod.Spec.DeepCopy()}
	pod.Namespace, pod.Name, pod.Annotations = n.pod.Namespace, name, map[string]string{api.PublicPortsAnnotation: "control,voice,query"}
	pod.Labels = n.pod.Labels
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{
		{Name: "control", ContainerPort: 7777, Protocol: "TCP"}, {Name: "voice", ContainerPort: 7777, Protocol: "UDP"}, {Name: "query", ContainerPort: 7778, Protocol: "UDP"},
	}
	return pod
}

func (n *testNode) create(pod *corev1.Pod) *corev1.Pod {
	require.NoError(n, n.cluster.Create(n.Context(), pod))
	return pod
}

func (n *testNode) delete(pod *corev1.Pod) error {
	return n.cluster.Delete(n.Context(), pod, client.GracePeriodSeconds(0))
}

// run makes a pod the node's one unit, and waits until it is in the set.
func (n *testNode) run(pod *corev1.Pod) {
	n.pod = n.create(pod)
	n.eventually(func(c *assert.CollectT) { assert.True(c, n.mounts.Published(pod.UID) && len(n.agent.Served()) == 1) })
	n.startContainer("c1")
	n.signal("ready", "")
	n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.True(c, s.InSet) })
}

// claim adds a pod that is no unit, with a hostPort.
func (n *testNode) claim(name string, protocol corev1.Protocol, number int) *corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: n.pod.Spec.NodeName, Containers: []corev1.Container{{
		Name: "other", Image: "other", Ports: []corev1.ContainerPort{{ContainerPort: 80, HostPort: int32(number), Protocol: protocol}},
	}}}}
	pod.Namespace, pod.Name = n.pod.Namespace, name
	return n.create(pod)
}

func (n *testNode) annotate(key, value string) {
	patch := client.MergeFrom(n.pod.DeepCopy())
	n.pod.Annotations[key] = value
	require.NoError(n, n.cluster.Patch(n.Context(), n.pod, patch))
}

func (n *testNode) report(c require.TestingT, pod *corev1.Pod) api.Report {
	unit := &api.Unit{}
	require.NoError(c, n.cluster.Get(n.Context(), client.ObjectKeyFromObject(pod), unit))
	require.Equal(c, pod.UID, unit.Status.PodUID)
	return unit.Status.Report
}

func (n *testNode) backend(c require.TestingT, pod *corev1.Pod) lb.Unit {
	u, ok := n.datapath.units.Load(string(pod.UID))
	require.True(c, ok, "the datapath has the unit")
	return u.(lb.Unit)
}

func portsIn(c require.TestingT, unitJSON []byte) (numbers []int) {
	var unit unitdir.Unit
	require.NoError(c, json.Unmarshal(unitJSON, &unit))
	for _, e := range unit.PublicEndpoints {
		numbers = append(numbers, e.Port)
	}
	return numbers
}

// numbers returns a published pod's public numbers, and requires its status, unit.json and ports/ to agree on them.
func (n *testNode) numbers(c require.TestingT, pod *corev1.Pod) (numbers []int) {
	require.True(c, n.mounts.Published(pod.UID))
	read := func(name string) []byte {
		content, err := os.ReadFile(filepath.Join(n.mounts.Home(pod.UID), unitdir.Public, name))
		require.NoError(c, err)
		return content
	}
	for _, e := range n.report(c, pod).PublicEndpoints {
		require.Equal(c, fmt.Sprintln(e.Port), string(read("ports/"+e.Name)))
		numbers = append(numbers, int(e.Port))
	}
	require.Equal(c, portsIn(c, read("unit.json")), numbers)
	return numbers
}

// awaitPattern waits until a voicePod has its pattern at another number than not, and returns that number.
func (n *testNode) awaitPattern(pod *corev1.Pod, not int) (base int) {
	n.Helper()
	n.eventually(func(c *assert.CollectT) {
		numbers := n.numbers(c, pod)
		require.NotEmpty(c, numbers)
		base = numbers[0]
		assert.NotEqual(c, not, base)
		assert.Equal(c, []int{base, base, base + 1}, numbers)
	})
	return base
}

func (n *testNode) awaitNumbers(pod *corev1.Pod, want ...int) {
	n.Helper()
	n.eventually(func(c *assert.CollectT) { assert.Equal(c, want, n.numbers(c, pod)) })
}

func (n *testNode) awaitEvent(pod *corev1.Pod, reason, text string) {
	n.Helper()
	n.eventually(func(c *assert.CollectT) {
		var events corev1.EventList
		require.NoError(c, n.cluster.List(n.Context(), &events, client.InNamespace(pod.Namespace)))
		assert.True(c, slices.ContainsFunc(events.Items, func(e corev1.Event) bool {
			return e.InvolvedObject.UID == pod.UID && e.Reason == reason && strings.Contains(e.Message, text)
		}), "no Event %s with %q in %v", reason, text, events.Items)
	})
}

// reboot stops the agent, and takes away all that the node keeps in memory.
func (n *testNode) reboot() {
	n.stopAgent()
	n.stateDir, n.mounts.dir = n.TempDir(), n.TempDir()
	n.mounts.published.Clear()
	n.datapath.units.Clear()
}

func forwarded(tcp, udp, query, target, queryTarget int) []lb.PublicPort {
	return []lb.PublicPort{
		{Protocol: lb.TCP, NodePort: uint16(tcp), Port: uint16(target)},
		{Protocol: lb.UDP, NodePort: uint16(udp), Port: uint16(target)},
		{Protocol: lb.UDP, NodePort: uint16(query), Port: uint16(queryTarget)},
	}
}

func TestPatternOutlivesRestartsRebootsAndANewRange(t *testing.T) {
	n := newPortsNode(t, 20000, 29999)
	pod := n.create(n.voicePod("voice"))
	base := n.awaitPattern(pod, 0)
	require.Equal(t, forwarded(base, base, base+1, 7777, 7778), n.backend(t, pod).Public)

	for i, stop := range []func(){func() { n.stopAgent() }, n.reboot} {
		stop()
		n.portRange = ports.Range{First: 7000, Last: 7999}
		n.launchAgent()
		// Once a new unit has its numbers, the agent has had every chance to move the old one's.
		require.Less(t, n.awaitPattern(n.create(n.voicePod(fmt.Sprint("new-", i))), 0), 8000)
		n.awaitNumbers(pod, base, base, base+1)
	}
}

// The first release gave each port a number of its own, also one that had a hostPort.
func TestNumbersOfTheFirstReleaseStay(t *testing.T) {
	n := newEmptyNode(t)
	pod := n.voicePod("voice")
	pod.Spec.Containers[0].Ports[2].HostPort = 7778
	n.create(pod)
	const port = `{"name": %q, "protocol": %d, "number": %d, "node_port": %d}`
	public := fmt.Sprintf("["+port+","+port+","+port+"]", "control", 6, 7777, 22628, "voice", 17, 7777, 22256, "query", 17, 7778, 28141)
	state := fmt.Sprintf(`{"version": 1, "state": {"pod": {"uid": %q, "namespace": %q, "name": "voice", "container": "server", "public_ports": %s}, "public": %[3]s}}`,
		pod.UID, pod.Namespace, public)
	require.NoError(t, os.Mkdir(filepath.Join(n.stateDir, "units"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(n.stateDir, "units", string(pod.UID)+".json"), []byte(state), 0o600))
	n.mounts.published.Store(pod.UID, nil)

	for i := range 2 {
		n.launchAgent()
		n.awaitPattern(n.create(n.voicePod(fmt.Sprint("new-", i))), 0)
		n.awaitNumbers(pod, 22628, 22256, 28141)
		require.Equal(t, forwarded(22628, 22256, 28141, 7777, 7778), n.backend(t, pod).Public)
		n.reboot()
	}
}

func TestNoNewPodTakesANumberFromBeforeAReboot(t *testing.T) {
	n := newPortsNode(t, 20000, 20019)
	bases := map[*corev1.Pod]int{}
	for i := range 10 {
		pod := n.create(n.voicePod(fmt.Sprint("old-", i)))
		bases[pod] = n.awaitPattern(pod, 0)
	}
	n.reboot()
	late, plain := n.create(n.voicePod("a-new-one")), n.voicePod("plain")
	plain.Annotations = nil
	n.holdReports = make(chan struct{})
	n.launchAgent()
	n.create(plain)
	n.eventually(func(c *assert.CollectT) { n.report(c, plain) }) // A unit without public ports waits for nobody.
	require.False(t, n.mounts.Published(late.UID))

	close(n.holdReports)
	n.awaitEvent(late, "NoPublicPort", "no room")
	for pod, base := range bases {
		n.awaitNumbers(pod, base, base, base+1)
	}
}

func TestNumbersOfAPodThatARebootEndedRest(t *testing.T) {
	n := newPortsNode(t, 20000, 20019)
	ended := n.create(n.voicePod("ended"))
	base := n.awaitPattern(ended, 0)
	n.reboot()
	require.NoError(t, n.cluster.Status().Patch(t.Context(), ended, client.RawPatch(types.MergePatchType, []byte(`{"status": {"phase": "Failed"}}`))))
	n.launchAgent()
	for i := range 9 {
		require.NotEqual(t, base, n.awaitPattern(n.create(n.voicePod(fmt.Sprint("new-", i))), 0))
	}
	require.Equal(t, base, n.awaitPattern(n.create(n.voicePod("last")), 0))
}

func TestUnitWithoutRoomSaysSoAndDoesNotStart(t *testing.T) {
	n := newPortsNode(t, 20000, 20002)
	first := n.create(n.voicePod("first"))
	n.awaitPattern(first, 0)
	second, wide := n.create(n.voicePod("second")), n.voicePod("wide")
	wide.Spec.Containers[0].Ports[2].ContainerPort = 7780
	n.create(wide)

	for pod, cause := range map[*corev1.Pod]string{second: "20000-20002 has no room on this node for control (7777/TCP)", wide: "can never fit"} {
		n.awaitEvent(pod, "NoPublicPort", cause)
		n.eventually(func(c *assert.CollectT) {
			report := n.report(c, pod)
			assert.Contains(c, report.PortFault, cause)
			assert.Empty(c, report.PublicEndpoints)
		})
		require.Empty(t, n.backend(t, pod).Public)
		require.False(t, n.mounts.Published(pod.UID))
	}

	n.stopAgent()
	n.launchAgent()
	require.NoError(t, n.delete(first))
	base := n.awaitPattern(second, 0)
	require.Empty(t, n.report(t, second).PortFault)
	atStart, _ := n.mounts.published.Load(second.UID)
	require.Equal(t, []int{base, base, base + 1}, portsIn(t, atStart.([]byte)), "what the container found when it could start")
	require.False(t, n.mounts.Published(wide.UID))
}

func TestPortsThatAreAddedAndRemoved(t *testing.T) {
	n := newPortsNode(t, 20000, 20001)
	n.claim("other", "TCP", 20001)
	pod := n.voicePod("arena-0")
	pod.Annotations[api.PublicPortsAnnotation] = "voice"
	pod.Spec.Containers[0].Ports = append(pod.Spec.Containers[0].Ports, corev1.ContainerPort{Name: "rcon", ContainerPort: 9000})
	n.run(pod)
	n.annotate(api.PublicPortsAnnotation, "control voice query")
	n.awaitNumbers(pod, 20000, 20000, 20001)

	n.annotate(api.PublicPortsAnnotation, "control voice query rcon")
	n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.Equal(c, api.ReasonNoPublicPort, s.Reason) })
	require.False(t, n.inSet())
	n.offer("match")
	n.awaitAnswer("match", api.Declined)
	n.awaitNumbers(pod, 20000, 20000, 20001)

	n.annotate(api.PublicPortsAnnotation, "")
	n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.True(c, s.InSet && s.PublicEndpoints == nil) })
	require.NoDirExists(t, n.path("ports"))
}

func TestUnitGivesWayToAHostPortAndToANodePort(t *testing.T) {
	n := newPortsNode(t, 20000, 29999)
	n.run(n.voicePod("arena-0"))
	base := n.awaitPattern(n.pod, 0)

	n.claim("later", "UDP", base+1)
	moved := n.awaitPattern(n.pod, base)
	n.awaitEvent(n.pod, "PublicPortMoved", fmt.Sprintf("%d/UDP, the public port of query, is now a pod's hostPort", base+1))
	require.Equal(t, forwarded(moved, moved, moved+1, 7777, 7778), n.backend(t, n.pod).Public)

	n.routes.nodePorts.Store(&ports.Claims{{Protocol: "TCP", Number: uint16(moved)}: "a Service's node port"})
	n.agent.OnNodePorts()
	n.awaitPattern(n.pod, moved)
	require.True(t, n.inSet())
	require.Equal(t, "c1", n.backend(t, n.pod).Run, "its flows stay its own")
}

func TestOwnHostPortIsPublished(t *testing.T) {
	n := newPortsNode(t, 20000, 20000)
	own, onHost := n.voicePod("own"), n.voicePod("on-host")
	own.Spec.Containers[0].Ports[2].HostPort, onHost.Spec.HostNetwork = 27015, true
	onHost.Annotations[api.PortPolicyAnnotation] = "passthrough"
	n.create(own)
	n.create(onHost)
	for range 2 {
		n.awaitNumbers(own, 20000, 20000, 27015)
		require.Equal(t, forwarded(20000, 20000, 27015, 7777, 7778), n.backend(t, own).Public)
		n.awaitNumbers(onHost, 7777, 7777, 7778)
		require.Empty(t, n.backend(t, onHost).Public)
		n.reboot()
		n.launchAgent()
	}
}

func TestPassthrough(t *testing.T) {
	n := newPortsNode(t, 20000, 20005)
	pod := n.voicePod("arena-0")
	pod.Annotations[api.PortPolicyAnnotation], pod.Annotations[api.IgnorePortsAnnotation] = " Passthrough\n", "query, 20001"
	server := &pod.Spec.Containers[0]
	server.Ports = append(server.Ports, corev1.ContainerPort{ContainerPort: 20002}, corev1.ContainerPort{Name: "admin", ContainerPort: 20005})
	server.LivenessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromString("control")}}}
	n.run(pod)
	n.awaitNumbers(pod, 20003, 20003, 20004)
	n.awaitEvent(pod, "BadPassthrough", "a probe of container server connects to 7777")
	all := forwarded(20003, 20003, 20004, 20003, 20004)
	require.Equal(t, all, n.backend(t, pod).Public)
	require.Equal(t, []lb.Port{{Name: "admin", Protocol: lb.TCP, Number: 20005}}, n.backend(t, pod).Ports)
	require.Equal(t, []uint16{7778, 20001, 20004}, n.players.watched.Load().IgnorePorts)

	n.annotate(api.PortPolicyAnnotation, "mapped")
	n.awaitEvent(pod, "BadAnnotation", "only a new pod")
	require.Equal(t, all, n.backend(t, pod).Public)

	other := n.claim("later", "UDP", 20004)
	n.awaitStatus(func(c *assert.CollectT, s api.Report) {
		assert.Equal(c, api.ReasonNoPublicPort, s.Reason)
		assert.Len(c, s.PublicEndpoints, 2)
	})
	require.Equal(t, all[:2], n.backend(t, pod).Public)
	require.Equal(t, "20004", n.read("ports/query"), "a container that restarts must find the same number")
	n.stopAgent()
	n.startAgent()
	require.Equal(t, all[:2], n.backend(t, pod).Public)

	require.NoError(t, n.delete(other))
	n.awaitNumbers(pod, 20003, 20003, 20004)
	require.Equal(t, all, n.backend(t, pod).Public)
	require.True(t, n.inSet())
}

func TestEndpointsFollowTheNodesHost(t *testing.T) {
	n := newEmptyNode(t)
	n.routes.host.Store(new(""))
	n.launchAgent()
	n.pod = n.create(n.voicePod("arena-0"))
	n.awaitEvent(n.pod, "NoPublicPort", "the node has no address")
	require.False(t, n.mounts.Published(n.pod.UID))
	for _, host := range []string{"203.0.113.7", "play.example.com"} {
		n.routes.host.Store(&host)
		n.agent.Refresh()
		n.awaitFile("unit.json", `"host":"`+host+`"`)
		n.awaitStatus(func(c *assert.CollectT, s api.Report) {
			require.Len(c, s.PublicEndpoints, 3)
			assert.Equal(c, host, s.PublicEndpoints[2].Host)
		})
	}
}

// The range has room for exactly its units, so one number that is lost or out of place leaves a unit without ports.
func TestNoPortIsLostWhileUnitsComeAndGo(t *testing.T) {
	const comeAndGo, batch = 4 * manyUnits, manyUnits / 5
	n := newPortsNode(t, 20000, 20000+3*manyUnits-1)
	pods, random, started := make([]*corev1.Pod, manyUnits), rand.New(rand.NewPCG(1, 2)), 0
	replace := func(slots []int) {
		var writes errgroup.Group
		writes.SetLimit(8)
		for _, i := range slots {
			old, pod := pods[i], n.voicePod(fmt.Sprint("unit-", started))
			pod.Spec.Containers[0].Ports[0].ContainerPort = 7776
			pods[i], started = pod, started+1
			writes.Go(func() error {
				if err := n.cluster.Create(n.Context(), pod); err != nil || old == nil {
					return err
				}
				return n.delete(old)
			})
		}
		require.NoError(t, writes.Wait())
		for _, i := range slots {
			n.eventually(func(c *assert.CollectT) { assert.True(c, n.mounts.Published(pods[i].UID)) })
		}
	}
	replace(random.Perm(manyUnits))
	for round := range comeAndGo / batch {
		if replace(random.Perm(manyUnits)[:batch]); round%10 == 5 {
			n.stopAgent()
			n.launchAgent()
		}
	}

	used := map[int]bool{}
	for _, pod := range pods {
		var numbers []int
		n.eventually(func(c *assert.CollectT) { numbers = n.numbers(c, pod) })
		require.Equal(t, []int{numbers[0], numbers[0] + 1, numbers[0] + 2}, numbers)
		for _, number := range numbers {
			require.True(t, n.portRange.Contains(number) && !used[number], "%d", number)
			used[number] = true
		}
	}
	n.eventually(func(c *assert.CollectT) { assert.Equal(c, manyUnits, n.agent.Len()) })
}
