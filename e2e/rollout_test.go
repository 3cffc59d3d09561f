//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// createQuota limits one resource of the namespace.
func createQuota(ns *Namespace, name corev1.ResourceName, most int64) *corev1.ResourceQuota {
	ns.t.Helper()
	quota := &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "quota"},
		Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{
			name: *resource.NewQuantity(most, resource.DecimalSI), corev1.ResourceSecrets: resource.MustParse("0"),
		}},
	}
	ns.Create(quota)
	// A quota admits everything until the API server has seen its status.
	Eventually(ns.t, func(c *assert.CollectT) {
		probe := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}
		assert.ErrorContains(c, ns.Client.Create(ns.t.Context(), probe, client.DryRunAll), "exceeded quota")
	}, "the quota is in force")
	return quota
}

func setBuild(ns *Namespace, w *api.Workload, build string) {
	ns.t.Helper()
	ns.Edit(w, func() { w.Spec.Template.Labels = map[string]string{"build": build} })
}

func setScript(w *api.Workload, script string) {
	w.Spec.Template.Spec.Containers[0].Command = []string{"sh", "-c", script}
}

// awaitStall waits until the rollout has stalled for that reason, and returns the message.
func awaitStall(ns *Namespace, w *api.Workload, reason string) (message string) {
	ns.t.Helper()
	ns.AwaitWorkload(w, func(c *assert.CollectT, status api.WorkloadStatus) {
		stalled := meta.FindStatusCondition(status.Conditions, api.ConditionStalled)
		require.NotNil(c, stalled)
		assert.Equal(c, reason, stalled.Reason)
		assert.True(c, meta.IsStatusConditionFalse(status.Conditions, api.ConditionReady))
		message = stalled.Message
	})
	return message
}

// awaitInSet waits until so many units of a revision are in the set.
func awaitInSet(ns *Namespace, revision string, want int) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		var names []string
		for _, u := range ns.Units(c) {
			if u.Spec.Revision == revision && u.Status.InSet && u.Spec.LastRun == nil {
				names = append(names, u.Name)
			}
		}
		assert.Len(c, names, want)
	}, "the units of revision %s", revision)
}

func TestBadBuildReplacesNoHealthyUnit(t *testing.T) {
	t.Parallel()
	for reason, c := range map[string]struct {
		spoil func(*api.Workload)
		says  []string
	}{
		api.StallNeverStarts: {func(w *api.Workload) {
			server := &w.Spec.Template.Spec.Containers[0]
			server.Image, server.ImagePullPolicy = "zaroz-missing:dev", corev1.PullNever
		}, []string{"ErrImageNeverPull"}},
		api.StallNeverReady: {func(w *api.Workload) {
			setScript(w, "exec sleep 1000")
			w.Spec.StartTimeout = "10s"
		}, []string{"startTimeout", "kubectl logs"}},
		api.StallCrashing: {func(w *api.Workload) {
			setScript(w, "echo > /zaroz/signals/ready; sleep 3; exit 7")
		}, []string{"exit code 7", "kubectl logs"}},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			ns := NewNamespace(t)
			w := ArenaWorkload(2)
			w.Spec.Rollout = api.Rollout{}
			ns.Create(w)
			old := ns.AwaitPool(w)
			good, revision := *w.Spec.Template.DeepCopy(), w.Status.Revision

			ns.Edit(w, func() { c.spoil(w) })
			message := awaitStall(ns, w, reason)
			for _, text := range c.says {
				assert.Contains(t, message, text)
			}
			ns.awaitStatus("arena", append(c.says, "PROBLEM RolloutStalled")...)
			ns.AwaitEvent("arena", "the pool is kept whole with revision "+revision)
			for _, pod := range old {
				assert.Nil(t, pod.AwaitReason("").Spec.Drain)
			}

			old[0].Signal("shutdown", "")
			awaitGone(ns, old[0].Name, &api.Unit{})
			awaitInSet(ns, revision, 2)

			ns.Edit(w, func() { w.Spec.Template = good })
			ns.AwaitPool(w)
			assert.Nil(t, old[1].AwaitReason("").Spec.Drain, "putting the template back keeps its units")
			ns.AwaitEvent("arena", "no unit is left to be replaced")
		})
	}
}

func TestRolloutEndsWhereThereIsNoRoom(t *testing.T) {
	t.Parallel()
	for name, fill := range map[string]func(*testing.T, *Namespace, *api.Workload){
		"node": func(t *testing.T, _ *Namespace, w *api.Workload) {
			// Other tests fill the nodes' CPU meanwhile.
			w.Spec.Template.Spec.NodeSelector, w.Spec.Template.Spec.Containers[0].Resources = onlyOn(1), mostOf(t, 1, corev1.ResourceMemory)
		},
		"quota": func(_ *testing.T, ns *Namespace, _ *api.Workload) { createQuota(ns, corev1.ResourcePods, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := NewNamespace(t)
			w := ArenaWorkload(1)
			fill(t, ns, w)
			startSingleUnit(ns, w)
			setBuild(ns, w, "2")
			assert.Equal(t, "2", ns.AwaitPool(w)[0].Labels["build"])

			revision := w.Status.Revision
			ns.Edit(w, func() { setScript(w, "exit 7") })
			awaitStall(ns, w, api.StallCrashing)
			awaitInSet(ns, revision, 1) // What was given up comes back.
		})
	}
}

func TestLimitGivesTheNewTemplateItsShareOfAllocations(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(5)
	w.Spec.Rollout.Limit = new(intstr.FromString("10%"))
	ns.Create(w)
	ns.AwaitPool(w)
	setBuild(ns, w, "2")
	awaitReadyReason(ns, w, api.ReasonAtLimit, "1 of 5")
	isNew := map[string]bool{}
	for _, pod := range ns.AwaitPool(w) {
		isNew[pod.Name] = pod.Labels["build"] == "2"
	}

	share := 0
	for i := range 200 {
		id := fmt.Sprint("match-", i)
		key := m.Via(i).Allocate(id, "").Unit.Key
		if isNew[key] {
			share++
		}
		m.Via(i).Call(http.StatusNoContent, http.MethodDelete, "/allocations/"+id, "")
		// A share can be kept only while units of both templates are free.
		require.Eventually(t, func() bool {
			var u api.Unit
			return ns.Get(key, &u) == nil && u.Status.Allocation == nil
		}, WaitTimeout, 10*time.Millisecond)
	}
	assert.InDelta(t, 20, share, 10, "5% to 15% of 200")

	ns.Edit(w, func() { w.Spec.Rollout.Limit = nil })
	for _, pod := range ns.AwaitPool(w) {
		assert.Equal(t, "2", pod.Labels["build"])
	}
}

func TestRolloutCanKeepAllocatedUnitsUntilTheirRelease(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(2)
	w.Spec.Rollout.Allocated = api.KeepAllocated
	ns.Create(w)
	pods := ns.AwaitPool(w)
	allocateUnit(t, ns, pods[0], "match")
	setBuild(ns, w, "2")
	awaitGone(ns, pods[1].Name, &api.Unit{})
	awaitReadyReason(ns, w, "Replacing", "2 of 2 units are ready and up to date: 1 have an old template or a cordoned node, of which 1 stay")
	assert.JSONEq(t, `{"draining": false}`, pods[0].Read(t, "state.json"))
	ns.Delete(&api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: "match"}})
	awaitGone(ns, pods[0].Name, &api.Unit{})
	assert.Len(t, ns.AwaitPool(w), 2)
}
