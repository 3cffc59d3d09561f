//go:build e2e

package e2e

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// helm runs Helm as the cluster's admin, in a folder outside the checkout.
func helm(t *testing.T, dir string, args ...string) {
	t.Helper()
	Cluster(t, append([]string{"shell", "-c", `cd "$0" && exec helm "$@"`, dir}, args...)...)
}

func systemPodUIDs(t *testing.T) (uids []types.UID) {
	for _, pod := range systemPods(t) {
		uids = append(uids, pod.UID)
	}
	return uids
}

func TestHelmTakesOverUpgradesAndUninstallsUnderPlayers(t *testing.T) {
	dir := t.TempDir()
	output, err := exec.Command("../scripts/pack-chart.sh", "dev", "zaroz:dev", filepath.Join(dir, "zaroz.tgz")).CombinedOutput()
	require.NoError(t, err, string(output))
	uninstall := func() {
		helm(t, dir, "uninstall", "zaroz", "--namespace", SystemNamespace, "--ignore-not-found")
	}
	t.Cleanup(func() {
		uninstall()
		Cluster(t, "install")
	})

	ns := NewNamespace(t)
	w := ArenaWorkload(2)
	withVolume(t, ns, w)
	ns.Create(w)
	world, pool := startRequestUnit(ns, ns.Matchmaker()), ns.AwaitPool(w)
	plain := startThreeUnits(t) // One has the CSI volume, and some of their players are relayed.
	allocateUnit(t, ns, pool[0], "before")
	crowds := []*Crowd{plain.crowd, connectPublicPlayers(t, pool[0]), connectPublicPlayers(t, world)}
	checks := []func(){snapshotPod(t, ns, pool[0]), snapshotPod(t, ns, world)}

	// These are the steps in docs/helm.md.
	old := systemPodUIDs(t)
	helm(t, dir, "upgrade", "--install", "zaroz", "zaroz.tgz", "--namespace", SystemNamespace, "--take-ownership", "--server-side=false", "--wait",
		"--set", "csi.enabled=true")
	helm(t, dir, "upgrade", "zaroz", "zaroz.tgz", "--namespace", SystemNamespace, "--wait",
		"--set", "csi.enabled=true,agent.flags.max-flows=131072,controller.flags.api-name=zaroz.example.com")
	awaitSystem(t)
	for _, uid := range systemPodUIDs(t) {
		require.NotContains(t, old, uid, "the upgrade has replaced every pod")
	}
	ns.Matchmaker().Call(http.StatusOK, http.MethodPost, "/workloads/arena/allocations?wait=30", `{"id": "after"}`)
	awaitAllocationFile(pool[1], "after")

	uninstall()
	Eventually(t, func(c *assert.CollectT) {
		var pods corev1.PodList
		require.NoError(c, Kube.List(t.Context(), &pods, client.InNamespace(SystemNamespace)))
		assert.Empty(c, pods.Items)
	})
	require.NoError(t, ns.Get(w.Name, w))
	assert.Nil(t, w.DeletionTimestamp)
	requireClaim(ns)

	Cluster(t, "install")
	awaitSocket(t, pool[0])
	awaitSocket(t, plain.other)
	awaitAllocation(ns, "before", api.Allocated)
	for _, unchanged := range checks {
		unchanged()
	}
	for _, crowd := range crowds {
		crowd.Finish()
	}
}
