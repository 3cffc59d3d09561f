//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

func TestPendingAllocationsCostNothing(t *testing.T) {
	ns, w := NewNamespace(t), ArenaWorkload(0)
	const count = 50
	for i := range count {
		ns.Create(&api.Allocation{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("match-", i)},
			Spec:       api.AllocationSpec{Workload: "arena", UserData: api.UserData{Text: `"` + strings.Repeat("x", 50_000) + `"`}},
		})
	}
	awaitAllocationMessage(ns, "match-0", "there is no workload")
	ns.Create(w)
	for i := range count {
		awaitAllocationMessage(ns, fmt.Sprint("match-", i), "no unit is free")
	}
	reconciles := func() (sum float64) {
		for _, controller := range ns.Controllers() {
			page := fetchPage(t, controller.metricsAddr(), "/metrics")
			sum += parseMetrics(t, page).Sum("controller_runtime_reconcile_total", Labels{"controller": {"allocation"}})
		}
		return sum
	}
	before := reconciles()
	require.GreaterOrEqual(t, before, float64(count), "the reconciles are counted")
	time.Sleep(4 * time.Second)
	assert.Less(t, reconciles()-before, float64(count))

	ns.Edit(w, func() { w.Spec.Replicas = new(int32(1)) })
	pod := ns.AwaitPool(w)[0]
	Eventually(t, func(c *assert.CollectT) { assert.Greater(c, len(pod.Read(c, "user-data.json")), 50_000) })
	require.NoError(t, ns.Client.DeleteAllOf(t.Context(), &api.Allocation{}))
}

func TestNodeThatDeclinesIsTriedLast(t *testing.T) {
	ns := NewNamespace(t)
	m, healthy := ns.Matchmaker(), ns.StartUnits(ArenaPod("healthy", 2))[0]
	// An accepted offer makes the replica forget what earlier tests did to a node. The unit on node 1 stays allocated.
	ns.StartUnits(ArenaPod("taken", 1))
	m.Allocate("taken", `, "key": "taken"`)
	m.Allocate("first", "")
	m.Call(http.StatusNoContent, http.MethodDelete, "/allocations/first", "")
	healthy.AwaitUnit(func(c *assert.CollectT, unit *api.Unit) { assert.Nil(c, unit.Status.Allocation) })

	// No agent manages these pods, so the test answers their offers. A busy unit makes their node the allocator's
	// first choice.
	for i := range 6 {
		pod := PlainPod(fmt.Sprint("bad-", i), 1)
		pod.Labels[api.WorkloadLabel] = "arena"
		unit := &api.Unit{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Spec: api.UnitSpec{Origin: api.OriginPod, Workload: "arena", Node: "n1"}}
		ns.Create(pod, unit)
		patch := client.MergeFrom(unit.DeepCopy())
		unit.Status.Report = api.Report{Node: "n1", PodUID: pod.UID, Ready: true, Accepting: true, InSet: true, WatchesAllocations: true}
		if i == 0 {
			unit.Status.Activity = api.Busy
		}
		require.NoError(t, ns.Client.Status().Patch(t.Context(), unit, patch))
	}
	for i := range 6 {
		ns.Pod(fmt.Sprint("bad-", i))
	}
	offers, err := Kube.Watch(t.Context(), &api.AllocationList{}, client.InNamespace(ns.Name))
	require.NoError(t, err)
	declined := make(chan int)
	go func() {
		tokens := map[string]bool{}
		for event := range offers.ResultChan() {
			al, ok := event.Object.(*api.Allocation)
			if !ok || !al.Offered() || !strings.HasPrefix(al.Spec.Candidate.Unit, "bad-") || tokens[al.Spec.Candidate.Token] {
				continue
			}
			patch := client.MergeFrom(al.DeepCopy())
			tokens[al.Spec.Candidate.Token], al.Status.Declined = true, al.Spec.Candidate.Token
			time.Sleep(100 * time.Millisecond) // By the last decline, the first unit can get an offer again.
			assert.NoError(t, ns.Client.Status().Patch(t.Context(), al, patch))
		}
		declined <- len(tokens)
	}()
	reply, err := m.Try(t.Context(), http.MethodPost, "/workloads/arena/allocations", `{"id": "second"}`)
	offers.Stop()
	assert.Contains(t, []int{1, 2}, <-declined, "offers to the node that declines")
	require.NoError(t, err)
	assert.Equal(t, healthy.Name, reply.Unit.Key, reply.Body)
}

