//go:build e2e

package e2e

import (
	"encoding/json"
	"io"
	"net"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

// renderExample returns an example's manifest with an image that the test cluster has.
func renderExample(t *testing.T, name, image string) string {
	return regexp.MustCompile(`image: \S+`).ReplaceAllString(Cluster(t, "kubectl", "kustomize", "../examples/"+name), "image: "+image)
}

func TestExampleUnits(t *testing.T) {
	t.Parallel()
	for run, image := range map[string]string{"shell": ArenaImage, "node": NodeImage, "node with csi": NodeImage} {
		t.Run(run, func(t *testing.T) {
			t.Parallel()
			ns := NewNamespace(t)
			name, csi := strings.CutSuffix(run, " with csi")
			if csi {
				ns.AllowCSI()
			}
			ns.CreateYAML(renderExample(t, name, image))
			pod := ns.onlyPod(api.WorkloadLabel, name+"-unit")
			log, err := Clientset.CoreV1().Pods(ns.Name).GetLogs(pod.Name, &corev1.PodLogOptions{Follow: true}).Stream(t.Context())
			require.NoError(t, err)
			defer log.Close()

			ns.Create(&api.Allocation{
				ObjectMeta: metav1.ObjectMeta{Name: "match"},
				Spec:       api.AllocationSpec{Workload: name + "-unit", UserData: api.UserData{Text: `{"players":["ada"]}`}},
			})
			unit := pod.AwaitUnit(func(c *assert.CollectT, unit *api.Unit) { assert.Equal(c, api.Idle, unit.Status.Activity) })
			// The unit is still allocated, so no SIGTERM comes: the program has to leave by itself.
			ns.Delete(unit)
			defer time.AfterFunc(WaitTimeout, func() { _ = log.Close() }).Stop()
			said, err := io.ReadAll(log)
			require.NoError(t, err, "%s", said)
			assert.Regexp(t, `starts with \{"players":\["ada"\]\}\nmatch \S+ is over\nleaving.*\n$`, string(said))
		})
	}
}

func TestExampleMatchmaker(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	for _, file := range []string{"workload.yaml", "matchmaker.yaml"} {
		manifest, err := os.ReadFile("../deploy/examples/" + file)
		require.NoError(t, err)
		ns.CreateYAML(string(manifest))
	}
	// A matchmaker that starts before its role is in force exits, and is started again.
	Eventually(t, func(c *assert.CollectT) {
		var deployment appsv1.Deployment
		require.NoError(c, ns.Get("matchmaker", &deployment))
		assert.EqualValues(c, 1, deployment.Status.ReadyReplicas)
	})
	matchmaker := ns.onlyPod("app", "matchmaker")
	Eventually(t, func(c *assert.CollectT) {
		out, _ := matchmaker.Exec("curl", "-s", "-d", "", "http://matchmaker/join")
		assert.Contains(c, out, "player=NAME")
	})
	// join returns the player's match, and the unit that answers at its address.
	join := func(name string) (string, *Pod) {
		var match struct {
			Match   string
			Address netip.AddrPort
		}
		answer := matchmaker.Sh("curl -sS -d player=" + name + " http://matchmaker/join")
		require.NoError(t, json.Unmarshal([]byte(answer), &match), answer)
		player, met, err := Route{Client, UDP, match.Address}.Join()
		require.NoError(t, err)
		player.Leave()
		unit := ns.Pod(met.Unit)
		awaitAllocationFile(unit, match.Match)
		return match.Match, unit
	}
	first, _ := join("ana")
	second, unit := join("bo")
	assert.Equal(t, first, second)
	assert.JSONEq(t, `{"players": ["ana", "bo"]}`, unit.Read(t, "user-data.json"))

	unit.Kill()
	Eventually(t, func(c *assert.CollectT) { assert.Contains(c, matchmaker.Log(c), "match="+first+" reason=failed") })
	again, successor := join("bo")
	assert.NotEqual(t, unit.Name, successor.Name)
	assert.JSONEq(t, `{"players": ["ana", "bo"]}`, successor.Read(t, "user-data.json"))
	same, _ := join("ana")
	assert.Equal(t, again, same)
}

func TestExampleStockServer(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	ns.CreateYAML(strings.NewReplacer("replicas: 2", "replicas: 1", `value: "100"`, `value: "3"`).Replace(renderExample(t, "nginx", "zaroz-nginx:dev")))
	pod, service := ns.onlyPod(api.WorkloadLabel, "web"), &Service{Service: new(corev1.Service)}
	require.NoError(t, ns.Get("web", service.Service))
	pod.AwaitReason("")
	dial := func() (net.Conn, error) {
		return Client.DialContext(t.Context(), "tcp", service.NodePort(pod.Node(), IPv4, TCP).String())
	}
	served := func(conn net.Conn) { assert.Equal(t, pod.Name+"\n", httpGet(t, conn)) }

	var clients []net.Conn
	for range 3 {
		conn, err := dial()
		require.NoError(t, err)
		defer conn.Close()
		served(conn)
		clients = append(clients, conn)
	}
	pod.AwaitReason(api.ReasonNotAccepting)
	_, err := dial()
	require.ErrorIs(t, err, syscall.ECONNREFUSED)
	for _, conn := range clients {
		served(conn)
	}
	require.NoError(t, clients[0].Close())
	pod.AwaitReason("")
	conn, err := dial()
	require.NoError(t, err)
	defer conn.Close()
	served(conn)
}

func TestExampleDeploymentKeepsItsPlayersThroughARoll(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	manifest, err := os.ReadFile("../deploy/examples/arena.yaml")
	require.NoError(t, err)
	anyNodePort := regexp.MustCompile(`, nodePort: \d+`).ReplaceAllString(string(manifest), "")
	ns.CreateYAML(strings.Replace(anyNodePort, "replicas: 2", "replicas: 1", 1))
	old, service := ns.onlyPod(api.WorkloadLabel, "arena"), &Service{Service: new(corev1.Service)}
	require.NoError(t, ns.Get("arena", service.Service))
	var routes []Route
	for _, n := range Nodes {
		routes = append(routes, Route{Client, UDP, service.NodePort(n, IPv4, UDP)}, Route{Client, TCP, service.NodePort(n, IPv4, TCP)})
	}
	awaitAll(t, routes, old.Name)
	crowd := ConnectPlayers(t, 2, routes...)

	Cluster(t, "kubectl", "-n", ns.Name, "rollout", "restart", "deployment/arena")
	old.AwaitReason(api.ReasonDraining)
	time.Sleep((corev1.DefaultTerminationGracePeriodSeconds + 5) * time.Second)
	crowd.Finish()
	awaitGone(ns, old.Name, &corev1.Pod{})
}
