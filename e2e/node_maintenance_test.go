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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// preferring is an affinity that sends a pod to node n whenever that node can take it.
func preferring(n Node) *corev1.Affinity {
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
		Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{n.Name()}},
		}},
	}}}}
}

func TestCordonsCutNoMatch(t *testing.T) {
	ns := NewNamespace(t)
	m, w, local := ns.Matchmaker(), ArenaWorkload(2, exitOnSIGTERM), ArenaWorkload(0, exitOnSIGTERM)
	// The second request unit's volume exists only on node 1.
	withVolume(t, ns, local)
	local.Name, local.Spec.Template.Spec.NodeName = "local", ""
	Cluster(t, "kubectl", "patch", "pv", ns.Name, "-p", `{"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": [
		{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["n1"]}]}]}}}}`)
	ns.Create(local)
	var pods []*Pod
	startOn(t, ns, w, 1, func() {
		m.Call(http.StatusOK, http.MethodPut, "/workloads/arena/units/roaming?wait=60", "")
		m.Call(http.StatusOK, http.MethodPut, "/workloads/local/units/world?wait=60", "")
		pods = append(ns.AwaitPool(w), ns.Pod("roaming"), ns.Pod("world"))
	})
	roaming, bound := pods[2], pods[3]
	crowds := []*Crowd{connectPublicPlayers(t, roaming), connectPublicPlayers(t, bound)}
	t.Cleanup(func() { Cluster(t, "kubectl", "uncordon", "n1", "n2") })

	Cluster(t, "kubectl", "cordon", "n1", "n2")
	m.Call(http.StatusOK, http.MethodPost, "/workloads/arena/allocations", `{"id": "during"}`)
	time.Sleep(3 * time.Second)
	Cluster(t, "kubectl", "uncordon", "n1", "n2")
	assert.Len(t, ns.Units(t), len(pods))
	for _, pod := range pods {
		assert.Nil(t, pod.AwaitReason("").Spec.Drain, pod.Name)
	}

	Cluster(t, "kubectl", "cordon", "n1")
	for _, pod := range pods[:3] {
		Eventually(t, func(c *assert.CollectT) {
			var unit api.Unit
			assert.True(c, apierrors.IsNotFound(ns.Get(pod.Name, &unit)) || unit.Status.DrainReason == api.DrainReplace)
		}, "%s leaves", pod.Name)
	}
	assert.Nil(t, bound.AwaitReason("").Spec.Drain, "no other node can take its volume")
	for _, crowd := range crowds {
		crowd.Finish()
	}
	assert.Equal(t, Node(2), awaitRestart(ns, roaming).Node())
}

func TestSpotWarningGivesNoticeAndSIGTERMInTime(t *testing.T) {
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(1, exitOnSIGTERM, "-drain=false")
	// A spot warning gives two minutes. With this grace period, SIGTERM is due after ten seconds.
	w.Spec.DrainTimeout, w.Spec.Template.Spec.TerminationGracePeriodSeconds = api.Never, new(int64(100))
	w.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	w.Spec.Template.Spec.Affinity = preferring(2)
	var pod *Pod
	startOn(t, ns, w, 2, func() { pod = ns.AwaitPool(w)[0] })
	other := ArenaPod("other", 2, "-drain=false")
	delete(other.Labels, api.WorkloadLabel)
	foreign := ns.StartUnits(other)[0]
	foreign.Signal("busy", "")
	allocateUnit(t, ns, pod, "match")

	const taint = "aws-node-termination-handler/spot-itn"
	t.Cleanup(func() { Cluster(t, "kubectl", "taint", "node", "n2", taint+"-") })
	warned := time.Now()
	Cluster(t, "kubectl", "taint", "node", "n2", taint+"=event:NoSchedule")
	awaitNotice(pod, api.DrainReplace)
	awaitNotice(foreign, api.DrainReplace)
	deadline := pod.AwaitUnit(func(c *assert.CollectT, u *api.Unit) { assert.NotNil(c, u.Status.DrainDeadline) }).Status.DrainDeadline
	assert.WithinRange(t, deadline.Time, warned.Add(9*time.Second), time.Now().Add(10*time.Second))
	Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, mustGet(c, pod, "/deadline", http.StatusOK), deadline.UTC().Format(time.RFC3339))
	})
	assert.Equal(t, Node(1), ns.Pod(m.Allocate("next", "").Unit.Key).Node())
	awaitGone(ns, pod.Name, &corev1.Pod{})
	assert.False(t, time.Now().Before(deadline.Time), "the match had until then")
}

// allocateAfterNodeFault starts a pool with one match and two spares on node 2, and breaks that node. It then
// allocates more units than there were spares, and checks that all are on node 1.
func allocateAfterNodeFault(t *testing.T, breakNode func()) (*Namespace, *Pod, *Crowd) {
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(1, exitOnSIGTERM)
	w.Spec.Spare.IntVal, w.Spec.Template.Spec.Affinity = 2, preferring(2)
	var playing *Pod
	startOn(t, ns, w, 2, func() {
		playing = ns.Pod(m.Allocate("before", "").Unit.Key)
		ns.AwaitWorkload(w, func(c *assert.CollectT, s api.WorkloadStatus) {
			assert.Equal(c, [2]int32{1, 2}, [2]int32{s.AllocatedReplicas, s.FreeReplicas})
		})
	})
	crowd := connectPublicPlayers(t, playing)
	breakNode()
	for i := range 3 {
		assert.Equal(t, Node(1), ns.Pod(m.Allocate(fmt.Sprint("after-", i), "").Unit.Key).Node())
	}
	return ns, playing, crowd
}

func TestPoolCarriesOnBesideANodeWithoutAnAgent(t *testing.T) {
	ns, playing, crowd := allocateAfterNodeFault(t, func() { RemoveAgent(t, 2) })
	Eventually(t, func(c *assert.CollectT) {
		var pods corev1.PodList
		require.NoError(c, ns.Client.List(t.Context(), &pods, client.MatchingFields{"spec.nodeName": "n2"}))
		require.Len(c, pods.Items, 3)
		for _, pod := range pods.Items {
			assert.Equal(c, "true", pod.Labels[api.ShieldLabel], pod.Name)
		}
	}, "units whose players nobody sees are shielded")
	crowd.Finish()
	assert.Contains(t, playing.Read(t, "allocation.json"), "before")
}

func TestPoolCarriesOnBesideANodeWithAFullRun(t *testing.T) {
	awaitNoUnits(t) // Units of earlier tests would free space in /run when they end.
	var freeRun func()
	ns, playing, crowd := allocateAfterNodeFault(t, func() { freeRun = FillRun(t, 2) })
	ns.awaitStatus(playing.Name, "NodeFault", "is full")

	unit := playing.AwaitReason("")
	ns.Edit(unit, func() { unit.Spec.Stopped = true })
	status := playing.AwaitReason(api.ReasonDraining).Status
	assert.Empty(t, status.DrainReason, "no notice was written")
	assert.NotEmpty(t, status.Fault)
	freeRun()
	awaitNotice(playing, api.DrainStop)
	playing.AwaitUnit(func(c *assert.CollectT, u *api.Unit) { assert.Equal(c, api.DrainStop, u.Status.DrainReason) })
	crowd.Finish()
}
