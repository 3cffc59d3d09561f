package unit

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
	"zaroz.dev/zaroz/platform/allocation"
	"zaroz.dev/zaroz/platform/cluster"
)

// register makes a controller take the node for healthy.
func (n *testNode) register() {
	ctx := n.Context()
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.pod.Spec.NodeName},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	agent := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: n.pod.Namespace, Name: "agent", Labels: map[string]string{api.PartLabel: api.AgentName}},
		Spec:       corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{Name: "agent", Image: "zaroz"}}},
	}
	require.NoError(n, n.cluster.Create(ctx, node))
	require.NoError(n, n.cluster.Create(ctx, agent))
	agent.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "agent", Ready: true}}
	require.NoError(n, n.cluster.Status().Update(ctx, agent))
}

// startReplica starts a real replica of the controller that does not lead.
func (n *testNode) startReplica(clk clock.Clock) *allocation.Allocator {
	ctx, config := n.Context(), testenv.Config(n)
	config.Wrap(n.transport)
	c, err := cluster.New(ctx, config, n.pod.Namespace, clk)
	require.NoError(n, err)
	c.Watch(ctx)
	require.NoError(n, c.Synced(ctx))
	return allocation.New(c)
}

func TestUnitHasItsFilesWhenTheControllerAnswers(t *testing.T) {
	n := newNode(t)
	n.register()
	controller := n.startReplica(clock.RealClock{})
	for generation := 1; generation <= 5; generation++ {
		want := &api.Allocation{
			ObjectMeta: metav1.ObjectMeta{Namespace: n.pod.Namespace},
			Spec:       api.AllocationSpec{Workload: "arena", ID: "match", UserData: api.UserData{Text: "0"}},
		}
		al, err := controller.Request(t.Context(), want, time.Minute, nil)
		require.NoError(t, err)
		require.Contains(t, n.read("allocation.json"), fmt.Sprintf(`"generation":%d`, generation))
		require.Equal(t, "0", n.read("user-data.json"))

		for revision := range int64(3) {
			roster := api.Backfill{IfAccepting: true, Revision: revision + 1, UserData: api.UserData{Text: fmt.Sprint(revision + 1)}}
			answer, err := controller.Backfill(t.Context(), al, roster, time.Minute, nil)
			require.NoError(t, err)
			assert.Equal(t, api.BackfillAccepted, answer.Result)
			require.Equal(t, roster.Text, n.read("user-data.json"))
		}
		require.NoError(t, controller.Release(t.Context(), al))
		n.awaitFile("allocation.json", "null")
	}
}
