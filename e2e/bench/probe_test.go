//go:build bench

package bench

import (
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/e2e"
)

const (
	probeImage = "zaroz-probe:dev"
	probePath  = output + "/image/probe"
)

var serveGame = []string{"serve", strconv.Itoa(e2e.GamePort)}

func buildProbe(t *testing.T) {
	build := exec.Command("go", "build", "-tags", "bench", "-o", probePath, "./bench/probe")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// withProbe makes a pod run the probe program in place of the game server.
func withProbe(pod *corev1.Pod, args ...string) *corev1.Pod {
	pod.Spec.Containers[0].Image, pod.Spec.Containers[0].Args = probeImage, args
	return pod
}

// probeWorkload is a pool on one node, or with node 0 on any.
func probeWorkload(name string, node e2e.Node, replicas int32) *api.Workload {
	w := e2e.ArenaWorkload(replicas)
	w.Name, w.Spec.Template.Spec = name, withProbe(e2e.PlainPod("", node), serveGame...).Spec
	return w
}

// kubeProxyService is a Service that kube-proxy serves, for the pods with the given label. With the traffic policy
// Local, kube-proxy keeps the client's address as Zaroz does, and has no masquerading to pay for.
func kubeProxyService(label string) *corev1.Service {
	service := e2e.ArenaService(label)
	service.Labels, service.Spec.Selector = nil, map[string]string{label: "true"}
	service.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	return service
}
