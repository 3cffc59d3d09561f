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
	"k8s.io/utils/clock"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

func TestNodesAreNotSilentWhileAllAre(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Cluster{
			Nodes:  newStore(nil, &corev1.Node{}, &corev1.NodeList{}),
			Agents: newStore(nil, &corev1.Pod{}, &corev1.PodList{}),
			Units:  newStore(nil, &api.Unit{}, &api.UnitList{}),
		}
		c.Nodes.indexKeys, c.Agents.indexKeys, c.Units.indexKeys = nodeIndexKeys, agentIndexKeys, unitIndexKeys
		c.Clock = clock.RealClock{}
		c.View = c.newViewer()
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
		require.NoError(t, c.OnNodeState(KeyOf).Start(t.Context(), queue))

		for _, step := range []struct {
			node       string
			ready      corev1.ConditionStatus
			a, b       view.NodeState
			reconciled []string
		}{
			{"a", corev1.ConditionTrue, view.Healthy, view.Healthy, []string{"a", "b"}}, // a trigger starts with all that exists
			{"a", corev1.ConditionUnknown, view.Silent, view.Healthy, []string{"a"}},
			{"b", corev1.ConditionUnknown, view.Healthy, view.Healthy, []string{"a", "b"}},
			{"b", corev1.ConditionFalse, view.Silent, view.Silent, []string{"a", "b"}},
			{"b", corev1.ConditionTrue, view.Silent, view.Healthy, []string{"b"}},
		} {
			what := fmt.Sprint(step.node, " is ", step.ready)
			c.Nodes.mu.Lock()
			setReady(step.node, step.ready)
			c.Nodes.mu.Unlock()
			synctest.Wait()
			require.Equal(t, step.a, c.View.Node("a").State, what)
			require.Equal(t, step.b, c.View.Node("b").State, what)
			reconciled := map[string]bool{}
			for queue.Len() > 0 {
				key, _ := queue.Get()
				queue.Done(key)
				reconciled[key.Name] = true
			}
			require.Equal(t, step.reconciled, slices.Sorted(maps.Keys(reconciled)), what)
		}
		require.Equal(t, view.Silent, c.View.Node("deleted").State)
	})
}
