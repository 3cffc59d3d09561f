//go:build e2e

package e2e

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

func TestFirstPlayerShieldsAUnitWithNoController(t *testing.T) {
	ns := NewNamespace(t)
	w := ArenaWorkload(2, exitOnSIGTERM)
	setQuietAfter(w, shortQuietAfter)
	ns.Create(w)
	pods := ns.AwaitPool(w)
	pods[1].Signal("idle", "")
	for _, controller := range ns.Controllers() {
		pid := strconv.Itoa(controller.PID())
		controller.Node().Run(t, "kill", "-STOP", pid)
		t.Cleanup(func() { controller.Node().Run(t, "kill", "-CONT", pid) })
	}
	var crowds []*Crowd
	for i, network := range []Network{UDP, TCP} {
		awaitShield(ns, pods[i], false)
		require.NoError(t, tryEviction(pods[i]))
		crowds = append(crowds, ConnectPlayers(t, 1, Route{ControlPlane, network, pods[i].GameAddr(Families[i])}))
		awaitShield(ns, pods[i], true)
		assert.True(t, apierrors.IsTooManyRequests(tryEviction(pods[i])), "the eviction is refused")
	}
	for i, crowd := range crowds {
		crowd.Finish()
		awaitShield(ns, pods[i], false)
	}
}

func TestHostNetworkPodHasPlayersUntilItSaysIdle(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(1, "-port=7801", "-drain=false")
	w.Spec.PublicPorts, w.Spec.DrainTimeout = nil, api.Never
	w.Spec.Template.Spec.HostNetwork, w.Spec.Template.Spec.Containers[0].Ports = true, nil
	ns.Create(w)
	pod := ns.AwaitPool(w)[0]
	ns.Edit(w, func() { w.Spec.Replicas = new(int32(0)) })
	awaitNotice(pod, api.DrainScaleDown)
	ns.awaitStatus(pod.Name, "waits for its program to say idle, with no deadline")
	status := pod.AwaitReason(api.ReasonDraining).Status
	assert.Nil(t, status.Players)
	assert.Nil(t, status.DrainDeadline)
	assert.False(t, status.Quiet)
	assert.True(t, apierrors.IsTooManyRequests(tryEviction(pod)), "the eviction is refused")
	pod.Signal("idle", "")
	awaitGone(ns, pod.Name, &api.Unit{})
}

func TestScaleDownOfADeploymentTakesFreePodsFirst(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	spec := ArenaPod("", 0, exitOnSIGTERM)
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "arena"},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(1)), Selector: &metav1.LabelSelector{MatchLabels: spec.Labels}, Template: templateOf(spec)},
	}
	ns.Create(deployment)
	// Without deletion costs, a ReplicaSet would keep its oldest pod.
	oldest := ns.onlyPod(api.WorkloadLabel, "arena")
	oldest.AwaitReason("")
	ns.Edit(deployment, func() { deployment.Spec.Replicas = new(int32(4)) })
	var others []*Pod
	Eventually(t, func(c *assert.CollectT) { assert.Len(c, ns.Units(c), 4) })
	for _, u := range ns.Units(t) {
		awaitPodReady(ns, u.Name, true)
		if u.Name != oldest.Name {
			others = append(others, ns.Pod(u.Name))
		}
	}
	allocateUnit(t, ns, others[0], "match")
	crowd := ConnectPlayers(t, 1, Route{ControlPlane, UDP, others[1].GameAddr(IPv4)})
	for _, pod := range others[:2] {
		Eventually(t, func(c *assert.CollectT) { assert.Contains(c, ns.Pod(pod.Name).Annotations, corev1.PodDeletionCost) })
	}
	// The ReplicaSet controller sees pods change in order, so once it has seen a later pod it has seen the costs.
	ns.Edit(deployment, func() { deployment.Spec.Replicas = new(int32(5)) })
	Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, ns.Get(deployment.Name, deployment))
		assert.EqualValues(c, 5, deployment.Status.ReadyReplicas)
	})

	ns.Edit(deployment, func() { deployment.Spec.Replicas = new(int32(2)) })
	awaitGone(ns, oldest.Name, &corev1.Pod{})
	awaitGone(ns, others[2].Name, &corev1.Pod{})
	crowd.Finish()
	assert.Contains(t, others[0].Read(t, "allocation.json"), "match")
}
