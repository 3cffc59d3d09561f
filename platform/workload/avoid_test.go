package workload

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	testingclock "k8s.io/utils/clock/testing"

	"zaroz.dev/zaroz/platform/view"
)

func TestOnlyNodesThatSuitAPodAreNamed(t *testing.T) {
	nodes := map[string]*corev1.Node{}
	for name, taints := range map[string][]corev1.Taint{
		"agentless": nil,
		"virtual":   {{Key: "virtual-kubelet.io/provider", Effect: corev1.TaintEffectNoSchedule}},
		"doomed":    {{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}},
	} {
		nodes[name] = &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{Taints: taints},
			Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}
	}
	viewer := &view.Viewer{
		GetNode:   func(name string) *corev1.Node { return nodes[name] },
		GetAgents: func(string) []*corev1.Pod { return nil },
		AllSilent: func() bool { return false },
		Clock:     testingclock.NewFakePassiveClock(time.Now()),
	}
	all, pod := slices.Collect(maps.Values(nodes)), &corev1.Pod{}
	require.Equal(t, []string{"agentless"}, nodesToAvoid(viewer, all, pod))
	pod.Spec.Tolerations = []corev1.Toleration{{Key: "karpenter.sh/disrupted", Operator: corev1.TolerationOpExists}}
	require.Equal(t, []string{"agentless", "doomed"}, nodesToAvoid(viewer, all, pod))
}
