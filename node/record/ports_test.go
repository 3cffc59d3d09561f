package record

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

func TestPortPolicyAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]bool{"": false, "\tMapped\n": false, "passthrough": true, "\ufeff\"PassThrough\"\r\n": true} {
		info := ParsePod(unitPod(map[string]string{api.PortPolicyAnnotation: text}), "")
		assert.NoError(t, info.Errors[api.PortPolicyAnnotation], text)
		assert.Equal(t, want, info.Passthrough, text)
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
