//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"

	"zaroz.dev/zaroz/api"
)

func TestWaitingCallersAreServedInOneStart(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	// No unit is ready before the test says so, which shows that all start side by side.
	m, w := ns.Matchmaker(), ArenaWorkload(0, "-ready=false")
	w.Spec.Spare = intstr.FromString("50%")
	ns.Create(w)
	const callers = 4
	var calls sync.WaitGroup
	defer calls.Wait()
	for i := range callers {
		calls.Go(func() {
			reply, err := m.Via(i).Try(t.Context(), http.MethodPost, "/workloads/arena/allocations?wait=60", fmt.Sprintf(`{"id": "match-%d"}`, i))
			assert.NoError(t, err)
			assert.Equal(t, http.StatusOK, reply.Status, reply.Body)
		})
	}
	var units []api.Unit
	Eventually(t, func(c *assert.CollectT) {
		units = ns.Units(c)
		assert.Len(c, units, callers+1)
	})
	for _, u := range units {
		pod := ns.Pod(u.Name)
		pod.AwaitReason(api.ReasonWaitingForReady)
		pod.Signal("ready", "")
	}
	calls.Wait()
	ns.AwaitWorkload(w, func(c *assert.CollectT, status api.WorkloadStatus) {
		assert.Equal(c, [2]int32{callers, callers + callers/2}, [2]int32{status.AllocatedReplicas, status.DesiredReplicas})
	})
}

func TestPoolOnDemandStartsFromNothingAndEmptiesAgain(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(0)
	w.Spec.OnDemand, w.Spec.MaxReplicas = true, new(int32(1))
	ns.Create(w)
	require.Empty(t, ns.AwaitPool(w))
	key := m.Allocate("first", "").Unit.Key
	m.Call(http.StatusTooManyRequests, http.MethodPost, "/workloads/arena/allocations?wait=2", `{"id": "second"}`)
	assert.Len(t, ns.Units(t), 1, "maxReplicas holds")
	m.Call(http.StatusNoContent, http.MethodDelete, "/allocations/first", "")
	awaitGone(ns, key, &api.Unit{})
}

func TestScalingAPoolWithSparesToZeroSaysWhyUnitsStay(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(1)
	w.Spec.Spare = intstr.FromInt32(1)
	pod := startSingleUnit(ns, w)
	Eventually(t, func(c *assert.CollectT) {
		out, _ := exec.Command("./cluster.sh", "kubectl", "-n", ns.Name, "scale", "workload/arena", "--replicas=0").CombinedOutput()
		assert.Contains(c, string(out), "set maxReplicas: 0")
	})
	ns.awaitStatus("arena", "spare keeps units running")
	ns.Edit(w, func() { w.Spec.MaxReplicas = new(int32(0)) })
	awaitGone(ns, pod.Name, &api.Unit{})
}

// It does not run in parallel, because other tests' units count towards a node's load.
func TestSchedulingPacksOrSpreadsUnits(t *testing.T) {
	awaitNoUnits(t)
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(4)
	w.Spec.Scheduling = api.Spread
	ns.Create(w)
	layout := func(replicas int32) map[Node]int {
		ns.Edit(w, func() { w.Spec.Replicas = &replicas })
		Eventually(t, func(c *assert.CollectT) { assert.Len(c, ns.Units(c), int(replicas)) })
		perNode := map[Node]int{}
		for _, pod := range ns.AwaitPool(w) {
			perNode[pod.Node()]++
		}
		return perNode
	}
	require.Equal(t, map[Node]int{1: 2, 2: 2}, layout(4))
	first := ns.Pod(m.Allocate("first", "").Unit.Key)
	awaitAllocated := func(n int32) {
		ns.AwaitWorkload(w, func(c *assert.CollectT, s api.WorkloadStatus) { assert.Equal(c, n, s.AllocatedReplicas) })
	}
	awaitAllocated(1)
	assert.NotEqual(t, first.Node(), ns.Pod(m.Allocate("second", "").Unit.Key).Node())
	m.Call(http.StatusNoContent, http.MethodDelete, "/allocations/second", "")
	awaitAllocated(1)
	three, revision := layout(3), w.Status.Revision

	ns.Edit(w, func() { w.Spec.Scheduling = api.Packed })
	fuller := Node(1)
	if three[2] == 2 {
		fuller = 2
	}
	assert.Equal(t, 4, layout(5)[fuller], "new pods go to the fuller node")
	assert.Equal(t, revision, w.Status.Revision, "the field rolls nothing")
	m.Call(http.StatusNoContent, http.MethodDelete, "/allocations/first", "")
	awaitAllocated(0)
	assert.Equal(t, map[Node]int{fuller: 4}, layout(4), "the emptier node is given up")
}
