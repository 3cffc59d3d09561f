package record

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv/checkpointtest"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/ports"
)

func TestPortPolicyAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]bool{"": false, "\tMapped\n": false, "passthrough": true, "\ufeff\"PassThrough\"\r\n": true} {
		info := ParsePod(unitPod(map[string]string{api.PortPolicyAnnotation: text}), "")
		assert.NoError(t, info.Errors[api.PortPolicyAnnotation], text)
		assert.Equal(t, want, info.passthrough(), text)
	}
	info := ParsePod(unitPod(map[string]string{api.PortPolicyAnnotation: "dynamic"}), "")
	assert.ErrorContains(t, info.Errors[api.PortPolicyAnnotation], `"dynamic" is neither mapped nor passthrough`)
}

func TestWhatCannotWorkWithPassthrough(t *testing.T) {
	const game = "ports: [{name: game, containerPort: 7777, protocol: "
	for container, want := range map[string]string{
		game + "TCP}], readinessProbe: {httpGet: {port: game}}":                  "a probe of container server",
		game + "TCP}], startupProbe: {grpc: {port: 7777}}":                       "a probe of container server",
		game + "UDP}], livenessProbe: {tcpSocket: {port: 7777}}":                 "",
		game + "TCP}], livenessProbe: {exec: {command: [ok]}}":                   "",
		game + "TCP, hostPort: 7777}], livenessProbe: {tcpSocket: {port: 7777}}": "",
		game + "TCP, hostPort: 8888}]":                                           "make the two equal",
	} {
		annotations := map[string]string{api.PublicPortsAnnotation: "game"}
		assert.NoError(t, podWith(t, annotations, "[{name: server, "+container+"}]").PassthroughErr, container)
		annotations[api.PortPolicyAnnotation] = "passthrough"
		if err := podWith(t, annotations, "[{name: server, "+container+"}]").PassthroughErr; want == "" {
			assert.NoError(t, err, container)
		} else {
			assert.ErrorContains(t, err, want, container)
		}
	}
}

func TestFinishedPodClaimsNoHostPort(t *testing.T) {
	pod := unitPod(nil)
	assert.Len(t, ParsePod(pod, "").Claims, 1)
	pod.Status.Phase = corev1.PodSucceeded
	assert.Empty(t, ParsePod(pod, "").Claims)
}

func TestWhichHostPortsArePublished(t *testing.T) {
	for name, c := range map[string]struct {
		hostIP                   string
		sidecar, hostNetwork     bool
		published, zarozForwards bool
	}{
		"on every address":       {published: true, zarozForwards: true},
		"the same, spelled out":  {hostIP: "0.0.0.0", published: true, zarozForwards: true},
		"on loopback":            {hostIP: "127.0.0.1", zarozForwards: true},
		"on one address":         {hostIP: "10.0.0.1", zarozForwards: true},
		"a sidecar's":            {sidecar: true, zarozForwards: true},
		"a sidecar's, on a host": {sidecar: true, hostNetwork: true, published: true},
	} {
		t.Run(name, func(t *testing.T) {
			pod := unitPod(map[string]string{api.PublicPortsAnnotation: "talk", api.PortPolicyAnnotation: "passthrough"})
			owner := corev1.Container{Name: "talk", Ports: []corev1.ContainerPort{{Name: "talk", Protocol: "UDP", ContainerPort: 9000, HostPort: 9000, HostIP: c.hostIP}}}
			if pod.Spec.HostNetwork = c.hostNetwork; c.sidecar {
				pod.Spec.InitContainers = append(pod.Spec.InitContainers, owner)
			} else {
				pod.Spec.Containers = append(pod.Spec.Containers, owner)
			}
			r, table := Record{Pod: ParsePod(pod, "").Update(Pod{})}, ports.NewTable(ports.Range{First: 20000, Last: 20000})
			table.Bound = func(ports.Claim) bool { return false }
			r.Public = r.PublicPorts(table.Assign("p1", r.PortRequest()))

			number := map[bool]uint16{true: 9000, false: 20000}[c.published]
			assert.EqualValues(t, number, r.Report("n1", "host", nil).PublicEndpoints[0].Port)
			assert.Equal(t, c.published, api.PassthroughPorts(pod) == nil, "the controller must agree")
			if c.zarozForwards {
				assert.Equal(t, []lb.PublicPort{{Protocol: lb.UDP, NodePort: number, Port: number}}, r.Backend().Public)
			} else {
				assert.Empty(t, r.Backend().Public)
			}
		})
	}
}

func TestCheckpointWithoutAPortPolicyTakesThePods(t *testing.T) {
	r, _ := checkpointtest.RoundTrip[Record](t, sampleV1(t))
	for _, annotation := range []string{"passthrough", "mapped"} {
		r.Pod = ParsePod(unitPod(map[string]string{api.PublicPortsAnnotation: "game", api.PortPolicyAnnotation: annotation}), "").Update(r.Pod)
		assert.Equal(t, []lb.PublicPort{{Protocol: lb.UDP, NodePort: 20431, Port: 20431}}, r.Backend().Public, annotation)
		assert.True(t, r.Report("n1", "host", nil).Passthrough, annotation)
	}
}
