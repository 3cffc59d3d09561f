//go:build e2e

package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

func TestRequestUnitKeepsItsVolume(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(0)
	withVolume(t, ns, w)
	w.Spec.IdleAction, w.Spec.IdleTimeout = api.IdleDestroy, &metav1.Duration{}
	ns.Create(w.DeepCopy())
	start := func(body string) *Pod {
		assert.Equal(t, api.PhaseRunning, m.Call(http.StatusOK, http.MethodPut, "/workloads/arena/units/world?wait=60", body).Phase)
		return ns.Pod("world")
	}
	pod := start(`{"labels": {"owner": "ana"}, "user_data": {"seed": 42}}`)
	pod.Sh("echo castle > /save/world")
	m.Call(http.StatusTooManyRequests, http.MethodPost, "/workloads/arena/allocations", "")
	assert.EqualValues(t, 1, m.Allocate("visit", `, "key": "world"`).Generation)

	crowd := connectPublicPlayers(t, pod)
	m.Call(http.StatusAccepted, http.MethodPost, "/units/world/stop", "")
	awaitNotice(pod, api.DrainStop)
	crowd.Finish()
	awaitUnitPhase(ns, "world", api.PhaseStopped)
	awaitGone(ns, "world", &corev1.Pod{})
	awaitGone(ns, "visit", &api.Allocation{})

	pod = start("")
	assert.Equal(t, "castle\n", pod.Sh("cat /save/world"))
	awaitFile(pod, "user-data.json", `{"seed": 42}`)
	assert.Contains(t, pod.Read(t, "unit.json"), `"ana"`)
	assert.EqualValues(t, 2, m.Allocate("visit", `, "key": "world"`).Generation)
	m.Call(http.StatusNoContent, http.MethodDelete, "/allocations/visit", "")
	awaitFile(pod, "allocation.json", "null")

	pod.Signal("idle", "")
	assert.Nil(t, awaitUnitPhase(ns, "world", api.PhaseStopped).DeletionTimestamp, "idleAction only stops a unit with volumes")
	ns.Delete(w, client.PropagationPolicy(metav1.DeletePropagationForeground))
	awaitGone(ns, w.Name, &api.Workload{})
	ns.Create(w)
	assert.Equal(t, "castle\n", start("").Sh("cat /save/world"), "the volume outlives the Workload")

	m.Call(http.StatusAccepted, http.MethodDelete, "/units/world", "")
	awaitGone(ns, "world", &api.Unit{})
	awaitGone(ns, "save-world", &corev1.PersistentVolumeClaim{})
}

func TestRequestUnitRunsOnce(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	ns.CreateYAML("{apiVersion: zaroz.dev/v1, kind: Unit, metadata: {name: world}, spec: {workload: arena}}")
	ns.AwaitEvent("world", "there is no Workload arena")
	w := ArenaWorkload(0)
	w.Spec.Template.Spec.Containers = append(w.Spec.Template.Spec.Containers,
		corev1.Container{Name: "sidecar", Image: ArenaImage, Command: []string{"sleep", "1000"}})
	ns.Create(w)
	restart := func(unit *api.Unit) *Pod {
		require.True(t, unit.Spec.Stopped)
		ns.Edit(unit, func() { unit.Spec.Stopped = false })
		awaitUnitPhase(ns, "world", api.PhaseRunning)
		return ns.Pod("world")
	}
	awaitUnitPhase(ns, "world", api.PhaseRunning)

	ns.Pod("world").Kill()
	failed := awaitUnitPhase(ns, "world", api.PhaseFailed)
	assert.Contains(t, failed.Status.Message, "exit code 137")
	ns.Edit(w, func() { w.Spec.Template.Labels = map[string]string{"version": "2"} })
	pod := restart(failed)
	assert.Equal(t, "2", pod.Labels["version"])

	pod.Signal("shutdown", "")
	ns.Delete(restart(awaitUnitPhase(ns, "world", api.PhaseStopped)).Pod, client.GracePeriodSeconds(0))
	Eventually(t, func(c *assert.CollectT) {
		var unit api.Unit
		require.NoError(c, ns.Get("world", &unit))
		assert.True(c, unit.Spec.Stopped)
	})
}

func TestRequestUnitGetsNoVolumeButItsOwn(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(0)
	withVolume(t, ns, w)
	ns.Create(w, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "save-world"}, Spec: w.Spec.VolumeClaimTemplates[0].Spec})
	m.Call(http.StatusAccepted, http.MethodPut, "/workloads/arena/units/world", "")
	ns.AwaitEvent("world", "is not this unit's")
	m.Call(http.StatusAccepted, http.MethodDelete, "/units/world", "")
	awaitGone(ns, "world", &api.Unit{})
	var claim corev1.PersistentVolumeClaim
	require.NoError(t, ns.Get("save-world", &claim))
	assert.Nil(t, claim.DeletionTimestamp)
}
