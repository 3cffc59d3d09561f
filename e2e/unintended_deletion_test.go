//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

func requireClaim(ns *Namespace) (claim corev1.PersistentVolumeClaim) {
	ns.t.Helper()
	require.NoError(ns.t, ns.Get("save-world", &claim))
	require.Nil(ns.t, claim.DeletionTimestamp)
	return claim
}

func TestDeletedUnitKeepsItsVolumeUnlessTheWorkloadSaysDelete(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(0)
	withVolume(t, ns, w)
	ns.Create(w)
	startRequestUnit(ns, m).Sh("echo castle > /save/world")
	Cluster(t, "kubectl", "-n", ns.Name, "delete", "units", "--all")
	assert.Contains(t, requireClaim(ns).Annotations["argocd.argoproj.io/sync-options"], "Prune=false")
	assert.Contains(t, Cluster(t, "kubectl", "-n", ns.Name, "get", "pvc", "-l", api.KeyLabel, "-L", api.KeyLabel), "save-world")
	assert.Equal(t, "castle\n", startRequestUnit(ns, m).Sh("cat /save/world"))

	ns.Edit(w, func() { w.Spec.VolumeRetention = api.DeleteVolumes })
	Cluster(t, "kubectl", "-n", ns.Name, "delete", "unit", "world")
	awaitGone(ns, "save-world", &corev1.PersistentVolumeClaim{})
}

func TestDeletedWorkloadDrainsWithoutItsBudgetAndSaysSo(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := drainWorkload(1)
	ns.Create(w)
	pod := ns.AwaitPool(w)[0]
	allocateUnit(t, ns, pod, "match")
	crowd := connectPublicPlayers(t, pod)
	ns.Delete(w, client.PropagationPolicy(metav1.DeletePropagationForeground))
	awaitNotice(pod, api.DrainDestroy)
	Cluster(t, "kubectl", "-n", ns.Name, "delete", "pdb", "arena-units", "--cascade=foreground", "--timeout=60s")
	Eventually(t, func(c *assert.CollectT) {
		out, _ := script("kubectl", "-n", ns.Name, "get", "workloads")
		assert.Regexp(c, `arena +0 +0 +0 +1 +0 +1 +Terminating`, out)
	})
	ns.awaitStatus("arena", "PROBLEM Terminating")

	ns.Delete(&api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: "match"}})
	pod.AwaitUnit(func(c *assert.CollectT, u *api.Unit) { assert.Nil(c, u.Status.Allocation) })
	requireKeptByPlayers(ns, pod)
	assert.Nil(t, ns.Pod(pod.Name).DeletionTimestamp)
	assert.True(t, apierrors.IsTooManyRequests(tryEviction(pod)), "the PodDisruptionBudget is back")
	crowd.Finish()
}

func TestDeletedInstallAndUnitCRDLoseNothing(t *testing.T) {
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(0, exitOnSIGTERM)
	withVolume(t, ns, w)
	pool := ArenaWorkload(1, exitOnSIGTERM)
	pool.Name = "pool"
	ns.Create(w, pool)
	requestUnit, pooled := startRequestUnit(ns, m), ns.AwaitPool(pool)[0]
	ns.Create(&api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: "match"}, Spec: api.AllocationSpec{Workload: "pool"}})
	awaitAllocation(ns, "match", api.Allocated)
	awaitAllocationFile(pooled, "match")
	crowds, unchanged := []*Crowd{connectPublicPlayers(t, requestUnit), connectPublicPlayers(t, pooled)}, snapshotFiles(t, pooled)

	_, err := script("kubectl", "delete", "-f", "../deploy/zaroz-csi.yaml", "--timeout=2m")
	Cluster(t, "kubectl", "wait", "--for=delete", "namespace/"+SystemNamespace, "--timeout=2m")
	Cluster(t, "install")
	require.ErrorContains(t, err, "zaroz.dev/allow-delete=true")
	awaitSocket(t, pooled)
	pooled.Signal("busy", "")
	awaitActivity(pooled, api.Busy)
	assert.Nil(t, pooled.AwaitReason("").DeletionTimestamp)
	awaitAllocation(ns, "match", api.Allocated)
	unchanged()

	const crd = "crd/units.zaroz.dev"
	Cluster(t, "kubectl", "annotate", crd, "zaroz.dev/allow-delete=true")
	Cluster(t, "kubectl", "delete", crd, "--wait=false")
	awaitNotice(requestUnit, api.DrainDestroy)
	Cluster(t, "kubectl", "patch", crd, "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	Cluster(t, "kubectl", "wait", "--for=delete", crd, "--timeout=60s")
	Cluster(t, "install")
	for _, crowd := range crowds {
		crowd.Finish()
	}
	awaitGone(ns, "world", &corev1.Pod{})
	awaitGone(ns, "world", &api.Unit{})
	requireClaim(ns)
	awaitSystem(t)
}
