//go:build e2e

package e2e

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

func TestRolloutCutsNoMatch(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := drainWorkload(2)
	ns.Create(w)
	old := ns.AwaitPool(w)
	crowd := connectPublicPlayers(t, old[0])

	ns.Edit(w, func() { w.Spec.Template.Spec.Containers[0].Args = []string{"-ready=false"} })
	awaitReadyReason(ns, w, "WaitingForReady", "")
	ns.Edit(w, func() { w.Spec.Template.Spec.Containers[0].Args = []string{"-no-such-flag"} })
	awaitReadyReason(ns, w, api.ReasonStalled, "exit code 2")
	for _, pod := range old {
		assert.Nil(t, pod.AwaitReason("").Spec.Drain, "a broken template drains nobody")
	}
	assert.True(t, meta.IsStatusConditionTrue(w.Status.Conditions, api.ConditionAvailable))

	ns.Edit(w, func() { w.Spec.Template.Spec.Containers[0].Args = []string{exitOnSIGTERM, "-max-players=50"} })
	awaitNotice(old[0], api.DrainReplace)
	awaitGone(ns, old[1].Name, &api.Unit{})
	assert.Len(t, ns.AwaitPool(w), 2)
	requireKeptByPlayers(ns, old[0])
	crowd.Finish()
	awaitGone(ns, old[0].Name, &api.Unit{})
}

func TestScaleDownTakesTheIdleFirstAndCutsNoMatch(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := drainWorkload(3)
	ns.Create(w)
	pods := ns.AwaitPool(w)
	idle, withPlayers, busy := pods[0], pods[1], pods[2]
	idle.Signal("idle", "")
	busy.Signal("busy", "")
	awaitActivity(idle, api.Idle)
	awaitActivity(busy, api.Busy)
	crowd := connectPublicPlayers(t, withPlayers)
	scale := func(n int32) { ns.Edit(w, func() { w.Spec.Replicas = &n }) }

	scale(2)
	awaitGone(ns, idle.Name, &api.Unit{})
	assert.Nil(t, withPlayers.AwaitReason("").Spec.Drain)
	scale(1)
	awaitNotice(withPlayers, api.DrainScaleDown)
	assert.Nil(t, busy.AwaitReason("").Spec.Drain)
	scale(0)
	awaitNotice(busy, api.DrainScaleDown)
	requireKeptByPlayers(ns, withPlayers)
	crowd.Finish()
	awaitGone(ns, withPlayers.Name, &api.Unit{})

	assert.Equal(t, api.PhaseDraining, busy.AwaitReason(api.ReasonDraining).Status.Phase)
	ns.Edit(w, func() { w.Spec.DrainTimeout = "1s" })
	awaitGone(ns, busy.Name, &api.Unit{})
}

func TestDeletingAWorkloadCutsNoMatch(t *testing.T) {
	t.Parallel()
	for _, cascade := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
		t.Run(string(cascade), func(t *testing.T) {
			t.Parallel()
			ns := NewNamespace(t)
			w := drainWorkload(1)
			ns.Create(w)
			pod := ns.AwaitPool(w)[0]
			crowd := connectPublicPlayers(t, pod)
			ns.Delete(w, client.PropagationPolicy(cascade))
			awaitNotice(pod, api.DrainDestroy)
			requireKeptByPlayers(ns, pod)
			assert.Nil(t, ns.Pod(pod.Name).DeletionTimestamp)
			assert.Len(t, ns.Units(t), 1)
			crowd.Finish()
			awaitGone(ns, w.Name, &api.Workload{})
			awaitGone(ns, pod.Name, &corev1.Pod{})
			awaitGone(ns, "arena-units", &policyv1.PodDisruptionBudget{})
			awaitGone(ns, "arena-units", &corev1.Service{})
		})
	}
}

