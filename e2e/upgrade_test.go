//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

// startWithSavedGame starts the request unit "world" in a namespace of its own, and saves a game on its volume.
func startWithSavedGame(t *testing.T, w *api.Workload) (*Namespace, *Pod) {
	ns := NewNamespace(t)
	withVolume(t, ns, w)
	ns.Create(w)
	ns.CreateYAML("{apiVersion: zaroz.dev/v1, kind: Unit, metadata: {name: world}, spec: {workload: arena}}")
	pod := ns.Pod("world")
	pod.Sh("echo castle > /save/world")
	return ns, pod
}

// snapshotPod returns a function that asserts that the pod, its process, its revision and its unit's files have not
// changed since.
func snapshotPod(t *testing.T, ns *Namespace, pod *Pod) (unchanged func()) {
	pid, filesUnchanged := pod.PID(), snapshotFiles(t, pod)
	return func() {
		t.Helper()
		now := ns.Pod(pod.Name)
		assert.Equal(t, pod.UID, now.UID, pod.Name)
		assert.Nil(t, now.DeletionTimestamp, pod.Name)
		assert.Equal(t, pod.Labels[api.RevisionLabel], now.Labels[api.RevisionLabel], pod.Name)
		assert.Equal(t, pid, now.PID(), pod.Name)
		now.AwaitUnit(func(c *assert.CollectT, u *api.Unit) { assert.Nil(c, u.Spec.Drain) })
		filesUnchanged()
	}
}

// TestUpgradeFromTheRelease replaces the cluster, and leaves the new one with this checkout installed.
func TestUpgradeFromTheRelease(t *testing.T) {
	t.Cleanup(func() { Cluster(t, "install") })
	Cluster(t, "install-release")
	require.NoError(t, connect())
	require.Equal(t, "zaroz:released", Node(1).Agent(t).Spec.Containers[0].Image)

	ns, pool := NewNamespace(t), fragileWorkload("pool", 4)
	ns.Create(pool)
	svc := ns.Expose(ArenaService("arena"))
	units := ns.StartUnits(ArenaPod("full", 1), ArenaPod("open", 2))
	savedNS, _ := startWithSavedGame(t, ArenaWorkload(0))
	saved := awaitUnitPhase(savedNS, "world", api.PhaseRunning)
	savedNS.Edit(saved, func() { saved.Spec.Stopped = true })
	requestNS, requestUnit := startWithSavedGame(t, fragileWorkload("arena", 0))
	pooled := ns.AwaitPool(pool)
	match, talking, silent, empty := pooled[0], pooled[1], pooled[2], pooled[3]
	ns.Create(&api.Allocation{
		ObjectMeta: metav1.ObjectMeta{Name: "match"},
		Spec:       api.AllocationSpec{Workload: "pool", Key: match.Name, UserData: api.UserData{Text: `{"players":["<a>"]}`}},
	})
	allocation := awaitAllocation(ns, "match", api.Allocated)
	awaitAllocationFile(match, "match")
	awaitUnitPhase(savedNS, "world", api.PhaseStopped)
	awaitGone(savedNS, "world", &corev1.Pod{})

	inCluster := slices.Concat(routesTo(units[1].Host(), svc.ClusterIP), routesTo(Node(1).Host(t), svc.ClusterIP))
	awaitAll(t, outsideRoutes(svc, 1), "full")
	awaitAll(t, outsideRoutes(svc, 2), "open")
	awaitAll(t, inCluster, "full", "open")
	local := ConnectPlayers(t, 1, slices.Concat(outsideRoutes(svc, 1), outsideRoutes(svc, 2), inCluster)...)
	units[0].Signal("accepting", "false")
	relayed := ConnectPlayers(t, 1, outsideRoutes(svc, 1)...)
	require.Equal(t, []string{"open"}, relayed.Units.Names())
	public := ConnectPlayers(t, 1, slices.Concat(publicRoutes(match), publicRoutes(requestUnit))...)
	talkers := ConnectPlayers(t, 1, Route{Client, UDP, publicAddr(talking, "game", IPv4)})
	silentPlayer, _, err := Route{Client, TCP, publicAddr(silent, "game-tcp", IPv4)}.Join()
	require.NoError(t, err)
	defer silentPlayer.Leave()
	checks := []func(){snapshotPod(t, requestNS, requestUnit)}
	for _, pod := range slices.Concat(units, pooled) {
		checks = append(checks, snapshotPod(t, ns, pod))
	}
	matchRoutes := publicRoutes(match)

	Cluster(t, "install")
	awaitSystem(t)
	for _, pod := range systemPods(t) {
		require.Equal(t, "zaroz:dev", pod.Spec.Containers[0].Image)
	}
	scale := func(replicas int) {
		Cluster(t, "kubectl", "-n", ns.Name, "scale", "workload/pool", fmt.Sprint("--replicas=", replicas))
	}
	scale(5)
	grown := ns.AwaitPool(pool)
	assert.Len(t, grown, 5)
	for _, pod := range grown {
		assert.Equal(t, match.Labels[api.RevisionLabel], pod.Labels[api.RevisionLabel], pod.Name)
	}
	Eventually(t, func(c *assert.CollectT) {
		var claim corev1.PersistentVolumeClaim
		require.NoError(c, savedNS.Get("save-world", &claim))
		assert.Equal(c, "disabled", claim.Annotations["kustomize.toolkit.fluxcd.io/prune"])
	}, "a stopped request unit's claim is kept from pruning")
	m := savedNS.Matchmaker()
	awaitUnitPhase(savedNS, "world", api.PhaseStopped)
	assert.Equal(t, "castle\n", startRequestUnit(savedNS, m).Sh("cat /save/world"))
	allReach(t, outsideRoutes(svc, 1), "open")
	allReach(t, matchRoutes, match.Name)
	assert.Equal(t, addressesOf(matchRoutes), addressesOf(publicRoutes(match)), "the numbers of the release, which follow no pattern")
	for _, unchanged := range checks {
		unchanged()
	}

	assert.EqualValues(t, 2, ns.Matchmaker().Call(http.StatusOK, http.MethodPut, "/allocations/match/user-data?revision=1", "2").Revision)
	assert.JSONEq(t, "2", match.Read(t, "user-data.json"), "a match of the release takes a new roster")

	// If the agent had missed the players of the other units, they would go when the empty unit does.
	ns.Edit(pool, func() { setQuietAfter(pool, 10*time.Second) })
	scale(0)
	for _, pod := range []*Pod{match, talking, silent} {
		awaitNotice(pod, api.DrainScaleDown)
	}
	awaitGone(ns, empty.Name, &corev1.Pod{})
	time.Sleep(5 * time.Second)
	_, err = silentPlayer.Ask("still here")
	assert.NoError(t, err, "the silent player")
	assert.Equal(t, allocation.UID, awaitAllocation(ns, "match", api.Allocated).UID)
	for _, crowd := range []*Crowd{local, relayed, public, talkers} {
		crowd.Finish()
	}
	silentPlayer.Leave()
	awaitGone(ns, silent.Name, &corev1.Pod{})
}
