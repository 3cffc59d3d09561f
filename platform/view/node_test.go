package view

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/api"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func TestNodeStates(t *testing.T) {
	const ready = "status: {conditions: [{type: Ready, status: 'True'}]}"
	serving := []*corev1.Pod{{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Ready: true}}}}}
	faulty := []*corev1.Pod{serving[0].DeepCopy()}
	faulty[0].Annotations = map[string]string{api.FaultAnnotation: "full"}
	pulling := []*corev1.Pod{{Status: corev1.PodStatus{Phase: corev1.PodPending}}}
	for _, c := range []struct {
		node    string
		agents  []*corev1.Pod
		want    NodeState
		avoided bool
	}{
		{ready, serving, Healthy, false},
		{ready + ", spec: {unschedulable: true}", serving, Cordoned, false},
		{ready + ", spec: {unschedulable: true, taints: [{key: karpenter.sh/disrupted}, {key: node.kubernetes.io/unschedulable}]}", serving, Doomed, true},
		{ready + ", metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}", serving, Doomed, true},
		{"status: {conditions: [{type: Ready, status: 'False', message: node is shutting down}]}", serving, Doomed, true},
		{ready + ", metadata: {annotations: {zaroz.dev/drift-since: '2026-01-01T00:00:00Z'}}", serving, Cordoned, true},
		{ready + ", metadata: {annotations: {zaroz.dev/spot-warning: '2026-01-01T00:00:00Z'}}", serving, Healthy, false},
		{"status: {conditions: [{type: Ready, status: Unknown}]}", nil, Silent, false},
		{ready, nil, AgentDown, true},
		{ready, faulty, AgentDown, true},
		{ready, pulling, AgentDown, true},
		{ready + ", metadata: {creationTimestamp: '2026-01-01T00:00:00Z'}", pulling, AgentDown, false},
	} {
		var node corev1.Node
		require.NoError(t, yaml.Unmarshal([]byte("{"+c.node+"}"), &node))
		state := nodeWithAgents(&node, c.agents, epoch)
		assert.Equal(t, c.want, state.State, c.node)
		assert.Equal(t, c.avoided, state.Avoided(epoch), c.node)
	}
}
