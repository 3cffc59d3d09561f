package platform

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
)

// This also tests on which nodes the chart's DaemonSet wants an agent.
func TestNodesThatLackAnAgentAreKnown(t *testing.T) {
	f := newFixture(t)
	for _, object := range testenv.Template(t, "agent/daemonset.yaml") {
		object.SetNamespace(f.namespace)
		if object.GetKind() == "DaemonSet" {
			require.NoError(t, f.admin.Create(f.ctx, object))
		}
	}
	f.patchNode("n1", "metadata: {labels: {kubernetes.io/os: linux}}")
	for name, labels := range map[string]string{
		"refused": "kubernetes.io/os: linux",
		"auto":    "kubernetes.io/os: linux, eks.amazonaws.com/compute-type: auto",
		"fargate": "kubernetes.io/os: linux, eks.amazonaws.com/compute-type: fargate",
		"virtual": "kubernetes.io/os: linux, type: virtual-kubelet",
		"windows": "kubernetes.io/os: windows",
	} {
		f.createGlobal("apiVersion: v1, kind: Node, metadata: {name: " + name + ", labels: {" + labels + "}}, status: {conditions: [{type: Ready, status: 'True'}]}")
	}
	f.createGlobal("apiVersion: v1, kind: Node, metadata: {name: dead, labels: {kubernetes.io/os: linux}}")
	f.create("apiVersion: v1, kind: Pod, metadata: {name: pending, labels: {app.kubernetes.io/name: zaroz-agent}}, spec: {containers: [{name: agent, image: zaroz}]}")
	syncStore(f, f.Nodes, corev1.SchemeGroupVersion)
	syncStore(f, f.Agents, corev1.SchemeGroupVersion, client.MatchingLabels{api.PartLabel: api.AgentName})
	f.await("the store has the DaemonSet", func() bool { return len(f.DaemonSets.All()) == 1 })

	assert.Equal(t, map[string]bool{"n1": true, "refused": false, "auto": false}, gauges{f.Cluster}.agentsByNode())
}
