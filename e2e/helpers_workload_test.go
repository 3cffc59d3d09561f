//go:build e2e

package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"zaroz.dev/zaroz/api"
)

// startSingleUnit creates a Workload of one unit, and returns that unit's pod.
func startSingleUnit(ns *Namespace, w *api.Workload) *Pod {
	ns.t.Helper()
	ns.Create(w)
	pods := ns.AwaitPool(w)
	require.Len(ns.t, pods, 1)
	return pods[0]
}

func scaleToZero(ns *Namespace, w *api.Workload) {
	ns.t.Helper()
	ns.Edit(w, func() { w.Spec.Replicas = new(int32(0)) })
}

// drainSingleUnit scales a Workload of one unit to zero, and waits until that unit has its notice.
func drainSingleUnit(ns *Namespace, w *api.Workload, pod *Pod) {
	ns.t.Helper()
	scaleToZero(ns, w)
	awaitNotice(pod, api.DrainScaleDown)
}

// startOn creates w and runs start while only node n can take its pods. Afterwards any node can. It uses a node label
// and not a cordon, because a scheduler that has not seen a cordon yet would put a pod on the wrong node.
func startOn(t *testing.T, ns *Namespace, w *api.Workload, n Node, start func()) {
	w.Spec.Template.Spec.NodeSelector = map[string]string{ns.Name: "true"}
	t.Cleanup(func() { Cluster(t, "kubectl", "label", "nodes", "--all", ns.Name+"-") })
	Cluster(t, "kubectl", "label", "node", n.Name(), ns.Name+"=true")
	ns.Create(w)
	start()
	Cluster(t, "kubectl", "label", "nodes", "--all", "--overwrite", ns.Name+"=true")
}

// startRequestUnit starts the request unit "world" of the Workload "arena" through the HTTPS API, and returns its pod.
func startRequestUnit(ns *Namespace, m Matchmaker) *Pod {
	ns.t.Helper()
	m.Call(http.StatusOK, http.MethodPut, "/workloads/arena/units/world?wait=60", "")
	return ns.Pod("world")
}

// awaitRestart waits until the pod's Unit runs another pod, and returns that.
func awaitRestart(ns *Namespace, old *Pod) *Pod {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		var unit api.Unit
		require.NoError(c, ns.Get(old.Name, &unit))
		assert.NotEqual(c, old.UID, unit.Status.PodUID)
		assert.Equal(c, api.PhaseRunning, unit.Status.Phase)
	}, "%s starts again", old.Name)
	return ns.Pod(old.Name)
}

// awaitReadyReason waits until the Workload's Ready condition has the reason, and a message that contains the text.
func awaitReadyReason(ns *Namespace, w *api.Workload, reason, text string) {
	ns.t.Helper()
	ns.AwaitWorkload(w, func(c *assert.CollectT, status api.WorkloadStatus) {
		ready := meta.FindStatusCondition(status.Conditions, api.ConditionReady)
		require.NotNil(c, ready)
		assert.Equal(c, reason, ready.Reason)
		assert.Contains(c, ready.Message, text)
	})
}