func TestKubectlDrainWaitsForMatches(t *testing.T) {
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), drainWorkload(2)
	t.Cleanup(func() { Cluster(t, "kubectl", "uncordon", "n1") })
	w.Spec.Template.Labels = map[string]string{"test": ns.Name}
	var pods []*Pod
	var requestUnit *Pod
	startOn(t, ns, w, 1, func() { requestUnit, pods = startRequestUnit(ns, m), ns.AwaitPool(w) })
	crowds := []*Crowd{connectPublicPlayers(t, pods[0]), connectPublicPlayers(t, requestUnit)}
	for pod, evictable := range map[*Pod]bool{pods[0]: false, requestUnit: false, pods[1]: true} {
		Eventually(t, func(c *assert.CollectT) {
			annotations := ns.Pod(pod.Name).Annotations
			assert.Equal(c, strconv.FormatBool(evictable), annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"])
			assert.Equal(c, map[bool]string{false: "true"}[evictable], annotations["karpenter.sh/do-not-disrupt"])
		})
	}

	drained := make(chan error, 1)
	go func() {
		_, err := script("kubectl", "drain", "n1", "--pod-selector=test="+ns.Name, "--timeout=120s")
		drained <- err
	}()
	awaitNotice(pods[0], api.DrainReplace)
	awaitNotice(requestUnit, api.DrainReplace)
	assert.Equal(t, Node(2), ns.Pod(m.Allocate("next", "").Unit.Key).Node())
	requireKeptByPlayers(ns, pods[0], requestUnit)
	require.Empty(t, drained, "kubectl drain is still waiting")
	for _, crowd := range crowds {
		crowd.Finish()
	}
	require.NoError(t, <-drained)
	assert.Equal(t, Node(2), ns.Pod("world").Node())
	assert.Equal(t, requestUnit.UID, ns.Pod("world").AwaitReason("").Spec.LastRun.PodUID, "it has moved once")
}

func TestIdleAction(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(2)
	w.Spec.IdleAction, w.Spec.IdleTimeout = api.IdleDestroy, &metav1.Duration{Duration: 2 * time.Second}
	ns.Create(w)
	pods := ns.AwaitPool(w)
	spare, played := pods[0], pods[1]
	startRequestUnit(ns, m)
	spare.Signal("idle", "")
	played.Signal("idle", "")
	m.Allocate("match", `, "key": "`+played.Name+`"`)
	ns.Pod("world").Signal("idle", "")
	awaitGone(ns, "world", &api.Unit{})
	assert.Nil(t, played.AwaitReason("").Spec.Drain, "its idle was from before the match")
	played.Signal("idle", "")
	awaitGone(ns, played.Name, &api.Unit{})

	ns.Edit(w, func() { w.Spec.IdleAction = api.IdleStop })
	startRequestUnit(ns, m).Signal("idle", "")
	assert.True(t, awaitUnitPhase(ns, "world", api.PhaseStopped).Spec.Stopped)
	assert.Nil(t, spare.AwaitReason("").Spec.Drain, "the pool needs it")
}

// The unit says busy while its node is cut off, so the controller goes on seeing it idle and asks it to drain.
func TestIdleActionSparesAUnitThatSaysBusyAtTheLastMoment(t *testing.T) {
	ns := NewNamespace(t)
	leader := *controllerLease(t).HolderIdentity
	m, w, node := ns.Matchmaker(), ArenaWorkload(0), Node(1)
	for _, controller := range ns.Controllers() {
		if controller.Name == leader && controller.Node() == node {
			node = 2
		}
	}
	w.Spec.Template.Spec.NodeName = node.Name()
	ns.Create(w)
	pod := startRequestUnit(ns, m)
	pod.Signal("idle", "")
	awaitActivity(pod, api.Idle)

	t.Cleanup(func() { Cluster(t, "heal", node.String()) })
	Cluster(t, "cut", node.String())
	pod.Signal("busy", "")
	ns.Edit(w, func() { w.Spec.IdleAction, w.Spec.IdleTimeout = api.IdleDestroy, &metav1.Duration{} })
	pod.AwaitUnit(func(c *assert.CollectT, u *api.Unit) { assert.NotNil(c, u.Spec.Drain) })
	Cluster(t, "heal", node.String())
	pod.AwaitUnit(func(c *assert.CollectT, u *api.Unit) {
		assert.Equal(c, api.Busy, u.Status.Activity)
		assert.Nil(c, u.Spec.Drain)
		assert.Nil(c, u.DeletionTimestamp)
	})
	assert.JSONEq(t, `{"draining": false}`, pod.Read(t, "state.json"))
}
