//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"zaroz.dev/zaroz/api"
)

func TestValuesAsPeopleWriteThem(t *testing.T) { withBothVolumes(t, valuesAsPeopleWriteThem) }

func valuesAsPeopleWriteThem(_ *testing.T, ns *Namespace) {
	pod := ns.StartUnits(ArenaPod("unit", 1))[0]
	for _, format := range []string{`False`, `"false"\n`, `FALSE\r\n`, `  false \t\n`, `0`, `\357\273\277false`} {
		for _, send := range []string{
			`> /zaroz/signals/accepting`,
			`| curl --fail --unix-socket /zaroz/signal.sock --data-binary @- http://unit/accepting`,
		} {
			command := fmt.Sprintf("printf '%s' %s", format, send)
			pod.Sh(command)
			pod.AwaitUnit(func(c *assert.CollectT, unit *api.Unit) {
				assert.Equal(c, api.ReasonNotAccepting, unit.Status.Reason, command)
				assert.False(c, unit.Status.InSet, command)
			})
			pod.Signal("accepting", "true")
			pod.AwaitReason("")
		}
	}
}

func TestBadSignalsChangeNothing(t *testing.T) { withBothVolumes(t, badSignalsChangeNothing) }

func badSignalsChangeNothing(t *testing.T, ns *Namespace) {
	route := Route{Client, TCP, ns.Expose(ArenaService("arena")).NodePort(1, IPv4, TCP)}
	pods := ns.StartUnits(ArenaPod("sloppy", 1), ArenaPod("neighbour", 1))
	sloppy := pods[0]
	route.Await(t, "sloppy", "neighbour")
	crowd := ConnectPlayers(t, 8, route)
	sloppy.Signal("accepting", "false")

	for _, call := range []struct {
		method, path, body string
		status             int
		cause              string
	}{
		{http.MethodPost, "/accepting", "maybe", http.StatusBadRequest, "maybe"},
		{http.MethodPost, "/accepting", strings.Repeat(" ", 4096) + "true", http.StatusRequestEntityTooLarge, "bytes"},
		{http.MethodGet, "/accepting", "", http.StatusMethodNotAllowed, "POST"},
		{http.MethodGet, "/state?wait=soon", "", http.StatusBadRequest, "wait"},
		{http.MethodGet, "/nothing", "", http.StatusNotFound, "/user-data"},
		{http.MethodPost, "/dance", "", http.StatusAccepted, ""},
	} {
		status, answer, err := sloppy.Call(call.method, call.path, call.body)
		require.NoError(t, err)
		assert.Equal(t, call.status, status, call.path)
		assert.Contains(t, answer, call.cause, call.path)
	}
	sloppy.Sh("echo perhaps > /zaroz/signals/accepting; echo > /zaroz/signals/sing")
	agent := Node(1).Agent(t)
	for _, cause := range []string{"dance", "perhaps", "sing"} {
		Eventually(t, func(c *assert.CollectT) {
			assert.True(c, regexp.MustCompile(ns.Name+`.*\b`+cause).MatchString(agent.Log(c)))
		}, "the agent logs the cause %q", cause)
	}
	route.Reaches(t, "neighbour")
	crowd.Finish()
}

func TestBadAnnotationsGetAnEvent(t *testing.T) { withBothVolumes(t, badAnnotationsGetAnEvent) }

func badAnnotationsGetAnEvent(t *testing.T, ns *Namespace) {
	spec := ArenaPod("unit", 2)
	spec.Annotations = map[string]string{
		api.UserDataAnnotation: `{"map": harbor}`, api.PublicPortsAnnotation: "gaem", api.ContainerAnnotation: "sever",
	}
	pod := ns.StartUnits(spec)[0]
	for _, cause := range []string{api.UserDataAnnotation, `"gaem"`, `"sever"`} {
		ns.AwaitEvent("unit", cause)
	}
	awaitFile(pod, "user-data.json", "null")

	ns.Edit(pod.Pod, func() { pod.Annotations[api.UserDataAnnotation] = " {\"map\": \"harbor\"}\r\n" })
	awaitFile(pod, "user-data.json", `{"map": "harbor"}`)

	// The label shows the test when the agent has seen the edit.
	ns.Edit(pod.Pod, func() { pod.Annotations[api.UserDataAnnotation], pod.Labels["edit"] = `{"map": `, "seen" })
	Eventually(t, func(c *assert.CollectT) { assert.Contains(c, pod.Read(c, "unit.json"), "seen") })
	assert.JSONEq(t, `{"map": "harbor"}`, pod.Read(t, "user-data.json"), "a bad edit changes nothing")
}

func TestWhatCannotBeBalancedGetsAnEvent(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	spec := ArenaService("arena")
	spec.Spec.Ports = append(spec.Spec.Ports,
		corev1.ServicePort{Name: "voice", Protocol: corev1.ProtocolSCTP, Port: 7001},
		corev1.ServicePort{Name: "typo", Protocol: corev1.ProtocolTCP, Port: 7002, TargetPort: intstr.FromString("gaem")})
	service := ns.Expose(spec)
	ns.StartUnits(ArenaPod("unit", 1))

	ns.AwaitEvent("arena", "SCTP")
	ns.AwaitEvent("arena", `"gaem"`)
	Route{Client, TCP, service.NodePort(1, IPv4, TCP)}.Await(t, "unit")
	Route{Client, TCP, withPort(service.NodePort(1, IPv4, TCP), spec.Spec.Ports[3].NodePort)}.Await(t, Refused)
}

func TestLabelledServiceWithSelectorIsRefused(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	service := ArenaService("arena")
	service.Spec.Selector = map[string]string{"app": "arena"}
	assert.ErrorContains(t, ns.Client.Create(t.Context(), service.DeepCopy()), "spec.selector")

	service.Spec.Type, service.Spec.ClusterIP = corev1.ServiceTypeClusterIP, corev1.ClusterIPNone
	assert.NoError(t, ns.Client.Create(t.Context(), service), "a headless Service may have one")
}

func TestAgentNamesItsMissingPrivileges(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	for remedy, hostPID := range map[string]bool{"hostPID": false, "Bidirectional": true} {
		// With none of the node's folders and no host network, this copy cannot disturb the real agent.
		pod := &corev1.Pod{Spec: Node(1).Agent(t).Spec}
		pod.Name = strings.ToLower(remedy)
		pod.Spec.HostPID, pod.Spec.HostNetwork, pod.Spec.RestartPolicy = hostPID, false, corev1.RestartPolicyNever
		pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount = "", ""
		pod.Spec.Volumes = []corev1.Volume{{Name: "run"}}
		pod.Spec.Containers[0].Ports = nil
		pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "run", MountPath: "/run/zaroz"}}
		ns.Create(pod)
		awaitPhase(ns, pod.Name, corev1.PodFailed)
		require.NoError(t, ns.Get(pod.Name, pod))
		assert.Contains(t, pod.Status.ContainerStatuses[0].State.Terminated.Message, remedy)
	}
}
