//go:build e2e

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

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
	crowd := Hold(t, 2, routes...)

	Cluster(t, "kubectl", "-n", ns.Name, "rollout", "restart", "deployment/arena")
	old.AwaitReason(api.ReasonDraining)
	time.Sleep((corev1.DefaultTerminationGracePeriodSeconds + 5) * time.Second)
	crowd.Finish()
	awaitGone(ns, old.Name, &corev1.Pod{})
}
