//go:build e2e

package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

func awaitActivity(pod *Pod, want api.Activity) {
	pod.t.Helper()
	pod.AwaitUnit(func(c *assert.CollectT, unit *api.Unit) { assert.Equal(c, want, unit.Status.Activity) })
}

func awaitFile(pod *Pod, name, wantJSON string) {
	pod.t.Helper()
	Eventually(pod.t, func(c *assert.CollectT) { assert.JSONEq(c, wantJSON, pod.Read(c, name)) }, name)
}

func awaitPhase(ns *Namespace, name string, want corev1.PodPhase) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		var pod corev1.Pod
		require.NoError(c, ns.Get(name, &pod))
		assert.Equal(c, want, pod.Status.Phase)
	})
}

func awaitPodReady(ns *Namespace, name string, want bool) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		var pod corev1.Pod
		require.NoError(c, ns.Get(name, &pod))
		assert.Equal(c, want, api.Holds(&pod, corev1.PodReady))
	}, "the Ready condition of %s", name)
}

func awaitGone(ns *Namespace, name string, object client.Object) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) { assert.ErrorContains(c, ns.Get(name, object), "not found") }, "%T %s goes", object, name)
}

func awaitAllocation(ns *Namespace, name string, want api.AllocationPhase) (al *api.Allocation) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		al = &api.Allocation{}
		require.NoError(c, ns.Get(name, al))
		assert.Equal(c, want, al.Status.Phase)
	}, "the Allocation %s", name)
	return al
}

func awaitUnitPhase(ns *Namespace, name string, want api.Phase) (unit *api.Unit) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		unit = &api.Unit{}
		require.NoError(c, ns.Get(name, unit))
		assert.Equal(c, want, unit.Status.Phase)
	}, "the Unit %s", name)
	return unit
}

// awaitNoUnits waits for the pods and Units of earlier tests too.
func awaitNoUnits(t *testing.T) {
	Eventually(t, func(c *assert.CollectT) {
		var units api.UnitList
		require.NoError(c, Kube.List(t.Context(), &units))
		assert.Zero(c, len(units.Items), "Units")
		var pods corev1.PodList
		require.NoError(c, Kube.List(t.Context(), &pods, client.HasLabels{api.WorkloadLabel}))
		assert.Zero(c, len(pods.Items), "pods")
		for _, n := range Nodes {
			dirs, err := os.ReadDir(n.Path(api.UnitsPath))
			require.NoError(c, err)
			assert.Empty(c, dirs, "directories on %s", n.Name())
		}
	})
}