func TestDeletingAnAllocatedUnitLosesNothing(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, pod := ns.Matchmaker(), ns.StartUnits(ArenaPod("unit", 1))[0]
	match := m.Allocate("match", "")
	unit := pod.AwaitReason("")
	ns.Delete(unit)
	m.Call(http.StatusTooManyRequests, http.MethodPost, "/workloads/arena/allocations?wait=2", `{"id": "second"}`)
	pod.AwaitUnit(func(c *assert.CollectT, again *api.Unit) {
		assert.NotEqual(c, unit.UID, again.UID)
		assert.Equal(c, "match", again.Status.AcceptedOffer().ID, "the new Unit has the match")
	})
	assert.Contains(t, pod.Read(t, "allocation.json"), `"id":"match"`)
	assert.Equal(t, match.Body, m.Call(http.StatusOK, http.MethodGet, "/allocations/match", "").Body)

	m.Call(http.StatusNoContent, http.MethodDelete, "/allocations/match", "")
	assert.Equal(t, pod.Name, m.Allocate("second", "").Unit.Key)
}

func TestMatchesOutliveTheAllocationCRD(t *testing.T) {
	ns := NewNamespace(t)
	m := ns.Matchmaker()
	pods := ns.StartUnits(ArenaPod("a", 1), ArenaPod("b", 2))
	const request = `, "key": "a", "user_data": [12345678901234567890]`
	first := m.Allocate("Match/1", request)
	ns.Create(&api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: "applied"}, Spec: api.AllocationSpec{Workload: "arena"}})
	awaitAllocation(ns, "applied", api.Allocated)

	// The CRD is restored as the cluster has it, so that a test of an older build gets that build's CRD.
	saved := filepath.Join(t.TempDir(), "crd.yaml")
	require.NoError(t, os.WriteFile(saved, []byte(Cluster(t, "kubectl", "apply", "view-last-applied", "crd/allocations.zaroz.dev")), 0o600))
	reinstall := func() {
		Cluster(t, "kubectl", "apply", "-f", saved)
		Eventually(t, func(c *assert.CollectT) { assert.NoError(c, Kube.List(context.Background(), &api.AllocationList{})) })
	}
	t.Cleanup(reinstall)
	Cluster(t, "kubectl", "annotate", "crd/allocations.zaroz.dev", "zaroz.dev/allow-delete=true")
	Cluster(t, "kubectl", "delete", "crd/allocations.zaroz.dev")
	for _, pod := range pods {
		ns.AwaitEvent(pod.Name, "stays allocated")
	}
	m.Call(http.StatusServiceUnavailable, http.MethodDelete, "/allocations/Match%2F1", "")

	reinstall()
	// Whether the test or the controller creates the Allocation first, its id gets the same unit as before.
	again := &api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: "applied"}, Spec: api.AllocationSpec{Workload: "arena"}}
	require.NoError(t, client.IgnoreAlreadyExists(ns.Client.Create(t.Context(), again)))
	assert.Equal(t, "b", awaitAllocation(ns, "applied", api.Allocated).Status.Unit)
	assert.Equal(t, first.Body, m.Allocate("Match/1", request).Body)
	m.Call(http.StatusTooManyRequests, http.MethodPost, "/workloads/arena/allocations", `{"id": "intruder"}`)
	for _, pod := range pods {
		assert.Contains(t, pod.Read(t, "allocation.json"), `"generation":1`)
	}

	m.Call(http.StatusNoContent, http.MethodDelete, "/allocations/Match%2F1", "")
	ns.Delete(again)
	for _, pod := range pods {
		awaitFile(pod, "allocation.json", "null")
	}
}

func TestTerminatingWorkloadRefusesAllocations(t *testing.T) {
	t.Parallel()
	ns, w := NewNamespace(t), ArenaWorkload(1, "-drain=false")
	m := ns.Matchmaker()
	ns.Create(w)
	match := m.Allocate("match", "")
	ns.Create(&api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: "applied"}, Spec: api.AllocationSpec{Workload: "arena"}})
	waiting := make(chan Reply, 1)
	go func() {
		reply, _ := m.Try(t.Context(), http.MethodPost, "/workloads/arena/allocations?wait=30", `{"id": "waiting"}`)
		waiting <- reply
	}()
	awaitAllocation(ns, "waiting", api.Pending)

	ns.Delete(w)
	require.Contains(t, (<-waiting).Message, "Terminating")
	assert.Contains(t, m.Call(http.StatusConflict, http.MethodPost, "/workloads/arena/allocations?wait=30", "").Message, "Terminating")
	awaitAllocationMessage(ns, "applied", "Terminating")
	assert.Equal(t, match.Body, m.Allocate("match", "").Body)
}
