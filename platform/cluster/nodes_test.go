package cluster

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/plan"
)

func TestNodesAreNotSilentWhileAllAre(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Cluster{
			Nodes:  newStore(nil, &corev1.Node{}, &corev1.NodeList{}),
			Agents: newStore(nil, &corev1.Pod{}, &corev1.PodList{}),
			Units:  newStore(nil, &api.Unit{}, &api.UnitList{}),
		}
		c.Nodes.topics, c.Agents.topics, c.Units.topics = nodeTopics, agentTopics, unitTopics
		setReady := func(name string, status corev1.ConditionStatus) {
			c.Nodes.set(NodeKey(name), &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: name},
				Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}}},
			})
		}
		for _, name := range []string{"a", "b"} {
			setReady(name, corev1.ConditionTrue)
			c.Agents.set(Key{Name: name}, &corev1.Pod{
				Spec:   corev1.PodSpec{NodeName: name},
				Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Ready: true}}},
			})
			c.Units.set(Key{Name: name}, &api.Unit{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: api.UnitSpec{Node: name}})
		}
		queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[Key]())
		defer queue.ShutDown()
		require.NoError(t, c.OnNodeState(func(u *api.Unit) []Key { return []Key{KeyOf(u)} }).Start(t.Context(), queue))

		for _, step := range []struct {
			node       string
			ready      corev1.ConditionStatus
			a, b       plan.NodeState
			reconciled []string
		}{
			{"a", corev1.ConditionTrue, plan.Healthy, plan.Healthy, []string{"a", "b"}}, // a trigger starts with all that exists
			{"a", corev1.ConditionUnknown, plan.Silent, plan.Healthy, []string{"a"}},
			{"b", corev1.ConditionUnknown, plan.Healthy, plan.Healthy, []string{"a", "b"}},
			{"b", corev1.ConditionFalse, plan.Silent, plan.Silent, []string{"a", "b"}},
			{"b", corev1.ConditionTrue, plan.Silent, plan.Healthy, []string{"b"}},
		} {
			what := fmt.Sprint(step.node, " is ", step.ready)
			c.Nodes.mu.Lock()
			setReady(step.node, step.ready)
			c.Nodes.mu.Unlock()
			synctest.Wait()
			require.Equal(t, step.a, c.JudgeNode("a").State, what)
			require.Equal(t, step.b, c.JudgeNode("b").State, what)
			reconciled := map[string]bool{}
			for queue.Len() > 0 {
				key, _ := queue.Get()
				queue.Done(key)
				reconciled[key.Name] = true
			}
			require.Equal(t, step.reconciled, slices.Sorted(maps.Keys(reconciled)), what)
		}
		require.Equal(t, plan.Silent, c.JudgeNode("deleted").State)
	})
}

func TestOnlyNodesThatSuitAPodAreNamed(t *testing.T) {
	c := &Cluster{Nodes: newStore(nil, &corev1.Node{}, &corev1.NodeList{}), Agents: newStore(nil, &corev1.Pod{}, &corev1.PodList{})}
	c.Nodes.topics, c.Agents.topics = nodeTopics, agentTopics
	for name, taints := range map[string][]corev1.Taint{
		"agentless": nil,
		"virtual":   {{Key: "virtual-kubelet.io/provider", Effect: corev1.TaintEffectNoSchedule}},
		"doomed":    {{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}},
	} {
		c.Nodes.set(NodeKey(name), &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{Taints: taints},
			Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		})
	}
	pod := &corev1.Pod{}
	require.Equal(t, []string{"agentless"}, c.AvoidedNodes(pod))
	pod.Spec.Tolerations = []corev1.Toleration{{Key: "karpenter.sh/disrupted", Operator: corev1.TolerationOpExists}}
	require.Equal(t, []string{"agentless", "doomed"}, c.AvoidedNodes(pod))
}
